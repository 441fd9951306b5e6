/* Causes, their details, and the reason that a verdict gives. */
#ifndef VERDICT_CAUSES_H
#define VERDICT_CAUSES_H

#include "order/graph.h"

typedef enum {
#define CAUSE(id, ...) CAUSE_##id,
#include "verdict/cause_list.h"
    CAUSE_COUNT
} Cause;

typedef enum {
    GATE_NONE,
    GATE_HOST,
    GATE_ORDER,
    GATE_QUEUE,
    GATE_ROOM
} GateKind;

typedef struct {
    const char *name, *meaning; /* the second: a few words, for a legend */
    GateKind gate;
    bool orders_data; /* the program may rely on it, so removing it needs the kernels to be independent */
} CauseInfo;

extern const CauseInfo causes[CAUSE_COUNT];

typedef enum {
    DETAIL_NONE,
    DETAIL_CALL,
    DETAIL_LAUNCH_BLOCKING,
    DETAIL_LOCAL_MEMORY,
    DETAIL_MEMORY_WAIT,
    DETAIL_TIMED_EVENT,
    DETAIL_RESOURCES,
    DETAIL_CARVEOUT,
    DETAIL_GRID_LIMIT,
    DETAIL_COOPERATIVE,
    DETAIL_CLUSTER,
    DETAIL_EXTRA_WAVE,
    DETAIL_SMALL_COPIES,
    DETAIL_ROUND_TRIP,
    DETAIL_GAPS,
    DETAIL_THREADS,
    DETAIL_PARTITION,
    DETAIL_EXPOSED_COMMUNICATION,
    DETAIL_RULED_OUT,
    DETAIL_RECORDS_LOST,
    DETAIL_NO_LAUNCH_RECORD,
    DETAIL_ROOM_NOT_KNOWN,
    DETAIL_BLIND_WAIT,
    DETAIL_SOURCE_LACKS,
    DETAIL_CLOCKS_DISAGREE,
    DETAIL_OR_RESOURCES,
    DETAIL_WORK_MISSING,
    DETAIL_POOL_REUSE,
    DETAIL_REPEATED_UPLOAD,
    DETAIL_COUNT
} Detail;

typedef enum {
    CONFIDENCE_OBSERVED,
    CONFIDENCE_MODELLED,
    CONFIDENCE_INFERRED
} Confidence;

typedef struct {
    Index blocker; /* the operation that held it, or that the call waited for; or NONE */
    Index call;    /* the call that held it or made it wait; or NONE */
    uint8_t cause, detail, resources, confidence;
} Reason;

static inline Reason reason_of(Cause cause, Detail detail, Confidence confidence, Index blocker, Index call)
{
    return (Reason){blocker, call, (uint8_t)cause, (uint8_t)detail, 0, (uint8_t)confidence};
}

/* One that names no operation or call. */
static inline Reason reason_plain(Cause cause, Detail detail)
{
    return reason_of(cause, detail, CONFIDENCE_OBSERVED, NONE, NONE);
}

static inline Cause cause_of_edge(EdgeKind kind)
{
    static const uint8_t by_kind[] = {[EDGE_STREAM] = CAUSE_SAME_STREAM,
                                      [EDGE_DEFAULT_STREAM] = CAUSE_DEFAULT_STREAM,
                                      [EDGE_EVENT] = CAUSE_EVENT_WAIT,
                                      [EDGE_GRAPH] = CAUSE_GRAPH_EDGE};
    return (Cause)by_kind[kind];
}

/* The order within one stream or graph. */
static inline bool cause_is_chain(Cause cause)
{
    return cause == CAUSE_SAME_STREAM || cause == CAUSE_GRAPH_EDGE;
}

static inline bool reason_is_host_call(const Reason *reason)
{
    return causes[reason->cause].gate == GATE_HOST && reason->call != NONE;
}

/* Whether the blocker to show is its call rather than its operation. */
static inline bool reason_blames_call(const Reason *reason)
{
    return reason_is_host_call(reason) || (reason->call != NONE && reason->blocker == NONE);
}

/* Other tools do not say whether the processes ran under MPS. */
static inline Confidence op_time_slice_confidence(const Trace *trace, const Op *op)
{
    return op_process(trace, op)->other_tracer ? CONFIDENCE_INFERRED : CONFIDENCE_OBSERVED;
}

/* For a finding: marks a wait on a communication kernel as exposed. */
void reason_mark_communication(const Trace *trace, Reason *reason);

/* NULL where there is none. */
const char *reason_detail(const Trace *trace, const Reason *reason);
const char *reason_blocker_name(const Trace *trace, const Reason *reason);

const char *confidence_name(Confidence confidence);

#endif
