/* One GPU's timeline, as columns. Operations come in the order of issue, in which a program repeats itself, and each
 * time is counted from the one that predicts it best: that is what makes the columns deflate well. */
#include "answer/headline.h"
#include "answer/pace.h"
#include "base/sort.h"
#include "render/json/json.h"
#include "render/page/parts.h"

enum {
    OP_SIGNATURE,
    OP_STREAM,
    OP_STORY,
    OP_CRITICAL,
    OP_PLACE, /* 1 + a label, where it has another site than its call; else 0 */
    OP_CALL,  /* this and the next: see `refer_to_call` */
    OP_BLAMED,
    OP_BLOCKER, /* this and the next: see `refer` */
    OP_ORDER_BLOCKER,
    OP_ISSUED,  /* from its call's end, or else from the issue before */
    OP_ORDERED, /* from its order blocker's end, if that is an earlier row; or else from its issue */
    OP_START,   /* from the later of those two */
    OP_LENGTH,
    OP_COLUMNS
};

typedef struct {
    const Report *report;
    const Trace *trace;
    const PageExtent *extent;
    PageLegend legend;
    Indices ops;                /* by row */
    Index *op_rows, *call_rows; /* NONE for what the page lacks */
    bool *has_work_here;        /* for each process */
    JsonWriter *writer;
} Builder;

static void want_call(Builder *builder, Index call)
{
    if (call != NONE)
        builder->call_rows[call] = 0;
}

static void choose_ops(Builder *builder)
{
    FOR_EACH (index, builder->report->schedule->gpus[builder->extent->gpu].by_issue) {
        const Op *op = trace_op(builder->trace, *index);
        const Verdict *verdict = &builder->report->schedule->verdicts[*index];
        if (!builder->report->selected->ops[*index] || !extent_holds(builder->extent, op->start, op->end))
            continue;
        builder->op_rows[*index] = (Index)builder->ops.count;
        ARRAY_ADD(builder->ops, *index);
        builder->has_work_here[builder->trace->streams.items[op->stream].process] = true;
        want_call(builder, op->call);
        want_call(builder, reason_blames_call(&verdict->reason) ? verdict->reason.call : NONE);
    }
}

static bool shows_span(const Builder *builder, Time start, Time end, Index thread)
{
    return builder->has_work_here[builder->trace->threads.items[thread].process] &&
           (end - start >= builder->extent->least_span || intervals_touch(&builder->extent->whole, start, end)) &&
           extent_holds(builder->extent, start, end);
}

static void write_calls(Builder *builder)
{
    const Trace *trace = builder->trace;
    SpanColumns spans = {0};
    Column threads = {0};
    for (Index i = 0, row = 0; i < trace->calls.count; i++) {
        const Call *call = &trace->calls.items[i];
        bool is_dropped = call->start == call->end && !builder->legend.with_gates;
        if (builder->call_rows[i] == NONE &&
            (call->has_op || is_dropped || !shows_span(builder, call->start, call->end, call->thread)))
            continue;
        builder->call_rows[i] = row++;
        spans_add(&spans, extent_ticks(builder->extent, call->start), extent_ticks(builder->extent, call->end),
                  legend_label(&builder->legend, call->name, call->site));
        column_add(&threads, legend_thread(&builder->legend, call->thread));
    }
    spans_write(&spans, builder->writer);
    column_write(&threads, builder->writer);
}

typedef struct {
    Builder *builder;
    SpanColumns spans;
    Column threads;
    Interval time; /* this and the rest: of a stretch that is not yet written, since it may grow */
    Reason reason;
} ChargedCalls;

static void end_charged_call(ChargedCalls *calls)
{
    Builder *builder = calls->builder;
    if (calls->time.start == calls->time.end)
        return;
    spans_add(&calls->spans, extent_ticks(builder->extent, calls->time.start),
              extent_ticks(builder->extent, calls->time.end), calls->reason.cause);
    column_add(&calls->threads,
               legend_thread(&builder->legend, builder->trace->calls.items[calls->reason.call].thread));
}

static void add_charged_call(void *context, const Charge *charge)
{
    ChargedCalls *calls = context;
    if (charge->is_concurrent || !reason_is_host_call(&charge->reason) ||
        calls->builder->call_rows[charge->reason.call] == NONE)
        return;
    const Call *call = &calls->builder->trace->calls.items[charge->reason.call];
    Interval time = {max_of(charge->time.start, call->start), min_of(charge->time.end, call->end)};
    if (time.start >= time.end)
        return;
    if (time.start != calls->time.end || charge->reason.call != calls->reason.call ||
        charge->reason.cause != calls->reason.cause) {
        end_charged_call(calls);
        calls->time = time;
        calls->reason = charge->reason;
    }
    calls->time.end = time.end;
}

/* The stretches of calls that the ledger charges to them. */
static void write_charged_calls(Builder *builder, bool with_ledger)
{
    ChargedCalls calls = {.builder = builder};
    if (with_ledger)
        ledger_sweep(builder->report->schedule, builder->report->selected, builder->extent->gpu, add_charged_call,
                     &calls);
    end_charged_call(&calls);
    spans_write(&calls.spans, builder->writer);
    column_write(&calls.threads, builder->writer);
}

static void write_steps(const Builder *builder)
{
    const PageExtent *extent = builder->extent;
    const GpuSelected *gpu = &builder->report->selected->gpus[extent->gpu];
    SpanColumns spans = {0};
    Column skipped = {0}, held = {0}; /* the first: how many steps before it the page lacks */
    for (Index i = 0, row = 0; i < gpu->steps.all.count; i++) {
        StepKind kind = pace_step_kind(gpu, i);
        Interval time = gpu->steps.all.items[i].time;
        if (kind == STEP_IS_NOT_SELECTED)
            continue;
        spans_add(&spans, extent_ticks(extent, time.start), extent_ticks(extent, time.end), kind);
        column_add(&skipped, i - row++);
        column_add(&held, !extent->only_cases || intervals_hold(&extent->cases, time.start, time.end));
    }
    spans_write(&spans, builder->writer);
    column_write(&skipped, builder->writer);
    column_write(&held, builder->writer);
}

static void write_ranges(Builder *builder)
{
    const PageExtent *extent = builder->extent;
    SpanColumns spans = {0};
    Column threads = {0};
    FOR_EACH (range, builder->trace->ranges) {
        if (!shows_span(builder, range->start, range->end, range->thread))
            continue;
        spans_add(&spans, extent_ticks(extent, range->start), extent_ticks(extent, range->end),
                  legend_label(&builder->legend, range->name, NONE));
        column_add(&threads, legend_thread(&builder->legend, range->thread));
    }
    spans_write(&spans, builder->writer);
    column_write(&threads, builder->writer);
}

/* 0 for none; 1 + twice the rows back; or, for one that the page lacks, 2 + twice its signature. */
static int64_t refer(Builder *builder, Index row, Index op)
{
    if (op == NONE)
        return 0;
    if (builder->op_rows[op] == NONE)
        return 2 + 2 * (int64_t)legend_signature(&builder->legend, op);
    return 1 + 2 * ((int64_t)row - builder->op_rows[op]);
}

/* 0 for none, or 1 + twice the step from the last launch. */
static int64_t refer_to_call(const Builder *builder, Index call, int64_t last)
{
    return call == NONE ? 0 : 1 + 2 * (builder->call_rows[call] - last);
}

static void write_ops(Builder *builder)
{
    const PageExtent *extent = builder->extent;
    Column columns[OP_COLUMNS] = {0};
    int64_t last_call = 0, last_issue = 0;
    for (Index row = 0; row < builder->ops.count; row++) {
        Index index = builder->ops.items[row];
        const Op *op = trace_op(builder->trace, index);
        const Verdict *verdict = &builder->report->schedule->verdicts[index];
        const Call *call = op_call(builder->trace, op);
        Index before = verdict->order_blocker, site = op_site(builder->trace, op);
        bool follows_a_row = before != NONE && builder->op_rows[before] < row;
        int64_t start = extent_ticks(extent, op->start),
                issued = verdict->issued == LONG_AGO ? start : extent_ticks(extent, verdict->issued),
                ordered = before == NONE ? issued : extent_ticks(extent, verdict->ordered);
        const int64_t values[OP_COLUMNS] = {
            legend_signature(&builder->legend, index),
            legend_stream(&builder->legend, index),
            legend_story(&builder->legend, index),
            builder->report->paths->holds[index],
            site == (call ? call->site : NONE) ? 0 : 1 + (int64_t)legend_label(&builder->legend, 0, site),
            refer_to_call(builder, op->call, last_call),
            refer_to_call(builder, reason_blames_call(&verdict->reason) ? verdict->reason.call : NONE, last_call),
            refer(builder, row, verdict->reason.blocker),
            refer(builder, row, before),
            issued - (call ? extent_ticks(extent, call->end) : last_issue),
            ordered - (follows_a_row ? extent_ticks(extent, trace_op(builder->trace, before)->end) : issued),
            start - max_of(issued, ordered),
            extent_ticks(extent, op->end) - start};
        for (int i = 0; i < OP_COLUMNS; i++)
            column_add(&columns[i], values[i]);
        last_call = call ? builder->call_rows[op->call] : last_call;
        last_issue = issued;
    }
    for (int i = 0; i < OP_COLUMNS; i++)
        column_write(&columns[i], builder->writer);
}

static void write_path_on_host(const Builder *builder)
{
    SpanColumns spans = {0};
    FOR_EACH (time, builder->report->paths->gpus[builder->extent->gpu].on_host)
        if (extent_holds(builder->extent, time->start, time->end))
            spans_add(&spans, extent_ticks(builder->extent, time->start), extent_ticks(builder->extent, time->end), 0);
    spans_write(&spans, builder->writer);
}

static void add_cases(Builder *builder)
{
    const Report *report = builder->report;
    FOR_EACH (finding, report->findings) {
        if (finding->gpu != builder->extent->gpu)
            continue;
        const Op *waiter = trace_op(report->trace, finding->waiter);
        Interval time =
            finding->example.start < finding->example.end ? finding->example : (Interval){waiter->start, waiter->end};
        cJSON *entry = tree_append(cJSON_GetObjectItemCaseSensitive(builder->legend.tree, "cases"));
        tree_add_integer(entry, "number", finding - report->findings.items + 1);
        char *gain = headline_of_gain(report, finding);
        tree_add_text(entry, "gain", gain);
        free(gain);
        cJSON_AddBoolToObject(entry, "is_worth_reading", gains_is_worth_reading(finding));
        tree_add_integer(entry, "row",
                         builder->op_rows[finding->waiter] == NONE ? -1 : (int64_t)builder->op_rows[finding->waiter]);
        tree_add_integer(entry, "start", time.start - builder->extent->shown.start);
        tree_add_integer(entry, "end", time.end - builder->extent->shown.start);
    }
}

void page_add_timeline(JsonWriter *page, const Report *report, const PageExtent *extent, bool is_predicted)
{
    const Trace *trace = report->trace;
    PagePart *part = part_open(page, "columns");
    Builder builder = {.report = report,
                       .trace = trace,
                       .extent = extent,
                       .legend = legend_new(report, extent, !is_predicted),
                       .op_rows = memory_new_indices(trace->ops.count),
                       .call_rows = memory_new_indices(trace->calls.count),
                       .has_work_here = memory_new(trace->processes.count, sizeof(bool)),
                       .writer = part_writer(part)};
    choose_ops(&builder);
    write_calls(&builder);
    write_charged_calls(&builder, !is_predicted);
    write_steps(&builder);
    write_ranges(&builder);
    write_ops(&builder);
    page_write_samples(builder.writer, &builder.legend, extent, builder.has_work_here);
    write_path_on_host(&builder);
    page_write_series(builder.writer, report, extent, !is_predicted);
    page_write_measured(builder.writer, &builder.legend, extent);
    page_write_conflicts(builder.writer, &builder.legend, &builder.ops, builder.op_rows);
    part_close(part);

    add_cases(&builder);
    page_add_flame(&builder.legend, extent);
    cJSON *tree = builder.legend.tree;
    tree_add_integer(tree, "origin_ns", extent->shown.start - trace->origin);
    tree_add_integer(tree, "length_ns", extent->shown.end - extent->shown.start);
    tree_add_integer(tree, "tick_ns", extent->tick);
    tree_add_integer(tree, "typical_step", report->selected->gpus[extent->gpu].by_step.typical + 1);
    tree_add_text(tree, "note", extent->note);
    cJSON_AddBoolToObject(tree, "predicted", is_predicted);
    part = part_open(page, "legend");
    legend_write(&builder.legend, part_writer(part));
    part_close(part);
    free(builder.ops.items);
    free(builder.op_rows);
    free(builder.call_rows);
    free(builder.has_work_here);
}
