/* Asks the driver for a graph's nodes and edges, in the callback of a call. */
#ifndef SHIM_DATA_GRAPH_SHAPE_H
#define SHIM_DATA_GRAPH_SHAPE_H

#include "data/call.h"

/* A kernel, copy or set, as its graph was instantiated. */
typedef struct {
    CUgraphNodeType type;
    CUfunction function;
    uint64_t grid[3];
    size_t dependencies;
    Arguments arguments;
    CUDA_MEMCPY3D copy;
} Step;

typedef struct {
    bool has_children; /* whose edges to the rest no node tells */
    bool is_opaque;    /* it has conditional nodes, whose kernels run any number of times, or could not be read */
    LIST(Step) steps;  /* in the order of their making; none unless they can run in that order */
} Blueprint;

Blueprint graph_shape_read(CUgraph graph);
void graph_shape_free(Blueprint *blueprint);

/* Whether the operations of a launch are those steps, one by one. */
bool graph_shape_matches(const Blueprint *blueprint, const Call *call);

/* Writes the NODE and EDGE rows of the graph that `call` launched, as a new graph. Returns the id of its first
 * operation's node; the others follow. */
uint64_t graph_shape_write(const Blueprint *blueprint, const Call *call);

#endif
