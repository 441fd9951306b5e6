/* The COLLECTIVE rows of a recording. */
#ifndef READ_CCTRACE_COLLECTIVE_ROWS_H
#define READ_CCTRACE_COLLECTIVE_ROWS_H

#include "trace/trace.h"

/* Zeroed, it is ready. */
typedef struct {
    Map calls, nodes; /* each to its place in the trace; for a node, that of its last call */
    Indices earlier;  /* for each call from `first` on: the one before it in its node, or NONE */
    size_t first;
} CollectiveRows;

void collective_rows_add(CollectiveRows *rows, Trace *trace, Index process, const uint64_t *row);

/* Gives a clone the calls of its original. Originals come first. */
void collective_rows_clone(CollectiveRows *rows, Trace *trace, const GraphEdge *clone);

void collective_rows_free(CollectiveRows *rows);

#endif
