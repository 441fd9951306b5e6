/* The dependency graph: what CUDA's ordering rules make each operation wait for.
 * Nodes below the trace's count of operations are those operations; the rest are markers. */
#ifndef ORDER_GRAPH_H
#define ORDER_GRAPH_H

#include "trace/trace.h"

typedef enum {
    /* Passes waits on and takes no time: an event's record or wait, an allocation that reuses memory, either end of
     * a graph. A join or an event node within a graph is one too, with the launch as its call and no stream. */
    MARKER_PASSING,
    MARKER_TIMED_EVENT, /* the same, and holds its hardware queue meanwhile */
    MARKER_UNTIMED,     /* takes a time that is not recorded: a host function or node, a memory wait, a prefetch */
    MARKER_HOST_WAIT,   /* a synchronize call or a query; nothing depends on it */
    MARKER_DEVICE_SYNC, /* the same for a whole context, with no edges */
} MarkerKind;

typedef struct {
    Index call, stream; /* the stream may be NONE */
    MarkerKind kind;
} Marker;

typedef enum {
    EDGE_NONE,
    EDGE_STREAM,
    EDGE_DEFAULT_STREAM, /* the legacy stream's barrier */
    EDGE_EVENT,
    EDGE_GRAPH
} EdgeKind;

typedef struct {
    Index from;
    uint8_t kind; /* EdgeKind */
    bool is_inferred;
} Edge;

typedef struct {
    Index first_edge, edge_count;
} Node;

typedef enum {
    MARK_FOLLOWS_HOST_NODE = 1 << 0,  /* in its graph, with no other operation between */
    MARK_FOLLOWS_BLIND_WAIT = 1 << 1, /* may wait for an event whose record the trace lacks */
    MARK_OF_MISSED_GRAPH = 1 << 2,    /* one that was made while nothing was being recorded */
} OpMark;

typedef struct {
    Index op_count;
    ARRAY(Node) nodes;
    ARRAY(Marker) markers;
    ARRAY(Edge) edges;
    Indices sequence; /* every node, in the order of issue; each comes after all that it waits for */
    uint8_t *marks;   /* for each operation: OpMark */
    Index *awaited;   /* for each call: the last to end of the operations issued before it in its context, or NONE */
} Graph;

/* `graph` may be NULL. */
void graph_free(Graph *graph);

/* Whether operation `later` waits for `earlier`, however indirectly. `link` gets the least obvious kind of edge on
 * the way. */
bool graph_depends(const Graph *graph, Index later, Index earlier, EdgeKind *link);

/* A key for the hardware queue of that number in the operation's context. A green context uses its parent's queues. */
static inline uint64_t graph_queue_key(const Trace *trace, const Op *op, uint32_t number)
{
    Index parent = op_context(trace, op)->parent;
    return (uint64_t)(parent == NONE ? trace->streams.items[op->stream].context : parent) << 32 | number;
}

static inline const Marker *graph_marker(const Graph *graph, Index node)
{
    return node < graph->op_count ? NULL : &graph->markers.items[node - graph->op_count];
}

#endif
