/* Records the nodes and edges of CUDA graphs, which no activity record holds. */
#ifndef SHIM_CAPTURE_GRAPHS_H
#define SHIM_CAPTURE_GRAPHS_H

#include "core/libraries.h"
#include "core/thread_log.h"

void graphs_enable(CUpti_SubscriberHandle subscriber);
void graphs_on_callback(CUpti_CallbackId id, const CUpti_ResourceData *data);

/* After a cuGraphAddNode that succeeded. */
void graphs_on_added_node(ThreadLog *log, CUgraphNode node, const void *parameters);

#endif
