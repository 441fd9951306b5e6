#include "trace/tracer_cost.h"

static const Tracer ours = {.native = {1300, 450, 0.15, 900}, .in_framework = {1500, 450, 0.1, 5000}};

#define MOST_OF_A_CALL 0.6      /* of its time: on a faster host, the tracer is faster too */
#define GRAPH_LAUNCH 5000       /* ns: untraced, whatever its size... */
#define GRAPH_LAUNCH_PER_NODE 3 /* ...but for this */
#define MOST_PER_NODE 5000      /* ns: the tracer takes 1,000 alone, and more while other threads launch graphs */
#define MOST_PER_GRAPH                                                                                             \
    500000                  /* ns: recorded whole, a launch takes 120 for each node, and their number is not known \
                             */
#define BEFORE_START 200    /* ns: a traced kernel that finds the GPU idle starts this much later */
#define BETWEEN_COPIES 1300 /* ns: untraced, small copies follow each other with no gap */

static const TracerCosts *costs_of(const Trace *trace, const Call *call)
{
    const Process *process = &trace->processes.items[call_process(trace, call)];
    const Tracer *tracer = process->other_tracer ? process->other_tracer : &ours;
    return process->framework ? &tracer->in_framework : &tracer->native;
}

Time tracer_cost_in_call(const Trace *trace, const Call *call, Time own_time, uint64_t ops)
{
    if (call->kind == CCT_CALL_GRAPH_LAUNCH && ops > 1)
        return min_of((Time)ops * MOST_PER_NODE,
                      max_of(0, own_time - GRAPH_LAUNCH - (Time)ops * GRAPH_LAUNCH_PER_NODE));
    if (call->kind == CCT_CALL_GRAPH_LAUNCH && ops &&
        trace->processes.items[call_process(trace, call)].has_whole_graphs)
        return min_of(MOST_PER_GRAPH, max_of(0, own_time - GRAPH_LAUNCH));
    const TracerCosts *costs = costs_of(trace, call);
    return min_of(call->kind == CCT_CALL_LAUNCH || call->kind == CCT_CALL_GRAPH_LAUNCH ? costs->per_launch
                                                                                       : costs->per_other_call,
                  (Time)(MOST_OF_A_CALL * (double)own_time));
}

Time tracer_cost_in_gap(const Trace *trace, const Call *call, Time gap)
{
    const TracerCosts *costs = costs_of(trace, call);
    return min_of(costs->most_in_gap, (Time)(costs->gap_share * (double)max_of(0, gap)));
}

Time tracer_cost_before_start(const Trace *trace, const Op *op, Time delay)
{
    return op_computes(trace, op) ? min_of(max_of(0, delay), BEFORE_START) : 0;
}

Time tracer_cost_between_copies(Time delay)
{
    return min_of(max_of(0, delay), BETWEEN_COPIES);
}

void tracer_cost_mark_calls(Trace *trace)
{
    bool uses_graphs = false;
    FOR_EACH (process, trace->processes)
        uses_graphs |= process->uses_graphs;
    Index *ops = memory_new(uses_graphs ? trace->calls.count : 0, sizeof *ops);
    FOR_EACH (op, trace->ops)
        if (uses_graphs && op->call != NONE)
            ops[op->call]++;
    for (size_t i = 0; uses_graphs && i < trace->calls.count; i++) {
        Call *call = &trace->calls.items[i];
        Time duration = call->end - call->start;
        call->is_slowed_by_tracer = call->kind == CCT_CALL_GRAPH_LAUNCH && duration > HAND_OVER &&
                                    2 * tracer_cost_in_call(trace, call, duration, ops[i]) > duration;
    }
    free(ops);
}
