#include "gpu/placement.h"

#include "base/base.h"

void placement_init(Placement *placement, const GpuLimits *gpu)
{
    placement->gpu = *gpu;
    placement->group_count = 1;
    placement->groups[0] = (SmGroup){.sms = gpu->sms};
}

/* An SM changes its split between cache and shared memory only when it is empty. */
uint32_t placement_blocks_that_fit(const GpuLimits *gpu, const SmGroup *group, const Occupancy *kernel,
                                   Carveout carveout)
{
    if (!group->used[RESOURCE_BLOCK_SLOTS])
        return kernel->blocks_per_sm;
    if (group->carveout && carveout.needs > group->carveout)
        return 0;
    SmGroup narrowed = *group;
    if (group->carveout && group->carveout < gpu->shared_per_sm)
        narrowed.used[RESOURCE_SHARED_MEMORY] += gpu->shared_per_sm - group->carveout;
    return occupancy_blocks_that_fit(gpu, kernel, narrowed.used, NULL);
}

void placement_fill(SmGroup *group, const Occupancy *kernel, Carveout carveout, uint32_t blocks_each)
{
    if (blocks_each && !group->used[RESOURCE_BLOCK_SLOTS])
        group->carveout = carveout.sets;
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        group->used[resource] += blocks_each * kernel->per_block[resource];
}

/* The blocks that bring every SM down to room for `level` more. */
static uint64_t blocks_above(const Placement *placement, const uint32_t *fits, uint32_t level)
{
    uint64_t blocks = 0;
    for (uint32_t i = 0; i < placement->group_count; i++)
        if (fits[i] > level)
            blocks += (uint64_t)placement->groups[i].sms * (fits[i] - level);
    return blocks;
}

static void merge_equal_groups(Placement *placement)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < placement->group_count; i++) {
        SmGroup group = placement->groups[i], *twin = placement->groups;
        while (twin < placement->groups + kept &&
               (twin->carveout != group.carveout || memcmp(twin->used, group.used, sizeof group.used) != 0))
            twin++;
        if (twin == placement->groups + kept)
            placement->groups[kept++] = group;
        else
            twin->sms += group.sms;
    }
    placement->group_count = kept;
}

uint64_t placement_add(Placement *placement, const Occupancy *kernel, Carveout carveout, uint64_t blocks)
{
    uint32_t fits[PLACEMENT_MAX_GROUPS], count = placement->group_count, level = 0;
    for (uint32_t i = 0; i < count; i++) {
        fits[i] = placement_blocks_that_fit(&placement->gpu, &placement->groups[i], kernel, carveout);
        level = fits[i] > level ? fits[i] : level;
    }
    if (blocks_above(placement, fits, 0) <= blocks)
        level = 0;
    while (level && blocks_above(placement, fits, level - 1) <= blocks)
        level--;
    uint64_t placed = blocks_above(placement, fits, level), spare = level ? blocks - placed : 0;
    placed += spare;

    for (uint32_t i = 0; i < count; i++) {
        SmGroup *group = &placement->groups[i];
        if (fits[i] < level)
            continue;
        placement_fill(group, kernel, carveout, fits[i] - level);
        if (spare >= group->sms) {
            placement_fill(group, kernel, carveout, 1);
            spare -= group->sms;
        } else if (spare && placement->group_count < PLACEMENT_MAX_GROUPS) {
            SmGroup *part = &placement->groups[placement->group_count++];
            *part = *group;
            part->sms = (uint32_t)spare;
            group->sms -= (uint32_t)spare;
            placement_fill(part, kernel, carveout, 1);
            spare = 0;
        }
    }
    merge_equal_groups(placement);
    return placed;
}

Room placement_room(const Placement *placement, const Occupancy *kernel, Carveout carveout)
{
    Room room = {0};
    uint32_t most_sms = 0;
    for (const SmGroup *group = placement->groups; group < placement->groups + placement->group_count; group++) {
        ResourceSet limits;
        uint32_t on_paper = occupancy_blocks_that_fit(&placement->gpu, kernel, group->used, &limits);
        room.blocks += (uint64_t)group->sms * placement_blocks_that_fit(&placement->gpu, group, kernel, carveout);
        room.blocks_on_paper += (uint64_t)group->sms * on_paper;
        if (!on_paper && group->sms > most_sms) {
            most_sms = group->sms;
            room.limits = limits;
        }
    }
    return room;
}
