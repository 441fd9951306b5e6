/* The nodes and edges of a trace's CUDA graphs, numbered from 0. */
#ifndef ORDER_TOPOLOGY_H
#define ORDER_TOPOLOGY_H

#include "trace/trace.h"

typedef struct {
    Index first_dependency, dependency_count;
    const SilentNode *silent; /* NULL for most */
    bool has_dependents;
} GraphNode;

/* Nodes with the same long list of dependencies wait for one added node that has the list, so that a launch costs
 * no more than its nodes. */
typedef struct {
    ARRAY(GraphNode) nodes;
    Indices dependencies;
    Map ids;
    Map graphs; /* by process and id: those that were seen being made */
} Topology;

Topology topology_read(const Trace *trace);

/* Finds the node with CUPTI's id, or adds it with no edges. */
Index topology_node(Topology *topology, Index process, uint64_t id);

/* Whether that node's graph was made while nothing was being recorded. */
bool topology_missed_graph(const Topology *topology, const Trace *trace, Index process, uint64_t id);

void topology_free(Topology *topology);

#endif
