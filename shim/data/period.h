/* When a data run records: by --delay, --duration and --profiler-api. For any thread. */
#ifndef SHIM_DATA_PERIOD_H
#define SHIM_DATA_PERIOD_H

#include "core/plan.h"

void period_configure(const Plan *plan, uint64_t start);

/* At cudaProfilerStart and cudaProfilerStop. */
void period_switch(bool on, uint64_t time);

/* When the window around `time` opened; 0 outside all of them. */
uint64_t period_opening(uint64_t time);

/* Whether a window is open. The first call in each gets the pause before it in `pause`, a PAUSE row. */
bool period_admits(uint64_t time, uint64_t pause[2]);

bool period_has_opened(void);

/* No window opens after this time. */
bool period_is_over(uint64_t time);

/* Leaves time that the library took for itself out of --duration. */
void period_extend(uint64_t nanoseconds);

#endif
