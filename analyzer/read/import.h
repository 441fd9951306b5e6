/* What the readers of other tools' traces share. They hand over records in any order, and import_finish joins them by
 * their correlation ids. */
#ifndef READ_IMPORT_H
#define READ_IMPORT_H

#include "read/stacks.h"

/* Where work ran. The pid is NONE if the source does not say. */
typedef struct {
    uint32_t pid, device, context, stream;
} Place;

/* What a synchronization or event record adds to the call with its correlation id. */
typedef struct {
    int64_t correlation;
    Place place;    /* the stream may be NONE */
    uint64_t event; /* 0 for none; equal for a record and the waits on it */
    Interval time;
} CallNote;

/* Of scopes with equal times, the earlier kind is the outer. */
typedef enum {
    SCOPE_ANNOTATION,
    SCOPE_PYTHON,
    SCOPE_OPERATOR
} ScopeKind;

/* A call that a thread was in, under the name that PyTorch's profiler gives it. */
typedef struct {
    Time start, end;
    Index thread;
    Text name;
    ScopeKind kind;
} Scope;

/* The ways in which a source shows what a thread did. Where they overlap, the later counts. */
typedef enum {
    HOST_SAMPLED, /* the period before a sample of the CPU */
    HOST_IN_SCOPE,
    HOST_OFF_CPU,
    HOST_IN_SYSTEM_CALL,
    HOST_LAYERS
} HostLayer;

typedef ARRAY(HostSample) HostTimes;

typedef struct {
    Time start, end;
    CctOverheadKind kind;
    Index thread; /* or NONE */
} Cost;

typedef struct {
    Trace *trace;
    Process model;  /* what every process of the file gets */
    Time base;      /* added to every time at the end */
    Text gpu_scope; /* GPUs of one number in the file are one GPU */
    Index first_process;
    Map pids, place_ids, signatures, call_kinds;
    ARRAY(Place) places;
    ARRAY(Op) ops; /* with an index of `places` for the stream */
    ARRAY(Call) calls, call_models;
    ARRAY(CallNote) notes;
    ARRAY(Range) ranges;
    ARRAY(Cost) costs;
    ARRAY(Scope) scopes;
    ARRAY(Collective) collectives; /* a process of NONE is that of its kernel */
    HostTimes host[HOST_LAYERS];
    Stacks stacks;
    uint64_t untimed;
    bool has_whole_graphs;
} Import;

Import import_begin(Trace *trace, const char *path, const Tracer *tracer);

/* Each finds or adds. */
Index import_process(Import *import, uint32_t pid);
Index import_thread(Import *import, uint32_t pid, uint32_t tid);
Index import_context(Import *import, Place place);
Index import_stream(Import *import, Place place);

/* `time` may be reversed or absurd. `node` is 0 outside a graph, and where the source does not say. */
typedef struct {
    Interval time;
    Place place;
    uint32_t correlation;
    uint64_t node;
} Work;

/* Each returns the new operation, or NULL if its times are no use. */
Op *import_kernel(Import *import, const Work *work, Text name, const Shape *shape);
Op *import_transfer(Import *import, const Work *work, CctTransferKind kind, bool is_pageable, uint64_t bytes);
Op *import_migration(Import *import, const Work *work, CctTransferKind direction, uint64_t bytes);
Op *import_whole_graph(Import *import, const Work *work);

/* `name` is the runtime's, the driver's or HIP's. */
void import_call(Import *import, Interval time, Index thread, uint32_t correlation, Text name, bool failed);

/* Takes a name such as "Lazy Function Loading", and ignores those that say nothing. */
void import_cost(Import *import, Interval time, Index thread, const char *name);

/* An NVTX range or an annotation; also an operator that PyTorch has passed through NVTX. */
void import_range(Import *import, Interval time, Index thread, Text name);

/* The site may be NONE. */
void import_host_time(Import *import, HostLayer layer, Interval time, Index thread, Index site, CctHostState state);

void import_free(Import *import);

/* Nine years, kept free at both ends of the range of times, so that margins can be added. */
#define IMPORT_ROOM (NEVER / 8)

static inline bool import_is_timed(Interval time)
{
    return time.start > -IMPORT_ROOM && time.start <= time.end && time.end < NEVER - IMPORT_ROOM;
}

#endif
