/* The work in each operation of a trace, and what it asks of the GPU. */
#ifndef REPLAY_LOAD_H
#define REPLAY_LOAD_H

#include "gpu/demand.h"
#include "trace/trace.h"

/* NULL unless it was measured, on a GPU without other processes: their turns dilute the figures. */
static inline const KernelUse *load_use(const Trace *trace, Index signature)
{
    const KernelUse *use = trace_signature_use(trace, signature);
    return use && !use->is_shared ? use : NULL;
}

typedef struct {
    double early_waves, last_wave; /* nanoseconds, were it alone; a copy has only the latter */
    bool ignores_room;             /* the trace shows it running where the model finds no room */
} Load;

typedef struct {
    Demand demand;
    double share; /* of the kernel's time alone, that one block takes if nothing slows it */
} BlockWork;

typedef struct {
    const Trace *trace;
    Case which;
    Load *loads;        /* for each operation */
    float *demands;     /* for each signature */
    bool *has_evidence; /* the same: the trace shows it both alone and beside others */
    bool *has_floor;    /* for each machine: see jobs.h */
    BlockWork *blocks;  /* for each signature; NULL without counters */
} Durations;

#endif
