/* A rank's communication calls, numbered so that other ranks can find their parts of each. */
#ifndef JOB_CALLS_H
#define JOB_CALLS_H

#include "trace/sketch.h"
#include "trace/trace.h"

typedef struct {
    Time issued, start; /* together, the order of issue: a graph issues many at once */
    Index op;
    SketchCall call; /* without its node */
} RankCall;

typedef struct {
    ARRAY(SketchChannel) channels;
    ARRAY(RankCall) all; /* in the order of issue; those of one kernel are together */
} RankCalls;

/* Kernels that only their names show to communicate form one channel, which is taken to span all ranks. */
RankCalls rank_calls_find(const Trace *trace, Index process, Index gpu);
void rank_calls_free(RankCalls *calls);

#endif
