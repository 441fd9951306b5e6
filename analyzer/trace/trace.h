/* The trace in memory. Readers add to it in any order; trace_link then sorts it and joins the parts.
 * Structures that are sorted begin with their key. */
#ifndef TRACE_TRACE_H
#define TRACE_TRACE_H

#include "base/map.h"
#include "base/units.h"
#include "gpu/fit.h"
#include "gpu/use.h"
#include "trace/accesses.h"
#include "trace/collectives.h"
#include "trace/timing.h"
#include "trace/tracer.h"

#include <ccshim/format.h>

typedef struct {
    const Tracer *other_tracer; /* NULL if ccshim recorded it */
    Text path, name, host, framework;
    Text connections; /* CUDA_DEVICE_MAX_CONNECTIONS, where set */
    uint32_t pid;
    Index rank;           /* or NONE */
    Time start, end;      /* of our own recording; else 0 */
    uint64_t fingerprint; /* of another tool's trace: equal for two copies of it. Else 0 */
    Time last_word;       /* when a recording that has no trailer was last written, else 0 */
    bool launch_blocking, uses_graphs, uses_managed_memory;
    bool has_whole_graphs;  /* in our own recording: their launches are without their kernels */
    Intervals holes;        /* where records are missing */
    Intervals pauses;       /* where nothing was recorded, on purpose; also among the holes */
    Intervals missing_work; /* where a wait outlasted all recorded work, and the GPU only seems idle */
    bool is_blind[CCT_BLIND_KINDS];
    Text blind_details[CCT_BLIND_KINDS];
    Time early, lag; /* how far GPU times seem to run ahead of the host's clock, or behind it */
} Process;

/* How the sampling of a GPU's hardware counters went. */
typedef struct {
    uint64_t lost;   /* samples */
    uint32_t others; /* the most processes seen on it at once, beside the recorded ones */
    Time stray;      /* in samples with more SMs active than the recorded work explains */
    Text refusal;    /* why there are no samples */
} Counting;

typedef enum {
    BUS_TO_DEVICE,
    BUS_TO_HOST,
    BUS_WAYS
} BusWay;

enum {
    COUNTER_FULL = 10000
};

/* Of a whole GPU, whichever process the work was from. */
typedef struct {
    Time start, end;
    Index device;
    uint16_t shares[USE_COUNT]; /* see counter_share */
    float bus_bytes[BUS_WAYS];  /* negative if not measured */
} CounterSample;

/* A GPU as one process saw it. */
typedef struct {
    Index process, gpu;
    uint32_t id;
    Text name, uuid;
    GpuLimits limits;
    uint32_t reserved_shared, shared_per_block; /* from the driver; NONE if not recorded */
    uint32_t copy_engines;                      /* 0 if not known */
    bool mps;
    Counting counting;
} Device;

typedef struct {
    uint32_t id;
    Text name;
    GpuLimits limits;       /* all 0 if not known */
    uint32_t copy_engines;  /* 0 if not known */
    Index first_op, end_op; /* its operations are a slice of the trace's */
    Index first_counter, end_counter;
    Counting counting;
} Gpu;

typedef struct {
    Index process, device;
    Index parent; /* of a green context, else NONE */
    uint32_t sms; /* of a green context, else 0 */
    uint32_t id;
    Index turn; /* contexts with the same value run at once; others on one GPU take turns */
} Context;

typedef struct {
    Index process, context;
    uint32_t id;
    int32_t priority; /* lower runs first */
    CctStreamKind kind;
} Stream;

/* Page migrations have no stream. They go under this id, apart from the program's streams. */
#define MIGRATION_STREAM_ID (NONE - 1)

typedef struct {
    Index process;
    uint32_t id;
    Text name;
} Thread;

/* What repeats from launch to launch: a kernel with its shape, or a kind of copy with its size. */
typedef struct {
    Text name, short_name;
    Shape shape;
    uint64_t bytes;
    CctTransferKind transfer;
    bool is_pageable, is_communication, is_optix;
    bool is_whole_graph; /* a launch recorded without its kernels: neither a kernel nor a copy */
    bool is_migration;   /* pages of managed memory that the driver moved: no call, no stream, and no copy */
} Signature;

/* A kernel, a copy or a set. */
typedef struct {
    Time start, end;
    uint64_t node; /* in a graph, else 0 */
    uint32_t correlation;
    Index call; /* NONE if it was not recorded */
    Index signature, stream;
    uint16_t channel; /* 1 + the hardware queue; 0 if not known */
    uint16_t gpu;
    uint16_t local_mb; /* local memory that the context had reserved */
    bool is_kernel, on_copy_engine;
} Op;

/* What repeats from call to call. Calls share these, so one is never changed. */
typedef struct {
    uint64_t object; /* as CctCallKind says; once linked, a copy has its host address here, or 0 if that is not known */
    uint64_t value;
    Text driver_name; /* "cuMemFree" */
    uint32_t traits;  /* see call_is */
} CallDetail;

typedef struct {
    Time start, end;
    uint32_t correlation;
    Text name; /* "cudaFree" */
    Index detail, thread, context, stream, site;
    uint8_t kind, flags; /* CctCallKind, CctCallFlag */
    bool failed : 1, has_op : 1, loaded_code : 1, found_queue_full : 1;
    bool is_guessed : 1;          /* that the queue was full */
    bool follows_load : 1;        /* the first to issue work since code was loaded outside a launch */
    bool outlasts_work : 1;       /* it waited for work that left no record */
    bool is_slowed_by_tracer : 1; /* a graph launch that would be quick untraced */
    bool has_inferred_site : 1;   /* from other calls or samples, and no stack of its own */
} Call;

typedef struct {
    Time start, end;
    uint32_t correlation;
    Index thread;
    CctOverheadKind kind;
} Overhead;

typedef struct {
    Time start, end;
    Index thread;
    Text name;
} Range;

typedef struct {
    int64_t node;
    uint64_t dependency;
    Index process;
} GraphEdge;

/* A node that leaves no record, yet takes time or orders other work. */
typedef struct {
    int64_t node;
    uint64_t event; /* that it records or waits for */
    Index process;
    CctNodeType type; /* a host node, or either kind of event node */
} SilentNode;

/* A frame in the tree of all stacks, with its names resolved. An inlined function is a frame of its own. */
typedef struct {
    Index parent;        /* its caller, which comes earlier; or NONE */
    Text function, file; /* without line numbers, the file is "module+0xADDRESS" */
    uint32_t line;
    bool is_python, is_users; /* the user's own code, and no library's */
} StackFrame;

/* Where in the user's program a call was made. Any part may be empty. */
typedef struct {
    Text function, file;
    uint32_t line;
    Text via;    /* the library function or framework operator that made the call for it */
    Index stack; /* 1 + its innermost frame; 0 if no stack is known */
} Site;

typedef struct {
    Index site; /* or NONE */
    bool is_inferred;
} LaunchSite;

/* What a launching thread did between its calls. */
typedef struct {
    Time start, end;
    Index thread, site;        /* the site may be NONE */
    Index holder, holder_site; /* the thread that held the GIL, and where; or NONE */
    CctHostState state;
} HostSample;

typedef struct {
    Time call_start;
    Index thread, site;
} CallSite;

/* What is known of a launch whose kernel may have left no record. */
typedef struct {
    int64_t key;  /* the process, then the correlation id */
    Index stream; /* or NONE */
    Text name;
} PendingLaunch;

typedef struct {
    Strings strings;
    ARRAY(Process) processes;
    ARRAY(Device) devices;
    ARRAY(Gpu) gpus;
    ARRAY(Context) contexts;
    ARRAY(Stream) streams;
    ARRAY(Thread) threads;
    ARRAY(Signature) signatures;
    Footprint *footprints; /* for each signature, once linked */
    KernelUse *uses;       /* the same; NULL without counters */
    ARRAY(CallDetail) call_details;
    ARRAY(Op) ops;     /* by GPU, then start */
    ARRAY(Call) calls; /* this and the rest by their first member */
    ARRAY(Overhead) overheads;
    ARRAY(Range) ranges;
    ARRAY(GraphEdge) graph_edges;
    ARRAY(SilentNode) silent_nodes;
    ARRAY(GraphEdge) graph_nodes; /* only with sites: each clone with its original, and each graph's last node with 0 */
    ARRAY(LaunchSite) captured;   /* where the nodes of graphs were captured */
    Map captured_nodes;           /* from a process and a node to its place among those */
    ARRAY(CallSite) call_sites;
    ARRAY(Site) sites;
    ARRAY(StackFrame) frames;
    ARRAY(HostSample) samples;     /* those of one thread do not overlap */
    ARRAY(CounterSample) counters; /* by GPU, then start */
    ARRAY(PendingLaunch) pending;
    ARRAY(Collective) collectives; /* by their first member */
    ARRAY(Text) warnings;
    Accesses accesses; /* of a data run */
    Map ids;
    Time origin;
    uint64_t lost_records;
    bool incomplete, has_several_workers; /* workers: processes with GPU work */
    bool lacks_work; /* some ran that leaves no record: see Process.missing_work. Not a loss, so not `incomplete` */
} Trace;

/* Each finds what a process knows under this id, or adds it. */
Index trace_device(Trace *trace, Index process, uint32_t id);
Index trace_context(Trace *trace, Index process, uint32_t id);
Index trace_stream(Trace *trace, Index process, uint32_t id);
Index trace_stream_in(Trace *trace, Index context, uint32_t id);
Index trace_thread(Trace *trace, Index process, uint32_t id);
Index trace_site(Trace *trace, Site site);
Index trace_frame(Trace *trace, StackFrame frame);

/* NONE for one that is not known yet. */
Index trace_find_device(const Trace *trace, Index process, uint32_t id);

/* Gives a call a detail with these arguments, unless it has one. */
void trace_set_arguments(Trace *trace, Call *call, uint64_t object, uint64_t value);

void trace_warn(Trace *trace, const char *format, ...) __attribute__((format(printf, 2, 3)));
void trace_free(Trace *trace);

/* The innermost NVTX range around a call, on its own thread or else any of its process. NULL if there is none. */
const Range *trace_range_around(const Trace *trace, const Call *call);

/* "stream 21", "default stream", "graph" or "managed memory"; with the process, where the trace has several. */
Figure trace_stream_name(const Trace *trace, const Op *op);

static inline const char *trace_text(const Trace *trace, Text text)
{
    return strings_get(&trace->strings, text);
}

static inline bool signature_crosses_the_bus(const Signature *signature)
{
    return signature->transfer == CCT_TRANSFER_UPLOAD || signature->transfer == CCT_TRANSFER_DOWNLOAD ||
           signature->transfer == CCT_TRANSFER_PEER;
}

static inline const Signature *op_signature(const Trace *trace, const Op *op)
{
    return &trace->signatures.items[op->signature];
}

static inline bool op_computes(const Trace *trace, const Op *op)
{
    return op->is_kernel || op_signature(trace, op)->is_whole_graph;
}

static inline bool op_is_migration(const Trace *trace, const Op *op)
{
    return op_signature(trace, op)->is_migration;
}

static inline const char *op_name(const Trace *trace, const Op *op)
{
    return trace_text(trace, op_signature(trace, op)->short_name);
}

/* NULL for NONE. */
static inline const Op *trace_op(const Trace *trace, Index op)
{
    return op == NONE ? NULL : &trace->ops.items[op];
}

static inline Time trace_duration(const Trace *trace, Index op)
{
    return trace->ops.items[op].end - trace->ops.items[op].start;
}

static inline const char *trace_op_name(const Trace *trace, Index op)
{
    return op_name(trace, &trace->ops.items[op]);
}

static inline const Footprint *trace_footprint(const Trace *trace, Index op)
{
    return &trace->footprints[trace->ops.items[op].signature];
}

/* NULL unless it was measured. */
static inline const KernelUse *trace_signature_use(const Trace *trace, Index signature)
{
    return trace->uses && trace->uses[signature].is_known ? &trace->uses[signature] : NULL;
}

static inline const KernelUse *trace_use(const Trace *trace, Index op)
{
    return trace_signature_use(trace, trace->ops.items[op].signature);
}

/* Whether `running`, alone on the GPU, keeps `waiter` out until its last wave. */
static inline bool trace_is_shut_out(const Trace *trace, Index running, Index waiter)
{
    return fit_is_shut_out(trace_footprint(trace, running), trace_footprint(trace, waiter));
}

static inline Time footprint_last_wave_start(const Footprint *footprint, const Op *op)
{
    return op->end - (Time)((double)(op->end - op->start) * footprint->last_wave_time);
}

static inline const Call *op_call(const Trace *trace, const Op *op)
{
    return op->call == NONE ? NULL : &trace->calls.items[op->call];
}

/* Where the program launched it. For a graph's work that is where it was captured, or else replayed. */
LaunchSite op_launch_site(const Trace *trace, const Op *op);

/* The same, or NONE. */
static inline Index op_site(const Trace *trace, const Op *op)
{
    return op_launch_site(trace, op).site;
}

/* Whether it names a place in the user's program, and not only a library. It may be NONE. */
static inline bool site_has_place(const Trace *trace, Index site)
{
    return site != NONE && trace->sites.items[site].file;
}

/* Sites differ by their stacks too. Either may be NONE. */
static inline bool sites_share_line(const Trace *trace, Index a, Index b)
{
    if (a == NONE || b == NONE)
        return a == b;
    const Site *sites = trace->sites.items;
    return sites[a].file == sites[b].file && sites[a].line == sites[b].line &&
           (sites[a].line || sites[a].function == sites[b].function);
}

static inline const CallDetail *call_detail(const Trace *trace, const Call *call)
{
    return &trace->call_details.items[call->detail];
}

static inline uint64_t call_object(const Trace *trace, const Call *call)
{
    return call_detail(trace, call)->object;
}

static inline const char *call_driver_name(const Trace *trace, const Call *call)
{
    return trace_text(trace, call_detail(trace, call)->driver_name);
}

static inline const Context *op_context(const Trace *trace, const Op *op)
{
    return &trace->contexts.items[trace->streams.items[op->stream].context];
}

static inline Process *op_process(const Trace *trace, const Op *op)
{
    return &trace->processes.items[trace->streams.items[op->stream].process];
}

/* The stream that the program chose. A graph's kernels run on the driver's own. */
static inline Index op_user_stream(const Trace *trace, const Op *op)
{
    const Call *call = op->node ? op_call(trace, op) : NULL;
    return call && call->stream != NONE ? call->stream : op->stream;
}

static inline int32_t op_priority(const Trace *trace, const Op *op)
{
    const Call *call = op_call(trace, op);
    if (call && call->flags & CCT_FLAG_PRIORITY)
        return (int32_t)call_detail(trace, call)->value;
    return trace->streams.items[op_user_stream(trace, op)].priority;
}

static inline Index call_process(const Trace *trace, const Call *call)
{
    return trace->threads.items[call->thread].process;
}

/* Whether another tool recorded it, and so without its arguments. */
static inline bool call_is_foreign(const Trace *trace, const Call *call)
{
    return trace->processes.items[call_process(trace, call)].other_tracer;
}

static inline bool call_issues_work(const Call *call)
{
    return call->kind >= CCT_CALL_LAUNCH && call->kind <= CCT_CALL_SET;
}

/* Ending a capture that went wrong fails, and ends it all the same. */
static inline bool call_took_effect(const Call *call)
{
    return !call->failed || call->kind == CCT_CALL_CAPTURE_END;
}

/* CUPTI puts the id of a node's graph above its own number. */
static inline uint32_t graph_id_of_node(uint64_t node)
{
    return (uint32_t)(node >> 32);
}

static inline bool call_is_explicit_wait(const Call *call)
{
    return call->kind >= CCT_CALL_DEVICE_SYNC && call->kind <= CCT_CALL_EVENT_QUERY;
}

#endif
