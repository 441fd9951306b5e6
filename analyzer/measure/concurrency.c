#include "measure/concurrency.h"

static void count_streams(const Selected *selected, const Gpu *gpu, Concurrency *figures)
{
    const Trace *trace = selected->trace;
    Index *places = memory_new_indices(trace->streams.count);
    for (Index i = gpu->first_op; i < gpu->end_op; i++) {
        const Op *op = trace_op(selected->trace, i);
        if (!selected->ops[i] || op_is_migration(trace, op))
            continue;
        if (places[op->stream] == NONE) {
            places[op->stream] = (Index)figures->streams.count;
            ARRAY_ADD(figures->streams, {.stream = op->stream});
        }
        StreamUse *use = &figures->streams.items[places[op->stream]];
        use->kernels += op->is_kernel;
        use->copies += !op_computes(trace, op);
        time_add(&use->op_time, op->end - op->start);
        figures->kernels += op->is_kernel;
        figures->whole_graphs += op_signature(trace, op)->is_whole_graph;
        figures->copies += !op_computes(trace, op);
    }
    free(places);

    size_t count = figures->streams.count;
    int64_t *keys = memory_new(count, sizeof *keys);
    for (size_t i = 0; i < count; i++)
        keys[i] = -figures->streams.items[i].op_time;
    sort_apply(figures->streams.items, count, sizeof(StreamUse), sort_order(keys, count, sizeof *keys));
    free(keys);
}

static void add_slice(Concurrency *figures, const Slice *slice)
{
    Time length = slice->end - slice->start;
    bool computing = slice->kernels > slice->communicating || slice->graphs;
    figures->span += length;
    figures->busy += slice->kernels || slice->copies || slice->graphs ? length : 0;
    figures->kernel_busy += slice->kernels ? length : 0;
    figures->concurrent += slice->depth >= 2 ? length : 0;
    figures->max_concurrency = (uint64_t)max_of((int64_t)figures->max_concurrency, slice->depth);
    figures->at_depth[min_of(slice->depth, MAX_DEPTH)] += length;
    figures->copying += slice->copies ? length : 0;
    figures->copy_overlap += slice->copies && computing ? length : 0;
    figures->communicating += slice->communicating ? length : 0;
    figures->communication_overlap += slice->communicating && computing ? length : 0;

    figures->mean_concurrency += (double)length * slice->depth;
    figures->sms_covered += (double)length * lesser(1, slice->sms_covered);
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        figures->held[resource] += (double)length * lesser(1, slice->held[resource]);

    /* Contexts that take turns overlap only in their records. */
    for (uint32_t rows = slice->depth < slice->kernels ? 0 : slice->stream_bits; rows; rows &= rows - 1)
        for (uint32_t columns = slice->stream_bits; columns; columns &= columns - 1)
            figures->matrix[__builtin_ctz(rows)][__builtin_ctz(columns)] += length;
}

static void measure_gpu(Usage *usage, const Selected *selected, Index gpu)
{
    Concurrency *figures = &usage->gpus[gpu];
    count_streams(selected, &selected->trace->gpus.items[gpu], figures);
    uint8_t *stream_bits = memory_new(selected->trace->streams.count, 1);
    for (size_t i = 0; i < figures->streams.count && i < MATRIX_STREAMS; i++)
        stream_bits[figures->streams.items[i].stream] = (uint8_t)(i + 1);

    Sweep sweep = sweep_open(selected, gpu, stream_bits);
    for (const Slice *slice; (slice = sweep_next(&sweep));) {
        add_slice(figures, slice);
        if (slice->kernels == 1)
            usage->alone[slice->only_kernel] += slice->end - slice->start;
    }
    free(stream_bits);

    double busy = (double)max_of(figures->kernel_busy, 1);
    figures->mean_concurrency /= busy;
    figures->sms_covered /= busy;
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        figures->held[resource] /= busy;
}

Usage *usage_measure(const Selected *selected)
{
    const Trace *trace = selected->trace;
    Usage *usage = memory_new(1, sizeof *usage);
    *usage = (Usage){memory_new(trace->gpus.count, sizeof(Concurrency)), memory_new(trace->ops.count, sizeof(Time)),
                     trace->gpus.count};
    for (Index gpu = 0; gpu < trace->gpus.count; gpu++)
        if (selected_has_gpu(selected, gpu))
            measure_gpu(usage, selected, gpu);
    return usage;
}

void usage_free(Usage *usage)
{
    if (!usage)
        return;
    for (size_t i = 0; i < usage->gpu_count; i++)
        free(usage->gpus[i].streams.items);
    free(usage->gpus);
    free(usage->alone);
    free(usage);
}
