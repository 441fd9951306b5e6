/* The .cctrace format; docs/format.md describes the framing.
 *
 * Every number here is released. Tables, columns and enumerators may be appended, never moved or reused. */
#ifndef CCSHIM_FORMAT_H
#define CCSHIM_FORMAT_H

#include <stdint.h>

#define CCT_MAGIC "\211CCTRACE"
#define CCT_CHUNK_MARKER "\214CCK"

enum {
    CCT_VERSION = 1,
    CCT_MAGIC_SIZE = 8,
    CCT_HEADER_SIZE = 24, /* magic, then little-endian u32: version, header size, required features, reserved */
    CCT_MARKER_SIZE = 4,
    CCT_CHUNK_HEADER_SIZE = 8,    /* marker, then little-endian u32: size of the zstd frame that follows */
    CCT_MAX_CHUNK_SIZE = 1 << 26, /* of a chunk's content */
    CCT_MAX_TEXT_SIZE = 1 << 16,  /* longer strings are cut */
    CCT_MAX_COLUMNS = 40,
    CCT_MAX_VARINT_SIZE = 10,
};

/* How a column stores its values, each as one LEB128 varint. */
typedef enum {
    CCT_PLAIN, /* the value */
    CCT_DELTA, /* zigzag of the difference from the previous row of this record; the first row's is from 0 */
    CCT_TEXT,  /* 1 + an index into this chunk's strings; 0 is the empty string */
} CctCoding;

/* Times are nanoseconds on CUPTI's clock, which is CLOCK_REALTIME on Linux. Signed values are stored as their
 * 32-bit two's complement. Stream and context ids are CUPTI's; 0 means not known. */

/* One row in every chunk. Sequence numbers count from 0, so that a missing chunk shows. */
#define CCT_CHUNK_COLUMNS(X) X(CHUNK, SEQUENCE, PLAIN) X(CHUNK, TIME, PLAIN) X(CHUNK, MONOTONIC_TIME, PLAIN)

#define CCT_PROCESS_COLUMNS(X)        \
    X(PROCESS, PID, PLAIN)            \
    X(PROCESS, PARENT_PID, PLAIN)     \
    X(PROCESS, START, PLAIN)          \
    X(PROCESS, HOST, TEXT)            \
    X(PROCESS, NAME, TEXT)            \
    X(PROCESS, COMMAND, TEXT)         \
    X(PROCESS, RANK, TEXT)            \
    X(PROCESS, SHIM_VERSION, TEXT)    \
    X(PROCESS, CUPTI_VERSION, PLAIN)  \
    X(PROCESS, DRIVER_VERSION, PLAIN) \
    X(PROCESS, FRAMEWORK, TEXT) /* "pytorch", "jax", "cupy" or empty, by the libraries loaded */

/* The CUDA variables that affect scheduling, where set. */
#define CCT_VARIABLE_COLUMNS(X) X(VARIABLE, NAME, TEXT) X(VARIABLE, VALUE, TEXT)

#define CCT_DEVICE_COLUMNS(X)             \
    X(DEVICE, ID, PLAIN)                  \
    X(DEVICE, NAME, TEXT)                 \
    X(DEVICE, UUID, TEXT)                 \
    X(DEVICE, MIG_UUID, TEXT)             \
    X(DEVICE, MAJOR, PLAIN)               \
    X(DEVICE, MINOR, PLAIN)               \
    X(DEVICE, SMS, PLAIN)                 \
    X(DEVICE, WARPS_PER_SM, PLAIN)        \
    X(DEVICE, BLOCKS_PER_SM, PLAIN)       \
    X(DEVICE, REGISTERS_PER_SM, PLAIN)    \
    X(DEVICE, SHARED_PER_SM, PLAIN)       \
    X(DEVICE, REGISTERS_PER_BLOCK, PLAIN) \
    X(DEVICE, THREADS_PER_BLOCK, PLAIN)   \
    X(DEVICE, COPY_ENGINES, PLAIN)        \
    X(DEVICE, MEMORY_BYTES, PLAIN)        \
    X(DEVICE, MEMORY_KB_PER_S, PLAIN)     \
    X(DEVICE, CLOCK_KHZ, PLAIN)

/* What only the driver knows of a device. KEY is a CctAttribute. */
#define CCT_ATTRIBUTE_COLUMNS(X) X(ATTRIBUTE, DEVICE, PLAIN) X(ATTRIBUTE, KEY, PLAIN) X(ATTRIBUTE, VALUE, PLAIN)

#define CCT_CONTEXT_COLUMNS(X)                          \
    X(CONTEXT, ID, PLAIN)                               \
    X(CONTEXT, DEVICE, PLAIN)                           \
    X(CONTEXT, NULL_STREAM, PLAIN)                      \
    X(CONTEXT, PARENT, PLAIN) /* green contexts only */ \
    X(CONTEXT, SMS, PLAIN)    /* green contexts only */

#define CCT_STREAM_COLUMNS(X)                      \
    X(STREAM, ID, PLAIN)                           \
    X(STREAM, CONTEXT, PLAIN)                      \
    X(STREAM, KIND, PLAIN)     /* CctStreamKind */ \
    X(STREAM, PRIORITY, PLAIN) /* signed; lower runs first */

/* Kernels and transfers begin alike. START is 0 where CUPTI has no times, and DURATION wraps where END < START. */
#define CCT_WORK_COLUMNS(X, T)                                     \
    X(T, START, DELTA)                                             \
    X(T, DURATION, PLAIN)                                          \
    X(T, CORRELATION, DELTA)                                       \
    X(T, DEVICE, PLAIN)                                            \
    X(T, CONTEXT, PLAIN)                                           \
    X(T, STREAM, PLAIN)                                            \
    X(T, CHANNEL, PLAIN)                                           \
    X(T, CHANNEL_TYPE, PLAIN) /* 0 not known, 1 compute, 2 copy */ \
    X(T, GRAPH, PLAIN)                                             \
    X(T, GRAPH_NODE, DELTA)

#define CCT_KERNEL_COLUMNS(X)                                                               \
    CCT_WORK_COLUMNS(X, KERNEL)                                                             \
    X(KERNEL, NAME, TEXT) /* mangled */                                                     \
    X(KERNEL, GRID_X, PLAIN)                                                                \
    X(KERNEL, GRID_Y, PLAIN)                                                                \
    X(KERNEL, GRID_Z, PLAIN)                                                                \
    X(KERNEL, BLOCK_X, PLAIN)                                                               \
    X(KERNEL, BLOCK_Y, PLAIN)                                                               \
    X(KERNEL, BLOCK_Z, PLAIN)                                                               \
    X(KERNEL, CLUSTER_X, PLAIN)                                                             \
    X(KERNEL, CLUSTER_Y, PLAIN)                                                             \
    X(KERNEL, CLUSTER_Z, PLAIN)                                                             \
    X(KERNEL, MAX_ACTIVE_CLUSTERS, PLAIN)                                                   \
    X(KERNEL, REGISTERS, PLAIN)                                                             \
    X(KERNEL, STATIC_SHARED, PLAIN)                                                         \
    X(KERNEL, DYNAMIC_SHARED, PLAIN)                                                        \
    X(KERNEL, EXECUTED_SHARED, PLAIN) /* the SM's carveout for this launch, bytes */        \
    X(KERNEL, CARVEOUT, PLAIN)        /* 1 + the percentage asked for; 0 if none was */     \
    X(KERNEL, CACHE_CONFIG, PLAIN)    /* CUfunc_cache: low 4 bits asked for, high 4 used */ \
    X(KERNEL, LOCAL_PER_THREAD, PLAIN)                                                      \
    X(KERNEL, LOCAL_TOTAL, PLAIN)                                                           \
    X(KERNEL, LAUNCH_TYPE, PLAIN) /* CctLaunchType */

#define CCT_TRANSFER_COLUMNS(X)                         \
    CCT_WORK_COLUMNS(X, TRANSFER)                       \
    X(TRANSFER, KIND, PLAIN) /* CctTransferKind */      \
    X(TRANSFER, BYTES, PLAIN)                           \
    X(TRANSFER, SOURCE, PLAIN)        /* CctMemory */   \
    X(TRANSFER, DESTINATION, PLAIN)   /* CctMemory */   \
    X(TRANSFER, SOURCE_DEVICE, PLAIN) /* peer copies */ \
    X(TRANSFER, DESTINATION_DEVICE, PLAIN)

/* A driver call. CctCallKind says what STREAM, OBJECT and VALUE hold. CONTEXT is the one that it names, or else the
 * current one. */
#define CCT_CALL_COLUMNS(X)                  \
    X(CALL, START, DELTA)                    \
    X(CALL, DURATION, PLAIN)                 \
    X(CALL, CORRELATION, DELTA)              \
    X(CALL, THREAD, PLAIN)                   \
    X(CALL, NAME, TEXT)                      \
    X(CALL, KIND, PLAIN)                     \
    X(CALL, CONTEXT, PLAIN)                  \
    X(CALL, STREAM, PLAIN)                   \
    X(CALL, OBJECT, DELTA)                   \
    X(CALL, VALUE, PLAIN)                    \
    X(CALL, FLAGS, PLAIN)  /* CctCallFlag */ \
    X(CALL, RESULT, PLAIN) /* CUresult */

/* Time that the driver, CUPTI or the shim spent for itself. KIND is a CctOverheadKind. */
#define CCT_OVERHEAD_COLUMNS(X)     \
    X(OVERHEAD, START, DELTA)       \
    X(OVERHEAD, DURATION, PLAIN)    \
    X(OVERHEAD, CORRELATION, DELTA) \
    X(OVERHEAD, THREAD, PLAIN)      \
    X(OVERHEAD, KIND, PLAIN)

/* TYPE is a CctNodeType. ORIGINAL is the node that this one is a clone of, or 0. EVENT is the one that it records or
 * waits for. A node may have several rows. */
#define CCT_NODE_COLUMNS(X) X(NODE, ID, DELTA) X(NODE, TYPE, PLAIN) X(NODE, ORIGINAL, DELTA) X(NODE, EVENT, PLAIN)

/* NODE waits for DEPENDENCY. Rows may repeat. */
#define CCT_EDGE_COLUMNS(X) X(EDGE, NODE, DELTA) X(EDGE, DEPENDENCY, DELTA)

/* One end of an NVTX range. KEY is the nesting depth for a push or pop, and the range's id for a start or end. */
#define CCT_RANGE_COLUMNS(X)                     \
    X(RANGE, TIME, DELTA)                        \
    X(RANGE, THREAD, PLAIN)                      \
    X(RANGE, ACTION, PLAIN) /* CctRangeAction */ \
    X(RANGE, DOMAIN, TEXT)                       \
    X(RANGE, KEY, DELTA)                         \
    X(RANGE, NAME, TEXT)

#define CCT_THREAD_COLUMNS(X) X(THREAD, ID, PLAIN) X(THREAD, NAME, TEXT)

/* One frame of the stack of a call that blocked, which THREAD and CALL_START name. DEPTH 0 is the innermost. */
#define CCT_FRAME_COLUMNS(X)                                                  \
    X(FRAME, CALL_START, DELTA)                                               \
    X(FRAME, THREAD, PLAIN)                                                   \
    X(FRAME, DEPTH, DELTA)                                                    \
    X(FRAME, MODULE, TEXT)                                                    \
    X(FRAME, BUILD_ID, TEXT) /* hexadecimal */                                \
    X(FRAME, ADDRESS, PLAIN) /* the return address, as the ELF file counts */ \
    X(FRAME, SYMBOL, TEXT)   /* the dynamic symbol that holds it, if any */

/* The Python stack of such a call, as Python's faulthandler prints it. */
#define CCT_SCRIPT_COLUMNS(X) X(SCRIPT, CALL_START, DELTA) X(SCRIPT, THREAD, PLAIN) X(SCRIPT, TRACEBACK, TEXT)

/* COUNT records were lost between FROM and UNTIL. REASON is a CctLossReason. */
#define CCT_LOSS_COLUMNS(X) X(LOSS, REASON, PLAIN) X(LOSS, COUNT, PLAIN) X(LOSS, FROM, PLAIN) X(LOSS, UNTIL, PLAIN)

/* The trailer: in the last chunk of a recording that finished. GAVE_UP is 1 if the program ran on, and calls or work
 * of the window had still not ended. */
#define CCT_END_COLUMNS(X) X(END, TIME, PLAIN) X(END, GAVE_UP, PLAIN)

/* Nothing was recorded between FROM and UNTIL, on purpose. FROM is 0 before the first window. */
#define CCT_PAUSE_COLUMNS(X) X(PAUSE, FROM, PLAIN) X(PAUSE, UNTIL, PLAIN)

/* A launch made before a call that has not returned; its kernel may never get a record. STREAM may be 0. */
#define CCT_PENDING_COLUMNS(X) X(PENDING, CORRELATION, DELTA) X(PENDING, STREAM, PLAIN) X(PENDING, NAME, TEXT)

/* What CUPTI or the driver refused to report. WHAT is a CctUnseen; for calls, COUNT of them, and NAME is the first. */
#define CCT_UNSEEN_COLUMNS(X) X(UNSEEN, WHAT, PLAIN) X(UNSEEN, COUNT, PLAIN) X(UNSEEN, NAME, TEXT)

/* One frame in the process's tree of stacks. IDs count from 1, and PARENT, its caller, is a lower one or 0. Python's
 * frames lie outside native ones. A native frame has its module for FILE, and the rest as a FRAME row has. */
#define CCT_STACK_COLUMNS(X)                           \
    X(STACK, ID, DELTA)                                \
    X(STACK, PARENT, DELTA)                            \
    X(STACK, LANGUAGE, PLAIN) /* CctLanguage */        \
    X(STACK, FILE, TEXT)                               \
    X(STACK, FUNCTION, TEXT)                           \
    X(STACK, PLACE, PLAIN) /* a line, or an address */ \
    X(STACK, BUILD_ID, TEXT)

/* The innermost frame of the call that THREAD and CALL_START name. Only some calls have one. */
#define CCT_CALLER_COLUMNS(X) X(CALLER, CALL_START, DELTA) X(CALLER, THREAD, PLAIN) X(CALLER, STACK, DELTA)

/* What a launching thread did for a time in which it made no call. STACK may be 0. */
#define CCT_SAMPLE_COLUMNS(X)                                               \
    X(SAMPLE, START, DELTA)                                                 \
    X(SAMPLE, DURATION, PLAIN)                                              \
    X(SAMPLE, THREAD, PLAIN)                                                \
    X(SAMPLE, STATE, PLAIN) /* CctHostState */                              \
    X(SAMPLE, STACK, DELTA)                                                 \
    X(SAMPLE, HOLDER, PLAIN)       /* the thread that held the GIL, or 0 */ \
    X(SAMPLE, HOLDER_STACK, DELTA) /* or 0 */

/* What could not be seen of the host. WHAT is a CctBlindSpot. The trace is complete all the same. */
#define CCT_BLIND_COLUMNS(X) X(BLIND, WHAT, PLAIN) X(BLIND, DETAIL, TEXT)

/* One sample of a device's hardware counters, which count every process's work. Each value is 1 + its amount, or 0 if
 * it was not measured. From SMS to DRAM_WRITE the amounts are hundredths of a percent of the whole device's peak. */
#define CCT_COUNTER_COLUMNS(X)                               \
    X(COUNTER, START, DELTA)                                 \
    X(COUNTER, DURATION, PLAIN)                              \
    X(COUNTER, DEVICE, PLAIN)                                \
    X(COUNTER, SMS, PLAIN)                                   \
    X(COUNTER, WARPS, PLAIN)                                 \
    X(COUNTER, ISSUE, PLAIN)                                 \
    X(COUNTER, TENSOR, PLAIN)                                \
    X(COUNTER, FMA, PLAIN)                                   \
    X(COUNTER, FP64, PLAIN)                                  \
    X(COUNTER, L1, PLAIN)                                    \
    X(COUNTER, L2, PLAIN)                                    \
    X(COUNTER, DRAM_READ, PLAIN)                             \
    X(COUNTER, DRAM_WRITE, PLAIN)                            \
    X(COUNTER, PCIE_TO_DEVICE, PLAIN) /* bytes of payload */ \
    X(COUNTER, PCIE_TO_HOST, PLAIN)   /* the same, less the sampler's own */

/* How the sampling of a device went: the samples LOST, the most OTHERS (processes) seen on it at once, and why there
 * are no samples, if so. */
#define CCT_COUNTING_COLUMNS(X) \
    X(COUNTING, DEVICE, PLAIN) X(COUNTING, LOST, PLAIN) X(COUNTING, OTHERS, PLAIN) X(COUNTING, REFUSAL, TEXT)

/* The stall that this trace was written for, as far as it had lasted. CALL is empty if it was the GPU's. */
#define CCT_STALL_COLUMNS(X) X(STALL, START, PLAIN) X(STALL, DURATION, PLAIN) X(STALL, CALL, TEXT)

/* One row marks a data run. Its times give only the order of calls: each operation lies within its call, and a graph's
 * nodes in an order that they could run in. Kernels' ranges are rounded out to GRANULE bytes. */
#define CCT_DATA_COLUMNS(X) X(DATA, GRANULE, PLAIN)

/* Closes the ACCESS rows of the one operation with this CORRELATION and GRAPH_NODE, which number ACCESSES. Without this
 * row, with fewer of those, or with any bit in HIDDEN, the operation may have touched anything. HASH is of the bytes on
 * the host's side of an upload or download, and 0 if they are not known. */
#define CCT_FOOTPRINT_COLUMNS(X)                \
    X(FOOTPRINT, CORRELATION, DELTA)            \
    X(FOOTPRINT, GRAPH_NODE, DELTA)             \
    X(FOOTPRINT, ACCESSES, PLAIN)               \
    X(FOOTPRINT, HIDDEN, PLAIN) /* CctHidden */ \
    X(FOOTPRINT, HASH, PLAIN)

/* An operation touched COUNT runs of SIZE bytes, STRIDE apart, from ADDRESS on. Devices and the host share one space of
 * addresses. An operation's rows may overlap. OBJECT held all of these bytes as the call was made; 0 if none is known.
 */
#define CCT_ACCESS_COLUMNS(X)                    \
    X(ACCESS, CORRELATION, DELTA)                \
    X(ACCESS, GRAPH_NODE, DELTA)                 \
    X(ACCESS, ADDRESS, DELTA)                    \
    X(ACCESS, SIZE, PLAIN)                       \
    X(ACCESS, COUNT, PLAIN)  /* 1 or more */     \
    X(ACCESS, STRIDE, PLAIN) /* 0 for one run */ \
    X(ACCESS, MODE, PLAIN)   /* CctAccessMode */ \
    X(ACCESS, BASIS, PLAIN)  /* CctBasis */      \
    X(ACCESS, OBJECT, DELTA)

/* An allocation or a tensor, which comes before the first ACCESS that names it. IDs count from 1, and memory that is
 * given out again has a new one. */
#define CCT_OBJECT_COLUMNS(X) \
    X(OBJECT, ID, DELTA) X(OBJECT, ADDRESS, DELTA) X(OBJECT, SIZE, PLAIN) X(OBJECT, KIND, PLAIN) /* CctObjectKind */

/* A call to a communication library. Its kernel is that of the launch with this CORRELATION, which may serve several
 * calls; a captured call has its graph's NODE instead. COMMUNICATOR is the same on all of its ranks, or 0. NUMBER
 * to PEER are 1 + their value, or 0 if that is not known. NUMBER counts the communicator's collectives, or the messages
 * from one rank to another, since the process began. PEER is also a root. Without a SIZE, RANK is the key of a split.
 * A call comes first without its launch, and again with the same TIME and THREAD once it has one. */
#define CCT_COLLECTIVE_COLUMNS(X)                      \
    X(COLLECTIVE, TIME, DELTA)                         \
    X(COLLECTIVE, THREAD, PLAIN)                       \
    X(COLLECTIVE, CORRELATION, DELTA)                  \
    X(COLLECTIVE, NODE, DELTA)                         \
    X(COLLECTIVE, COMMUNICATOR, DELTA)                 \
    X(COLLECTIVE, KIND, PLAIN) /* CctCollectiveKind */ \
    X(COLLECTIVE, BYTES, PLAIN)                        \
    X(COLLECTIVE, NUMBER, DELTA)                       \
    X(COLLECTIVE, RANK, PLAIN)                         \
    X(COLLECTIVE, SIZE, PLAIN)                         \
    X(COLLECTIVE, PEER, PLAIN)                         \
    X(COLLECTIVE, IS_GUESS, PLAIN) /* 1 if its group had several launches */

// clang-format off
#define CCT_TABLES(X)                                                                                \
    X(CHUNK) X(PROCESS) X(VARIABLE) X(DEVICE) X(ATTRIBUTE) X(CONTEXT) X(STREAM) X(KERNEL) X(TRANSFER) \
    X(CALL) X(OVERHEAD) X(NODE) X(EDGE) X(RANGE) X(THREAD) X(FRAME) X(SCRIPT) X(LOSS) X(END) \
    X(PAUSE) X(PENDING) X(UNSEEN) X(STACK) X(CALLER) X(SAMPLE) X(BLIND) X(COUNTER) X(COUNTING) X(STALL) \
    X(DATA) X(FOOTPRINT) X(ACCESS) X(OBJECT) X(COLLECTIVE)
// clang-format on

/* Record types: CCT_STRINGS, then CCT_CHUNK, CCT_PROCESS and so on. */
#define CCT_TABLE_ID(table) CCT_##table,
typedef enum {
    CCT_STRINGS,
    CCT_TABLES(CCT_TABLE_ID) CCT_TABLE_COUNT
} CctTable;

/* Column indices such as CCT_KERNEL_START, and counts such as CCT_KERNEL_WIDTH. */
#define CCT_COLUMN_ID(table, column, coding) CCT_##table##_##column,
#define CCT_COLUMN_IDS(table)                                    \
    enum {                                                       \
        CCT_##table##_COLUMNS(CCT_COLUMN_ID) CCT_##table##_WIDTH \
    };
CCT_TABLES(CCT_COLUMN_IDS)
enum {
    CCT_WORK_COLUMNS(CCT_COLUMN_ID, WORK) CCT_WORK_WIDTH
};

typedef struct {
    unsigned width;
    uint8_t coding[CCT_MAX_COLUMNS];
} CctSchema;

#define CCT_COLUMN_CODING(table, column, coding) CCT_##coding,
#define CCT_SCHEMA_ENTRY(table) [CCT_##table] = {CCT_##table##_WIDTH, {CCT_##table##_COLUMNS(CCT_COLUMN_CODING)}},
static inline const CctSchema *cct_schema(CctTable table)
{
    static const CctSchema schemas[CCT_TABLE_COUNT] = {CCT_TABLES(CCT_SCHEMA_ENTRY)};
    return &schemas[table];
}

typedef enum {
    CCT_CALL_OTHER,
    CCT_CALL_LAUNCH,       /* VALUE: priority, with CCT_FLAG_PRIORITY; OBJECT: the event of CCT_FLAG_LAUNCH_EVENT */
    CCT_CALL_GRAPH_LAUNCH, /* STREAM; OBJECT: the executable graph */
    CCT_CALL_COPY, /* asynchronous by name. OBJECT: the host's address; if VALUE is set, the destination's and the
                      source's */
    CCT_CALL_COPY_BLOCKING, /* synchronous by name; the same */
    CCT_CALL_SET,
    CCT_CALL_EVENT_CREATE, /* OBJECT: the event; VALUE: CUevent_flags */
    CCT_CALL_EVENT_RECORD, /* STREAM, or 0 for a node added to a graph; OBJECT: the event; VALUE: flags */
    CCT_CALL_EVENT_WAIT,   /* the same */
    CCT_CALL_DEVICE_SYNC,
    CCT_CALL_STREAM_SYNC,   /* STREAM */
    CCT_CALL_EVENT_SYNC,    /* OBJECT: the event */
    CCT_CALL_STREAM_QUERY,  /* a run of queries. STREAM: the last one found busy; VALUE: how many */
    CCT_CALL_EVENT_QUERY,   /* the same, with OBJECT for STREAM */
    CCT_CALL_ALLOC,         /* device or pinned memory, or registration; VALUE: bytes */
    CCT_CALL_ALLOC_MANAGED, /* VALUE: bytes */
    CCT_CALL_FREE,          /* OBJECT: the address */
    CCT_CALL_ALLOC_ASYNC,   /* STREAM; OBJECT: the address; VALUE: bytes */
    CCT_CALL_FREE_ASYNC,    /* STREAM; OBJECT: the address */
    CCT_CALL_HOST_FUNCTION, /* STREAM, or 0 for a node added to a graph */
    CCT_CALL_MEMORY_WAIT,   /* STREAM; OBJECT: the address, or 0 for a batch or a semaphore */
    CCT_CALL_MEMORY_WRITE,  /* STREAM; OBJECT: the address */
    CCT_CALL_STREAM_WORK,   /* STREAM: work that leaves no record of its own, such as a prefetch */
    CCT_CALL_CAPTURE_BEGIN, /* STREAM */
    CCT_CALL_CAPTURE_END,   /* STREAM */
    CCT_CALL_MODULE_LOAD,
    CCT_CALL_STREAM_PRIORITY, /* STREAM; VALUE: the new priority, with CCT_FLAG_PRIORITY */
    CCT_CALL_CONTEXT_RECORD,  /* OBJECT: an event that waits for a whole context */
    CCT_CALL_CONTEXT_WAIT,    /* OBJECT: an event that a whole context waits for */
    CCT_CALL_CONTEXT_DESTROY,
    CCT_CALL_PROFILER_START,
    CCT_CALL_PROFILER_STOP,
    CCT_CALL_KIND_COUNT
} CctCallKind;

typedef enum {
    CCT_FLAG_UNFINISHED = 1 << 0,   /* a snapshot; a longer row with this thread and start replaces it */
    CCT_FLAG_WAS_BUSY = 1 << 1,     /* a query found work unfinished */
    CCT_FLAG_PROGRAMMATIC = 1 << 2, /* may start before its stream's previous kernel ends */
    CCT_FLAG_PRIORITY = 1 << 3,
    CCT_FLAG_LAUNCH_EVENT = 1 << 4, /* the launch records an event, which may fire before the kernel ends */
    CCT_FLAG_COOPERATIVE = 1 << 5,
} CctCallFlag;

enum {
    CCT_EVENT_EXTERNAL = 1, /* of a record or a wait: in a capture, it becomes a node */
    CCT_EVENT_TIMING_DISABLED = 2
};

typedef enum {
    CCT_ATTRIBUTE_MPS,
    CCT_ATTRIBUTE_RESERVED_SHARED,
    CCT_ATTRIBUTE_SHARED_PER_BLOCK
} CctAttribute;

typedef enum {
    CCT_STREAM_UNKNOWN,
    CCT_STREAM_BLOCKING,
    CCT_STREAM_NON_BLOCKING,
    CCT_STREAM_LEGACY
} CctStreamKind;

typedef enum {
    CCT_LAUNCH_REGULAR,
    CCT_LAUNCH_COOPERATIVE,
    CCT_LAUNCH_COOPERATIVE_MULTI_DEVICE,
    CCT_LAUNCH_COMMAND_LIST, /* OptiX */
} CctLaunchType;

typedef enum {
    CCT_TRANSFER_OTHER,
    CCT_TRANSFER_UPLOAD,
    CCT_TRANSFER_DOWNLOAD,
    CCT_TRANSFER_ON_DEVICE,
    CCT_TRANSFER_ON_HOST,
    CCT_TRANSFER_PEER,
    CCT_TRANSFER_SET,
    CCT_TRANSFER_WHOLE_GRAPH, /* a graph's launch, in place of its nodes. It has no channel, node or bytes */
} CctTransferKind;

typedef enum {
    CCT_MEMORY_UNKNOWN,
    CCT_MEMORY_PAGEABLE,
    CCT_MEMORY_PINNED,
    CCT_MEMORY_DEVICE,
    CCT_MEMORY_ARRAY,
    CCT_MEMORY_MANAGED,
    CCT_MEMORY_DEVICE_STATIC,
    CCT_MEMORY_MANAGED_STATIC,
} CctMemory;

typedef enum {
    CCT_OVERHEAD_OTHER,
    CCT_OVERHEAD_COMPILER,
    CCT_OVERHEAD_MODULE_LOADING,
    CCT_OVERHEAD_FUNCTION_LOADING,
    CCT_OVERHEAD_QUEUE_FULL,
    CCT_OVERHEAD_CUPTI_FLUSH,
    CCT_OVERHEAD_CUPTI_INSTRUMENTATION,
    CCT_OVERHEAD_CUPTI_RESOURCE,
    CCT_OVERHEAD_CUPTI_BUFFER,
    CCT_OVERHEAD_SHIM_STACK,
} CctOverheadKind;

/* 1 + CUgraphNodeType. */
typedef enum {
    CCT_NODE_UNKNOWN,
    CCT_NODE_KERNEL,
    CCT_NODE_COPY,
    CCT_NODE_SET,
    CCT_NODE_HOST,
    CCT_NODE_CHILD_GRAPH,
    CCT_NODE_EMPTY,
    CCT_NODE_EVENT_WAIT,
    CCT_NODE_EVENT_RECORD,
} CctNodeType;

typedef enum {
    CCT_RANGE_PUSH,
    CCT_RANGE_POP,
    CCT_RANGE_START,
    CCT_RANGE_END
} CctRangeAction;

typedef enum {
    CCT_LOSS_HOST_BUFFERS, /* host records: the writer fell behind */
    CCT_LOSS_GPU_BUFFERS,  /* GPU records: the same */
    CCT_LOSS_CUPTI,        /* CUPTI dropped them, or handed them over unreadable */
    CCT_LOSS_CUPTI_FAILED, /* CUPTI shut itself down; the count is not known */
    CCT_LOSS_RANGES,       /* ends of NVTX ranges, which are dropped before any other record and leave no hole */
    CCT_LOSS_REASON_COUNT
} CctLossReason;

typedef enum {
    CCT_UNSEEN_CALLS,
    CCT_UNSEEN_STREAMS_OF_CALLS,
    CCT_UNSEEN_COPIES,
    CCT_UNSEEN_PEER_COPIES,
    CCT_UNSEEN_SETS,
    CCT_UNSEEN_DEVICES,
    CCT_UNSEEN_CONTEXTS,
    CCT_UNSEEN_GREEN_CONTEXTS,
    CCT_UNSEEN_STREAMS,
    CCT_UNSEEN_OVERHEADS,
    CCT_UNSEEN_GRAPH_EDGES,
    CCT_UNSEEN_DROPPED_RECORDS,
    CCT_UNSEEN_KINDS
} CctUnseen;

typedef enum {
    CCT_LANGUAGE_NATIVE,
    CCT_LANGUAGE_PYTHON
} CctLanguage;

typedef enum {
    CCT_HOST_UNKNOWN,
    CCT_HOST_PYTHON,     /* running, with the GIL */
    CCT_HOST_NATIVE,     /* running, without it or with no Python at all */
    CCT_HOST_COLLECTING, /* Python's garbage */
    CCT_HOST_GIL,        /* waiting for it */
    CCT_HOST_LOCK,       /* or a condition, a queue, a thread's end */
    CCT_HOST_IO,         /* a file, a pipe or a socket */
    CCT_HOST_SLEEP,
    CCT_HOST_PAGE_FAULTS,
    CCT_HOST_NO_CORE, /* runnable, and not run */
    CCT_HOST_BLOCKED, /* off the CPU, for a reason that could not be seen */
    CCT_HOST_STATE_COUNT
} CctHostState;

typedef enum {
    CCT_BLIND_SAMPLING_OFF,   /* by the user's wish */
    CCT_BLIND_PYTHON_VERSION, /* DETAIL: the version, whose frames are not known */
    CCT_BLIND_PROC,           /* DETAIL: the file under /proc that could not be read */
    CCT_BLIND_MEMORY,         /* process_vm_readv was refused, so samples have no stacks */
    CCT_BLIND_RUNNING_NATIVE, /* perf_event_open was refused, so running native code has no stack */
    CCT_BLIND_KINDS
} CctBlindSpot;

typedef enum {
    CCT_ACCESS_READ,
    CCT_ACCESS_WRITE,
    CCT_ACCESS_ATOMIC /* reads and writes */
} CctAccessMode;

typedef enum {
    CCT_BASIS_PATCH,   /* seen: each granule was touched, in some byte */
    CCT_BASIS_CALL,    /* of a copy or a set: exact */
    CCT_BASIS_SUPPOSED /* the most that it can have touched, as through a tensor map. It proves no conflict */
} CctBasis;

typedef enum {
    CCT_OBJECT_DEVICE,
    CCT_OBJECT_TENSOR, /* of PyTorch's allocator */
    CCT_OBJECT_PINNED,
    CCT_OBJECT_MANAGED,
    CCT_OBJECT_STATIC,    /* a module's variables */
    CCT_OBJECT_WORKSPACE, /* a tensor that cuBLAS was given as scratch, of which each stream has its own */
} CctObjectKind;

/* Why an operation may have touched more than its rows say. */
typedef enum {
    CCT_HIDDEN_UNPATCHED = 1 << 0,  /* its code could not be patched */
    CCT_HIDDEN_OVERFLOW = 1 << 1,   /* it touched more than there was room to note */
    CCT_HIDDEN_TEXTURE = 1 << 2,    /* it may have used a texture or a surface */
    CCT_HIDDEN_TENSOR_MAP = 1 << 3, /* or a tensor map whose memory is not known */
    CCT_HIDDEN_UNFINISHED = 1 << 4, /* it had not ended when the recording did */
    CCT_HIDDEN_GRAPH = 1 << 5,      /* its accesses could not be told from other nodes' */
    CCT_HIDDEN_ARRAY = 1 << 6,      /* a copy to or from a CUDA array, which has no address */
    CCT_HIDDEN_CHILDREN = 1 << 7,   /* it may launch work itself */
    CCT_HIDDEN_SYMBOL = 1 << 8,     /* it writes a module's variable, which kernels may read as a constant */
    CCT_HIDDEN_ALIAS = 1 << 9,      /* it touches memory that has a second address */
} CctHidden;

typedef enum {
    CCT_COLLECTIVE_UNKNOWN,
    CCT_COLLECTIVE_ALL_REDUCE,
    CCT_COLLECTIVE_ALL_GATHER,
    CCT_COLLECTIVE_REDUCE_SCATTER,
    CCT_COLLECTIVE_BROADCAST,
    CCT_COLLECTIVE_REDUCE,
    CCT_COLLECTIVE_ALL_TO_ALL,
    CCT_COLLECTIVE_GATHER,
    CCT_COLLECTIVE_SCATTER,
    CCT_COLLECTIVE_SEND,
    CCT_COLLECTIVE_RECEIVE,
    CCT_COLLECTIVE_KINDS
} CctCollectiveKind;

#endif
