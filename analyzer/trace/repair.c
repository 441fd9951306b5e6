#include "trace/repair.h"

#include "base/sort.h"
#include "trace/calls.h"
#include "trace/missing_work.h"
#include "trace/tracer_cost.h"

#include <inttypes.h>

#define SKEW_WORTH_A_WARNING (5 * MICROSECOND) /* about a launch: less changes no verdict */
#define MAX_LAG (100 * MICROSECOND)            /* more is no skew, but a GPU that was always behind */

/* Another tool's trace ends with launches whose work had not run yet. Any other that left none is a hole, which lasts
 * until later work is seen to start. */
static void find_launches_without_work(Trace *trace, Index process_index)
{
    Process *process = &trace->processes.items[process_index];
    Time *first_starts = memory_new(trace->calls.count, sizeof *first_starts), next_start = NEVER;
    for (size_t i = trace->ops.count; i-- > 0;)
        if (trace->ops.items[i].call != NONE)
            first_starts[trace->ops.items[i].call] = trace->ops.items[i].start;
    uint64_t launches = 0, graphs = 0;
    bool in_capture = false;
    for (size_t i = trace->calls.count; i-- > 0;) {
        const Call *call = &trace->calls.items[i];
        if (!call_took_effect(call) || call_process(trace, call) != process_index)
            continue;
        in_capture = call->kind == CCT_CALL_CAPTURE_END || (in_capture && call->kind != CCT_CALL_CAPTURE_BEGIN);
        next_start = call->has_op ? first_starts[i] : next_start;
        bool is_graph = call->kind == CCT_CALL_GRAPH_LAUNCH;
        if (call->has_op || in_capture || (!is_graph && (call->kind != CCT_CALL_LAUNCH || next_start == NEVER)))
            continue;
        *(is_graph ? &graphs : &launches) += 1;
        ARRAY_ADD(process->holes, {call->start, max_of(call->end, next_start)});
    }
    free(first_starts);
    if (launches || graphs)
        trace_warn(trace,
                   "%s: %s and %s were launched without a record of their work; the time around them is unexplained",
                   trace_text(trace, process->path), units_counted(launches, "kernel").text,
                   units_counted(graphs, "graph").text);
}

/* A launch that left no kernel shows where a hole really begins: GPU records reach the file late. */
static void find_missing_kernels(Trace *trace, Index process_index)
{
    Process *process = &trace->processes.items[process_index];
    uint64_t missing = 0, open_captures = 0;
    Interval hole = {NEVER, NEVER};
    bool is_ours = !process->other_tracer;
    FOR_EACH (call, trace->calls) {
        if (!call_took_effect(call) || call_process(trace, call) != process_index)
            continue;
        open_captures += call->kind == CCT_CALL_CAPTURE_BEGIN;
        open_captures -= call->kind == CCT_CALL_CAPTURE_END && open_captures;
        process->uses_graphs |= call->kind == CCT_CALL_GRAPH_LAUNCH;
        process->uses_managed_memory |= call->kind == CCT_CALL_ALLOC_MANAGED;
        if (is_ours && call->kind == CCT_CALL_LAUNCH && !call->has_op && !open_captures) {
            missing++;
            hole = (Interval){min_of(hole.start, call->start), NEVER};
        } else if (missing && hole.end == NEVER && call->kind == CCT_CALL_DEVICE_SYNC) {
            hole.end = call->end;
        }
    }
    if (missing) {
        ARRAY_ADD(process->holes, hole);
        trace->incomplete = true;
        trace_warn(trace, "%s: %" PRIu64 " launch%s no kernel record: unfinished at the end, or lost",
                   trace_text(trace, process->path), missing, missing == 1 ? " has" : "es have");
    }
    if (!is_ours)
        find_launches_without_work(trace, process_index);
    sort_and_merge(&process->pauses);
    FOR_EACH (pause, process->pauses)
        ARRAY_ADD(process->holes, *pause);
    sort_and_merge(&process->holes);
}

/* CUPTI maps GPU time onto the host's clock, and can be some microseconds out. */
static void measure_skew(Trace *trace)
{
    FOR_EACH (process, trace->processes)
        process->lag = NEVER;
    uint64_t *early_counts = memory_new(trace->processes.count, sizeof *early_counts);
    FOR_EACH (op, trace->ops) {
        const Call *call = op_call(trace, op);
        Process *process = op_process(trace, op);
        if (call) {
            early_counts[process - trace->processes.items] += op->start < call->start;
            process->early = max_of(process->early, call->start - op->start);
            process->lag = min_of(process->lag, max_of(0, op->start - call->end));
        }
    }
    FOR_EACH (process, trace->processes) {
        process->lag = process->lag > MAX_LAG ? 0 : process->lag;
        if (process->early > SKEW_WORTH_A_WARNING)
            trace_warn(
                trace,
                "%s: clock skew: the start of %s lies before the launch, by up to %s, so shorter waits are uncertain",
                trace_text(trace, process->path),
                units_counted(early_counts[process - trace->processes.items], "operation").text,
                units_time(process->early).text);
    }
    free(early_counts);
}

static Index *carveout_of_like_kernels(Map *known, const Trace *trace, const Op *op)
{
    const Shape *shape = &op_signature(trace, op)->shape;
    return map_slot(known,
                    KEY(op->gpu, shape_threads(shape), shape->registers, shape_shared(shape), shape->prefers_carveout));
}

/* Once a process has made a graph, CUPTI 13.0 can repeat one carveout for every launch outside graphs. Those get the
 * carveout of a like kernel that was recorded before that or in a graph, or else none. */
static void replace_stale_carveouts(Trace *trace)
{
    Index *first_graph_calls = memory_new_indices(trace->processes.count);
    bool any_graphs = false;
    for (Index i = (Index)trace->calls.count; i-- > 0;) {
        const Call *call = &trace->calls.items[i];
        if (call->kind == CCT_CALL_GRAPH_LAUNCH || call_is(trace, call, CALL_INSTANTIATES_GRAPH)) {
            first_graph_calls[call_process(trace, call)] = i;
            any_graphs = true;
        }
    }
    Map known = {0};
    for (int replacing = 0; any_graphs && replacing < 2; replacing++) {
        FOR_EACH (op, trace->ops) {
            bool stale = !op->node && op->call > first_graph_calls[trace->streams.items[op->stream].process];
            if (!op->is_kernel || stale != replacing)
                continue;
            Index *carveout = carveout_of_like_kernels(&known, trace, op);
            Shape *shape = &trace->signatures.items[op->signature].shape;
            if (replacing)
                shape->executed_shared = *carveout == NONE ? 0 : *carveout;
            else
                *carveout = shape->executed_shared;
        }
    }
    map_free(&known);
    free(first_graph_calls);
}

void repair_trace(Trace *trace)
{
    for (Index process = 0; process < trace->processes.count; process++)
        find_missing_kernels(trace, process);
    if (trace->accesses.is_data_run) /* the rest goes by times */
        return;
    replace_stale_carveouts(trace);
    measure_skew(trace);
    missing_work_find(trace);
    tracer_cost_mark_calls(trace);
}
