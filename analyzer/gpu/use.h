/* What a kernel takes of the GPU, as hardware counters measure it. */
#ifndef GPU_USE_H
#define GPU_USE_H

#include "gpu/footprint.h"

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
    bool is_solved;   /* from samples that it shared with other kernels, and not read from samples of its own */
    bool was_sampled; /* in some sample it ran alone, known or not */
    bool is_shared;   /* other processes may have had the GPU for part of its time */
} KernelUse;

/* What a kernel can run out of. */
typedef enum {
    UNIT_DRAM,
    UNIT_L2,
    UNIT_L1,
    UNIT_TENSOR,
    UNIT_FP64,
    UNIT_FMA,
    UNIT_ISSUE,
    UNIT_COUNT
} Unit;

typedef enum {
    BOUND_UNKNOWN, /* a counter that could tell is missing, or other processes dilute the figures */
    BOUND_MEMORY,
    BOUND_ARITHMETIC,
    BOUND_LATENCY,
    BOUND_SIZE,
    BOUND_COUNT
} Bound;

const char *use_key(UseKind kind);     /* "dram_read" */
const char *use_label(UseKind kind);   /* "DRAM read" */
const char *unit_key(Unit unit);       /* "dram" */
const char *unit_label(Unit unit);     /* "DRAM" */
const char *unit_phrase(Unit unit);    /* "DRAM bandwidth", "the tensor cores" */
const char *bound_key(Bound bound);    /* "memory"; NULL for BOUND_UNKNOWN, as in the next */
const char *bound_phrase(Bound bound); /* "bound by memory bandwidth" */

static inline const char *use_source(const KernelUse *use)
{
    return use->is_solved ? "solved" : "measured";
}

/* As the counters read; negative if they are missing. */
double use_share(const KernelUse *use, Unit unit);

/* The same, of the most that any kernel reaches. */
double use_load(const KernelUse *use, Unit unit);

/* The one with the highest load, of the tensor cores and those that bind, if any does. */
Unit use_busiest(const KernelUse *use);

/* Whether any is busy enough to set the pace. */
bool use_is_binding(const KernelUse *use);

Bound use_bound(const KernelUse *use, const Footprint *footprint);

/* The one that two kernels together ask too much of, or UNIT_COUNT. */
Unit use_contested(const KernelUse *a, const KernelUse *b);

#endif
