/* Kernels as jobs for the Floor, on the GPUs where counters measured most of their time. */
#ifndef REPLAY_JOBS_H
#define REPLAY_JOBS_H

#include "gpu/floor.h"
#include "replay/load.h"
#include "verdict/schedule.h"

/* Sets `has_floor`, and what those GPUs' jobs need. The guessed demands must be there. */
void jobs_prepare(Durations *durations);

/* In this shape, which makes it that many times as fast as the recorded one. */
BlockWork jobs_block_work(const Durations *durations, Index signature, const Footprint *footprint, double speed_up);

/* Takes the effect of company out of the durations of one such GPU's kernels, which are in the order of their starts.
 * False, with the loads as they were, if no loads would give the recorded times. */
bool jobs_measure_loads(Durations *durations, const Schedule *schedule, const Indices *kernels);

/* The kernel as it was recorded, with this much work. */
Job jobs_of_load(const Durations *durations, Index op, const Load *load);

#endif
