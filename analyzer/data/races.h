/* Operations that conflict, and that nothing orders. */
#ifndef DATA_RACES_H
#define DATA_RACES_H

#include "data/needs.h"

/* Why a race is only possible. */
typedef enum {
    DOUBT_NONE,
    DOUBT_GRANULE, /* they may touch different bytes of the same granules */
    DOUBT_SIGNAL,  /* they also share a few bytes, which may be a flag or a lock */
    DOUBT_ORDER,   /* an order that the run does not show may hold them apart */
    DOUBT_COUNT
} Doubt;

/* All between two kernels or copies from two places in the program. */
typedef struct {
    Index earlier, later; /* the first such pair, or else the first that is least in doubt */
    Clash clash;
    Doubt doubt;
    uint64_t bytes; /* of that pair's longest overlap */
    bool is_of_tensor;
    uint64_t count; /* of pairs. One that races with several in a row counts with the last */
} Race;

typedef struct {
    Race *items; /* the sure ones first */
    size_t count, capacity;
    size_t sure;
    bool is_partial; /* the search met one of its limits */
} Races;

Races races_find(const Effects *effects, const Graph *graph, const Needs *needs);

#endif
