/* How long each operation would take by itself, once the changes are made. */
#ifndef REPLAY_WORKLOAD_H
#define REPLAY_WORKLOAD_H

#include "replay/edits.h"
#include "replay/jobs.h"

typedef struct {
    Footprint footprint;
    double time_factor; /* on the recorded shape's time */
    BlockWork block;    /* only with counters */
} Reshaped;

typedef struct {
    const Model *model;
    const Edits *edits;
    const Durations *recorded;
    Load *loads; /* for each operation */
    Map reshaped;
    ARRAY(Reshaped *) shapes;
} Workload;

Workload workload_new(const Model *model, const Edits *edits, Case which);
void workload_free(Workload *workload);

Runner workload_runner(Workload *workload, Index op);
Job workload_job(Workload *workload, Index op);

/* The operation's shape, and what it holds, once it is changed. */
Shape workload_shape(const Trace *trace, const Edits *edits, Index op);
Footprint workload_footprint(const Trace *trace, const Edits *edits, Index op);

#endif
