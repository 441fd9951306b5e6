#include "order/graph_launch.h"

#include "base/heap.h"
#include "order/inferred_edges.h"
#include "order/topology.h"
#include "trace/bodies.h"

/* A node of the topology, in the launch in hand. */
typedef struct {
    Index launch, runs;   /* `runs` counts its records in the launch with that number */
    Index turn;           /* in which it last ran or, if it has no record, was last followed */
    Index latest;         /* the operation or marker that stands for it, or NONE */
    bool follows_host;    /* it has no record, and is a host node or follows one */
    bool waits_for_event; /* `latest` is a marker that does, and passes its own cause on */
} NodeState;

typedef struct {
    Index node, next_dependency;
} Visit;

struct GraphLauncher {
    Builder *builder;
    Topology topology;
    ARRAY(NodeState) states;
    Map last_runs;        /* of each executable graph: the marker that ends it */
    Index *stream_tails;  /* for each stream: the last operation that a graph ran on it */
    Index launches, turn; /* both count from 1. Each launch begins a turn, and so does each pass of a loop */
    ARRAY(Visit) visits;

    /* Of the launch in hand. */
    const Call *call;
    Index begin;        /* its first marker */
    Indices last_waits; /* markers of the event waits that nothing in it follows */
    Indices nodes;      /* for each of its operations */
    KeyedArray running; /* a heap by end, of places among its operations */
    Indices in_turn;    /* the operations of loops since the turn began */
    Index last_to_end, last_in_body_to_end;
};

GraphLauncher *graph_launcher_new(Builder *builder)
{
    GraphLauncher *launcher = memory_new(1, sizeof *launcher);
    launcher->builder = builder;
    launcher->topology = topology_read(builder->trace);
    launcher->stream_tails = memory_new_indices(builder->trace->streams.count);
    return launcher;
}

void graph_launcher_free(GraphLauncher *launcher)
{
    topology_free(&launcher->topology);
    map_free(&launcher->last_runs);
    void *arrays[] = {
        launcher->states.items,  launcher->stream_tails,  launcher->visits.items,     launcher->nodes.items,
        launcher->running.items, launcher->in_turn.items, launcher->last_waits.items, launcher};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

static NodeState *dependency_of(const GraphLauncher *launcher, const GraphNode *node, Index number)
{
    return &launcher->states.items[launcher->topology.dependencies.items[node->first_dependency + number]];
}

static void depend_on_dependencies(GraphLauncher *launcher, const GraphNode *node)
{
    for (Index i = 0; i < node->dependency_count; i++) {
        const NodeState *state = dependency_of(launcher, node, i);
        builder_depend(launcher->builder, state->latest, state->waits_for_event ? EDGE_STREAM : EDGE_GRAPH);
    }
}

static bool follows_host(const GraphLauncher *launcher, const GraphNode *node)
{
    for (Index i = 0; i < node->dependency_count; i++)
        if (dependency_of(launcher, node, i)->follows_host)
            return true;
    return false;
}

static bool is_silent(const GraphNode *node, CctNodeType type)
{
    return node->silent && node->silent->type == type;
}

static EventState *event_of(const GraphLauncher *launcher, const GraphNode *node)
{
    return builder_event(launcher->builder, node->silent->process, node->silent->event);
}

/* A node that leaves no record, such as an empty one, passes its one dependency on, or joins several in a marker. */
static void stand_in_for(GraphLauncher *launcher, Index index)
{
    const GraphNode *node = &launcher->topology.nodes.items[index];
    NodeState *state = &launcher->states.items[index];
    Index latest = NONE, sources = 0;
    bool passes_wait = false, waits = is_silent(node, CCT_NODE_EVENT_WAIT),
         records = is_silent(node, CCT_NODE_EVENT_RECORD);
    for (Index i = 0; i < node->dependency_count; i++) {
        const NodeState *source = dependency_of(launcher, node, i);
        sources += source->latest != NONE && source->latest != latest;
        latest = source->latest == NONE ? latest : source->latest;
        passes_wait |= source->waits_for_event;
    }
    if (sources > 1 || waits || records) {
        latest = builder_open_marker(launcher->builder, launcher->call, NONE, MARKER_PASSING);
        depend_on_dependencies(launcher, node);
        builder_depend(launcher->builder, sources ? NONE : launcher->begin, EDGE_STREAM);
    }
    if (waits)
        builder_depend(launcher->builder, event_of(launcher, node)->node, EDGE_EVENT);
    if (records)
        event_of(launcher, node)->node = latest;
    state->latest = latest;
    state->waits_for_event = waits || passes_wait;
    state->follows_host = is_silent(node, CCT_NODE_HOST) || follows_host(launcher, node);
}

/* False for one that has a record, or has been followed in this turn. */
static bool begin_to_follow(GraphLauncher *launcher, NodeState *state)
{
    if (state->launch == launcher->launches || state->turn == launcher->turn)
        return false;
    *state = (NodeState){.turn = launcher->turn, .latest = NONE};
    return true;
}

/* Gives every recordless node that `index` waits for its stand-in, the earliest first. */
static void follow_recordless_nodes(GraphLauncher *launcher, Index index)
{
    ARRAY_ADD(launcher->visits, {index, 0});
    while (launcher->visits.count) {
        Visit *visit = ARRAY_LAST(launcher->visits);
        const GraphNode *node = &launcher->topology.nodes.items[visit->node];
        if (visit->next_dependency == node->dependency_count) {
            if (--launcher->visits.count)
                stand_in_for(launcher, visit->node);
            continue;
        }
        NodeState *state = dependency_of(launcher, node, visit->next_dependency++);
        if (begin_to_follow(launcher, state))
            ARRAY_ADD(launcher->visits, {(Index)(state - launcher->states.items), 0});
    }
}

/* Other tools may give all of a graph's work one node id, so only our own show a loop by repeating. */
static bool is_in_body(const GraphLauncher *launcher, const Keyed *ops, size_t place)
{
    const Trace *trace = launcher->builder->trace;
    return op_is_in_a_body(trace_op(trace, ops[place].index)) ||
           (launcher->states.items[launcher->nodes.items[place]].runs > 1 && !call_is_foreign(trace, launcher->call));
}

static void note_ends(GraphLauncher *launcher, const Keyed *ops, Time until)
{
    while (launcher->running.count && launcher->running.items[0].key <= until) {
        Index place = heap_pop(&launcher->running);
        launcher->last_to_end = ops[place].index;
        if (is_in_body(launcher, ops, place))
            launcher->last_in_body_to_end = ops[place].index;
    }
}

/* For the operation last opened, unless it has that edge. */
static void infer_edge(GraphLauncher *launcher, Index op, Index from)
{
    const Graph *graph = launcher->builder->graph;
    const Node *node = &graph->nodes.items[op];
    for (Index i = 0; i < node->edge_count; i++)
        if (graph->edges.items[node->first_edge + i].from == from)
            return;
    builder_depend_by_inference(launcher->builder, from, EDGE_GRAPH);
}

/* The node has run before in this turn, so the operation last opened begins the next, which follows all of it. */
static void begin_turn(GraphLauncher *launcher, const Op *op)
{
    FOR_EACH (earlier, launcher->in_turn)
        if (trace_op(launcher->builder->trace, *earlier)->end <= op->start + INFERRED_END_SLACK)
            builder_depend(launcher->builder, *earlier, EDGE_GRAPH);
    launcher->in_turn.count = 0;
    launcher->turn++;
}

static Time last_end_among_edges(const GraphLauncher *launcher, Index op)
{
    const Graph *graph = launcher->builder->graph;
    const Node *node = &graph->nodes.items[op];
    Time last = LONG_AGO;
    for (Index i = 0; i < node->edge_count; i++) {
        Index from = graph->edges.items[node->first_edge + i].from;
        last = from < graph->op_count ? max_of(last, trace_op(launcher->builder->trace, from)->end) : last;
    }
    return last;
}

/* CUPTI gives no edges inside a conditional node, nor always those into and out of it. */
static void order_around_bodies(GraphLauncher *launcher, Index index, const NodeState *state, bool in_body,
                                bool bodies_are_over)
{
    const Op *op = trace_op(launcher->builder->trace, index);
    if (!in_body) {
        if (launcher->last_to_end != NONE && launcher->last_to_end == launcher->last_in_body_to_end &&
            (bodies_are_over || op->start - last_end_among_edges(launcher, index) > HAND_OVER))
            infer_edge(launcher, index, launcher->last_to_end);
        return;
    }
    if (state->latest != NONE && state->turn == launcher->turn)
        begin_turn(launcher, op);
    if (launcher->builder->graph->nodes.items[index].edge_count && op->correlation)
        return;
    infer_edge(launcher, index, launcher->last_in_body_to_end);
    if (state->latest == NONE)
        infer_edge(launcher, index, launcher->last_to_end);
}

/* The driver runs each chain of a graph on one of its streams. */
static void infer_edges(GraphLauncher *launcher, Index index)
{
    const Trace *trace = launcher->builder->trace;
    const Op *op = trace_op(trace, index), *last = trace_op(trace, launcher->last_to_end);
    Index before = launcher->stream_tails[op->stream];
    launcher->stream_tails[op->stream] = index;
    if (before != NONE && trace_op(trace, before)->call == op->call &&
        inference_can_follow(trace_op(trace, before), op))
        infer_edge(launcher, index, before);
    if (last && last->end >= op->start - HAND_OVER &&
        last->end > last_end_among_edges(launcher, index)) /* or its own chain explains it */
        infer_edge(launcher, index, launcher->last_to_end);
}

/* Returns how many of them lie in bodies. */
static size_t find_nodes(GraphLauncher *launcher, const Keyed *ops, size_t count)
{
    const Trace *trace = launcher->builder->trace;
    launcher->nodes.count = 0;
    for (size_t i = 0; i < count; i++)
        ARRAY_ADD(launcher->nodes, topology_node(&launcher->topology, call_process(trace, launcher->call),
                                                 trace_op(trace, ops[i].index)->node));
    while (launcher->states.count < launcher->topology.nodes.count)
        ARRAY_ADD(launcher->states, {.latest = NONE});
    FOR_EACH (node, launcher->nodes) {
        NodeState *state = &launcher->states.items[*node];
        if (state->launch != launcher->launches)
            *state = (NodeState){.launch = launcher->launches, .latest = NONE};
        state->runs++;
    }
    size_t in_bodies = 0;
    for (size_t i = 0; i < count; i++)
        in_bodies += is_in_body(launcher, ops, i);
    return in_bodies;
}

static void add_ops(GraphLauncher *launcher, const Keyed *ops, size_t count)
{
    Builder *builder = launcher->builder;
    size_t left_in_bodies = find_nodes(launcher, ops, count);
    bool is_missed = count && topology_missed_graph(&launcher->topology, builder->trace,
                                                    call_process(builder->trace, launcher->call),
                                                    trace_op(builder->trace, ops[0].index)->node);
    bool has_bodies = left_in_bodies > 0, lacks_edges = is_missed || call_is_foreign(builder->trace, launcher->call);
    for (size_t i = 0; i < count; i++) {
        Index index = ops[i].index;
        const Op *op = trace_op(builder->trace, index);
        const GraphNode *node = &launcher->topology.nodes.items[launcher->nodes.items[i]];
        NodeState *state = &launcher->states.items[launcher->nodes.items[i]];
        bool in_body = is_in_body(launcher, ops, i);
        follow_recordless_nodes(launcher, launcher->nodes.items[i]);
        builder_open_op(builder, index);
        depend_on_dependencies(launcher, node);
        builder->graph->marks[index] |= follows_host(launcher, node) ? MARK_FOLLOWS_HOST_NODE : 0;
        builder->graph->marks[index] |= is_missed ? MARK_OF_MISSED_GRAPH : 0;
        note_ends(launcher, ops, op->start + INFERRED_END_SLACK);
        if (lacks_edges)
            infer_edges(launcher, index);
        if (has_bodies && (!lacks_edges || in_body))
            order_around_bodies(launcher, index, state, in_body, !left_in_bodies);
        if (!builder->graph->nodes.items[index].edge_count)
            builder_depend(builder, launcher->begin, EDGE_STREAM);
        state->latest = index;
        state->turn = launcher->turn;
        left_in_bodies -= in_body;
        if (in_body)
            ARRAY_ADD(launcher->in_turn, index);
        if (has_bodies || lacks_edges)
            heap_push(&launcher->running, (Keyed){op->end, (Index)i});
    }
}

/* Adds those that no operation followed. Returns whether the graph ends with a host node. */
static bool add_silent_nodes(GraphLauncher *launcher, uint32_t graph_id)
{
    const Trace *trace = launcher->builder->trace;
    bool ends_on_host = false;
    launcher->last_waits.count = 0;
    for (size_t i = COUNT_BELOW(trace->silent_nodes, (int64_t)((uint64_t)graph_id << 32));
         i < trace->silent_nodes.count; i++) {
        const SilentNode *silent = &trace->silent_nodes.items[i];
        if (graph_id_of_node((uint64_t)silent->node) != graph_id)
            break;
        if (silent->process != call_process(trace, launcher->call))
            continue;
        Index index = topology_node(&launcher->topology, silent->process, (uint64_t)silent->node);
        NodeState *state = &launcher->states.items[index];
        if (begin_to_follow(launcher, state)) {
            follow_recordless_nodes(launcher, index);
            stand_in_for(launcher, index);
        }
        if (launcher->topology.nodes.items[index].has_dependents)
            continue;
        ends_on_host |= state->follows_host;
        if (state->waits_for_event)
            ARRAY_ADD(launcher->last_waits, state->latest);
    }
    return ends_on_host;
}

void graph_launcher_add(GraphLauncher *launcher, const Call *call, const Keyed *ops, size_t count)
{
    Builder *builder = launcher->builder;
    launcher->call = call;
    launcher->launches++;
    launcher->turn++;
    launcher->running.count = launcher->in_turn.count = 0;
    launcher->last_to_end = launcher->last_in_body_to_end = NONE;

    launcher->begin = builder_append_marker(builder, call, MARKER_PASSING);
    Index *last_run =
        map_slot(&launcher->last_runs, KEY(call_process(builder->trace, call), call_object(builder->trace, call)));
    builder_depend(builder, *last_run, EDGE_GRAPH); /* an executable graph never overlaps itself */
    builder_follow_blind_wait(builder, call->stream, ops[0].index);
    add_ops(launcher, ops, count);
    bool ends_on_host = add_silent_nodes(launcher, graph_id_of_node(trace_op(builder->trace, ops[0].index)->node));
    *last_run = builder_append_marker(builder, call, ends_on_host ? MARKER_UNTIMED : MARKER_PASSING);
    FOR_EACH (wait, launcher->last_waits)
        builder_depend(builder, *wait, EDGE_STREAM);
    for (size_t i = 0; i < count; i++)
        builder_depend(builder, ops[i].index, EDGE_STREAM);
}
