/* What a rank did in each kept step, apart from communicating and waiting. */
#ifndef JOB_OWN_TIME_H
#define JOB_OWN_TIME_H

#include "findings/findings.h"
#include "job/lags.h"

/* Adds it to a sketch that has its steps and nodes, with the texts in `strings`. The findings are of `whole`. */
void own_time_measure(Sketch *sketch, Strings *strings, const Model *model, const NodePlaces *places,
                      const Trace *whole, const Findings *findings, Index process);

/* The name of a finding's cure in a sketch. The caller frees it. */
char *own_cure_name(const Trace *trace, const Finding *finding);

#endif
