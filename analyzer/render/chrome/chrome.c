#include "render/chrome/chrome.h"

#include "answer/pace.h"
#include "base/words.h"
#include "findings/data_words.h"
#include "measure/host_profile.h"
#include "measure/sweep.h"
#include "render/chrome/host_slices.h"
#include "render/json/json.h"
#include "trace/counters.h"

#include <math.h>
#include <stdio.h>

enum {
    MAX_LANES = 256,        /* of one track: twice what any GPU runs at once, and each slice searches them */
    THREAD_NAME_LENGTH = 32 /* bytes: what a viewer's margin shows */
};

typedef struct {
    uint32_t pid, id;
} Track;

/* Slices on one track must nest, so those that only overlap go to a further lane. */
typedef struct {
    Track track;
    ARRAY(Time) open_until;
} Lane;

typedef ARRAY(Lane) Lanes;

typedef struct {
    JsonWriter *writer;
    const Report *report;
    const Trace *trace;
    const RankLinks *links;
    Map shifts; /* by a track's pid: the process whose clock it is on */
    const char *separator;
    Map taken_ids; /* viewers need ids that no two tracks share, even across processes */
    uint32_t last_id, *process_ids, gpu_id;
    int64_t next_flow_id;
    Track *op_tracks, *call_tracks; /* id 0 for what is not exported */
    Interval shown;                 /* from the first launch to the last end: start-up would squeeze that out of view */
} Exporter;

/* `wanted` if that is free and not 0; else the lowest that is free. */
static uint32_t take_id(Exporter *exporter, bool is_process, uint32_t wanted)
{
    for (uint32_t id = wanted;; id = ++exporter->last_id) {
        Index *taken = map_slot(&exporter->taken_ids, KEY(is_process, id));
        bool is_real = id != wanted && map_find(&exporter->taken_ids, KEY(id)) != NONE;
        if (id && id <= INT32_MAX && *taken == NONE && !is_real) {
            *taken = 0;
            return id;
        }
    }
}

static void open_event(Exporter *exporter, const char *phase, const char *name, Track track)
{
    json_raw(exporter->writer, exporter->separator);
    exporter->separator = ",\n";
    json_string(exporter->writer, "{\"ph\":", phase);
    json_string(exporter->writer, ",\"name\":", name);
    json_integer(exporter->writer, ",\"pid\":", track.pid);
    json_integer(exporter->writer, ",\"tid\":", track.id);
}

static Time shift_of(const Exporter *exporter, Track track)
{
    Index process = exporter->links ? map_find(&exporter->shifts, KEY(track.pid)) : NONE;
    return process == NONE ? 0 : exporter->links->shifts[process];
}

static void add_time(Exporter *exporter, Track track, Time time)
{
    json_decimal(exporter->writer, ",\"ts\":", time + shift_of(exporter, track) - exporter->trace->origin, 3);
}

static void open_slice(Exporter *exporter, const char *category, const char *name, Track track, Time start, Time end)
{
    open_event(exporter, "X", name, track);
    json_string(exporter->writer, ",\"cat\":", category);
    add_time(exporter, track, start);
    json_decimal(exporter->writer, ",\"dur\":", end - start, 3);
}

static void write_name(Exporter *exporter, const char *what, Track track, char *name)
{
    open_event(exporter, "M", what, track);
    json_string(exporter->writer, ",\"args\":{\"name\":", name);
    json_raw(exporter->writer, "}}");
    free(name);
}

static Track find_lane(Exporter *exporter, Lanes *lanes, Track wanted, const char *name, Interval time, bool may_nest)
{
    Lane *lane = NULL;
    FOR_EACH (candidate, *lanes) {
        while (candidate->open_until.count && *ARRAY_LAST(candidate->open_until) <= time.start)
            candidate->open_until.count--;
        if (!candidate->open_until.count || (may_nest && *ARRAY_LAST(candidate->open_until) >= time.end) ||
            candidate == lanes->items + MAX_LANES - 1) {
            lane = candidate;
            break;
        }
    }
    if (!lane) {
        ARRAY_ADD(*lanes, {.track = {wanted.pid, take_id(exporter, false, wanted.id)}});
        lane = ARRAY_LAST(*lanes);
        write_name(exporter, "thread_name", lane->track,
                   lanes->count == 1 ? memory_printf("%s", name) : memory_printf("%s, lane %zu", name, lanes->count));
    }
    ARRAY_ADD(lane->open_until, time.end);
    return lane->track;
}

static void free_lanes(Lanes *all, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        FOR_EACH (lane, all[i])
            free(lane->open_until.items);
        free(all[i].items);
    }
    free(all);
}

static void add_text(Exporter *exporter, const char *before, Text text)
{
    if (text)
        json_string(exporter->writer, before, trace_text(exporter->trace, text));
}

/* Further arguments, for the parts of it that are known. */
static void add_site(Exporter *exporter, Index index)
{
    const Site *site = index == NONE ? &(Site){0} : &exporter->trace->sites.items[index];
    add_text(exporter, ",\"file\":", site->file);
    if (site->line)
        json_integer(exporter->writer, ",\"line\":", site->line);
    add_text(exporter, ",\"function\":", site->function);
    add_text(exporter, ",\"via\":", site->via);
}

/* In a job, every rank has the same program and may have the same GPU number. Frees `name`. */
static char *with_rank(const Exporter *exporter, const Process *process, char *name)
{
    if (!exporter->links || !process || process->rank == NONE)
        return name;
    char *longer = memory_printf("%s (rank %u)", name, process->rank);
    free(name);
    return longer;
}

/* Processes that share a GPU share a clock. Returns its only process, or NULL. */
static const Process *take_owners_clock(Exporter *exporter, const Gpu *gpu)
{
    const Trace *trace = exporter->trace;
    if (gpu->first_op == gpu->end_op)
        return NULL;
    const Process *owner = op_process(trace, trace_op(trace, gpu->first_op));
    *map_slot(&exporter->shifts, KEY(exporter->gpu_id)) = (Index)(owner - trace->processes.items);
    for (Index i = gpu->first_op; i < gpu->end_op; i++)
        if (op_process(trace, trace_op(trace, i)) != owner)
            return NULL;
    return owner;
}

static void write_ops(Exporter *exporter, Index gpu_index)
{
    const Trace *trace = exporter->trace;
    const Gpu *gpu = &trace->gpus.items[gpu_index];
    uint32_t pid = exporter->gpu_id = take_id(exporter, true, 0);
    const Process *owner = exporter->links ? take_owners_clock(exporter, gpu) : NULL;
    write_name(exporter, "process_name", (Track){pid, 0},
               with_rank(exporter, owner, memory_printf("GPU %u %s", gpu->id, trace_text(trace, gpu->name))));
    Lanes *lanes = memory_new(trace->streams.count, sizeof *lanes);
    for (Index i = gpu->first_op; i < gpu->end_op; i++) {
        Op op = trace->ops.items[i];
        if (!exporter->report->selected->ops[i])
            continue;
        op.stream = op_user_stream(trace, &op);
        op.node = 0;
        Track track = exporter->op_tracks[i] =
            find_lane(exporter, &lanes[op.stream], (Track){pid, trace->streams.items[op.stream].id},
                      trace_stream_name(trace, &op).text, (Interval){op.start, op.end}, false);
        open_slice(exporter, op.is_kernel ? "kernel" : "copy", op_name(trace, &op), track, op.start, op.end);
        json_string(exporter->writer, ",\"args\":{\"name\":", trace_text(trace, op_signature(trace, &op)->name));
        json_integer(exporter->writer, ",\"stream\":", trace->streams.items[trace->ops.items[i].stream].id);
        render_op_members(exporter->writer, exporter->report, i);
        if (exporter->report->flow) {
            json_integer(exporter->writer, ",\"id\":", i);
            render_op_data(exporter->writer, exporter->report->data, exporter->report->flow, i);
        }
        add_site(exporter, op_site(trace, trace_op(trace, i)));
        json_raw(exporter->writer, "}}");
        Time launched = op.call == NONE ? op.start : min_of(op.start, op_call(trace, &op)->start);
        exporter->shown = (Interval){min_of(exporter->shown.start, launched), max_of(exporter->shown.end, op.end)};
    }
    free_lanes(lanes, trace->streams.count);
}

static Track add_gpu_track(Exporter *exporter, const char *name)
{
    Track track = {exporter->gpu_id, take_id(exporter, false, 0)};
    write_name(exporter, "thread_name", track, memory_printf("%s", name));
    return track;
}

static void write_steps(Exporter *exporter, Index gpu_index)
{
    static const char *const kinds[] = {"warm-up", "steady", "slow", "shut-down"};
    const GpuSelected *gpu = &exporter->report->selected->gpus[gpu_index];
    Track track = gpu->by_step.count ? add_gpu_track(exporter, "steps") : (Track){0};
    for (Index i = 0; i < gpu->steps.all.count; i++) {
        StepKind kind = pace_step_kind(gpu, i);
        if (kind == STEP_IS_NOT_SELECTED)
            continue;
        Figure name;
        snprintf(name.text, sizeof name.text, kind == STEP_IS_STEADY ? "step %u" : "step %u, %s", i + 1, kinds[kind]);
        open_slice(exporter, "step", name.text, track, gpu->steps.all.items[i].time.start,
                   gpu->steps.all.items[i].time.end);
        json_integer(exporter->writer, ",\"args\":{\"step\":", i + 1);
        json_string(exporter->writer, ",\"kind\":", kinds[kind]);
        json_raw(exporter->writer, "}}");
    }
}

typedef struct {
    Exporter *exporter;
    Track track;
    Interval time; /* this and the rest: of a slice that is not yet written, since it may grow */
    Cause cause;
    bool is_warm_up;
} LedgerTrack;

static void end_ledger_slice(const LedgerTrack *ledger)
{
    if (ledger->time.start == ledger->time.end)
        return;
    open_slice(ledger->exporter, "ledger", causes[ledger->cause].name, ledger->track, ledger->time.start,
               ledger->time.end);
    json_raw(ledger->exporter->writer, ledger->is_warm_up ? ",\"args\":{\"warm_up\":true}}" : "}");
}

static void add_charge(void *context, const Charge *charge)
{
    LedgerTrack *ledger = context;
    if (charge->time.start != ledger->time.end || charge_cause(charge) != ledger->cause ||
        charge->is_warm_up != ledger->is_warm_up) {
        end_ledger_slice(ledger);
        *ledger =
            (LedgerTrack){ledger->exporter, ledger->track, charge->time, charge_cause(charge), charge->is_warm_up};
    }
    ledger->time.end = charge->time.end;
}

static void write_ledger(Exporter *exporter, Index gpu)
{
    LedgerTrack ledger = {.exporter = exporter, .track = add_gpu_track(exporter, "time went to")};
    ledger_sweep(exporter->report->schedule, exporter->report->selected, gpu, add_charge, &ledger);
    end_ledger_slice(&ledger);
}

/* The path's operations again, and its time on the host, on a track of their own. */
static void write_critical_path(Exporter *exporter, Index gpu_index)
{
    const Gpu *gpu = &exporter->trace->gpus.items[gpu_index];
    const Intervals *on_host = &exporter->report->paths->gpus[gpu_index].on_host;
    Track track = add_gpu_track(exporter, "critical path");
    Time drawn_until = LONG_AGO;
    size_t next = 0;
    for (Index i = gpu->first_op; i < gpu->end_op; i++) {
        const Op *op = trace_op(exporter->report->trace, i);
        if (!exporter->report->paths->holds[i] || !exporter->report->selected->ops[i])
            continue;
        for (; next <= on_host->count; next++) {
            bool is_host = next < on_host->count && on_host->items[next].start < op->start;
            Interval time = is_host ? on_host->items[next] : (Interval){op->start, op->end};
            if (time.end > drawn_until) {
                open_slice(exporter, "critical_path", is_host ? "on the host" : "on the GPU", track,
                           max_of(time.start, drawn_until), time.end);
                json_string(exporter->writer,
                            ",\"args\":{\"operation\":", is_host ? NULL : op_name(exporter->trace, op));
                json_raw(exporter->writer, "}}");
                drawn_until = time.end;
            }
            if (!is_host)
                break;
        }
    }
}

typedef enum {
    IN_KERNELS,
    IN_PER_MILLE,
    IN_100_MB_PER_S
} CounterUnit;

static void write_counter(Exporter *exporter, const char *name, Time time, int64_t value, CounterUnit unit)
{
    static const char *const openings[] = {",\"args\":{\"kernels\":", ",\"args\":{\"%\":", ",\"args\":{\"GB/s\":"};
    open_event(exporter, "C", name, (Track){exporter->gpu_id, 0});
    add_time(exporter, (Track){exporter->gpu_id, 0}, time);
    json_decimal(exporter->writer, openings[unit], value, unit != IN_KERNELS);
    json_raw(exporter->writer, "}}");
}

/* One of USE_COUNT counters, or after those a way of the bus. A viewer has no gaps: unsampled time reads 0. */
static void write_measured(Exporter *exporter, CounterSpan samples, int which)
{
    static const char *const ways[BUS_WAYS] = {"PCIe to the GPU", "PCIe to the host"};
    bool is_bus = which >= USE_COUNT;
    char *name = memory_printf("Measured: %s", is_bus ? ways[which - USE_COUNT] : use_label((UseKind)which));
    CounterUnit unit = is_bus ? IN_100_MB_PER_S : IN_PER_MILLE;
    int64_t written = 0;
    Time end = 0;
    FOR_EACH (sample, samples) {
        double amount = is_bus ? 10 * counter_bus_rate(sample, (BusWay)(which - USE_COUNT))
                               : 1000 * counter_share(sample, (UseKind)which);
        if (amount < 0)
            continue;
        if (written && end < sample->start)
            write_counter(exporter, name, end, written = 0, unit);
        if (llround(amount) != written)
            write_counter(exporter, name, sample->start, written = llround(amount), unit);
        end = sample->end;
    }
    if (written)
        write_counter(exporter, name, end, 0, unit);
    free(name);
}

static void write_counters(Exporter *exporter, Index gpu)
{
    static const char *const names[] = {"Concurrent",
                                        "SMs covered (calculated)",
                                        "Block slots held (calculated)",
                                        "Registers held (calculated)",
                                        "Shared memory held (calculated)",
                                        "Warps held (calculated)"};
    int64_t written[COUNT_OF(names)] = {0};
    Time end = 0;
    Sweep sweep = sweep_open(exporter->report->selected, gpu, NULL);
    for (const Slice *slice; (slice = sweep_next(&sweep));) {
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            int64_t value =
                i == 0 ? slice->depth : llround(1000 * lesser(1, i == 1 ? slice->sms_covered : slice->held[i - 2]));
            if (written[i] && end < slice->start)
                write_counter(exporter, names[i], end, written[i] = 0, i ? IN_PER_MILLE : IN_KERNELS);
            if (value != written[i])
                write_counter(exporter, names[i], slice->start, written[i] = value, i ? IN_PER_MILLE : IN_KERNELS);
        }
        end = slice->end;
    }
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (written[i])
            write_counter(exporter, names[i], end, 0, i ? IN_PER_MILLE : IN_KERNELS);
    const Intervals *windows = &exporter->report->selected->gpus[gpu].windows;
    CounterSpan samples =
        counters_during(exporter->trace, gpu, (Interval){windows->items[0].start, ARRAY_LAST(*windows)->end});
    for (int which = 0; which < USE_COUNT + BUS_WAYS; which++)
        write_measured(exporter, samples, which);
}

static Track thread_lane(Exporter *exporter, Lanes *lanes, Index index, const char *suffix, Interval time)
{
    const Thread *thread = &exporter->trace->threads.items[index];
    char name[96];
    snprintf(name, sizeof name, "%.*s%s",
             WORDS_CUT(thread->name ? trace_text(exporter->trace, thread->name) : "thread", THREAD_NAME_LENGTH),
             suffix);
    Track wanted = {exporter->process_ids[thread->process], *suffix ? 0 : thread->id};
    return find_lane(exporter, &lanes[index], wanted, name, time, true);
}

static void write_host(Exporter *exporter)
{
    const Trace *trace = exporter->trace;
    for (Index i = 0; i < trace->processes.count; i++)
        write_name(exporter, "process_name", (Track){exporter->process_ids[i], 0},
                   with_rank(exporter, &trace->processes.items[i],
                             memory_printf("%s", trace_text(trace, trace->processes.items[i].name))));
    Interval shown = exporter->shown;
    Lanes *lanes = memory_new(trace->threads.count, sizeof *lanes);
    FOR_EACH (range, trace->ranges) {
        Interval time = {max_of(range->start, shown.start), min_of(range->end, shown.end)};
        if (time.start > time.end)
            continue;
        open_slice(exporter, "nvtx", trace_text(trace, range->name),
                   thread_lane(exporter, lanes, range->thread, " NVTX", time), time.start, time.end);
        json_raw(exporter->writer, "}");
    }
    free_lanes(lanes, trace->threads.count);

    lanes = memory_new(trace->threads.count, sizeof *lanes);
    FOR_EACH (call, trace->calls) {
        if (call->end < shown.start || call->start > shown.end)
            continue;
        Track track = exporter->call_tracks[call - trace->calls.items] =
            thread_lane(exporter, lanes, call->thread, "", (Interval){call->start, call->end});
        open_slice(exporter, "call", trace_text(trace, call->name), track, call->start, call->end);
        json_string(exporter->writer, ",\"args\":{\"driver_call\":", call_driver_name(trace, call));
        json_integer(exporter->writer, ",\"correlation\":", call->correlation);
        if (call->site != NONE) {
            json_string(exporter->writer, ",\"file\":", trace_text(trace, trace->sites.items[call->site].file));
            json_integer(exporter->writer, ",\"line\":", trace->sites.items[call->site].line);
        }
        json_raw(exporter->writer, "}}");
    }
    free_lanes(lanes, trace->threads.count);
}

static void write_frame(Exporter *exporter, const StackFrame *frame, Track track, Interval time)
{
    const char *function = trace_text(exporter->trace, frame->function),
               *file = trace_text(exporter->trace, frame->file);
    Words name = {0};
    words_add(&name, "%s%s%s", function, *function && *file ? ", " : "",
              strrchr(file, '/') ? strrchr(file, '/') + 1 : file);
    if (frame->line)
        words_add(&name, ":%u", frame->line);
    open_slice(exporter, "host_frame", name.text, track, time.start, time.end);
    json_raw(exporter->writer, "}");
    free(name.text);
}

static void write_state(Exporter *exporter, const HostSample *sample, Track track, Interval time)
{
    const Trace *trace = exporter->trace;
    open_slice(exporter, "host_state", host_state_phrase(sample->state), track, time.start, time.end);
    json_string(exporter->writer, ",\"args\":{\"state\":", host_state_name(sample->state));
    add_site(exporter, sample->site);
    Index stack = sample->site == NONE ? 0 : trace->sites.items[sample->site].stack;
    if (stack && !trace->frames.items[stack - 1].is_users)
        add_text(exporter, ",\"in\":", trace->frames.items[stack - 1].function);
    if (sample->holder != NONE)
        json_integer(exporter->writer, ",\"gil_holder\":", trace->threads.items[sample->holder].id);
    json_raw(exporter->writer, "}}");
}

static void write_samples(Exporter *exporter)
{
    const Trace *trace = exporter->trace;
    HostSlices slices = host_slices_new(trace, exporter->shown);
    Lanes *lanes = memory_new(trace->threads.count, sizeof *lanes);
    FOR_EACH (slice, slices) {
        const Lanes *own = &lanes[slice->thread]; /* they nest, so one lane holds them all */
        Track track =
            own->count ? own->items[0].track : thread_lane(exporter, lanes, slice->thread, " samples", slice->time);
        if (slice->frame != NONE)
            write_frame(exporter, &trace->frames.items[slice->frame], track, slice->time);
        else
            write_state(exporter, &trace->samples.items[slice->sample], track, slice->time);
    }
    free_lanes(lanes, trace->threads.count);
    free(slices.items);
}

/* Viewers drop an arrow that points back in time, as one can where the clocks disagree. */
static bool write_arrow(Exporter *exporter, const char *category, const char *name, Track from, Time from_time,
                        Index op)
{
    const Op *to = trace_op(exporter->report->trace, op);
    Time to_time =
        max_of(to->start, from_time + shift_of(exporter, from) - shift_of(exporter, exporter->op_tracks[op]) + 1);
    if (!from.id || to_time >= to->end)
        return false;
    for (int is_end = 0; is_end < 2; is_end++) {
        open_event(exporter, is_end ? "f" : "s", name, is_end ? exporter->op_tracks[op] : from);
        json_string(exporter->writer, ",\"cat\":", category);
        json_integer(exporter->writer, ",\"id\":", exporter->next_flow_id);
        add_time(exporter, is_end ? exporter->op_tracks[op] : from, is_end ? to_time : from_time);
        json_raw(exporter->writer, is_end ? ",\"bp\":\"e\"}" : "}");
    }
    exporter->next_flow_id++;
    return true;
}

static void write_arrows(Exporter *exporter)
{
    const Trace *trace = exporter->trace;
    for (Index i = 0; i < trace->ops.count; i++) {
        const Op *op = &trace->ops.items[i];
        const Reason *reason = &exporter->report->schedule->verdicts[i].reason;
        const char *cause = causes[reason->cause].name;
        if (!exporter->op_tracks[i].id)
            continue;
        if (op->call != NONE)
            write_arrow(exporter, "launch", "launch", exporter->call_tracks[op->call], op_call(trace, op)->start, i);
        if (reason_blames_call(reason) && reason->call != op->call)
            write_arrow(exporter, "blocker", cause, exporter->call_tracks[reason->call],
                        trace->calls.items[reason->call].start, i);
        else if (reason->blocker != NONE &&
                 trace->ops.items[reason->blocker].end > trace->ops.items[reason->blocker].start)
            write_arrow(exporter, "blocker", cause, exporter->op_tracks[reason->blocker],
                        trace->ops.items[reason->blocker].start, i);
        if (exporter->report->flow)
            FOR_EACH_NEED (need, &exporter->report->flow->needs, i)
                if (!need->clash.is_reuse && trace_duration(trace, need->from) > 0)
                    write_arrow(exporter, "data", clash_name(need->clash), exporter->op_tracks[need->from],
                                trace_op(trace, need->from)->start, i);
    }
}

/* From the part that was waited for. A small send can end before its receive starts, and then the arrow is its own. */
static void write_links(Exporter *exporter)
{
    FOR_EACH (link, exporter->links->all) {
        Track last = exporter->op_tracks[link->last], other = exporter->op_tracks[link->other];
        const char *name = link->kind ? collective_kind_name(link->kind) : "collective";
        if (last.id && other.id &&
            !write_arrow(exporter, "collective", name, last, trace_op(exporter->trace, link->last)->start, link->other))
            write_arrow(exporter, "collective", name, other, trace_op(exporter->trace, link->other)->start, link->last);
    }
}

void render_chrome_trace(JsonWriter *writer, const Report *report, const RankLinks *links)
{
    const Trace *trace = report->trace;
    Exporter exporter = {.writer = writer,
                         .report = report,
                         .trace = trace,
                         .links = links,
                         .separator = "\n",
                         .next_flow_id = 1,
                         .process_ids = memory_new(trace->processes.count, sizeof(uint32_t)),
                         .op_tracks = memory_new(trace->ops.count, sizeof(Track)),
                         .call_tracks = memory_new(trace->calls.count, sizeof(Track)),
                         .shown = {NEVER, LONG_AGO}};
    FOR_EACH (thread, trace->threads)
        *map_slot(&exporter.taken_ids, KEY(thread->id)) = 0;
    FOR_EACH (process, trace->processes)
        *map_slot(&exporter.taken_ids, KEY(process->pid)) = 0;
    for (Index i = 0; i < trace->processes.count; i++) {
        exporter.process_ids[i] = take_id(&exporter, true, trace->processes.items[i].pid);
        *map_slot(&exporter.shifts, KEY(exporter.process_ids[i])) = i;
    }
    json_raw(writer, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    for (Index gpu = 0; gpu < trace->gpus.count; gpu++) {
        if (selected_has_gpu(report->selected, gpu)) {
            write_ops(&exporter, gpu);
            write_steps(&exporter, gpu);
            write_ledger(&exporter, gpu);
            write_critical_path(&exporter, gpu);
            write_counters(&exporter, gpu);
        }
    }
    write_host(&exporter);
    write_samples(&exporter);
    write_arrows(&exporter);
    if (links)
        write_links(&exporter);
    json_raw(writer, "\n]}\n");
    map_free(&exporter.taken_ids);
    map_free(&exporter.shifts);
    free(exporter.process_ids);
    free(exporter.op_tracks);
    free(exporter.call_tracks);
}
