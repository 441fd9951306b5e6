#include "order/topology.h"

#include "base/sort.h"

enum {
    WIDE = 8 /* dependencies: for fewer, a shared node saves little */
};

Index topology_node(Topology *topology, Index process, uint64_t id)
{
    Index *node = map_slot(&topology->ids, KEY(process, id));
    if (*node == NONE) {
        *node = (Index)topology->nodes.count;
        ARRAY_ADD(topology->nodes, {0});
    }
    return *node;
}

static void share_wide_lists(Topology *topology)
{
    Map lists = {0};
    for (size_t i = 0, count = topology->nodes.count; i < count; i++) {
        GraphNode node = topology->nodes.items[i];
        if (node.dependency_count < WIDE)
            continue;
        Index *shared = map_slot(&lists, topology->dependencies.items + node.first_dependency,
                                 node.dependency_count * sizeof(Index));
        if (*shared == NONE) {
            *shared = (Index)topology->nodes.count;
            ARRAY_ADD(topology->nodes,
                      {.first_dependency = node.first_dependency, .dependency_count = node.dependency_count});
        }
        topology->nodes.items[i].first_dependency = (Index)topology->dependencies.count;
        topology->nodes.items[i].dependency_count = 1;
        ARRAY_ADD(topology->dependencies, *shared);
    }
    map_free(&lists);
}

Topology topology_read(const Trace *trace)
{
    Topology topology = {0};
    ARRAY(int64_t) pairs = {0}; /* the node above its dependency */
    FOR_EACH (edge, trace->graph_edges) {
        Index node = topology_node(&topology, edge->process, (uint64_t)edge->node);
        Index dependency = topology_node(&topology, edge->process, edge->dependency);
        topology.nodes.items[dependency].has_dependents = true;
        ARRAY_ADD(pairs, (int64_t)node << 32 | dependency);
        *map_slot(&topology.graphs, KEY(edge->process, graph_id_of_node((uint64_t)edge->node))) = 0;
    }
    FOR_EACH (node, trace->graph_nodes)
        *map_slot(&topology.graphs, KEY(node->process, graph_id_of_node((uint64_t)node->node))) = 0;
    FOR_EACH (silent, trace->silent_nodes) {
        Index node = topology_node(&topology, silent->process, (uint64_t)silent->node);
        topology.nodes.items[node].silent = silent;
    }
    SORT(pairs, NULL);
    FOR_EACH (pair, pairs) {
        if (pair > pairs.items && *pair == pair[-1])
            continue;
        GraphNode *node = &topology.nodes.items[*pair >> 32];
        if (!node->dependency_count++)
            node->first_dependency = (Index)topology.dependencies.count;
        ARRAY_ADD(topology.dependencies, (Index)*pair);
    }
    free(pairs.items);
    share_wide_lists(&topology);
    return topology;
}

bool topology_missed_graph(const Topology *topology, const Trace *trace, Index process, uint64_t id)
{
    return trace->processes.items[process].pauses.count && id &&
           map_find(&topology->graphs, KEY(process, graph_id_of_node(id))) == NONE;
}

void topology_free(Topology *topology)
{
    free(topology->nodes.items);
    free(topology->dependencies.items);
    map_free(&topology->ids);
    map_free(&topology->graphs);
}
