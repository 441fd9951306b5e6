/* Each process's own share of the work. */
#ifndef MEASURE_RANKS_H
#define MEASURE_RANKS_H

#include "measure/concurrency.h"

/* One process, on the GPU that it computed most on. */
typedef struct {
    bool has_work;
    Index gpu;
    uint64_t kernels, communication_kernels;
    Time span, compute, communication; /* the last leaves the first such kernel out */
} RankFigures;

/* One for each process. The caller frees them. */
RankFigures *ranks_measure(const Selected *selected, const Usage *usage);

/* What tells a process from any other, in any report. The caller frees it. */
char *ranks_identity(const Trace *trace, Index process);

#endif
