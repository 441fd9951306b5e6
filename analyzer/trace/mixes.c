#include "trace/mixes.h"

#include "base/sort.h"

#define ALONE_DESPITE 0.05 /* of a launch's time beside others: its neighbours' first and last blocks */
#define CLEAN_DESPITE 0.02 /* of a sample's time in launches that were not alone: two points of error at most */

/* Copies to and from the host take no SM, and a few percent of the memory's bandwidth. */
static bool loads_the_gpu(const Trace *trace, const Op *op)
{
    CctTransferKind kind = op_signature(trace, op)->transfer;
    return op->end > op->start && kind != CCT_TRANSFER_UPLOAD && kind != CCT_TRANSFER_DOWNLOAD &&
           kind != CCT_TRANSFER_ON_HOST;
}

static void find_lone_ops(Mixes *mixes, const Gpu *gpu)
{
    const Trace *trace = mixes->trace;
    Intervals doubled = {0};
    Time busy_until = LONG_AGO;
    for (Index i = gpu->first_op; i < gpu->end_op; i++) {
        const Op *op = trace_op(trace, i);
        if (!loads_the_gpu(trace, op))
            continue;
        if (busy_until - op->start > END_BLUR)
            ARRAY_ADD(doubled, {op->start, min_of(op->end, busy_until)});
        busy_until = max_of(busy_until, op->end);
    }
    sort_and_merge(&doubled);
    /* Running sums, since one long launch can hold any number of these. */
    Time *before = memory_new(doubled.count + 1, sizeof *before);
    for (size_t i = 0; i < doubled.count; i++)
        before[i + 1] = before[i] + doubled.items[i].end - doubled.items[i].start;
    for (Index i = gpu->first_op; i < gpu->end_op; i++) {
        const Op *op = trace_op(trace, i);
        if (!loads_the_gpu(trace, op))
            continue;
        size_t first = COUNT_BELOW(doubled, op->start), end = COUNT_BELOW(doubled, op->end);
        Time beside = before[end] - before[first] + (first ? max_of(0, doubled.items[first - 1].end - op->start) : 0) -
                      (end ? max_of(0, doubled.items[end - 1].end - op->end) : 0);
        if (share_of(beside, op->end - op->start) <= ALONE_DESPITE)
            ARRAY_ADD(mixes->alone, i);
        else
            ARRAY_ADD(mixes->crowded, {op->start, op->end});
    }
    sort_and_merge(&mixes->crowded);
    free(before);
    free(doubled.items);
}

Mixes mixes_new(const Trace *trace, Index gpu)
{
    Mixes mixes = {.trace = trace,
                   .gpu = gpu,
                   .samples = counters_of_gpu(trace, gpu),
                   .places = memory_new_indices(trace->signatures.count)};
    bool is_fine = false; /* Nsight gives whole percent */
    FOR_EACH (sample, mixes.samples) {
        for (UseKind kind = 0; kind < USE_COUNT; kind++) {
            mixes.has[kind] |= sample->shares[kind] != 0;
            is_fine |= sample->shares[kind] && (sample->shares[kind] - 1) % (COUNTER_FULL / 100);
        }
    }
    mixes.rounding = is_fine ? 1.0 / COUNTER_FULL : 0.01;
    find_lone_ops(&mixes, &trace->gpus.items[gpu]);
    FOR_EACH (device, trace->devices) {
        if (device->gpu != gpu)
            continue;
        FOR_EACH (hole, trace->processes.items[device->process].holes)
            ARRAY_ADD(mixes.holes, *hole);
        FOR_EACH (hole, trace->processes.items[device->process].missing_work)
            ARRAY_ADD(mixes.holes, *hole);
    }
    sort_and_merge(&mixes.holes);
    return mixes;
}

static bool is_clean(const Mixes *mixes, const CounterSample *sample)
{
    for (UseKind kind = 0; kind < USE_COUNT; kind++)
        if (mixes->has[kind] && !sample->shares[kind])
            return false;
    return !intervals_overlap(&mixes->holes, sample->start, sample->end) &&
           share_of(intervals_overlap(&mixes->crowded, sample->start, sample->end), sample->end - sample->start) <=
               CLEAN_DESPITE;
}

static void gather_parts(Mixes *mixes)
{
    Mix *mix = &mixes->mix;
    Time start = mix->sample->start, end = mix->sample->end;
    FOR_EACH (part, mix->parts)
        mixes->places[part->unknown] = NONE;
    mix->parts.count = 0;
    for (size_t i = mixes->next_op; i < mixes->alone.count; i++) {
        const Op *op = trace_op(mixes->trace, mixes->alone.items[i]);
        if (op->start >= end)
            break;
        mixes->next_op += i == mixes->next_op && op->end <= end;
        if (op->end <= start)
            continue;
        Index *place = &mixes->places[op->signature];
        if (*place == NONE) {
            *place = (Index)mix->parts.count;
            ARRAY_ADD(mix->parts, {op->signature, 0});
        }
        mix->parts.items[*place].weight += share_of(min_of(op->end, end) - max_of(op->start, start), end - start);
    }
}

const Mix *mixes_next(Mixes *mixes)
{
    while (mixes->next_sample < mixes->samples.count) {
        mixes->mix.sample = &mixes->samples.items[mixes->next_sample++];
        if (is_clean(mixes, mixes->mix.sample)) {
            gather_parts(mixes);
            return &mixes->mix;
        }
    }
    mixes->next_sample = mixes->next_op = 0;
    return NULL;
}

void mixes_free(Mixes *mixes)
{
    void *arrays[] = {mixes->alone.items, mixes->crowded.items, mixes->holes.items, mixes->places,
                      mixes->mix.parts.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}
