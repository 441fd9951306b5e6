/* What the matched collectives show: each rank's waiting, the traffic by kind and size, and the critical path. */
#ifndef JOB_FIGURES_H
#define JOB_FIGURES_H

#include "job/web.h"

/* Fills those in, in `web->across`, for a job of that many ranks. */
void figures_measure(const Web *web, size_t ranks);

#endif
