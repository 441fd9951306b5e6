/* What a kernel takes of the GPU, as hardware counters measure it. */
#ifndef GPU_USE_H
#define GPU_USE_H

#include <stdbool.h>

/* In the order of the COUNTER table's columns. */
typedef enum {
    USE_SMS,
    USE_WARPS,
    USE_ISSUE,
    USE_TENSOR,
    USE_FMA,
    USE_FP64,
    USE_L1,
    USE_L2,
    USE_DRAM_READ,
    USE_DRAM_WRITE,
    USE_COUNT
} UseKind;

/* The mean over a launch that has the GPU to itself. */
typedef struct {
    float shares[USE_COUNT]; /* of the whole device's peak, from 0 to 1; negative where that counter is missing */
    bool is_known;
    bool is_solved; /* from samples that it shared with other kernels, and not read from samples of its own */
} KernelUse;

#endif
