/* What a recording tool costs, and what its traces lack. Each reader describes its own. */
#ifndef TRACE_TRACER_H
#define TRACE_TRACER_H

#include "base/units.h"

/* Nanoseconds, on an H100 with CUDA 13. */
typedef struct {
    Time per_launch, per_other_call;
    double gap_share; /* caches are colder; a framework also makes calls that pass through CUPTI unrecorded */
    Time most_in_gap;
} TracerCosts;

typedef struct {
    TracerCosts native, in_framework;
    bool starts_in_mid_run; /* nearly always */
    bool lacks_waits;       /* between streams, so any may be there */
    bool lacks_body_nodes;  /* of conditional graphs */
    bool marks_only_ranges; /* its host events say nothing of what a thread was doing */

    const char *how_to_get_gpu_work;
    const char *how_to_get_stacks; /* or NULL */
    /* Notes for a report in which it mattered. Where one of the last two is NULL, the first serves. */
    const char *lacks, *lacks_events, *lacks_graph_edges;
} Tracer;

#define TRACER_LACKS_GRAPH_EDGES "This trace lacks the edges of graphs, so those are inferred. ccshim run records them."

#endif
