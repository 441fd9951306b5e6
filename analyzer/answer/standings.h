/* Where the processes of a trace stand. */
#ifndef ANSWER_STANDINGS_H
#define ANSWER_STANDINGS_H

#include "trace/standings.h"
#include "verdict/stuck.h"

/* One for each process, in their order; or none, if the trace has no collectives. */
Standings standings_of_trace(const Trace *trace, const StuckCalls *stuck);

#endif
