/* Cuts a rank's run into steps at one of its collectives, and chooses the steps to keep. Each rank does that by itself,
 * and goes by the collectives' numbers so that all come to the same steps. */
#ifndef JOB_CUTS_H
#define JOB_CUTS_H

#include "job/calls.h"
#include "measure/selection.h"

/* A kept step. Its calls follow those of the one before, unless it is an anchor. */
typedef struct {
    Time issued, start; /* of its last call */
    Index last_call, number, ordinal;
    StepRole role;
    Time context; /* of an anchor: the host's time from which a replay needs the trace */
} Cut;

typedef ARRAY(Cut) Cuts;

/* Also fills in what the sketch says of the whole run. Empty if no step is selected. */
Cuts cuts_choose(const Selected *selected, Index gpu, const RankCalls *calls, Sketch *sketch);

/* The step that work belongs to, or `count` after the last. */
Index cuts_find(const Cuts *cuts, Time issued, Time start);

#endif
