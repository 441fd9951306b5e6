#include "measure/counted.h"

#include "base/sort.h"
#include "trace/counters.h"

#define LEAST_COPYING 0.1 /* of the time of the samples that hold copies: with less, other traffic shows in a rate */

typedef struct {
    double sums[USE_COUNT], times[USE_COUNT];
} Mean;

static void add_sample(Mean *mean, const CounterSample *sample, Time weight)
{
    for (UseKind kind = 0; kind < USE_COUNT; kind++) {
        if (counter_share(sample, kind) >= 0) {
            mean->sums[kind] += counter_share(sample, kind) * (double)weight;
            mean->times[kind] += (double)weight;
        }
    }
}

static KernelUse use_of(const Mean *mean)
{
    KernelUse use = {0};
    for (UseKind kind = 0; kind < USE_COUNT; kind++) {
        use.shares[kind] = mean->times[kind] > 0 ? (float)(mean->sums[kind] / mean->times[kind]) : -1;
        use.is_known |= mean->times[kind] > 0;
    }
    return use;
}

static KernelUse use_within(const Trace *trace, Index gpu, Interval during)
{
    Mean mean = {0};
    CounterSpan samples = counters_during(trace, gpu, during);
    FOR_EACH (sample, samples)
        if (sample->start >= during.start && sample->end <= during.end)
            add_sample(&mean, sample, sample->end - sample->start);
    return use_of(&mean);
}

Contest counted_contest(const Trace *trace, Index op, Index other)
{
    const KernelUse *own = trace_use(trace, op), *others = trace_use(trace, other);
    Unit unit = own && others ? use_contested(own, others) : UNIT_COUNT;
    if (unit != UNIT_COUNT)
        return (Contest){unit, true, {use_share(own, unit), use_share(others, unit)}};
    const Op *a = trace_op(trace, op), *b = trace_op(trace, other);
    KernelUse both = use_within(trace, a->gpu, (Interval){max_of(a->start, b->start), min_of(a->end, b->end)});
    unit = use_busiest(&both);
    return (Contest){use_is_binding(&both) ? unit : UNIT_COUNT, false, {use_share(&both, unit)}};
}

Bound counted_bound(const Trace *trace, Index op)
{
    return trace_use(trace, op) ? use_bound(trace_use(trace, op), trace_footprint(trace, op)) : BOUND_UNKNOWN;
}

/* Every copy counts, selected or not, since a sample holds the bytes of all. */
static double bus_rate(const Trace *trace, const Gpu *gpu, CounterSpan samples, BusWay way)
{
    CctTransferKind kind = way == BUS_TO_DEVICE ? CCT_TRANSFER_UPLOAD : CCT_TRANSFER_DOWNLOAD;
    Intervals copies = {0};
    for (Index i = gpu->first_op; i < gpu->end_op; i++)
        if (op_signature(trace, trace_op(trace, i))->transfer == kind)
            ARRAY_ADD(copies, {trace_op(trace, i)->start, trace_op(trace, i)->end});
    sort_and_merge(&copies);
    double bytes = 0;
    Time copying = 0;
    FOR_EACH (sample, samples) {
        Time overlap = intervals_overlap(&copies, sample->start, sample->end);
        if (sample->bus_bytes[way] >= 0 && share_of(overlap, sample->end - sample->start) >= LEAST_COPYING) {
            bytes += sample->bus_bytes[way];
            copying += overlap;
        }
    }
    free(copies.items);
    return copying ? bytes / share_of(copying, SECOND) : -1;
}

static void add_kernels(Counted *counted, const Selected *selected, const Gpu *gpu)
{
    const Trace *trace = selected->trace;
    Time *times = memory_new(trace->signatures.count, sizeof *times);
    for (Index i = gpu->first_op; i < gpu->end_op; i++)
        if (trace_op(trace, i)->is_kernel && selected_is_steady(selected, i))
            time_add(&times[trace_op(trace, i)->signature], trace_duration(trace, i));
    for (Index i = 0; i < trace->signatures.count; i++) {
        const KernelUse *use = trace_signature_use(trace, i);
        Bound bound = use ? use_bound(use, &trace->footprints[i]) : BOUND_UNKNOWN;
        time_add(&counted->kernel_time, times[i]);
        time_add(&counted->by_bound[bound], times[i]);
        if (bound == BOUND_MEMORY || bound == BOUND_ARITHMETIC)
            time_add(&counted->by_unit[use_busiest(use)], times[i]);
    }
    free(times);
}

Counted counted_measure(const Selected *selected, Index gpu)
{
    const Trace *trace = selected->trace;
    const GpuSelected *chosen = &selected->gpus[gpu];
    Counted counted = {0};
    if (!chosen->windows.count)
        return counted;
    Interval steady = {max_of(chosen->steady.start, chosen->windows.items[0].start),
                       min_of(chosen->steady.end, ARRAY_LAST(chosen->windows)->end)};
    CounterSpan samples = counters_during(trace, gpu, steady);
    Mean mean = {0};
    FOR_EACH (sample, samples) {
        Time weight =
            intervals_overlap(&chosen->windows, max_of(sample->start, steady.start), min_of(sample->end, steady.end));
        add_sample(&mean, sample, weight);
        counted.samples += weight > 0;
        counted.interval += weight > 0 ? sample->end - sample->start : 0;
    }
    if (!counted.samples)
        return counted;
    counted.interval /= (Time)counted.samples;
    counted.mean = use_of(&mean);
    for (BusWay way = 0; way < BUS_WAYS; way++)
        counted.bus_rates[way] = bus_rate(trace, &trace->gpus.items[gpu], samples, way);
    add_kernels(&counted, selected, &trace->gpus.items[gpu]);
    return counted;
}
