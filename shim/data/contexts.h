/* The program's contexts and streams, with their numbers and rows, and each context's table. For any thread. */
#ifndef SHIM_DATA_CONTEXTS_H
#define SHIM_DATA_CONTEXTS_H

#include "data/nvidia.h"
#include "data/table.h"

#include <ccshim/format.h>
#include <stdatomic.h>

typedef enum {
    SWEEP_LOOK,
    SWEEP_CLEAR,
    SWEEP_SEND,
    SWEEP_COUNT,
    SWEEP_KINDS
} Sweep;

/* Never freed. */
typedef struct Context {
    struct Context *next;
    CUcontext handle;
    uint32_t id, device, major;
    _Atomic bool is_whole; /* it has started, and is no green one. The runtime makes it current before that */
    _Atomic bool is_described, is_claimed, is_prepared, is_gone;

    /* All set before `table`, which stays 0 if they cannot be had. */
    CUstream stream;
    CUfunction sweeps[SWEEP_KINDS];
    Tray *tray;
    _Atomic CUdeviceptr table;

    /* The collector's. */
    uint32_t origin, next_graph_slot;
    bool is_taken[TABLE_SLOTS];
} Context;

static inline bool context_has_tma(const Context *context)
{
    enum {
        FIRST_MAJOR_WITH_TMA = 9
    };
    return context->major >= FIRST_MAJOR_WITH_TMA;
}

/* The newest; `next` leads to the others. */
Context *contexts_first(void);

/* NULL for no handle, or no memory. */
Context *contexts_find(CUcontext handle);

/* For the current context, in the callback of a call. The first time, it takes the table's memory: later a kernel may
 * be running that the allocation would wait for. */
void contexts_prepare(Context *context);

/* `handle` is from calls_stream_handle. */
uint32_t contexts_stream(const Context *context, uint64_t handle);
void contexts_add_stream(const Context *context, CUstream stream, CctStreamKind kind, int priority);

#endif
