#include "job/lone_rank.h"

#include "base/sort.h"

/* For each of the GPU's operations, the bytes of the calls that it serves. The caller frees them. */
static uint64_t *sizes_of(const Trace *trace, const Gpu *gpu)
{
    uint64_t *sizes = memory_new(gpu->end_op - gpu->first_op, sizeof *sizes);
    FOR_EACH (collective, trace->collectives)
        if (collective->op >= gpu->first_op && collective->op < gpu->end_op)
            sizes[collective->op - gpu->first_op] += collective->bytes;
    return sizes;
}

static Time uncovered(Intervals *times, const Intervals *cover)
{
    Time sum = 0;
    sort_and_merge(times);
    FOR_EACH (time, *times)
        time_add(&sum, time->end - time->start - intervals_overlap(cover, time->start, time->end));
    free(times->items);
    return sum;
}

LoneWait lone_wait_measure(const Selected *selected, Index gpu)
{
    const Trace *trace = selected->trace;
    const Gpu *own = &trace->gpus.items[gpu];
    Indices kernels = {0};
    for (Index i = own->first_op; i < own->end_op; i++)
        if (op_signature(trace, trace_op(trace, i))->is_communication && selected_is_steady(selected, i))
            ARRAY_ADD(kernels, i);
    LoneWait wait = {.has_sizes = true};
    if (!kernels.count)
        return wait;
    Intervals computing = {0}, communicating = {0}, waiting = {0};
    for (const Op *op = trace_op(trace, own->first_op); op < trace->ops.items + own->end_op; op++)
        if (op_computes(trace, op) && !op_signature(trace, op)->is_communication)
            ARRAY_ADD(computing, {op->start, op->end});
    sort_and_merge(&computing);
    uint64_t *sizes = sizes_of(trace, own);
    Map quickest = {0};
    FOR_EACH (kernel, kernels) {
        Index *best = map_slot(&quickest, KEY(trace_op(trace, *kernel)->signature, sizes[*kernel - own->first_op]));
        *best = *best == NONE || trace_duration(trace, *kernel) < trace_duration(trace, *best) ? *kernel : *best;
        wait.has_sizes &= sizes[*kernel - own->first_op] > 0;
    }
    FOR_EACH (kernel, kernels) {
        const Op *op = trace_op(trace, *kernel);
        Index best = map_find(&quickest, KEY(op->signature, sizes[*kernel - own->first_op]));
        ARRAY_ADD(communicating, {op->start, op->end});
        ARRAY_ADD(waiting, {op->start, op->end - trace_duration(trace, best)});
    }
    wait.exposed = uncovered(&communicating, &computing);
    wait.waiting = uncovered(&waiting, &computing);
    map_free(&quickest);
    free(sizes);
    free(computing.items);
    free(kernels.items);
    return wait;
}
