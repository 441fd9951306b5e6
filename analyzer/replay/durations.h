/* How much work each operation is, apart from when it ran and what ran beside it. */
#ifndef REPLAY_DURATIONS_H
#define REPLAY_DURATIONS_H

#include "gpu/sharing.h"
#include "measure/demands.h"
#include "replay/load.h"
#include "verdict/schedule.h"

#define SATURATING_WARPS 8.0 /* on an SM: two for each scheduler */

Durations *durations_new(const Schedule *schedule, const Company *company, Case which);

/* `durations` may be NULL. */
void durations_free(Durations *durations);

/* The kernel as it was recorded, about to start. */
Runner durations_runner(const Durations *durations, Index op);

/* The share that a kernel takes, by its shape alone, of whatever kernels compete for. */
double durations_guess_demand(const Footprint *footprint, Case which);

/* Kernels compete for room within one of these: a GPU, or a green context's part of one. */
static inline size_t machine_of(const Trace *trace, const Op *op)
{
    return op_context(trace, op)->sms ? trace->gpus.count + trace->streams.items[op->stream].context : op->gpu;
}

static inline size_t machine_count(const Trace *trace)
{
    return trace->gpus.count + trace->contexts.count;
}

#endif
