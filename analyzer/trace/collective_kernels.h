/* Ties the calls to a communication library to their kernels. */
#ifndef TRACE_COLLECTIVE_KERNELS_H
#define TRACE_COLLECTIVE_KERNELS_H

#include "trace/trace.h"

/* Needs the operations sorted and joined to their calls. Sorts the collectives, and repeats a captured one for each
 * replay. */
void collective_kernels_link(Trace *trace);

#endif
