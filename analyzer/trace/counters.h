/* The samples of a GPU's hardware counters. */
#ifndef TRACE_COUNTERS_H
#define TRACE_COUNTERS_H

#include "trace/trace.h"

typedef struct {
    const CounterSample *items; /* in order, and none overlaps another */
    size_t count;
} CounterSpan;

/* Gives each GPU its samples, each once, and how their sampling went. */
void counters_link(Trace *trace);

/* A GPU's samples that share some time with `during`. */
CounterSpan counters_during(const Trace *trace, Index gpu, Interval during);

static inline CounterSpan counters_of_gpu(const Trace *trace, Index gpu)
{
    return counters_during(trace, gpu, (Interval){LONG_AGO, NEVER});
}

/* Whether other processes were on the GPU, or the samples show work that the trace lacks. */
bool counters_are_shared(const Trace *trace, Index gpu);

/* From 0 to 1; negative if it was not measured. */
static inline double counter_share(const CounterSample *sample, UseKind kind)
{
    return sample->shares[kind] ? (sample->shares[kind] - 1) / (double)COUNTER_FULL : -1;
}

/* In GB/s; negative if it was not measured. */
static inline double counter_bus_rate(const CounterSample *sample, BusWay way)
{
    const double beyond_any_bus = 1e6; /* what a damaged trace may claim must still fit an integer */
    return lesser(sample->bus_bytes[way] / (double)(sample->end - sample->start), beyond_any_bus);
}

/* What a sample stores for a share. Counters can read a little over their peak. */
static inline uint16_t counter_stored(double share)
{
    return (uint16_t)(1.5 + lesser(greater(share, 0), 1) * COUNTER_FULL);
}

#endif
