/* What ran during each sample of a GPU's counters. Samples are passed over if they hold work that ran beside other
 * work, or lie where records are missing. */
#ifndef TRACE_MIXES_H
#define TRACE_MIXES_H

#include "base/ridge.h"
#include "trace/counters.h"

typedef struct {
    const CounterSample *sample;
    ARRAY(Term) parts; /* each signature that ran, with its share of the sample's time */
} Mix;

typedef struct {
    const Trace *trace;
    Index gpu;
    CounterSpan samples;
    bool has[USE_COUNT]; /* every sample that is given has these counters */
    double rounding;     /* the step of their shares */
    Indices alone;       /* the operations that had the GPU to themselves */
    Intervals crowded, holes;
    Index *places; /* of each signature among the parts, or NONE */
    size_t next_sample, next_op;
    Mix mix;
} Mixes;

Mixes mixes_new(const Trace *trace, Index gpu);

/* Valid until the next call. NULL after the last, and then it begins again. */
const Mix *mixes_next(Mixes *mixes);

void mixes_free(Mixes *mixes);

#endif
