/* How much ran at once, and how much of the GPU it held. */
#ifndef MEASURE_CONCURRENCY_H
#define MEASURE_CONCURRENCY_H

#include "measure/sweep.h"

enum {
    MAX_DEPTH = 256 /* kernels at once: twice what any GPU runs */
};

typedef struct {
    Index stream;
    uint64_t kernels, copies;
    Time op_time; /* the sum of its operations' durations */
} StreamUse;

typedef struct {
    uint64_t kernels, copies, whole_graphs, max_concurrency;
    Time span, busy, kernel_busy, concurrent;
    Time at_depth[MAX_DEPTH + 1]; /* by kernels running; the last also holds all deeper */
    Time copying, copy_overlap, communicating, communication_overlap; /* overlap: with a computing kernel */
    double mean_concurrency;                                          /* this and the next: while a kernel runs */
    double sms_covered, held[RESOURCE_COUNT];                         /* mean shares of the GPU */
    ARRAY(StreamUse) streams;                                         /* busiest first */
    Time matrix[MATRIX_STREAMS][MATRIX_STREAMS];                      /* both streams had something running */
} Concurrency;

typedef struct {
    Concurrency *gpus; /* all 0 for one that is not selected */
    Time *alone;       /* for each kernel: measured time in which no other ran */
    size_t gpu_count;
} Usage;

Usage *usage_measure(const Selected *selected);

/* `usage` may be NULL. */
void usage_free(Usage *usage);

#endif
