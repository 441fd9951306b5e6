/* What each kernel uses of its GPU, from the samples of the counters. A sample is the sum of what ran in it, each by
 * its share of the time. A kernel that has samples to itself is read from them, and the others are solved for. */
#ifndef TRACE_USES_H
#define TRACE_USES_H

#include "trace/trace.h"

/* Sets `uses`, and what each GPU's samples show of other processes. Needs linked counters and holes. */
void uses_measure(Trace *trace);

#endif
