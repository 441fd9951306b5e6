/* Vector clocks over chains of operations. An operation extends any chain whose end it follows, so there are about as
 * many chains as operations in flight at once, however many streams the program makes. */
#include "data/clocks.h"

#include "base/sort.h"
#include "trace/calls.h"

/* A place in a chain counts its members in the high half, and the unknown among them in the low half. */
#define ONE_MEMBER ((uint64_t)1 << 32)

typedef ARRAY(uint64_t) Clock; /* the last known place in each chain */

typedef struct {
    uint64_t place;
    Index chain;
    Index blind_wait; /* the latest such marker that it follows, or NONE */
} Stamp;

struct Clocks {
    const Trace *trace;
    const Graph *graph;
    const uint8_t *hidden;
    Dropped dropped;
    size_t next_node;
    Index next_call, node;
    Clock now, ends, host, released;
    Clock *of_node;    /* kept while `followers` is above 0 */
    Clock *of_context; /* all its work so far */
    Clock *of_stream;  /* NULL unless memory goes back to a pool */
    Index *followers;
    Stamp *stamps;
    size_t *holes_passed; /* for each process */
    bool overflowed;
};

static void join(Clock *into, const Clock *other)
{
    while (into->count < other->count)
        ARRAY_ADD(*into, 0);
    for (size_t i = 0; i < other->count; i++)
        into->items[i] = other->items[i] > into->items[i] ? other->items[i] : into->items[i];
}

static bool knows(const Clocks *clocks, const Clock *clock, Index node)
{
    const Stamp *stamp = &clocks->stamps[node];
    return stamp->place && stamp->chain < clock->count && clock->items[stamp->chain] >= stamp->place;
}

Clocks *clocks_new(const Trace *trace, const Graph *graph, const uint8_t *hidden, Dropped dropped)
{
    Clocks *clocks = memory_new(1, sizeof *clocks);
    *clocks = (Clocks){.trace = trace,
                       .graph = graph,
                       .hidden = hidden,
                       .dropped = dropped,
                       .of_node = memory_new(graph->nodes.count, sizeof(Clock)),
                       .of_context = memory_new(trace->contexts.count, sizeof(Clock)),
                       .followers = memory_new(graph->nodes.count, sizeof(Index)),
                       .stamps = memory_new(graph->nodes.count, sizeof(Stamp)),
                       .holes_passed = memory_new(trace->processes.count, sizeof(size_t))};
    FOR_EACH (edge, graph->edges)
        clocks->followers[edge->from]++;
    FOR_EACH (call, trace->calls)
        if (call->kind == CCT_CALL_FREE_ASYNC && !clocks->of_stream)
            clocks->of_stream = memory_new(trace->streams.count, sizeof(Clock));
    return clocks;
}

static void free_all(Clock *all, size_t count)
{
    for (size_t i = 0; all && i < count; i++)
        free(all[i].items);
    free(all);
}

void clocks_free(Clocks *clocks)
{
    free_all(clocks->of_node, clocks->graph->nodes.count);
    free_all(clocks->of_context, clocks->trace->contexts.count);
    free_all(clocks->of_stream, clocks->trace->streams.count);
    void *arrays[] = {clocks->now.items, clocks->ends.items, clocks->host.items,   clocks->released.items,
                      clocks->followers, clocks->stamps,     clocks->holes_passed, clocks};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

static bool is_dropped(const Clocks *clocks, Index call)
{
    return clocks->dropped.calls && call != NONE && clocks->dropped.calls[call];
}

/* A primary context includes its green ones. */
static void drain(const Clocks *clocks, Clock *into, Index context)
{
    const Trace *trace = clocks->trace;
    if (context == NONE || trace->contexts.items[context].device == NONE)
        join(into, &clocks->ends);
    for (Index i = 0; context != NONE && i < trace->contexts.count; i++)
        if (i == context || trace->contexts.items[i].parent == context)
            join(into, &clocks->of_context[i]);
}

/* What a call does that has no node. Where records are missing, the host may have waited for anything. */
static void pass_call(Clocks *clocks, const Call *call)
{
    const Trace *trace = clocks->trace;
    Index process = call_process(trace, call);
    const Intervals *holes = &trace->processes.items[process].holes;
    size_t *passed = &clocks->holes_passed[process];
    bool is_in_hole = false;
    for (; *passed < holes->count && holes->items[*passed].start <= call->start; ++*passed) {
        is_in_hole = true;
        if (holes->items[*passed].end > call->start)
            break;
    }
    if (is_in_hole || call->kind == CCT_CALL_CONTEXT_DESTROY ||
        (call_is(trace, call, CALL_DRAINS) && (call->kind != CCT_CALL_FREE || call_object(trace, call))))
        join(&clocks->host, &clocks->ends);
    if (call->kind != CCT_CALL_FREE_ASYNC)
        return;
    if (call->stream != NONE && trace->streams.items[call->stream].kind == CCT_STREAM_NON_BLOCKING)
        join(&clocks->released, &clocks->of_stream[call->stream]);
    else
        join(&clocks->released, &clocks->ends);
}

static Index call_of(const Clocks *clocks, Index node)
{
    const Marker *marker = graph_marker(clocks->graph, node);
    return marker ? marker->call : trace_op(clocks->trace, node)->call;
}

/* A value in memory may be written by the host or by a kernel, and an event recorded by another process. */
static bool is_blind_wait(const Clocks *clocks, const Marker *marker)
{
    uint8_t kind = clocks->trace->calls.items[marker->call].kind;
    const Node *node = &clocks->graph->nodes.items[clocks->node];
    if (marker->kind != MARKER_UNTIMED || (kind != CCT_CALL_MEMORY_WAIT && kind != CCT_CALL_EVENT_WAIT))
        return false;
    return !node->edge_count || clocks->graph->edges.items[node->first_edge + node->edge_count - 1].kind != EDGE_EVENT;
}

/* Returns the chain of a node that it follows directly, or NONE. */
static Index follow_edges(Clocks *clocks, Index index)
{
    const Graph *graph = clocks->graph;
    const Node *node = &graph->nodes.items[index];
    Stamp *stamp = &clocks->stamps[index];
    Index chain = NONE;
    stamp->blind_wait = NONE;
    for (Index i = 0; i < node->edge_count; i++) {
        const Edge *edge = &graph->edges.items[node->first_edge + i];
        const Stamp *from = &clocks->stamps[edge->from];
        if (!(edge->kind == EDGE_EVENT && is_dropped(clocks, call_of(clocks, index))) &&
            !(edge->kind == EDGE_DEFAULT_STREAM && clocks->dropped.default_stream)) {
            join(&clocks->now, &clocks->of_node[edge->from]);
            chain = chain == NONE ? from->chain : chain;
            if (from->blind_wait != NONE && (stamp->blind_wait == NONE || from->blind_wait > stamp->blind_wait))
                stamp->blind_wait = from->blind_wait;
        }
        if (!--clocks->followers[edge->from]) {
            free(clocks->of_node[edge->from].items);
            clocks->of_node[edge->from] = (Clock){0};
        }
    }
    return chain;
}

static void take_place(Clocks *clocks, Stamp *stamp, bool is_unknown)
{
    Clock *now = &clocks->now, *ends = &clocks->ends;
    while (now->count < ends->count)
        ARRAY_ADD(*now, 0);
    Index chain = stamp->chain;
    if (chain >= ends->count || now->items[chain] != ends->items[chain])
        for (chain = 0; chain < ends->count && now->items[chain] != ends->items[chain];)
            chain++;
    if (chain == ends->count) {
        ARRAY_ADD(*ends, 0);
        ARRAY_ADD(*now, 0);
    }
    stamp->chain = chain;
    stamp->place = now->items[chain] = ends->items[chain] += ONE_MEMBER + is_unknown;
    clocks->overflowed = ends->count > MAX_CHAINS;
}

/* An upload from pageable memory may return a moment before its end, and a host function may or may not tell a thread.
 * Both count as waits, so that neither makes a false race. */
bool clocks_holds_host(const Clocks *clocks)
{
    const Trace *trace = clocks->trace;
    const Marker *marker = graph_marker(clocks->graph, clocks->node);
    Index index = call_of(clocks, clocks->node);
    if (index == NONE || is_dropped(clocks, index))
        return false;
    const Call *call = &trace->calls.items[index];
    if (marker)
        return marker->kind == MARKER_HOST_WAIT || marker->kind == MARKER_DEVICE_SYNC ||
               (marker->kind == MARKER_UNTIMED &&
                (call->kind == CCT_CALL_HOST_FUNCTION || call->kind == CCT_CALL_GRAPH_LAUNCH));
    const Signature *signature = op_signature(trace, trace_op(trace, clocks->node));
    if (call->kind == CCT_CALL_COPY_BLOCKING)
        return signature->transfer != CCT_TRANSFER_ON_DEVICE && signature->transfer != CCT_TRANSFER_PEER;
    return call->kind == CCT_CALL_COPY && (signature->transfer == CCT_TRANSFER_ON_HOST ||
                                           (signature->is_pageable && signature->transfer == CCT_TRANSFER_DOWNLOAD));
}

static void pass_on(Clocks *clocks, Index stream)
{
    Index context = stream == NONE ? NONE : clocks->trace->streams.items[stream].context;
    if (clocks->followers[clocks->node]) {
        Clock *own = &clocks->of_node[clocks->node];
        *own = (Clock){memory_new(clocks->now.count, sizeof(uint64_t)), 0, clocks->now.count};
        join(own, &clocks->now);
    }
    if (context != NONE)
        join(&clocks->of_context[context], &clocks->now);
    if (stream != NONE && clocks->of_stream)
        join(&clocks->of_stream[stream], &clocks->now);
    if (clocks_holds_host(clocks))
        join(&clocks->host, &clocks->now);
}

Index clocks_next(Clocks *clocks)
{
    const Trace *trace = clocks->trace;
    if (clocks->overflowed || clocks->next_node == clocks->graph->sequence.count)
        return NONE;
    Index node = clocks->node = clocks->graph->sequence.items[clocks->next_node++], call = call_of(clocks, node);
    const Marker *marker = graph_marker(clocks->graph, node);
    for (; call != NONE && clocks->next_call <= call; clocks->next_call++)
        if (!trace->calls.items[clocks->next_call].failed)
            pass_call(clocks, &trace->calls.items[clocks->next_call]);
    clocks->now.count = 0;
    join(&clocks->now, &clocks->host);
    Stamp *stamp = &clocks->stamps[node];
    stamp->chain = follow_edges(clocks, node);
    if (marker && marker->kind == MARKER_DEVICE_SYNC)
        drain(clocks, &clocks->now, trace->calls.items[call].context);
    if (marker && is_blind_wait(clocks, marker)) {
        join(&clocks->now, &clocks->ends);
        stamp->blind_wait = node;
    }
    if (!marker || stamp->blind_wait == node)
        take_place(clocks, stamp, marker || clocks->hidden[node]);
    pass_on(clocks, marker ? marker->stream : trace_op(trace, node)->stream);
    return node;
}

bool clocks_overflowed(const Clocks *clocks)
{
    return clocks->overflowed;
}

bool clocks_follows(const Clocks *clocks, Index op)
{
    return knows(clocks, &clocks->now, op);
}

Ancestry clocks_ancestry(const Clocks *clocks)
{
    uint64_t sum = 0;
    FOR_EACH (place, clocks->now)
        sum += *place;
    return (Ancestry){(Index)(sum / ONE_MEMBER), (Index)(sum % ONE_MEMBER)};
}

bool clocks_was_released(const Clocks *clocks, Index op)
{
    return knows(clocks, &clocks->released, op);
}

bool clocks_may_precede(const Clocks *clocks, Index op)
{
    Index wait = clocks->stamps[op].blind_wait;
    return wait != NONE && !clocks_follows(clocks, wait);
}

bool clocks_host_knows(const Clocks *clocks, Index op)
{
    return knows(clocks, &clocks->host, op);
}
