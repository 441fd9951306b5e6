#include "job/own_time.h"

#include "base/sort.h"
#include "measure/host_profile.h"
#include "verdict/host_calls.h"

enum {
    BLOCK_THREADS = 1024,
    KERNELS_NAMED = 24 /* one that makes a rank late is among its longest */
};

typedef struct {
    Sketch *sketch;
    Strings *strings;
    const Model *model;
    const Trace *trace, *whole; /* the model's, and the one that the findings are of */
    const NodePlaces *places;
    const Findings *findings;
    Index process;
    Map stalls;
    ARRAY(Time) in_step; /* for each of the sketch's stalls */
} Measurer;

typedef struct {
    Time all, alone, beside; /* in communication's company, or not */
    int64_t alone_count, beside_count, threads;
} KernelTimes;

char *own_cure_name(const Trace *trace, const Finding *finding)
{
    const Site *site = finding->site == NONE ? &(Site){0} : &trace->sites.items[finding->site];
    return sketch_cure_name(finding->key, trace_text(trace, site->file), site->line);
}

static Text copy_text(const Measurer *measurer, Text text)
{
    return strings_add(measurer->strings, trace_text(measurer->trace, text));
}

/* NULL outside the timed steps and their lead-ins. */
static SketchStep *step_at(const Measurer *measurer, Time issued, Time start)
{
    Index step = cuts_find(measurer->places->cuts, issued, start);
    SketchStep *steps = measurer->sketch->steps.items;
    return step < measurer->sketch->steps.count && steps[step].role != STEP_ANCHOR ? &steps[step] : NULL;
}

static bool is_own(const Measurer *measurer, const Op *op)
{
    return measurer->trace->streams.items[op->stream].process == measurer->process &&
           op->gpu == measurer->model->sample->gpu;
}

static int compare_kernels(const void *left, const void *right)
{
    const SketchKernel *a = left, *b = right;
    return a->ns != b->ns ? compare(b->ns, a->ns) : compare(a->name, b->name);
}

static void name_kernels(Measurer *measurer, const KernelTimes *times)
{
    Sketch *sketch = measurer->sketch;
    Time steps = 0;
    FOR_EACH (step, sketch->steps)
        steps += step->role >= STEP_TYPICAL;
    Map places = {0};
    double slowed = 0;
    for (Index i = 0; i < measurer->trace->signatures.count; i++) {
        const KernelTimes *own = &times[i];
        if (!own->all)
            continue;
        if (own->alone_count)
            slowed += (double)own->beside - (double)own->beside_count * share_of(own->alone, own->alone_count);
        Text name = measurer->trace->signatures.items[i].short_name;
        Index *place = map_slot(&places, KEY(name));
        if (*place == NONE) {
            *place = (Index)sketch->kernels.count;
            ARRAY_ADD(sketch->kernels, {name, 0, 0});
        }
        time_add(&sketch->kernels.items[*place].ns, own->all / max_of(1, steps));
        time_add(&sketch->kernels.items[*place].threads, own->threads / max_of(1, steps));
    }
    if (sketch->kernels.count)
        qsort(sketch->kernels.items, sketch->kernels.count, sizeof(SketchKernel), compare_kernels);
    sketch->kernels.count = (size_t)min_of((int64_t)sketch->kernels.count, KERNELS_NAMED);
    FOR_EACH (kernel, sketch->kernels)
        kernel->name = copy_text(measurer, kernel->name);
    sketch->slowed = (Time)lesser(greater(0, slowed), (double)NEVER) / max_of(1, steps);
    map_free(&places);
}

/* A copy counts its bytes, and a kernel of unknown shape as one block. */
static int64_t threads_of(const Signature *signature)
{
    double threads = 1;
    for (size_t i = 0; i < 3; i++)
        threads *= (double)signature->shape.grid[i] * signature->shape.block[i];
    return (int64_t)lesser(greater(greater(threads, (double)signature->bytes), BLOCK_THREADS), (double)NEVER);
}

static void add_work(SketchStep *step, const Signature *signature, Time busy)
{
    step->ops++;
    time_add(&step->threads, threads_of(signature));
    time_add(&step->own[OWN_KERNELS], busy);
}

static void measure_gpu(Measurer *measurer)
{
    const Trace *trace = measurer->trace;
    Intervals communicating = {0}, computing = {0};
    FOR_EACH (op, trace->ops) {
        if (is_own(measurer, op) && op_signature(trace, op)->is_communication)
            ARRAY_ADD(communicating, {op->start, op->end});
        else if (is_own(measurer, op) && op_computes(trace, op))
            ARRAY_ADD(computing, {op->start, op->end});
    }
    sort_and_merge(&communicating);
    sort_and_merge(&computing);
    KernelTimes *times = memory_new(trace->signatures.count, sizeof *times);
    Time covered = LONG_AGO;
    FOR_EACH (op, trace->ops) {
        Index node = measurer->places->of_op[op - trace->ops.items];
        Time duration = op->end - op->start;
        if (node != NONE)
            measurer->sketch->nodes.items[node].hidden =
                (float)share_of(intervals_overlap(&computing, op->start, op->end), duration);
        if (node != NONE || !is_own(measurer, op) || op_signature(trace, op)->is_communication)
            continue;
        SketchStep *step = step_at(measurer, step_issue_time(trace, op), op->start);
        if (step)
            add_work(step, op_signature(trace, op), max_of(0, op->end - max_of(op->start, covered)));
        covered = max_of(covered, op->end);
        if (!step || step->role < STEP_TYPICAL)
            continue;
        KernelTimes *own = &times[op->signature];
        bool is_beside = 2 * intervals_overlap(&communicating, op->start, op->end) > duration;
        time_add(&own->all, duration);
        time_add(&own->threads, threads_of(op_signature(trace, op)));
        time_add(is_beside ? &own->beside : &own->alone, duration);
        *(is_beside ? &own->beside_count : &own->alone_count) += op->is_kernel;
    }
    name_kernels(measurer, times);
    free(times);
    free(communicating.items);
    free(computing.items);
}

/* The finding of a stall, of a slow call with that name, or else of the gaps that were not seen into. */
static const Finding *finding_of_stall(const Measurer *measurer, const Stall *stall, Text call)
{
    FOR_EACH (finding, *measurer->findings) {
        const Reason *reason = &finding->reason;
        if (!finding->is_warm_up && (call ? reason->cause == CAUSE_SLOW_CALL && reason->call != NONE &&
                                                measurer->whole->calls.items[reason->call].name == call
                                          : reason->cause == CAUSE_HOST_GAP && finding->stall == stall))
            return finding;
    }
    return NULL;
}

static SketchStall describe_stall(const Measurer *measurer, const Stall *stall, Index call, bool is_call)
{
    const Trace *trace = measurer->trace;
    const Call *own = &trace->calls.items[call];
    Index next = measurer->model->calls[call].subject, site = stall ? stall->sites[0] : is_call ? own->site : NONE;
    const Finding *finding = finding_of_stall(measurer, stall, is_call ? own->name : 0);
    const Site *place = site_has_place(trace, site) ? &trace->sites.items[site] : &(Site){0};
    Text name = is_call ? own->name : next == NONE ? 0 : op_signature(trace, trace_op(trace, next))->short_name;
    return (SketchStall){.state =
                             stall && stall->state ? strings_add(measurer->strings, host_state_name(stall->state)) : 0,
                         .chore = stall && stall->chore ? strings_add(measurer->strings, chore_name(stall->chore)) : 0,
                         .name = copy_text(measurer, name),
                         .file = copy_text(measurer, place->file),
                         .cure = finding ? strings_take(measurer->strings, own_cure_name(trace, finding)) : 0,
                         .line = place->line,
                         .is_call = is_call};
}

static void add_stall(Measurer *measurer, const Stall *stall, Index call, bool is_call, Time ns)
{
    const Trace *trace = measurer->trace;
    Index next = measurer->model->calls[call].subject;
    Text name = stall          ? 0
                : is_call      ? trace->calls.items[call].name
                : next == NONE ? 0
                               : op_signature(trace, trace_op(trace, next))->short_name;
    Index *place = map_slot(&measurer->stalls, KEY((uintptr_t)stall, name, is_call));
    if (*place == NONE) {
        *place = (Index)measurer->sketch->stalls.count;
        ARRAY_ADD(measurer->sketch->stalls, describe_stall(measurer, stall, call, is_call));
        ARRAY_ADD(measurer->in_step, 0);
    }
    time_add(&measurer->in_step.items[*place], ns);
}

static void close_step(Measurer *measurer, SketchStep *step)
{
    for (size_t i = 0; step && i < STALLS_IN_STEP; i++) {
        FOR_EACH (time, measurer->in_step) {
            if (*time > step->stalls[i].ns) {
                step->stalls[i].ns = *time;
                step->stalls[i].stall = (Index)(time - measurer->in_step.items);
            }
        }
        if (step->stalls[i].stall != NONE)
            measurer->in_step.items[step->stalls[i].stall] = 0;
    }
    FOR_EACH (time, measurer->in_step)
        *time = 0;
}

/* The host is on its own time while none of the threads that launch kernels is in a call that waits. */
static void measure_host(Measurer *measurer)
{
    const Trace *trace = measurer->trace;
    const Stalls *stalls = measurer->model->sample->roles.stalls;
    bool *launches = memory_new(trace->threads.count, sizeof *launches);
    FOR_EACH (op, trace->ops)
        if (op->call != NONE && op_computes(trace, op) && is_own(measurer, op))
            launches[op_call(trace, op)->thread] = true;
    SketchStep *open = NULL;
    Time covered = NEVER;
    Index earlier = NONE;
    for (Index i = 0; i < trace->calls.count; i++) {
        const Call *call = &trace->calls.items[i];
        const CallFacts *facts = &measurer->model->calls[i];
        if (!launches[call->thread])
            continue;
        SketchStep *step = step_at(measurer, call->start, LONG_AGO);
        if (step != open)
            close_step(measurer, open);
        open = step;
        Time gap = max_of(0, call->start - covered - facts->traced_gap);
        Time inside = max_of(0, call->end - max_of(call->start, covered) - facts->traced_inside);
        bool is_slow = facts->reason.cause == CAUSE_SLOW_CALL;
        if (step)
            time_add(&step->own[gap > HOST_GAP ? OWN_STALLS : OWN_LAUNCHING], gap);
        if (step && (is_slow || facts->reason.cause == CAUSE_LAUNCH_LATENCY))
            time_add(&step->own[is_slow ? OWN_STALLS : OWN_LAUNCHING], inside);
        if (step && gap > HOST_GAP)
            add_stall(measurer,
                      stalls ? stalls_longest(stalls, call->thread, earlier, (Interval){covered, call->start}) : NULL,
                      i, false, gap);
        if (step && is_slow)
            add_stall(measurer, NULL, i, true, inside);
        covered = earlier == NONE ? call->end : max_of(covered, call->end);
        earlier = call->thread;
    }
    close_step(measurer, open);
    free(launches);
}

void own_time_measure(Sketch *sketch, Strings *strings, const Model *model, const NodePlaces *places,
                      const Trace *whole, const Findings *findings, Index process)
{
    Measurer measurer = {sketch, strings, model, model->trace, whole, places, findings, process, {0}, {0}};
    measure_gpu(&measurer);
    measure_host(&measurer);
    map_free(&measurer.stalls);
    free(measurer.in_step.items);
}
