#include "verdict/gates.h"

#include "base/sort.h"

enum {
    HOLDS_KEPT = 8 /* waits for each hardware queue: it runs them in order, so one of the latest opens it */
};

typedef struct {
    Time time;
    Index blocker, call, predecessor;
    Index untimed; /* the latest untimed marker on the way, with no operation after it */
    Cause cause;
    bool is_inferred;
} Gate;

/* A hardware queue runs its commands in order, so one that waits holds all behind it. */
typedef struct {
    Opening holds[HOLDS_KEPT];
    Index hold_streams[HOLDS_KEPT], last_op;
    unsigned next;
} Channel;

typedef struct {
    Schedule *schedule;
    const Trace *trace;
    const Graph *graph;
    Gate *marker_gates;
    Time *untimed_done_by;  /* for each marker: the earliest proof that it had ended */
    Indices unsynchronized; /* untimed markers that no device synchronize has followed */
    Map channel_ids;
    ARRAY(Channel) channels;
    Index *stream_channels; /* where each stream's last operation ran */
    Index *last_loads;      /* for each context: the last operation whose launch loaded code */
    SuspectList suspects;
} Walk;

static const Gate no_gate = {LONG_AGO, NONE, NONE, NONE, NONE, CAUSE_NONE, false};

static Gate gate_through(const Walk *walk, const Edge *edge, Index own_call)
{
    const Graph *graph = walk->graph;
    const Marker *marker = graph_marker(graph, edge->from);
    bool in_stream = edge->kind == EDGE_STREAM;
    if (!marker)
        return (Gate){walk->trace->ops.items[edge->from].end,
                      edge->from,
                      in_stream ? NONE : own_call,
                      in_stream ? edge->from : NONE,
                      NONE,
                      cause_of_edge((EdgeKind)edge->kind),
                      edge->is_inferred};

    Gate gate = walk->marker_gates[edge->from - graph->op_count];
    if (marker->kind == MARKER_UNTIMED)
        gate.untimed = edge->from;
    if (in_stream)
        return gate;
    gate.predecessor = NONE;
    /* An event recorded on the legacy stream has caught that stream's barrier. */
    bool caught_barrier = gate.cause == CAUSE_DEFAULT_STREAM && marker->stream != NONE &&
                          walk->trace->streams.items[marker->stream].kind == CCT_STREAM_LEGACY;
    if (gate.blocker != NONE && !caught_barrier) {
        gate.cause = cause_of_edge((EdgeKind)edge->kind);
        gate.call = edge->kind == EDGE_DEFAULT_STREAM ? marker->call : own_call;
    }
    return gate;
}

/* An operation can start inside what it follows: by a programmatic launch, or else because the edge is not real. */
static void fit_to_start(const Walk *walk, Gate *gate, Index op)
{
    Time start = walk->trace->ops.items[op].start;
    if (gate->time <= start)
        return;
    const Op *blocker = &walk->trace->ops.items[gate->blocker];
    const Call *launch = op_call(walk->trace, blocker);
    bool may_trigger = gate->cause == CAUSE_SAME_STREAM || gate->cause == CAUSE_GRAPH_EDGE ||
                       (launch && launch->flags & CCT_FLAG_LAUNCH_EVENT);
    /* All of a graph is issued as its first operation starts, so there the blocker's own times must tell. */
    bool waited = start - walk->schedule->verdicts[op].issued > HAND_OVER ||
                  (gate->cause == CAUSE_GRAPH_EDGE && start - blocker->start > blocker->end - start);
    bool is_triggered = may_trigger && blocker->start <= start;
    bool held = gate->time <= start + END_BLUR || (is_triggered && waited);
    /* Room can open early too, so across streams only an overlap beyond the blur shows a trigger. */
    if (is_triggered && blocker->is_kernel && walk->trace->ops.items[op].is_kernel &&
        (cause_is_chain(gate->cause) || gate->time > start + END_BLUR))
        walk->schedule->verdicts[op].follows_programmatically = true;
    gate->time = held ? start : LONG_AGO;
}

static Gate find_gate(const Walk *walk, Index node)
{
    const Graph *graph = walk->graph;
    const Marker *marker = graph_marker(graph, node);
    const Op *ops = walk->trace->ops.items;
    Gate last = no_gate;
    Index predecessor = NONE, untimed = NONE;
    for (Index i = 0; i < graph->nodes.items[node].edge_count; i++) {
        const Edge *edge = &graph->edges.items[graph->nodes.items[node].first_edge + i];
        Gate gate = gate_through(walk, edge, marker ? marker->call : NONE);
        if (!marker)
            fit_to_start(walk, &gate, node);
        if (gate.time > last.time ||
            (gate.time == last.time && gate.time > LONG_AGO && gate.cause == CAUSE_SAME_STREAM))
            last = gate;
        if (gate.predecessor != NONE && (predecessor == NONE || ops[gate.predecessor].end > ops[predecessor].end))
            predecessor = gate.predecessor;
        if (gate.untimed != NONE && (untimed == NONE || gate.untimed > untimed))
            untimed = gate.untimed;
    }
    last.predecessor = predecessor;
    last.untimed = untimed;
    return last;
}

static void note_untimed_done(Walk *walk, Index untimed, Time by)
{
    if (untimed == NONE)
        return;
    Time *done_by = &walk->untimed_done_by[untimed - walk->graph->op_count];
    *done_by = min_of(*done_by, by);
}

static void note_device_sync(Walk *walk, const Call *sync)
{
    size_t kept = 0;
    FOR_EACH (untimed, walk->unsynchronized) {
        if (walk->trace->calls.items[graph_marker(walk->graph, *untimed)->call].context == sync->context)
            note_untimed_done(walk, *untimed, sync->end);
        else
            walk->unsynchronized.items[kept++] = *untimed;
    }
    walk->unsynchronized.count = kept;
}

static void hold(Channel *channel, Index stream, Time until, Reason reason)
{
    channel->holds[channel->next] = (Opening){until, reason};
    channel->hold_streams[channel->next] = stream;
    channel->next = (channel->next + 1) % HOLDS_KEPT;
}

static void visit_marker(Walk *walk, Index node)
{
    const Graph *graph = walk->graph;
    const Marker *marker = graph_marker(graph, node);
    const Call *call = &walk->trace->calls.items[marker->call];
    Gate gate = walk->marker_gates[node - graph->op_count] = find_gate(walk, node);
    walk->untimed_done_by[node - graph->op_count] = NEVER;
    if (marker->kind == MARKER_UNTIMED)
        ARRAY_ADD(walk->unsynchronized, node);
    if (marker->kind == MARKER_DEVICE_SYNC)
        note_device_sync(walk, call);
    if (marker->kind == MARKER_HOST_WAIT) {
        walk->schedule->awaited[marker->call] = gate.blocker;
        if (call->kind == CCT_CALL_STREAM_SYNC || call->kind == CCT_CALL_EVENT_SYNC)
            note_untimed_done(walk, gate.untimed, call->end);
    }
    Index channel = marker->stream == NONE ? NONE : walk->stream_channels[marker->stream];
    if (channel == NONE || gate.time <= call->end)
        return;
    bool timed = marker->kind == MARKER_TIMED_EVENT;
    hold(&walk->channels.items[channel], marker->stream, gate.time,
         reason_of(CAUSE_HARDWARE_QUEUE, timed ? DETAIL_TIMED_EVENT : DETAIL_NONE,
                   timed ? CONFIDENCE_OBSERVED : CONFIDENCE_INFERRED, gate.blocker, marker->call));
}

static Channel *channel_of(Walk *walk, const Op *op)
{
    if (!op->channel)
        return NULL;
    Index *index = map_slot(&walk->channel_ids, KEY(graph_queue_key(walk->trace, op, op->channel)));
    if (*index == NONE) {
        *index = (Index)walk->channels.count;
        ARRAY_ADD(walk->channels, {.last_op = NONE});
    }
    walk->stream_channels[op->stream] = *index;
    return &walk->channels.items[*index];
}

static Opening find_queue_opening(const Channel *channel, const Op *op)
{
    Opening last = {.time = LONG_AGO};
    for (unsigned i = 0; channel && i < HOLDS_KEPT; i++) {
        unsigned oldest_first = (channel->next + i) % HOLDS_KEPT;
        const Opening *held = &channel->holds[oldest_first];
        if (held->time > last.time && held->reason.cause && channel->hold_streams[oldest_first] != op->stream &&
            times_agree(held->time, op->start))
            last = *held;
    }
    return last;
}

/* Loading code waits for all the work issued before it, and so does what is issued after. */
static Opening find_load_opening(const Walk *walk, Index index, Index loader)
{
    Index call = loader == NONE ? NONE : walk->trace->ops.items[loader].call;
    Index drained = call == NONE ? NONE : walk->schedule->awaited[call];
    if (drained == NONE || !times_agree(walk->trace->ops.items[drained].end, walk->trace->ops.items[index].start))
        return (Opening){.time = LONG_AGO};
    return (Opening){walk->trace->ops.items[drained].end,
                     reason_of(CAUSE_LAZY_LOADING, DETAIL_NONE,
                               loader == index ? CONFIDENCE_OBSERVED : CONFIDENCE_INFERRED, drained, call)};
}

static void visit_op(Walk *walk, Index index)
{
    const Op *op = &walk->trace->ops.items[index];
    Verdict *verdict = &walk->schedule->verdicts[index];
    Gate gate = find_gate(walk, index);
    verdict->ordered = gate.time;
    verdict->predecessor = gate.predecessor;
    verdict->order_blocker = gate.blocker;
    verdict->order_call = gate.call;
    verdict->order_is_inferred = gate.is_inferred;
    verdict->is_of_missed_graph = walk->graph->marks[index] & MARK_OF_MISSED_GRAPH;
    verdict->follows_blind_wait = walk->graph->marks[index] & MARK_FOLLOWS_BLIND_WAIT;
    verdict->order_cause = (uint8_t)gate.cause;
    verdict->is_late = op->start - max_of(verdict->issued + op_process(walk->trace, op)->lag, gate.time) > HAND_OVER;
    note_untimed_done(walk, gate.untimed, op->start);

    Index *loader = &walk->last_loads[walk->trace->streams.items[op->stream].context];
    const Call *call = op_call(walk->trace, op);
    if (call && (call->loaded_code || call->follows_load))
        *loader = index;
    Index left = walk->stream_channels[op->stream];
    Channel *channel = channel_of(walk, op);
    /* A stream that moves on to a copy queue holds its old queue until its work there has ended. */
    if (left != NONE && left != walk->stream_channels[op->stream] && gate.predecessor != NONE && !op->node)
        hold(&walk->channels.items[left], op->stream, walk->trace->ops.items[gate.predecessor].end,
             reason_of(CAUSE_HARDWARE_QUEUE, DETAIL_NONE, CONFIDENCE_INFERRED, index, NONE));
    if (verdict->is_late) {
        Opening queue = find_load_opening(walk, index, *loader);
        if (queue.time == LONG_AGO)
            queue = find_queue_opening(channel, op);
        ARRAY_ADD(walk->suspects, {index, queue, gate.untimed, channel ? channel->last_op : NONE});
    }
    if (!channel)
        return;
    channel->last_op = index;
    if (gate.time > verdict->issued)
        hold(channel, op->stream, gate.time,
             reason_of(CAUSE_HARDWARE_QUEUE, DETAIL_NONE, CONFIDENCE_OBSERVED, index, NONE));
}

SuspectList gates_open(Schedule *schedule, const Graph *graph)
{
    memcpy(schedule->awaited, graph->awaited, schedule->trace->calls.count * sizeof *graph->awaited);
    Walk walk = {.schedule = schedule,
                 .trace = schedule->trace,
                 .graph = graph,
                 .marker_gates = memory_new(graph->markers.count, sizeof(Gate)),
                 .untimed_done_by = memory_new(graph->markers.count, sizeof(Time)),
                 .stream_channels = memory_new_indices(schedule->trace->streams.count),
                 .last_loads = memory_new_indices(schedule->trace->contexts.count)};
    FOR_EACH (node, graph->sequence)
        (*node < graph->op_count ? visit_op : visit_marker)(&walk, *node);

    FOR_EACH (suspects, walk.suspects) {
        if (graph->marks[suspects->op] & MARK_FOLLOWS_HOST_NODE) {
            suspects->untimed = schedule->trace->ops.items[suspects->op].call;
            continue;
        }
        if (suspects->untimed == NONE)
            continue;
        Time done_by = walk.untimed_done_by[suspects->untimed - graph->op_count];
        bool pending = done_by >= schedule->trace->ops.items[suspects->op].start - HAND_OVER;
        suspects->untimed = pending ? graph_marker(graph, suspects->untimed)->call : NONE;
    }
    SORT(walk.suspects, NULL);
    free(walk.marker_gates);
    free(walk.untimed_done_by);
    free(walk.unsynchronized.items);
    free(walk.stream_channels);
    free(walk.last_loads);
    free(walk.channels.items);
    map_free(&walk.channel_ids);
    return walk.suspects;
}
