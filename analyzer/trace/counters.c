#include "trace/counters.h"

#include "base/sort.h"

#define NOTABLE_STRAY 0.02 /* of the GPU's span: the driver's own kernels, which leave no record, take less */
enum {
    SEAMS_IN_A_SAMPLE = 100 /* a shorter gap between two comes from rounding their times */
};

static void join_countings(Trace *trace)
{
    FOR_EACH (device, trace->devices) {
        Counting *joined = &trace->gpus.items[device->gpu].counting;
        /* Every process on a GPU has a copy of one sampler's figures. */
        joined->lost = (uint64_t)max_of((int64_t)joined->lost, (int64_t)device->counting.lost);
        joined->others = (uint32_t)max_of(joined->others, device->counting.others);
        joined->refusal = joined->refusal ? joined->refusal : device->counting.refusal;
    }
}

void counters_link(Trace *trace)
{
    join_countings(trace);
    SORT(trace->counters, NULL);
    CounterSample *samples = trace->counters.items;
    size_t count = trace->counters.count, kept = 0;
    int64_t *gpus = memory_new(count, sizeof *gpus);
    for (size_t i = 0; i < count; i++)
        gpus[i] = trace->devices.items[samples[i].device].gpu;
    sort_apply(samples, count, sizeof *samples, sort_order(gpus, count, sizeof *gpus));
    free(gpus);
    uint32_t *most_repeats = memory_new(trace->gpus.count, sizeof *most_repeats), repeats = 0;
    for (size_t i = 0; i < count; i++) {
        Gpu *gpu = &trace->gpus.items[trace->devices.items[samples[i].device].gpu];
        Time covered = gpu->end_counter ? samples[kept - 1].end : LONG_AGO;
        repeats = covered - samples[i].start > (samples[i].end - samples[i].start) / 2 ? repeats + 1 : 0;
        most_repeats[gpu - trace->gpus.items] = (uint32_t)max_of(most_repeats[gpu - trace->gpus.items], repeats);
        if (repeats)
            continue;
        gpu->first_counter = gpu->end_counter ? gpu->first_counter : (Index)kept;
        samples[kept] = samples[i];
        if (samples[kept].start - covered < (samples[kept].end - samples[kept].start) / SEAMS_IN_A_SAMPLE)
            samples[kept].start = covered;
        gpu->end_counter = (Index)++kept;
    }
    trace->counters.count = kept;
    /* Each repeat of a sample is from a process that the sampler counted among the others, and that is here too. */
    for (size_t i = 0; i < trace->gpus.count; i++)
        trace->gpus.items[i].counting.others -= (uint32_t)min_of(trace->gpus.items[i].counting.others, most_repeats[i]);
    free(most_repeats);
}

CounterSpan counters_during(const Trace *trace, Index gpu, Interval during)
{
    const Gpu *own = &trace->gpus.items[gpu];
    if (!trace->counters.count || during.end <= during.start)
        return (CounterSpan){0};
    const CounterSample *all = trace->counters.items + own->first_counter;
    size_t count = own->end_counter - own->first_counter;
    size_t first = sort_count_below(all, count, sizeof *all, during.start);
    first -= first && all[first - 1].end > during.start;
    return (CounterSpan){all + first, sort_count_below(all, count, sizeof *all, during.end) - first};
}

bool counters_are_shared(const Trace *trace, Index index)
{
    const Gpu *gpu = &trace->gpus.items[index];
    if (!counters_of_gpu(trace, index).count || gpu->first_op == gpu->end_op)
        return false;
    Time span = trace_op(trace, gpu->end_op - 1)->end - trace_op(trace, gpu->first_op)->start;
    return gpu->counting.others || share_of(gpu->counting.stray, span) >= NOTABLE_STRAY;
}
