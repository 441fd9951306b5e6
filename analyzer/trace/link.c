#include "trace/link.h"

#include "base/sort.h"
#include "base/task.h"
#include "trace/bodies.h"
#include "trace/collective_kernels.h"
#include "trace/counters.h"
#include "trace/launch_sites.h"
#include "trace/repair.h"
#include "trace/runaways.h"
#include "trace/short_names.h"
#include "trace/uses.h"

enum {
    MAX_GPUS = UINT16_MAX, /* what Op.gpu holds */
    NEIGHBOURHOOD = 512,   /* calls to either side that are searched first: work starts roughly in their order */
};

static bool gpu_id_is_taken(const Trace *trace, uint32_t id)
{
    FOR_EACH (gpu, trace->gpus)
        if (gpu->id == id)
            return true;
    return false;
}

static void add_gpu(Trace *trace, const Device *device)
{
    Gpu gpu = {.id = device->id, .name = device->name, .limits = device->limits, .copy_engines = device->copy_engines};
    while (gpu_id_is_taken(trace, gpu.id))
        gpu.id++;
    if (device->reserved_shared != NONE)
        gpu.limits.reserved_shared = device->reserved_shared;
    if (device->shared_per_block != NONE)
        gpu.limits.shared_per_block = device->shared_per_block;
    ARRAY_ADD(trace->gpus, gpu);
}

/* Devices of several processes with one UUID are one GPU. */
static void join_devices(Trace *trace)
{
    KeyedArray devices = {0};
    FOR_EACH (device, trace->devices)
        ARRAY_ADD(devices, {(int64_t)device->process << 32 | device->id, (Index)devices.count});
    SORT(devices, NULL);
    Map by_uuid = {0};
    FOR_EACH (entry, devices) {
        Device *device = &trace->devices.items[entry->index];
        Index *gpu = map_slot(&by_uuid, KEY(device->uuid, device->uuid ? 0 : entry->index));
        if (*gpu == NONE && trace->gpus.count < MAX_GPUS)
            add_gpu(trace, device);
        device->gpu = *gpu = *gpu == NONE ? (Index)trace->gpus.count - 1 : *gpu;
    }
    map_free(&by_uuid);
    free(devices.items);

    Map turns = {0};
    FOR_EACH (context, trace->contexts) {
        Index self = (Index)(context - trace->contexts.items), root = context->parent == NONE ? self : context->parent;
        const Device *device = context->device == NONE ? NULL : &trace->devices.items[context->device];
        bool mps = device && device->mps;
        Index *turn = map_slot(&turns, KEY(mps, mps ? device->gpu : root));
        context->turn = *turn = *turn == NONE ? self : *turn;
    }
    map_free(&turns);
}

static int compare_calls(const void *left, const void *right)
{
    const Call *a = left, *b = right;
    if (a->correlation != b->correlation)
        return compare(a->correlation, b->correlation);
    if (a->end != b->end)
        return compare(b->end, a->end);
    return compare(a->flags & CCT_FLAG_UNFINISHED, b->flags & CCT_FLAG_UNFINISHED);
}

/* Of the snapshots of one call, and its final record, the longest stands. */
static void sort_calls(Trace *trace)
{
    SORT(trace->calls, compare_calls);
    size_t kept = 0;
    FOR_EACH (call, trace->calls) {
        const Call *previous = kept ? &trace->calls.items[kept - 1] : NULL;
        if (!previous || previous->start != call->start || previous->thread != call->thread ||
            previous->correlation != call->correlation)
            trace->calls.items[kept++] = *call;
    }
    trace->calls.count = kept;
}

typedef struct {
    Trace *trace;
    KeyedArray issuers; /* the calls that issue work, by process and correlation id */
} CallIndex;

static bool overhead_loads_code(const Overhead *overhead)
{
    return overhead->kind >= CCT_OVERHEAD_COMPILER && overhead->kind <= CCT_OVERHEAD_FUNCTION_LOADING;
}

static void *index_calls(void *context)
{
    CallIndex *index = context;
    Trace *trace = index->trace;
    sort_calls(trace);
    FOR_EACH (call, trace->calls)
        if (call_issues_work(call))
            ARRAY_ADD(index->issuers, {(int64_t)call_process(trace, call) << 32 | call->correlation,
                                       (Index)(call - trace->calls.items)});
    SORT(index->issuers, NULL);
    return NULL;
}

static int compare_ops(const void *left, const void *right)
{
    const Op *a = left, *b = right;
    if (a->correlation != b->correlation)
        return compare(a->correlation, b->correlation);
    return a->node != b->node ? compare((int64_t)a->node, (int64_t)b->node) : compare(a->end, b->end);
}

static void sort_ops(Trace *trace)
{
    SORT(trace->ops, compare_ops);
    int64_t *gpus = memory_new(trace->ops.count, sizeof *gpus);
    for (size_t i = 0; i < trace->ops.count; i++) {
        Op *op = &trace->ops.items[i];
        gpus[i] = op->gpu = (uint16_t)trace->devices.items[op_context(trace, op)->device].gpu;
        trace->gpus.items[op->gpu].end_op++;
        trace->has_several_workers |= op_process(trace, op) != op_process(trace, trace->ops.items);
    }
    sort_apply(trace->ops.items, trace->ops.count, sizeof(Op), sort_order(gpus, trace->ops.count, sizeof *gpus));
    free(gpus);
    Index next = 0;
    FOR_EACH (gpu, trace->gpus) {
        gpu->first_op = next;
        next = gpu->end_op += next;
    }
}

static Call *find_issuer(const Trace *trace, const KeyedArray *issuers, Index process, uint32_t correlation,
                         size_t *near)
{
    int64_t key = (int64_t)process << 32 | correlation;
    size_t low = *near > NEIGHBOURHOOD ? *near - NEIGHBOURHOOD : 0, high = *near + NEIGHBOURHOOD;
    bool is_near = high < issuers->count && issuers->items[low].key < key && key <= issuers->items[high].key;
    size_t place = *near = is_near ? low + sort_count_below(issuers->items + low, high - low, sizeof(Keyed), key)
                                   : COUNT_BELOW(*issuers, key);
    bool found = correlation && place < issuers->count && issuers->items[place].key == key;
    return found ? &trace->calls.items[issuers->items[place].index] : NULL;
}

/* A copy that leaves its direction to the driver names both ends. */
static void keep_host_address(Trace *trace, Call *call, const Op *op)
{
    CallDetail ends = *call_detail(trace, call);
    CctTransferKind kind = op_signature(trace, op)->transfer;
    trace_set_arguments(trace, call,
                        kind == CCT_TRANSFER_UPLOAD     ? ends.value
                        : kind == CCT_TRANSFER_DOWNLOAD ? ends.object
                                                        : 0,
                        0);
}

static void join_calls(Trace *trace, const KeyedArray *issuers)
{
    size_t near = 0;
    FOR_EACH (op, trace->ops) {
        Call *call = find_issuer(trace, issuers, trace->streams.items[op->stream].process, op->correlation, &near);
        /* An OptiX launch has no call of its own, and shares its correlation id with a copy. */
        if (call && op->is_kernel && call->kind != CCT_CALL_LAUNCH && call->kind != CCT_CALL_GRAPH_LAUNCH)
            call = NULL;
        op->call = call ? (Index)(call - trace->calls.items) : NONE;
        if (call)
            call->has_op = true;
        if (call && call_detail(trace, call)->value &&
            (call->kind == CCT_CALL_COPY || call->kind == CCT_CALL_COPY_BLOCKING))
            keep_host_address(trace, call, op);
    }
    FOR_EACH (overhead, trace->overheads) {
        Call *call =
            find_issuer(trace, issuers, trace->threads.items[overhead->thread].process, overhead->correlation, &near);
        /* Inside a call that is not watched, it has the id of the last that was. */
        if (call && overhead_loads_code(overhead) && overhead->start <= call->end)
            call->loaded_code = true;
        if (call && overhead->kind == CCT_OVERHEAD_QUEUE_FULL)
            call->found_queue_full = true;
    }

    FOR_EACH (site, trace->call_sites)
        for (size_t i = COUNT_BELOW(trace->calls, site->call_start);
             i < trace->calls.count && trace->calls.items[i].start == site->call_start; i++)
            if (trace->calls.items[i].thread == site->thread)
                trace->calls.items[i].site = site->site;
}

/* Loading code holds the next work back, whichever call loaded it. */
static void mark_work_after_loads(Trace *trace)
{
    bool *loaded = memory_new(trace->processes.count, sizeof *loaded); /* since its last work */
    Time *issuing_until = memory_new(trace->threads.count, sizeof *issuing_until);
    size_t next = 0;
    FOR_EACH (call, trace->calls) {
        for (; next < trace->overheads.count && trace->overheads.items[next].start < call->start; next++) {
            const Overhead *load = &trace->overheads.items[next];
            if (overhead_loads_code(load) && load->start > issuing_until[load->thread])
                loaded[trace->threads.items[load->thread].process] = true;
        }
        Index process = call_process(trace, call);
        loaded[process] |= call->kind == CCT_CALL_MODULE_LOAD;
        if (!call->has_op)
            continue;
        call->follows_load = loaded[process];
        loaded[process] = false;
        issuing_until[call->thread] = call->end;
    }
    free(loaded);
    free(issuing_until);
}

static int compare_ranges(const void *left, const void *right)
{
    return compare(((const Range *)right)->end, ((const Range *)left)->end);
}

static int compare_edges(const void *left, const void *right)
{
    return compare((int64_t)((const GraphEdge *)left)->dependency, (int64_t)((const GraphEdge *)right)->dependency);
}

static void find_origin(Trace *trace)
{
    trace->origin = trace->calls.count ? trace->calls.items[0].start : NEVER;
    if (trace->ranges.count)
        trace->origin = min_of(trace->origin, trace->ranges.items[0].start);
    FOR_EACH (process, trace->processes)
        if (process->start)
            trace->origin = min_of(trace->origin, process->start);
    FOR_EACH (gpu, trace->gpus)
        if (gpu->end_op > gpu->first_op)
            trace->origin = min_of(trace->origin, trace->ops.items[gpu->first_op].start);
}

static Footprint *footprints_new(const Trace *trace)
{
    Footprint *footprints = memory_new(trace->signatures.count, sizeof *footprints);
    bool *done = memory_new(trace->signatures.count, sizeof *done);
    FOR_EACH (op, trace->ops) {
        if (!op->is_kernel || done[op->signature])
            continue;
        GpuLimits gpu = trace->gpus.items[op->gpu].limits;
        if (op_context(trace, op)->sms)
            gpu.sms = op_context(trace, op)->sms;
        footprints[op->signature] = footprint_of(&gpu, &op_signature(trace, op)->shape);
        footprints[op->signature].is_in_partition = op_context(trace, op)->sms > 0;
        done[op->signature] = true;
    }
    free(done);
    return footprints;
}

void trace_link(Trace *trace)
{
    join_devices(trace);
    CallIndex index = {.trace = trace};
    Task task = task_start(index_calls, &index);
    sort_ops(trace);
    task_finish(task);
    SORT(trace->overheads, NULL);
    SORT(trace->samples, NULL);
    SORT(trace->pending, NULL);
    SORT(trace->ranges, compare_ranges);
    SORT(trace->graph_edges, compare_edges);
    SORT(trace->silent_nodes, NULL);
    join_calls(trace, &index.issuers);
    free(index.issuers.items);
    bodies_find_launches(trace);
    mark_work_after_loads(trace);
    short_names_separate(trace);
    runaways_cut(trace);
    repair_trace(trace);
    launch_sites_infer(trace);
    collective_kernels_link(trace);
    trace->footprints = footprints_new(trace);
    counters_link(trace);
    uses_measure(trace);
    find_origin(trace);
}
