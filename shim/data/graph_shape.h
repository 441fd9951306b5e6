/* Asks the driver for a graph's nodes and edges, in the callback of a call. */
#ifndef SHIM_DATA_GRAPH_SHAPE_H
#define SHIM_DATA_GRAPH_SHAPE_H

#include "data/call.h"

typedef struct {
    bool has_children; /* whose edges to the rest no node tells */
    bool is_opaque;    /* it has conditional nodes, whose kernels run any number of times, or could not be read */
} GraphTraits;

GraphTraits graph_shape_survey(CUgraph graph);

/* Writes the NODE and EDGE rows of the graph that `call` launched, as a new graph. Returns the id of its first
 * operation's node; the others follow. */
uint64_t graph_shape_write(const Call *call, GraphTraits traits);

#endif
