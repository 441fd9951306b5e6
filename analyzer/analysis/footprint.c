#include "analysis/footprint.h"

#include <math.h>

static Footprint footprint_of(const Trace *trace, const Op *op)
{
    const Shape *shape = &op_signature(trace, op)->shape;
    Footprint footprint = {.gpu = trace->gpus.items[op->gpu].limits, .carveout = shape->executed_shared};
    if (op_context(trace, op)->sms)
        footprint.gpu.sms = op_context(trace, op)->sms;
    footprint.occupancy = occupancy_of(&footprint.gpu, shape);
    const Occupancy *occupancy = &footprint.occupancy;
    if (!occupancy->capacity)
        return footprint;

    footprint.resident = occupancy->blocks < occupancy->capacity ? occupancy->blocks : occupancy->capacity;
    footprint.last_wave = (occupancy->blocks - 1) % occupancy->capacity + 1;
    footprint.last_wave_time = occupancy->waves > 1 ? 1 / ceil(occupancy->waves) : 0;
    footprint.sms_covered = (uint32_t)min_of((int64_t)footprint.resident, footprint.gpu.sms);
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        footprint.held[resource] = (double)footprint.resident * occupancy->per_block[resource] /
                                   ((double)footprint.gpu.sms * occupancy_sm_size(&footprint.gpu, resource));
        footprint.share = fmax(footprint.share, footprint.held[resource]);
    }
    return footprint;
}

Footprint *footprints_new(const Trace *trace)
{
    Footprint *footprints = memory_new(trace->signatures.count, sizeof *footprints);
    bool *done = memory_new(trace->signatures.count, sizeof *done);
    FOR_EACH (op, trace->ops) {
        if (op->is_kernel && !done[op->signature])
            footprints[op->signature] = footprint_of(trace, op);
        done[op->signature] = true;
    }
    free(done);
    return footprints;
}

bool footprint_leaves_room(const Footprint *running, uint64_t blocks, const Footprint *waiter)
{
    if (blocks < running->gpu.sms)
        return true;
    Placement placement;
    placement_init(&placement, &running->gpu);
    placement_add(&placement, &running->occupancy, running->carveout, blocks);
    return placement_room(&placement, &waiter->occupancy, waiter->carveout).blocks > 0;
}
