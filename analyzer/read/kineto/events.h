/* What Kineto's events and its header mean. */
#ifndef READ_KINETO_EVENTS_H
#define READ_KINETO_EVENTS_H

#include "read/import.h"
#include "read/kineto/collectives.h"
#include "read/kineto/json_scanner.h"
#include "read/kineto/xla.h"

#define KINETO_KEYS(X) X(PH, "ph") X(CAT, "cat") X(NAME, "name") X(PID, "pid") X(TID, "tid") X(TS, "ts") X(DUR, "dur")
// clang-format off
#define KINETO_ARGUMENTS(X)                                                                             \
    X(DEVICE, "device") X(STREAM, "stream") X(CORRELATION, "correlation") X(GRID, "grid")               \
    X(BLOCK, "block") X(REGISTERS, "registers per thread") X(SHARED, "shared memory") X(BYTES, "bytes") \
    X(IN_DEVICE, "inDevice") X(NODE, "graph node id") X(CHANNEL, "channel")                             \
    X(CHANNEL_TYPE, "channel_type") X(PRIORITY, "priority") X(ON_STREAM, "wait_on_stream")              \
    X(ON_RECORD, "wait_on_cuda_event_record_corr_id") X(LABEL, "name") X(CAUSE, "cause")
#define XLA_ARGUMENTS(X)                                                                                \
    X(XLA_CORRELATION, "correlation_id") X(XLA_NODE, "cuda_graph_node_id")                              \
    X(XLA_KERNEL, "kernel_details") X(XLA_COPY, "memcpy_details") X(XLA_SET, "memset_details")
#define COLLECTIVE_ARGUMENTS(X)                                                                         \
    X(ELEMENTS_IN, "In msg nelems") X(ELEMENTS_OUT, "Out msg nelems") X(COLLECTIVE, "Collective name")  \
    X(TYPE, "dtype") X(GROUP, "Process Group Name") X(GROUP_RANKS, "Process Group Ranks")               \
    X(GROUP_SIZE, "Group size") X(SEQUENCE, "Seq") X(SOURCE, "Src Rank") X(TARGET, "Dst Rank")
// clang-format on

#define KINETO_FIELD(field, key) FIELD_##field,
typedef enum {
    KINETO_KEYS(KINETO_FIELD)
    KINETO_ARGUMENTS(KINETO_FIELD) XLA_ARGUMENTS(KINETO_FIELD) COLLECTIVE_ARGUMENTS(KINETO_FIELD) FIELD_COUNT
} Field;

typedef struct {
    uint64_t present; /* a bit for each field */
    Span fields[FIELD_COUNT];
} Event;
_Static_assert(FIELD_COUNT <= 64, "`present` has a bit for each field");

typedef struct {
    uint32_t id;
    Text name;
    GpuLimits limits;
} KinetoDevice;

typedef struct {
    Import import;
    Xla xla;
    Map texts;      /* from a string as it stands in the file */
    Map priorities; /* by device and stream */
    ARRAY(KinetoDevice) devices;
    ARRAY(Thread) thread_names; /* with the pid for the process */
    KinetoCollectives collectives;
    uint64_t events;
    bool is_our_export;
} Kineto;

/* A MemberSink for an Event, whose `present` starts as 0. */
void kineto_note_member(void *event, Span parent, Span key, Span value);

void kineto_add_event(Kineto *kineto, const Event *event);
void kineto_add_header(Kineto *kineto, Span key, Span value);

/* Returns NULL, or why the file is no use, which the caller frees. */
char *kineto_finish(Kineto *kineto);
void kineto_free(Kineto *kineto);

#endif
