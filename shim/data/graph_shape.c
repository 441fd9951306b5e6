#include "data/graph_shape.h"

#include "data/journal.h"

typedef LIST(CUgraphNode) Handles;

typedef struct {
    UT_hash_handle hh;
    CUgraphNode handle;
    uint64_t id;
} Node;

typedef struct {
    Node *nodes; /* in the order of their ids */
    uint64_t next_id;
} Walk;

GraphTraits graph_shape_survey(CUgraph graph)
{
    GraphTraits traits = {0};
    LIST(CUgraph) graphs = {0};
    Handles nodes = {0};
    traits.is_opaque = !LIST_ADD(graphs, graph);
    while (graphs.count && !traits.is_opaque) {
        CUgraph next = graphs.items[--graphs.count];
        size_t count = 0;
        traits.is_opaque = nvidia.cuGraphGetNodes(next, NULL, &count) || !LIST_RESERVE(nodes, count) ||
                           (count && nvidia.cuGraphGetNodes(next, nodes.items, &count));
        for (size_t i = 0; i < count && !traits.is_opaque; i++) {
            CUgraphNodeType type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
            nvidia.cuGraphNodeGetType(nodes.items[i], &type);
            traits.has_children |= type == CU_GRAPH_NODE_TYPE_GRAPH;
            traits.is_opaque =
                type == CU_GRAPH_NODE_TYPE_GRAPH
                    ? nvidia.cuGraphChildGraphNodeGetGraph(nodes.items[i], &next) || !LIST_ADD(graphs, next)
                    : type == CU_GRAPH_NODE_TYPE_CONDITIONAL;
        }
    }
    free(graphs.items);
    free(nodes.items);
    return traits;
}

/* 0 if there is no memory. */
static uint64_t id_of(Walk *walk, CUgraphNode handle)
{
    unsigned hash = (unsigned)((uintptr_t)handle * 0x9e3779b97f4a7c15U >> 32);
    Node *node;
    HASH_FIND_BYHASHVALUE(hh, walk->nodes, &handle, sizeof(CUgraphNode), hash, node);
    if (node || !(node = calloc(1, sizeof *node)))
        return node ? node->id : 0;
    *node = (Node){.handle = handle, .id = walk->next_id++};
    HASH_ADD_BYHASHVALUE(hh, walk->nodes, handle, sizeof(CUgraphNode), hash, node);
    if (node->hh.tbl)
        return node->id;
    free(node);
    return 0;
}

static void write_node(const Node *node)
{
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    CUevent event = NULL;
    nvidia.cuGraphNodeGetType(node->handle, &type);
    if (type == CU_GRAPH_NODE_TYPE_EVENT_RECORD)
        nvidia.cuGraphEventRecordNodeGetEvent(node->handle, &event);
    else if (type == CU_GRAPH_NODE_TYPE_WAIT_EVENT)
        nvidia.cuGraphEventWaitNodeGetEvent(node->handle, &event);
    journal_add(CCT_NODE, (uint64_t[CCT_NODE_WIDTH]){node->id, type + 1ULL, 0, (uintptr_t)event});
}

/* Either way, so that the nodes that do no work are found too. */
static void follow_edges(Walk *walk, const Node *node, bool backwards)
{
    __typeof__(nvidia.cuGraphNodeGetDependencies_v2) ask =
        backwards ? nvidia.cuGraphNodeGetDependencies_v2 : nvidia.cuGraphNodeGetDependentNodes_v2;
    size_t count = 0;
    if (ask(node->handle, NULL, NULL, &count) || !count)
        return;
    CUgraphNode *others = calloc(count, sizeof(CUgraphNode));
    CUgraphEdgeData *kinds = calloc(count, sizeof *kinds); /* or the driver refuses an edge that is no plain one */
    for (size_t i = 0; others && kinds && (i || !ask(node->handle, others, kinds, &count)) && i < count; i++) {
        uint64_t other = id_of(walk, others[i]);
        if (other && backwards)
            journal_add(CCT_EDGE, (uint64_t[CCT_EDGE_WIDTH]){node->id, other});
    }
    free(others);
    free(kinds);
}

uint64_t graph_shape_write(const Call *call, GraphTraits traits)
{
    static _Atomic uint64_t graphs;
    const uint64_t first = ++graphs << 32;
    if (traits.has_children || traits.is_opaque) { /* a chain orders too much, and so accuses nothing */
        for (uint64_t i = 1; i < call->operations.count; i++)
            journal_add(CCT_EDGE, (uint64_t[CCT_EDGE_WIDTH]){first + i, first + i - 1});
        return first;
    }
    Walk walk = {.next_id = first};
    LIST_EACH (operation, call->operations)
        id_of(&walk, operation->node);
    Node *node = walk.nodes;
    for (; node; node = node->hh.next) {
        write_node(node);
        follow_edges(&walk, node, true);
        follow_edges(&walk, node, false);
    }
    node = walk.nodes;
    HASH_CLEAR(hh, walk.nodes);
    for (Node *next; node; node = next) {
        next = node->hh.next;
        free(node);
    }
    return first;
}
