#include "trace/bodies.h"

#include "base/sort.h"
#include "trace/done_by.h"

#define JUST_LAUNCHED (100 * MICROSECOND) /* the longest that an idle GPU takes to reach a graph's first body */
/* On an H100, 12.3 us lie between queued launches, and 7.7 between turns. */
#define LAUNCH_OVER_TURN (3 * MICROSECOND)
enum {
    MAX_IN_FLIGHT = 1024,   /* launches: the driver's queue holds no more */
    FIRST_MADE_UP_NODE = 2, /* imports give 1 to a graph's other work */
};

typedef struct {
    Time start;
    Index call, process;
    Index graph;         /* among the graphs, or NONE until some work shows which */
    Time first_start;    /* of its work outside bodies, or NEVER */
    Time ready, done_by; /* the first: when the call and the known work before it in its stream had ended */
} Launch;

typedef struct {
    Index launch;     /* where its last body ran, or NONE */
    Time last_end;    /* of the bodies so far */
    Time first_start; /* of its work outside bodies, or NEVER */
    uint64_t first_node;
    Time turn_gap; /* the shortest pause so far before `first_node` */
} ExecutableGraph;

typedef struct {
    Trace *trace;
    ARRAY(Launch) launches;
    ARRAY(ExecutableGraph) graphs;
    Map graph_ids;
    Map leading_nodes; /* 1 for a body's node that runs before the rest of its graph, else 0 */
} Search;

static Index graph_of(Search *search, const Op *op)
{
    Index process = search->trace->streams.items[op->stream].process;
    Index *graph = map_slot(&search->graph_ids, KEY(process, graph_id_of_node(op->node)));
    if (*graph == NONE) {
        *graph = (Index)search->graphs.count;
        ARRAY_ADD(search->graphs, {NONE, LONG_AGO, NEVER, op->node, NEVER});
    }
    return *graph;
}

/* For each call: when the last of its operations ended, or 0. The caller frees them. */
static Time *find_last_ends(const Trace *trace)
{
    Time *ends = memory_new(trace->calls.count, sizeof *ends);
    FOR_EACH (op, trace->ops)
        if (op->call != NONE)
            ends[op->call] = max_of(ends[op->call], op->end);
    return ends;
}

static void list_launches(Search *search)
{
    const Trace *trace = search->trace;
    Index *first_ops = done_by_first_ops(trace);
    Time *done_by = done_by_find(trace, first_ops), *last_ends = find_last_ends(trace);
    Time *stream_ends = memory_new(trace->streams.count, sizeof *stream_ends);
    for (Index i = 0; i < trace->calls.count; i++) {
        const Call *call = &trace->calls.items[i];
        const Op *first = trace_op(trace, first_ops[i]);
        Time ready = max_of(call->end, call->stream == NONE ? 0 : stream_ends[call->stream]);
        if (first)
            stream_ends[op_user_stream(trace, first)] = last_ends[i];
        if (call->kind != CCT_CALL_GRAPH_LAUNCH || call->failed)
            continue;
        Launch launch = {call->start, i, call_process(trace, call), NONE, NEVER, ready, done_by[i]};
        if (first) {
            launch.graph = graph_of(search, first);
            launch.first_start = first->start;
            Time *graphs_first = &search->graphs.items[launch.graph].first_start;
            *graphs_first = min_of(*graphs_first, first->start);
        }
        ARRAY_ADD(search->launches, launch);
    }
    free(first_ops);
    free(done_by);
    free(last_ends);
    free(stream_ends);
}

static bool leads_its_graph(Search *search, const Op *op, Index graph)
{
    Index *leads = map_slot(&search->leading_nodes, KEY(graph, op->node));
    if (*leads == NONE)
        *leads = op->start < search->graphs.items[graph].first_start;
    return *leads;
}

static bool can_hold(const Search *search, const Launch *launch, const Op *op, Index graph, bool leads)
{
    /* A graph with work outside bodies shows in each of its launches. Where graphs have no ids, all seem to be one. */
    bool may_be_unseen = search->graphs.items[graph].first_start == NEVER || !graph_id_of_node(op->node);
    return launch->process == search->trace->streams.items[op->stream].process &&
           (launch->graph == graph || (launch->graph == NONE && may_be_unseen)) && op->start < launch->done_by &&
           (!leads || op->start < launch->first_start);
}

static bool is_late_for_a_turn(const ExecutableGraph *graph, const Op *op)
{
    return op->node == graph->first_node && op->start - graph->last_end - LAUNCH_OVER_TURN > graph->turn_gap;
}

/* Where a loop is all of a graph, only a longer pause tells the next launch in the queue from the next turn. */
static bool begins_next_launch(const Search *search, const Op *op, Index graph)
{
    const ExecutableGraph *known = &search->graphs.items[graph];
    if (known->launch == NONE || known->launch + 1 == search->launches.count || known->first_start != NEVER ||
        !is_late_for_a_turn(known, op))
        return false;
    const Launch *current = &search->launches.items[known->launch], *next = current + 1;
    const Call *calls = search->trace->calls.items;
    return calls[next->call].end < known->last_end && next->done_by == current->done_by &&
           next->process == current->process &&
           (call_is_foreign(search->trace, &calls[next->call]) ||
            call_object(search->trace, &calls[next->call]) == call_object(search->trace, &calls[current->call]));
}

/* A launch that has long been ready in another stream has probably run, and left nothing. */
static bool is_likelier(const Search *search, const Launch *launch, const Launch *other)
{
    const Call *calls = search->trace->calls.items;
    return launch->first_start == NEVER && calls[launch->call].stream != calls[other->call].stream &&
           launch->ready > other->ready;
}

/* The earliest that can hold it. But after a pause, a launch that has just become ready is likelier than one that
 * nothing proves to have ended. */
static Index find_launch(Search *search, const Op *op, Index graph)
{
    const ExecutableGraph *known = &search->graphs.items[graph];
    bool leads = leads_its_graph(search, op, graph);
    bool follows_a_pause = op->start - known->last_end > HAND_OVER || is_late_for_a_turn(known, op);
    size_t end = COUNT_BELOW(search->launches, op->start + END_BLUR);
    size_t first = (size_t)max_of((int64_t)end - MAX_IN_FLIGHT, known->launch == NONE ? 0 : known->launch);
    Index earliest = NONE;
    if (begins_next_launch(search, op, graph) &&
        can_hold(search, &search->launches.items[known->launch + 1], op, graph, leads))
        return known->launch + 1;
    if (!follows_a_pause && known->launch != NONE &&
        can_hold(search, &search->launches.items[known->launch], op, graph, leads))
        return known->launch;
    for (size_t i = first; i < end; i++) {
        const Launch *launch = &search->launches.items[i];
        if (!can_hold(search, launch, op, graph, leads))
            continue;
        if (launch->first_start != NEVER && earliest == NONE) /* its other work marks where it begins and ends */
            return (Index)i;
        const Call *call = &search->trace->calls.items[launch->call];
        if (launch->ready > max_of(call->end, op->start + END_BLUR))
            continue;
        if (launch->first_start == NEVER && op->start - launch->ready < JUST_LAUNCHED)
            return (Index)i;
        if (earliest == NONE ||
            (earliest != known->launch && is_likelier(search, launch, &search->launches.items[earliest])))
            earliest = (Index)i;
    }
    return earliest;
}

static bool give_launch(Search *search, Op *op)
{
    Index graph = graph_of(search, op), found = find_launch(search, op, graph);
    if (found == NONE)
        return false;
    ExecutableGraph *known = &search->graphs.items[graph];
    if (found == known->launch && op->node == known->first_node)
        known->turn_gap = min_of(known->turn_gap, max_of(0, op->start - known->last_end));
    known->launch = found;
    known->last_end = max_of(known->last_end, op->end);
    Launch *launch = &search->launches.items[found];
    launch->graph = graph;
    op->call = launch->call;
    Call *call = &search->trace->calls.items[launch->call];
    call->has_op = true;
    if (call->stream == NONE) { /* another tool's, which has no arguments */
        call->stream = op->stream;
        trace_set_arguments(search->trace, call, call->correlation, 0);
    }
    return true;
}

/* PyTorch's traces may give no node either. A body then shows by its stream, which runs no work of the program's. */
static bool *find_streams_of_programs(const Trace *trace)
{
    bool *is_programs = memory_new(trace->streams.count, sizeof *is_programs);
    FOR_EACH (op, trace->ops) {
        const Tracer *tracer = op_process(trace, op)->other_tracer;
        is_programs[op->stream] |= !op->node && (op->correlation || !tracer || !tracer->lacks_body_nodes);
    }
    return is_programs;
}

void bodies_find_launches(Trace *trace)
{
    Search search = {.trace = trace};
    bool *is_programs = NULL;
    FOR_EACH (op, trace->ops) {
        if (op->correlation || op_is_migration(trace, op))
            continue;
        if (!is_programs) {
            is_programs = find_streams_of_programs(trace);
            list_launches(&search);
        }
        uint64_t node = op->node;
        if (!node && !is_programs[op->stream])
            op->node = FIRST_MADE_UP_NODE + op->signature;
        if (op->node && !give_launch(&search, op))
            op->node = node;
    }
    free(is_programs);
    free(search.launches.items);
    free(search.graphs.items);
    map_free(&search.graph_ids);
    map_free(&search.leading_nodes);
}
