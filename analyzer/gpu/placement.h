/* Where the blocks of several kernels lie. Each block goes to the SM with room for most of its kind. */
#ifndef GPU_PLACEMENT_H
#define GPU_PLACEMENT_H

#include "gpu/occupancy.h"

enum {
    PLACEMENT_MAX_GROUPS = 48 /* states of SMs kept apart: a placement is copied and searched for every verdict */
};

/* Bytes of an SM given to shared memory; 0 if not known. A kernel's preference changes only what it sets. */
typedef struct {
    uint32_t sets, needs; /* on an empty SM; to join one in use */
} Carveout;

/* SMs that hold the same. */
typedef struct {
    uint32_t sms;
    uint32_t used[RESOURCE_COUNT];
    uint32_t carveout; /* set by the first block to arrive; 0 while empty, or if not known */
} SmGroup;

typedef struct {
    GpuLimits gpu;
    uint32_t group_count;
    SmGroup groups[PLACEMENT_MAX_GROUPS];
} Placement;

typedef struct {
    uint64_t blocks;          /* that fit now */
    uint64_t blocks_on_paper; /* that would, if an SM in use could change its carveout */
    ResourceSet limits;       /* what closes most SMs */
} Room;

void placement_init(Placement *placement, const GpuLimits *gpu);

/* Places up to `blocks`, and returns how many found room. */
uint64_t placement_add(Placement *placement, const Occupancy *kernel, Carveout carveout, uint64_t blocks);

Room placement_room(const Placement *placement, const Occupancy *kernel, Carveout carveout);

/* Puts as many blocks on each SM of the group, whether or not they fit. */
void placement_fill(SmGroup *group, const Occupancy *kernel, Carveout carveout, uint32_t blocks_each);

/* On one SM of the group. */
uint32_t placement_blocks_that_fit(const GpuLimits *gpu, const SmGroup *group, const Occupancy *kernel,
                                   Carveout carveout);

#endif
