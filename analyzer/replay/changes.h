/* What a user might change. */
#ifndef REPLAY_CHANGES_H
#define REPLAY_CHANGES_H

#include "data/flow.h"
#include "measure/stalls.h"

#define A_STEP_AHEAD 1 /* as the value of CHANGE_COPY_STREAMS: the upload of a step's input is also issued earlier */

typedef enum {
    CHANGE_STREAMS,
    CHANGE_COPY_STREAMS,
    CHANGE_DROP_SYNC,
    CHANGE_DROP_WAIT,
    CHANGE_NON_BLOCKING,
    CHANGE_FREE_ASYNC,
    CHANGE_PIN,
    CHANGE_GRAPH,
    CHANGE_CONNECTIONS,
    CHANGE_PRIORITY,
    CHANGE_REGISTERS,
    CHANGE_SHARED,
    CHANGE_BLOCK,
    CHANGE_GRID,
    CHANGE_FASTER,
    CHANGE_DROP_CALL,
    CHANGE_DROP_GAP,
    CHANGE_PRELOAD,
    CHANGE_STREAM_WAIT,
    CHANGE_ASYNC_COPY,
    CHANGE_REUSE_MEMORY,
    CHANGE_KEEP_POOL,
    CHANGE_PREFETCH,
    CHANGE_BATCH_COPIES,
    CHANGE_KEEP_ON_GPU,
    CHANGE_THREAD_STREAMS,
    CHANGE_CHUNKS,
    CHANGE_LAUNCH_FIRST,
    CHANGE_UNTIMED_EVENTS,
    CHANGE_SMS,
    CHANGE_ASIDE,
    CHANGE_UPLOAD_ONCE,
    CHANGE_COUNT
} ChangeKind;

enum {
    MAX_SPREAD = 128, /* streams: as many kernels as a GPU runs at once */
    MAX_CHANGES = 32  /* one bit each in a mask */
};

typedef struct {
    const char *option, *value; /* the latter is NULL for a change that takes none */
    double least, most;
    const char *subject; /* what it needs the trace to have */
    const char *assumption;
    bool drops_order; /* on the GPU, and so cannot be made with every order kept */
} ChangeInfo;

extern const ChangeInfo change_kinds[CHANGE_COUNT];

/* The operations and calls that a cure reaches. Zeroed, it reaches all. It holds for any excerpt of the trace. */
typedef struct {
    Index gpu, context, signature; /* each is 1 + the index */
    Text kernels[2];               /* either name */
    Text call;
    uint32_t traits;             /* CallTrait: any of them */
    uint32_t roles, other_roles; /* Role: any of the first, and none of the second */
    uint32_t room;               /* 1 for only the kernels that leave room, 2 for only those that do not */
} Scope;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): one is written as its kind and then its value
typedef struct {
    ChangeKind kind;
    double value;
    const char *kernel, *call; /* parts of names, with commas between; NULL for all */
    int64_t stream;            /* or -1 */
    Scope scope;
    const Flow *flow; /* if it keeps the order that this data needs; else NULL */

    /* For CHANGE_DROP_GAP. */
    Time least_gap; /* 0 for a host_gap, else for those from this up to one */
    const Stall *stall;
    bool is_by_stall;      /* it takes only the time of `stall`, or with NULL what no stall has */
    bool is_on_one_thread; /* its sure gain is with the work taking its time on one other thread */
} Change;

/* Whether a change of that kind takes a flow. */
static inline bool change_can_honour_data(ChangeKind kind)
{
    return kind == CHANGE_STREAMS || kind == CHANGE_DROP_WAIT || kind == CHANGE_ASIDE || kind == CHANGE_UPLOAD_ONCE;
}

const char *change_assumption(const Change *change);

#endif
