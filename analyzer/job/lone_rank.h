/* What one rank's trace shows by itself of its waits for the others. */
#ifndef JOB_LONE_RANK_H
#define JOB_LONE_RANK_H

#include "measure/selection.h"

typedef struct {
    Time exposed;   /* in which it only communicates */
    Time waiting;   /* the part of that which is beyond the quickest like collective */
    bool has_sizes; /* else collectives that seem alike may differ in size, and `waiting` is the most that it can be */
} LoneWait;

/* In the steady part of one GPU. */
LoneWait lone_wait_measure(const Selected *selected, Index gpu);

#endif
