/* The life of a recording. A process has one at a time, and may have any number. */
#ifndef SHIM_RECORDING_H
#define SHIM_RECORDING_H

#include "core/plan.h"

/* As CUDA starts: begins what the plan asks for, which may be only to stand by. */
void recording_start_with_cuda(const Plan *plan);

/* Has the order carried out, by the ring or by a recording of its own. Otherwise it is done, and its message says why.
 * On a thread that shares the program's file descriptors, since CUPTI calls the driver. */
bool recording_take(Order *order);

/* Now and then while standing by: follows the NVTX ranges. */
void recording_keep_up(void);

/* On the main thread, and ignored on others: has an exit wait for a recording that is starting, and refuse new ones. */
void recording_watch_for_exit(void);

bool recording_is_exiting(void);

/* Whether this is a forked child of a process that had started CUDA, which has none of the shim's threads. */
bool recording_is_in_child(void);

#endif
