/* The nodes and edges of executable graphs, and which node each operation of a launch is. For any thread. */
#ifndef SHIM_DATA_GRAPHS_H
#define SHIM_DATA_GRAPHS_H

#include "data/call.h"

/* In the callback of a call. */
void graphs_on_instantiate(CUgraphExec executable, CUgraph graph);
void graphs_on_destroy(CUgraphExec executable);

/* Its parameters are no longer known. With `changes_nodes`, others of its nodes may run from now on. */
void graphs_on_change(CUgraphExec executable, bool changes_nodes);

/* Why its kernels cannot be followed, or 0. */
uint32_t graphs_hidden(CUgraphExec executable);

/* As the launch's call returns: gives each operation its node and its arguments. */
void graphs_name_operations(Call *call, CUgraphExec executable);

#endif
