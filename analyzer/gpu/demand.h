/* How hard a kernel's blocks press on each part of the GPU, and how fast they go under the pressure of all.
 * The constants were fitted to groups of kernels on an H100: see tests/support/partner_plans.py. */
#ifndef GPU_DEMAND_H
#define GPU_DEMAND_H

#include "gpu/use.h"

/* Which end of what the trace leaves open to take. */
typedef enum {
    CASE_LIKELY,
    CASE_BEST,
    CASE_WORST,
    CASE_COUNT
} Case;

/* The first two serve the whole GPU. Each SM has the others to itself. */
typedef enum {
    PART_DRAM,
    PART_L2,
    PART_PORT, /* an SM's way to L2. Neither this nor the last has a counter: their loads follow from the others */
    PART_L1,
    PART_TENSOR,
    PART_FP64,
    PART_ISSUE,
    PART_SPECIAL, /* sines, roots and the like */
    PART_COUNT
} GpuPart;

/* Zeroed, it neither slows others nor is slowed. */
typedef struct {
    float appetite[PART_COUNT];    /* the share of the part that one block would take, if nothing slowed it */
    float sensitivity[PART_COUNT]; /* from 0 to 1: how much of a part's delay becomes the kernel's */
    float deference;               /* how far it gives way to older blocks on an SM that is overloaded */
    float stagger;                 /* from 0 to 1: how unevenly the blocks on one SM end */
    float piling; /* of the room that it leaves on an SM, the share that is taken before the next SM has any */
} Demand;

/* The appetites of the blocks that share each part with one block, summed: of all, and of those by their age. */
typedef struct {
    double all[PART_COUNT], older[PART_COUNT], younger[PART_COUNT];
} Pressure;

Demand demand_of_use(const KernelUse *use, const Footprint *footprint, Case which);

/* For a kernel that was not measured, and may take this share of anything. */
Demand demand_of_guess(double share, const Footprint *footprint, Case which);

void demand_press_gpu(Pressure *pressure, const Demand *demand, double blocks);

/* `seniority` is 1 for blocks that are older than the one that feels them, -1 for younger ones, and else 0. */
void demand_press_sm(Pressure *pressure, const Demand *demand, double blocks, int seniority);

/* Above 0, and at most 1. */
double demand_speed(const Demand *demand, const Pressure *pressure);

#endif
