/* How hard a kernel's blocks press on each unit of the GPU, and how fast they go under the pressure of all. */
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

/* Zeroed, it neither slows others nor is slowed. */
typedef struct {
    float appetite[UNIT_COUNT];    /* of one block that nothing slows: a share of the GPU's unit, or of its SM's */
    float sensitivity[UNIT_COUNT]; /* from 0 to 1: how much of a unit's delay becomes the kernel's */
} Demand;

/* The appetites of the blocks that share each unit, summed. */
typedef struct {
    double on[UNIT_COUNT];
} Pressure;

Demand demand_of_use(const KernelUse *use, const Footprint *footprint, Case which);

/* For a kernel that was not measured, and may take this share of anything. */
Demand demand_of_guess(double share, const Footprint *footprint, Case which);

void demand_press_gpu(Pressure *pressure, const Demand *demand, double blocks);
void demand_press_sm(Pressure *pressure, const Demand *demand, double blocks);

/* Above 0, and at most 1. */
double demand_speed(const Demand *demand, const Pressure *pressure);

#endif
