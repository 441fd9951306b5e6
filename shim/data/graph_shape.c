#include "data/graph_shape.h"

#include "data/arguments.h"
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
    bool writes;
} Walk;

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

/* Either way, so that the nodes that do no work are found too. Returns how many there are. */
static size_t follow_edges(Walk *walk, const Node *node, bool backwards)
{
    __typeof__(nvidia.cuGraphNodeGetDependencies_v2) ask =
        backwards ? nvidia.cuGraphNodeGetDependencies_v2 : nvidia.cuGraphNodeGetDependentNodes_v2;
    size_t count = 0;
    if (ask(node->handle, NULL, NULL, &count) || !count)
        return 0;
    CUgraphNode *others = calloc(count, sizeof(CUgraphNode));
    CUgraphEdgeData *kinds = calloc(count, sizeof *kinds); /* or the driver refuses an edge that is no plain one */
    for (size_t i = 0; others && kinds && (i || !ask(node->handle, others, kinds, &count)) && i < count; i++) {
        uint64_t other = id_of(walk, others[i]);
        if (other && backwards && walk->writes)
            journal_add(CCT_EDGE, (uint64_t[CCT_EDGE_WIDTH]){node->id, other});
    }
    free(others);
    free(kinds);
    return count;
}

static void end_walk(Walk *walk)
{
    Node *node = walk->nodes;
    HASH_CLEAR(hh, walk->nodes);
    for (Node *next; node; node = next) {
        next = node->hh.next;
        free(node);
    }
}

uint64_t graph_shape_write(const Blueprint *blueprint, const Call *call)
{
    static _Atomic uint64_t graphs;
    const uint64_t first = ++graphs << 32;
    if (blueprint->has_children || blueprint->is_opaque) { /* a chain orders too much, and so accuses nothing */
        for (uint64_t i = 1; i < call->operations.count; i++)
            journal_add(CCT_EDGE, (uint64_t[CCT_EDGE_WIDTH]){first + i, first + i - 1});
        return first;
    }
    Walk walk = {.next_id = first, .writes = true};
    LIST_EACH (operation, call->operations)
        id_of(&walk, operation->node);
    for (const Node *node = walk.nodes; node; node = node->hh.next) {
        write_node(node);
        follow_edges(&walk, node, true);
        follow_edges(&walk, node, false);
    }
    end_walk(&walk);
    return first;
}

static bool list_nodes(CUgraph graph, Handles *nodes)
{
    size_t count = nodes->count = 0;
    if (nvidia.cuGraphGetNodes(graph, NULL, &count) || !LIST_RESERVE(*nodes, count) ||
        (count && nvidia.cuGraphGetNodes(graph, nodes->items, &count)))
        return false;
    nodes->count = count;
    return true;
}

static void survey(Blueprint *blueprint, CUgraph graph)
{
    LIST(CUgraph) graphs = {0};
    Handles nodes = {0};
    bool is_plain = LIST_ADD(graphs, graph);
    while (graphs.count && is_plain) {
        is_plain = list_nodes(graphs.items[--graphs.count], &nodes);
        LIST_EACH (node, nodes) {
            CUgraphNodeType type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
            nvidia.cuGraphNodeGetType(*node, &type);
            blueprint->has_children |= type == CU_GRAPH_NODE_TYPE_GRAPH;
            is_plain &= type == CU_GRAPH_NODE_TYPE_GRAPH
                            ? !nvidia.cuGraphChildGraphNodeGetGraph(*node, &graph) && LIST_ADD(graphs, graph)
                            : type != CU_GRAPH_NODE_TYPE_CONDITIONAL;
        }
    }
    blueprint->is_opaque = !is_plain;
    free(graphs.items);
    free(nodes.items);
}

/* False if there is no memory. */
static bool add_step(Blueprint *blueprint, CUgraphNode node, size_t dependencies)
{
    Step step = {.type = CU_GRAPH_NODE_TYPE_EMPTY, .dependencies = dependencies};
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    nvidia.cuGraphNodeGetType(node, &step.type);
    if (step.type > CU_GRAPH_NODE_TYPE_MEMSET)
        return true;
    if (!LIST_RESERVE(blueprint->steps, 1))
        return false;
    if (step.type == CU_GRAPH_NODE_TYPE_MEMCPY)
        nvidia.cuGraphMemcpyNodeGetParams(node, &step.copy);
    if (step.type == CU_GRAPH_NODE_TYPE_KERNEL && !nvidia.cuGraphKernelNodeGetParams(node, &kernel) && kernel.func) {
        step.function = kernel.func;
        step.grid[0] = kernel.gridDimX, step.grid[1] = kernel.gridDimY, step.grid[2] = kernel.gridDimZ;
        step.arguments = arguments_read(kernel.func, kernel.sharedMemBytes, kernel.kernelParams, kernel.extra);
    }
    blueprint->steps.items[blueprint->steps.count++] = step;
    return true;
}

Blueprint graph_shape_read(CUgraph graph)
{
    Blueprint blueprint = {0};
    Handles nodes = {0};
    Walk walk = {.next_id = 1};
    survey(&blueprint, graph);
    bool is_in_order = !blueprint.has_children && !blueprint.is_opaque && list_nodes(graph, &nodes);
    for (size_t i = 0; is_in_order && i < nodes.count; i++) {
        Node node = {.handle = nodes.items[i], .id = id_of(&walk, nodes.items[i])};
        size_t dependencies = follow_edges(&walk, &node, true);
        is_in_order = walk.next_id == node.id + 1 && add_step(&blueprint, node.handle, dependencies);
    }
    if (!is_in_order)
        graph_shape_free(&blueprint);
    end_walk(&walk);
    free(nodes.items);
    return blueprint;
}

/* Leaves it without steps. */
void graph_shape_free(Blueprint *blueprint)
{
    LIST_EACH (step, blueprint->steps)
        free(step->arguments.words.items);
    free(blueprint->steps.items);
    memset(&blueprint->steps, 0, sizeof blueprint->steps);
}

bool graph_shape_matches(const Blueprint *blueprint, const Call *call)
{
    bool is_same = blueprint->steps.count == call->operations.count;
    for (size_t i = 0; is_same && i < call->operations.count; i++) {
        const Step *step = &blueprint->steps.items[i];
        const Operation *operation = &call->operations.items[i];
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        size_t dependencies = 0;
        nvidia.cuGraphNodeGetType(operation->node, &type);
        nvidia.cuGraphNodeGetDependencies_v2(operation->node, NULL, NULL, &dependencies);
        is_same = type == step->type && dependencies == step->dependencies && operation->function == step->function &&
                  (!step->function || memcmp(step->grid, operation->row + CCT_KERNEL_GRID_X, sizeof step->grid) == 0);
    }
    return is_same;
}
