/* Reduces one replay of a rank to the longest paths between its communication kernels. With those, the start of each
 * follows from the ends of earlier ones, however long the other ranks make them. */
#ifndef JOB_LAGS_H
#define JOB_LAGS_H

#include "job/cuts.h"
#include "replay/engine.h"

/* Where a sketch's nodes are in the trace that is replayed. */
typedef struct {
    const Sketch *sketch;
    const Cuts *cuts;
    Index *of_op, *of_call; /* its node, or NONE */
} NodePlaces;

/* The replay must be whole. It gains a link for each wait for room. */
SketchLags lags_of_replay(Replay *replay, const NodePlaces *places);

#endif
