/* The rows that a sampler of hardware counters adds to a recording. They follow its DEVICE rows, and those of a device
 * that the process never saw are passed over. */
#ifndef READ_CCTRACE_COUNTER_ROWS_H
#define READ_CCTRACE_COUNTER_ROWS_H

#include "trace/trace.h"

void counter_rows_add_sample(Trace *trace, Index process, const uint64_t *row);
void counter_rows_add_counting(Trace *trace, Index process, const uint64_t *row);

#endif
