#include "replay/workload.h"

#include <math.h>

#define COPY_START (2.0 * MICROSECOND) /* what a copy takes beyond moving its bytes */
#define RATE_SHOWING (1 << 20)         /* bytes: a smaller copy does not show the bus's rate */
/* Bytes per nanosecond of managed memory, on an H100 over PCIe 5. */
#define GPU_FAULT_RATE 6.5
#define HOST_FAULT_RATE 4.0
#define PREFETCH_RATE 33.0

static void set_sizes(uint32_t sizes[3], double count)
{
    sizes[0] = (uint32_t)lesser(count, INT32_MAX);
    sizes[1] = sizes[2] = 1;
}

Shape workload_shape(const Trace *trace, const Edits *edits, Index op)
{
    Shape shape = op_signature(trace, trace_op(trace, op))->shape;
    const Change *change;
    if ((change = OP_CHANGE(edits, op, CHANGE_REGISTERS)))
        shape.registers = (uint32_t)change->value;
    if ((change = OP_CHANGE(edits, op, CHANGE_SHARED))) {
        shape.static_shared = 0;
        shape.dynamic_shared = (uint32_t)change->value;
    }
    if ((change = OP_CHANGE(edits, op, CHANGE_BLOCK))) { /* as many threads in all, unless the grid is named too */
        set_sizes(shape.grid, ceil((double)shape_blocks(&shape) * (double)shape_threads(&shape) / change->value));
        set_sizes(shape.block, change->value);
    }
    if ((change = OP_CHANGE(edits, op, CHANGE_GRID)))
        set_sizes(shape.grid, change->value);
    if (memcmp(&shape, &op_signature(trace, trace_op(trace, op))->shape, sizeof shape) != 0)
        shape.executed_shared = shape.max_active_clusters = 0;
    return shape;
}

Footprint workload_footprint(const Trace *trace, const Edits *edits, Index op)
{
    const Footprint *recorded = trace_footprint(trace, op);
    const Change *sms = OP_CHANGE(edits, op, CHANGE_SMS);
    GpuLimits limits = recorded->gpu;
    limits.sms =
        sms ? (uint32_t)lesser(sms->value, trace->gpus.items[trace_op(trace, op)->gpu].limits.sms) : limits.sms;
    Shape shape = workload_shape(trace, edits, op);
    Footprint footprint = footprint_of(&limits, &shape);
    footprint.is_in_partition = recorded->is_in_partition;
    return footprint;
}

/* The time for a given amount of work, in no unit, if an SM is as fast as it gets with `enough_warps`. */
static double time_for_shape(const Footprint *footprint, double enough_warps)
{
    const Occupancy *occupancy = &footprint->occupancy;
    double warps = occupancy->per_block[RESOURCE_WARPS], full_waves = ceil(occupancy->waves) - 1;
    double busiest_in_last_wave = ceil((double)footprint->last_wave / footprint->gpu.sms);
    return (full_waves * greater(occupancy->blocks_per_sm * warps, enough_warps) +
            greater(busiest_in_last_wave * warps, enough_warps)) /
           ((double)occupancy->blocks * warps);
}

static double reshaping_factor(const Footprint *before, const Footprint *after, Case which)
{
    const double enough_warps[] = {SATURATING_WARPS, SATURATING_WARPS / 2, before->gpu.warps_per_sm};
    double factors[COUNT_OF(enough_warps)];
    for (size_t i = 0; i < COUNT_OF(factors); i++)
        factors[i] = time_for_shape(after, enough_warps[i]) / time_for_shape(before, enough_warps[i]);
    if (which == CASE_LIKELY)
        return factors[0];
    /* Bound by memory bandwidth, it gains nothing from any shape. */
    return which == CASE_BEST ? lesser(lesser(factors[0], 1), lesser(factors[1], factors[2]))
                              : greater(greater(factors[0], 1), greater(factors[1], factors[2]));
}

/* NULL if the operation keeps its shape. */
static const Reshaped *find_reshaped(Workload *workload, Index op)
{
    const Trace *trace = workload->model->trace;
    uint32_t reshaping = edits_reshaping(workload->edits, op);
    if (!reshaping)
        return NULL;
    Index signature = trace_op(trace, op)->signature, *place = map_slot(&workload->reshaped, KEY(signature, reshaping));
    if (*place != NONE)
        return workload->shapes.items[*place];
    Reshaped *shape = memory_new(1, sizeof *shape);
    *place = (Index)workload->shapes.count;
    ARRAY_ADD(workload->shapes, shape);
    shape->footprint = workload_footprint(trace, workload->edits, op);
    if (!footprint_is_known(&shape->footprint))
        return shape;
    const KernelUse *use = load_use(trace, trace_op(trace, op)->signature);
    /* No shape gets more out of a unit than it has. */
    shape->time_factor =
        greater(reshaping_factor(trace_footprint(trace, op), &shape->footprint, workload->recorded->which),
                use ? lesser(1, use_load(use, use_busiest(use))) : 0);
    if (workload->recorded->blocks)
        shape->block = jobs_block_work(workload->recorded, signature, &shape->footprint, 1 / shape->time_factor);
    return shape;
}

/* Bytes per nanosecond: as this trace's large copies of the kind show, or else as the GPU's generation of PCIe allows.
 */
static double copy_rate(const Trace *trace, const Op *copy, bool is_pageable, Case which)
{
    static const double pinned[][CASE_COUNT] = {{12, 13, 6}, {24, 26, 12}, {45, 56, 24}},
                        pageable[CASE_COUNT] = {10, 14, 5}, within_gpu[CASE_COUNT] = {1000, 2000, 300};
    static const double doubts[CASE_COUNT] = {1, 1.05, 0.9};
    double bytes = 0, time = 0;
    FOR_EACH (op, trace->ops) {
        const Signature *signature = op_signature(trace, op);
        if (signature->transfer == op_signature(trace, copy)->transfer && signature->is_pageable == is_pageable &&
            signature->bytes >= RATE_SHOWING && !signature->is_migration) {
            bytes += (double)signature->bytes;
            time += (double)(op->end - op->start);
        }
    }
    uint32_t major = trace->gpus.items[copy->gpu].limits.major;
    if (time > 0)
        return bytes / time * doubts[which];
    if (!signature_crosses_the_bus(op_signature(trace, copy)))
        return within_gpu[which];
    return is_pageable ? pageable[which] : pinned[major >= 9 ? 2 : major == 8 || !major][which];
}

static void scale(Load *load, double factor)
{
    load->early_waves *= factor;
    load->last_wave *= factor;
}

/* A kernel of one wave has no later one in which to make up for the blocks that another, going first, keeps out. */
static void displace(Workload *workload, Index first)
{
    const Trace *trace = workload->model->trace;
    const Reason *reason = &workload->model->schedule->verdicts[first].reason;
    if (reason->cause != CAUSE_RESOURCES || reason->detail != DETAIL_RESOURCES || reason->blocker == NONE ||
        trace_footprint(trace, reason->blocker)->occupancy.waves > 1)
        return;
    const Load *own = &workload->recorded->loads[first], *recorded = &workload->recorded->loads[reason->blocker];
    Load *load = &workload->loads[reason->blocker];
    load->last_wave =
        greater(load->last_wave, recorded->last_wave + lesser(recorded->last_wave, own->early_waves + own->last_wave));
}

static void change_kernels(Workload *workload)
{
    const Trace *trace = workload->model->trace;
    for (Index i = 0; i < trace->ops.count; i++) {
        Load *load = &workload->loads[i];
        const Reshaped *shape = find_reshaped(workload, i);
        if (shape && footprint_is_known(&shape->footprint)) {
            const Footprint *after = &shape->footprint;
            double total = (load->early_waves + load->last_wave) * shape->time_factor;
            double early = after->occupancy.waves > 1 ? total * (1 - after->last_wave_time) : 0;
            *load = (Load){early, total - early, false};
        }
        const Change *faster = OP_CHANGE(workload->edits, i, CHANGE_FASTER);
        if (faster)
            scale(load, 1 / faster->value);
        if (OP_CHANGE(workload->edits, i, CHANGE_LAUNCH_FIRST))
            displace(workload, i);
    }
}

static void change_copies(Workload *workload, Case which)
{
    const Model *model = workload->model;
    const Trace *trace = model->trace;
    double rates[CCT_TRANSFER_SET + 1][2] = {{0}};
    struct {
        double bytes, time, longest;
    } *batches = memory_new(trace->threads.count, sizeof *batches);
    for (Index call = 0; call < trace->calls.count; call++) {
        __typeof__(batches) batch = &batches[trace->calls.items[call].thread];
        for (Index i = model->calls[call].own_op; i != NONE; i = model->next_of_call[i]) {
            const Signature *signature = op_signature(trace, trace_op(trace, i));
            bool is_pinned = OP_CHANGE(workload->edits, i, CHANGE_PIN),
                 is_batched = CALL_CHANGE(workload->edits, call, CHANGE_BATCH_COPIES);
            Load *load = &workload->loads[i];
            batch->bytes += is_batched || is_pinned ? (double)signature->bytes : 0;
            batch->time += is_batched || is_pinned ? load->last_wave : 0;
            batch->longest = greater(batch->longest, is_batched && !is_pinned ? load->last_wave : 0);
            if (edits_remove_call(model, workload->edits, call)) {
                load->last_wave = 0;
                if (is_batched)
                    continue;
            } else if (is_batched || is_pinned) {
                bool is_pageable = signature->is_pageable && !is_pinned;
                double *rate = &rates[signature->transfer][is_pageable];
                *rate = *rate > 0 ? *rate : copy_rate(trace, trace_op(trace, i), is_pageable, which);
                load->last_wave = lesser(batch->time, greater(COPY_START, batch->longest) + batch->bytes / *rate);
            }
            batch->bytes = batch->time = batch->longest = 0;
        }
    }
    free(batches);
}

static void take_faults_out(Load *load, double stalled, double bytes, Case which)
{
    static const double doubts[CASE_COUNT] = {1, 1.1, 0.3};
    double total = load->early_waves + load->last_wave;
    if (total > 0)
        scale(load, lesser(1, (total - lesser(total, stalled * doubts[which]) + bytes / PREFETCH_RATE) / total));
}

/* A kernel stalls until the last migration within it. Where migrations are not recorded, it is taken to fault on all
 * the pages that the host had time to fault on before. */
static void prefetch(Workload *workload, Case which)
{
    const Model *model = workload->model;
    const Trace *trace = model->trace;
    for (Index i = 0; i < trace->ops.count; i++) {
        const Op *op = trace_op(trace, i);
        if (!op->is_kernel || !OP_CHANGE(workload->edits, i, CHANGE_PREFETCH))
            continue;
        double bytes = 0, stalled = 0;
        for (const Op *later = op + 1; later < trace->ops.items + trace->gpus.items[op->gpu].end_op &&
                                       later->start < op->end && !later->is_kernel;
             later++) {
            bytes += op_is_migration(trace, later) ? (double)op_signature(trace, later)->bytes : 0;
            stalled = op_is_migration(trace, later) ? (double)(min_of(later->end, op->end) - op->start) : stalled;
        }
        if (bytes <= 0 && model_has_role(model, op->call, ROLE_MAY_FAULT)) {
            bytes = lesser((double)model->sample->roles.managed_bytes,
                           lesser(HOST_FAULT_RATE * (double)model->calls[op->call].gap,
                                  GPU_FAULT_RATE * (double)(op->end - op->start)));
            stalled = bytes / GPU_FAULT_RATE;
        }
        take_faults_out(&workload->loads[i], stalled, bytes, which);
    }
    for (Index i = 0; i < trace->ops.count; i++)
        if (op_is_migration(trace, trace_op(trace, i)) && OP_CHANGE(workload->edits, i, CHANGE_PREFETCH))
            workload->loads[i].last_wave = 0;
}

Workload workload_new(const Model *model, const Edits *edits, Case which)
{
    size_t count = model->trace->ops.count;
    Workload workload = {
        .model = model, .edits = edits, .recorded = model->durations[which], .loads = memory_new(count, sizeof(Load))};
    memcpy(workload.loads, workload.recorded->loads, count * sizeof(Load));
    if (edits->count) {
        change_kernels(&workload);
        change_copies(&workload, which);
    }
    if (edits->of_kind[CHANGE_PREFETCH])
        prefetch(&workload, which);
    return workload;
}

Runner workload_runner(Workload *workload, Index op)
{
    Runner runner = durations_runner(workload->recorded, op);
    const Reshaped *shape = find_reshaped(workload, op);
    const Footprint *footprint = shape ? &shape->footprint : runner.footprint;
    const Change *priority = OP_CHANGE(workload->edits, op, CHANGE_PRIORITY);
    if (footprint != runner.footprint && footprint_is_known(footprint))
        runner.demand =
            (float)lesser(1, runner.demand * greater(1, durations_guess_demand(footprint, CASE_LIKELY) /
                                                            durations_guess_demand(runner.footprint, CASE_LIKELY)));
    runner.footprint = footprint;
    runner.ignores_room = workload->loads[op].ignores_room || OP_CHANGE(workload->edits, op, CHANGE_LAUNCH_FIRST);
    runner.is_in_last_wave = footprint->occupancy.waves <= 1;
    runner.priority = priority ? (int32_t)priority->value : runner.priority;
    runner.left = runner.is_in_last_wave ? workload->loads[op].last_wave : workload->loads[op].early_waves;
    return runner;
}

Job workload_job(Workload *workload, Index op)
{
    const Load *load = &workload->loads[op];
    Job job = jobs_of_load(workload->recorded, op, load);
    const Reshaped *shape = find_reshaped(workload, op);
    const Change *priority = OP_CHANGE(workload->edits, op, CHANGE_PRIORITY);
    if (shape && footprint_is_known(&shape->footprint)) {
        job.footprint = &shape->footprint;
        job.demand = &shape->block.demand;
        job.block_time = (load->early_waves + load->last_wave) * shape->block.share;
    }
    job.ignores_room |= OP_CHANGE(workload->edits, op, CHANGE_LAUNCH_FIRST) != NULL;
    job.priority = priority ? (int32_t)priority->value : job.priority;
    return job;
}

void workload_free(Workload *workload)
{
    FOR_EACH (shape, workload->shapes)
        free(*shape);
    free(workload->shapes.items);
    map_free(&workload->reshaped);
    free(workload->loads);
}
