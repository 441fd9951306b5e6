#include "answer/headline.h"
#include "base/sort.h"
#include "measure/host_profile.h"
#include "render/json/hangs.h"
#include "render/json/json.h"

static void add_ledger(cJSON *device, const Ledger *ledger)
{
    static const char *const states[STATE_COUNT] = {"idle_ns", "copying_ns", "room_ns", "full_ns", "unknown_ns"};
    cJSON *entries = cJSON_AddArrayToObject(device, "ledger");
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++) {
        if (!ledger_total(ledger->by_state[cause]))
            continue;
        cJSON *entry = tree_append(entries);
        tree_add_text(entry, "cause", causes[cause].name);
        tree_add_integer(entry, "ns", ledger_total(ledger->by_state[cause]));
        for (GpuState state = 0; state < STATE_COUNT; state++)
            tree_add_integer(entry, states[state], ledger->by_state[cause][state]);
        tree_add_integer(entry, "warm_up_ns", ledger_total(ledger->warm_up[cause]));
        cJSON *waiting = cause == CAUSE_CONCURRENT ? cJSON_AddArrayToObject(entry, "waiting") : NULL;
        for (Cause held = 0; waiting && held < CAUSE_COUNT; held++) {
            cJSON *part = ledger->waiting[held] ? tree_append(waiting) : NULL;
            if (part) {
                tree_add_text(part, "cause", causes[held].name);
                tree_add_integer(part, "ns", ledger->waiting[held]);
            }
        }
    }
}

static void add_streams(cJSON *device, const Trace *trace, const Concurrency *figures)
{
    cJSON *streams = cJSON_AddArrayToObject(device, "streams"),
          *matrix = cJSON_AddArrayToObject(device, "stream_overlap_ns");
    FOR_EACH (use, figures->streams) {
        const Stream *stream = &trace->streams.items[use->stream];
        cJSON *entry = tree_append(streams);
        tree_add_integer(entry, "id", stream->id);
        tree_add_integer(entry, "pid", trace->processes.items[stream->process].pid);
        tree_add_integer(entry, "priority", stream->priority);
        tree_add_integer(entry, "kernels", (int64_t)use->kernels);
        tree_add_integer(entry, "copies", (int64_t)use->copies);
        tree_add_integer(entry, "ns", use->op_time);
    }
    int64_t size = min_of((int64_t)figures->streams.count, MATRIX_STREAMS);
    for (int64_t row = 0; row < size; row++) {
        cJSON *cells = cJSON_CreateArray();
        cJSON_AddItemToArray(matrix, cells);
        for (int64_t column = 0; column < size; column++)
            cJSON_AddItemToArray(cells, tree_integer(figures->matrix[row][column]));
    }
}

static void add_sm_usage(cJSON *device, const Concurrency *figures)
{
    if (figures->sms_covered <= 0) {
        cJSON_AddNullToObject(device, "sm_usage");
        return;
    }
    cJSON *usage = cJSON_AddObjectToObject(device, "sm_usage");
    tree_add_text(usage, "source", "calculated from launch shapes");
    cJSON_AddNumberToObject(usage, "sms_covered", figures->sms_covered);
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        cJSON_AddNumberToObject(usage, resource_name(resource), figures->held[resource]);
}

static void add_critical_path(cJSON *device, const Trace *trace, const CriticalPath *path)
{
    enum {
        ITEMS_LISTED = 50
    };
    static const char *const kinds[PATH_KIND_COUNT] = {"operations_ns", "hand_over_ns", "calls_ns", "host_ns"};
    cJSON *object = cJSON_AddObjectToObject(device, "critical_path");
    for (PathKind kind = 0; kind < PATH_KIND_COUNT; kind++)
        tree_add_integer(object, kinds[kind], path->by_kind[kind]);
    cJSON *array = cJSON_AddArrayToObject(object, "causes");
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++) {
        cJSON *entry = path->by_cause[cause] ? tree_append(array) : NULL;
        if (entry) {
            tree_add_text(entry, "cause", causes[cause].name);
            tree_add_integer(entry, "ns", path->by_cause[cause]);
        }
    }
    array = cJSON_AddArrayToObject(object, "items");
    for (size_t i = 0; i < path->items.count && i < ITEMS_LISTED; i++) {
        cJSON *entry = tree_append(array);
        tree_add_text(entry, "name", trace_text(trace, path->items.items[i].name));
        tree_add_text(entry, "kind", path->items.items[i].kind == PATH_CALL ? "call" : "operation");
        tree_add_integer(entry, "count", (int64_t)path->items.items[i].count);
        tree_add_integer(entry, "ns", path->items.items[i].ns);
    }
}

static void add_steps(cJSON *device, const Report *report, Index gpu)
{
    const GpuSelected *selected = &report->selected->gpus[gpu];
    const StepFigures *figures = &selected->by_step;
    if (!figures->count) {
        cJSON_AddNullToObject(device, "steps");
        return;
    }
    cJSON *steps = cJSON_AddObjectToObject(device, "steps");
    tree_add_integer(steps, "count", figures->selected_count);
    tree_add_integer(steps, "median_ns", figures->median);
    tree_add_integer(steps, "mean_ns", figures->mean);
    tree_add_integer(steps, "untraced_ns", report_untraced(report, gpu, figures->median));
    tree_add_integer(steps, "steady", figures->count);
    tree_add_integer(steps, "start_ns", selected->steady.start - report->trace->origin);
    tree_add_integer(steps, "end_ns", selected->steady.end - report->trace->origin);
    tree_add_text(steps, "mark", trace_text(report->trace, selected->steps.mark));
    tree_add_integer(steps, "slow", figures->slow_count);
    tree_add_known(steps, "slow_every", figures->slow_every, figures->slow_every);
    char *slow = headline_of_slow_steps(report, gpu);
    tree_add_text(steps, "slow_note", slow);
    free(slow);
}

static void add_gaps(cJSON *device, const Report *report, Index gpu)
{
    Time total = 0, attributed = 0;
    FOR_EACH (finding, report->findings) {
        Time ns =
            finding->gpu == gpu && finding->reason.cause == CAUSE_HOST_GAP && !finding->is_warm_up ? finding->ns : 0;
        total += ns;
        attributed += finding->stall && finding->stall->state ? ns : 0;
    }
    cJSON *host = cJSON_AddObjectToObject(device, "host");
    tree_add_integer(host, "gap_ns", total);
    cJSON_AddItemToObject(host, "attributed_share",
                          total ? cJSON_CreateNumber(share_of(attributed, total)) : cJSON_CreateNull());
}

static void add_device(cJSON *devices, const Report *report, Index index)
{
    static const char *const limits[LIMIT_COUNT] = {"kernels", "bus", "host", "communication"};
    const Gpu *gpu = &report->trace->gpus.items[index];
    const Prospect *result = &report->findings.gpus[index];
    const Concurrency *figures = &report->usage->gpus[index];
    cJSON *device = tree_append(devices);
    tree_add_integer(device, "id", gpu->id);
    tree_add_text(device, "name", trace_text(report->trace, gpu->name));
    char *headline = headline_of_gpu(report, index);
    tree_add_text(device, "headline", headline);
    free(headline);
    tree_add_known(device, "sms", gpu->limits.sms, gpu->limits.sms);
    const struct {
        const char *key;
        int64_t value;
    } integers[] = {
        {"kernels", (int64_t)figures->kernels},
        {"copies", (int64_t)figures->copies},
        {"whole_graphs", (int64_t)figures->whole_graphs},
        {"span_ns", figures->span},
        {"busy_ns", figures->busy},
        {"kernel_busy_ns", figures->kernel_busy},
        {"concurrent_ns", figures->concurrent},
        {"max_concurrency", (int64_t)figures->max_concurrency},
        {"copy_ns", figures->copying},
        {"copy_overlap_ns", figures->copy_overlap},
        {"communication_ns", figures->communicating},
        {"communication_overlap_ns", figures->communication_overlap},
        {"warm_up_ns", report->ledgers[index].warm_up_ns},
        {"gain_ns", result->gain},
        {"sure_gain_ns", result->sure_gain},
    };
    for (size_t i = 0; i < COUNT_OF(integers); i++)
        tree_add_integer(device, integers[i].key, integers[i].value);
    cJSON_AddNumberToObject(device, "gain_share", result->gain_share);
    cJSON_AddNumberToObject(device, "sure_gain_share", result->sure_gain_share);
    cJSON_AddNumberToObject(device, "tracer_share", result->tracer_share);
    tree_add_text(device, "limit", result->is_replayed ? limits[result->limit.kind] : NULL);
    cJSON_AddNumberToObject(device, "mean_concurrency", figures->mean_concurrency);
    cJSON *depths = cJSON_AddArrayToObject(device, "depth_ns");
    for (uint64_t depth = 0; depth <= figures->max_concurrency && depth <= MAX_DEPTH; depth++)
        cJSON_AddItemToArray(depths, tree_integer(figures->at_depth[depth]));
    add_steps(device, report, index);
    add_gaps(device, report, index);
    add_sm_usage(device, figures);
    render_counters_json(device, report, index);
    add_ledger(device, &report->ledgers[index]);
    add_critical_path(device, report->trace, &report->paths->gpus[index]);
    add_streams(device, report->trace, figures);
    if (report->lines)
        render_lines_json(device, report->trace, &report->lines[index]);
}

static void add_stall(cJSON *entry, const Trace *trace, const Stall *stall)
{
    if (!stall) {
        cJSON_AddNullToObject(entry, "host");
        return;
    }
    cJSON *host = cJSON_AddObjectToObject(entry, "host");
    tree_add_text(host, "state", host_state_name(stall->state));
    cJSON_AddNumberToObject(host, "share", stall_state_share(stall));
    tree_add_text(host, "chore", chore_name(stall->chore));
    tree_add_known(host, "holder", stall->holder != NONE,
                   stall->holder == NONE ? 0 : trace->threads.items[stall->holder].id);
}

cJSON *render_finding(cJSON *findings, const Report *report, const Finding *finding)
{
    const Trace *trace = report->trace;
    cJSON *entry = tree_append(findings);
    tree_add_text(entry, "cause", causes[finding->reason.cause].name);
    tree_add_text(entry, "detail", reason_detail(trace, &finding->reason));
    tree_add_text(entry, "confidence", confidence_name((Confidence)finding->reason.confidence));
    tree_add_integer(entry, "count", (int64_t)finding->count);
    tree_add_integer(entry, "ns", finding->ns);
    tree_add_integer(entry, "gain_ns", finding->gain);
    tree_add_integer(entry, "sure_gain_ns", finding->sure_gain);
    cJSON_AddBoolToObject(entry, "needs_independence",
                          finding->gain > finding->sure_gain && finding->cure.basis != BASIS_PROVED &&
                              !finding->condition);
    cJSON_AddNumberToObject(entry, "gain_share", finding->gain_share);
    cJSON_AddNumberToObject(entry, "sure_gain_share", finding->sure_gain_share);
    tree_add_text(entry, "basis", basis_name(finding->cure.basis));
    const char *names[MAX_CURE_NAMES];
    cJSON *cures = cJSON_AddArrayToObject(entry, "cures");
    for (size_t i = 0, count = cure_names(&finding->cure, names); i < count; i++)
        cJSON_AddItemToArray(cures, cJSON_CreateString(names[i]));
    tree_add_text(entry, "key", finding->key);
    tree_add_integer(entry, "device", trace->gpus.items[finding->gpu].id);
    tree_add_text(entry, "kernel",
                  trace_text(trace, op_signature(trace, trace_op(report->trace, finding->waiter))->name));
    tree_add_text(entry, "blocker", reason_blocker_name(trace, &finding->reason));
    tree_add_text(entry, "range", trace_text(trace, finding->range));
    render_site(entry, trace, finding->site);
    add_stall(entry, trace, finding->stall);
    tree_add_text(entry, "title", finding->title);
    tree_add_text(entry, "evidence", finding->evidence);
    tree_add_text(entry, "advice", finding->advice);
    tree_add_integer(entry, "number", finding - report->findings.items + 1);
    return entry;
}

static void add_rank(cJSON *ranks, const Report *report, Index index)
{
    const Trace *trace = report->trace;
    const Process *process = &trace->processes.items[index];
    const RankFigures *figures = &report->ranks[index];
    Cause top_cause = report_top_cause(report, index);
    char *identity = ranks_identity(trace, index);
    cJSON *rank = tree_append(ranks);
    tree_add_text(rank, "id", identity);
    tree_add_known(rank, "rank", process->rank != NONE, process->rank);
    tree_add_text(rank, "host", trace_text(trace, process->host));
    tree_add_integer(rank, "pid", process->pid);
    tree_add_text(rank, "trace", trace_text(trace, process->path));
    tree_add_known(rank, "device", figures->has_work, figures->has_work ? trace->gpus.items[figures->gpu].id : 0);
    tree_add_integer(rank, "kernels", (int64_t)figures->kernels);
    tree_add_integer(rank, "span_ns", figures->span);
    tree_add_integer(rank, "compute_ns", figures->compute);
    tree_add_integer(rank, "communication_ns", figures->communication);
    tree_add_integer(rank, "communication_kernels", (int64_t)figures->communication_kernels);
    tree_add_text(rank, "top_cause", top_cause ? causes[top_cause].name : NULL);
    free(identity);
}

static void add_stuck(cJSON *calls, const Trace *trace, const StuckCall *stuck)
{
    const Call *call = &trace->calls.items[stuck->call];
    cJSON *entry = tree_append(calls);
    tree_add_text(entry, "call", trace_text(trace, call->name));
    tree_add_integer(entry, "pid", trace->processes.items[call_process(trace, call)].pid);
    tree_add_integer(entry, "thread", trace->threads.items[call->thread].id);
    tree_add_integer(entry, "ns", call->end - call->start);
    tree_add_known(entry, "stream", stuck->stream != NONE,
                   stuck->stream == NONE ? 0 : trace->streams.items[stuck->stream].id);
    char *text = notes_of_stuck_call(trace, stuck);
    tree_add_text(entry, "text", text);
    free(text);
    cJSON *all_work = cJSON_AddArrayToObject(entry, "work");
    FOR_EACH (work, stuck->work) {
        cJSON *part = tree_append(all_work);
        tree_add_text(part, "name", trace_text(trace, work->name));
        tree_add_integer(part, "count", (int64_t)work->count);
    }
}

static void write_rows(JsonWriter *writer, const Report *report, const Index *by_start, bool kernels)
{
    const Trace *trace = report->trace;
    json_raw(writer, kernels ? ",\n\t\"kernels\":\t[" : ",\n\t\"copies\":\t[");
    const char *opening = "\n{\"name\":";
    for (size_t place = 0; place < trace->ops.count; place++) {
        Index index = by_start[place];
        const Op *op = &trace->ops.items[index];
        const Verdict *verdict = &report->schedule->verdicts[index];
        if (op->is_kernel != kernels || !report->selected->ops[index])
            continue;
        json_string(writer, opening, trace_text(trace, op_signature(trace, op)->name));
        json_integer(writer, ",\"id\":", index);
        json_integer(writer, ",\"device\":", trace->gpus.items[op->gpu].id);
        json_integer(writer, ",\"pid\":", op_process(trace, op)->pid);
        json_integer(writer, ",\"stream\":", trace->streams.items[op->stream].id);
        json_integer(writer, ",\"start_ns\":", op->start - trace->origin);
        json_integer(writer, ",\"end_ns\":", op->end - trace->origin);
        render_op_members(writer, report, index);
        render_op_site(writer, trace, op);
        if (report->flow)
            render_op_data(writer, report->data, report->flow, index);
        if (verdict->reason.blocker == NONE)
            json_raw(writer, ",\"blocker_id\":null");
        else
            json_integer(writer, ",\"blocker_id\":", verdict->reason.blocker);
        json_raw(writer, "}");
        opening = ",\n{\"name\":";
    }
    json_raw(writer, "]");
}

void render_report_json(JsonWriter *writer, const Report *report, bool with_rows)
{
    const Trace *trace = report->trace;
    cJSON *tree = render_tree_of(trace);
    tree_add_text(tree, "source_note", report->remedy);
    char *blind_spots = notes_of_blind_spots(report->trace);
    tree_add_text(tree, "host_note", blind_spots);
    free(blind_spots);
    cJSON *devices = cJSON_AddArrayToObject(tree, "devices");
    cJSON *findings = cJSON_AddArrayToObject(tree, "findings"), *warm_up = cJSON_AddArrayToObject(tree, "warm_up");
    for (Index gpu = 0; gpu < trace->gpus.count; gpu++)
        if (selected_has_gpu(report->selected, gpu))
            add_device(devices, report, gpu);
    FOR_EACH (finding, report->findings)
        render_finding(finding->is_warm_up ? warm_up : findings, report, finding);
    cJSON *ranks = cJSON_AddArrayToObject(tree, "ranks"), *stuck = cJSON_AddArrayToObject(tree, "stuck");
    for (Index process = 0; process < trace->processes.count; process++)
        add_rank(ranks, report, process);
    render_standings_json(ranks, &report->standings);
    render_hangs_json(tree, &report->standings, &report->hangs);
    FOR_EACH (call, report->stuck)
        add_stuck(stuck, trace, call);
    if (report->flow)
        render_data_member(tree, report->data, report->flow);
    tree_write_open(writer, tree);
    render_sketches(writer, &report->sketches);

    if (with_rows) {
        Index *by_start = sort_order((const Time *)trace->ops.items, trace->ops.count, sizeof(Op));
        write_rows(writer, report, by_start, true);
        write_rows(writer, report, by_start, false);
        render_counter_rows(writer, report);
        free(by_start);
    }
    json_raw(writer, "\n}\n");
}
