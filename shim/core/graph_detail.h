/* How a graph's launch is recorded. CUPTI takes about 0.75 us for each of its kernels, and almost nothing for the
 * whole. */
#ifndef SHIM_CORE_GRAPH_DETAIL_H
#define SHIM_CORE_GRAPH_DETAIL_H

#include <stdbool.h>

/* Reads CCSHIM_GRAPHS, or says what is wrong with it. */
bool graph_detail_configure(void);

bool graph_detail_is_whole(void);

#endif
