/* When each operation of a trace was let go, and by what. A recording and a replay both give one. */
#ifndef VERDICT_SCHEDULE_H
#define VERDICT_SCHEDULE_H

#include "verdict/causes.h"

typedef enum {
    ROOM_UNKNOWN,
    ROOM_YES,
    ROOM_NO
} RoomBeside;

typedef struct {
    Time issued, ordered;     /* when the host and order gates opened; LONG_AGO if it had nothing to wait for */
    Index predecessor;        /* the operation before it in its stream, or NONE */
    Index order_blocker;      /* the last to end of those that it waits for, or NONE */
    Index order_call;         /* the call that made it wait for that one, or NONE */
    Reason reason;            /* the verdict */
    uint8_t order_cause;      /* CAUSE_NONE without an order gate */
    uint8_t room, next_cause; /* RoomBeside its blocker; the Cause that it would meet without this one */
    bool order_is_inferred;
    bool is_of_missed_graph : 1;   /* one that was made while nothing was being recorded */
    bool follows_blind_wait : 1;   /* for an event whose record the trace lacks */
    bool follows_programmatically; /* it started before the kernel that it follows, in a stream or graph, ended */
    bool is_late;                  /* held by more than the host and its recorded order */
} Verdict;

/* A stretch in which the host was doing something other than launching as fast as it goes. */
typedef struct {
    Time start, end;
    Reason reason;
    Index site;
    Index thread, earlier_thread; /* of the launch that ends it, and of the one before; the second may be NONE */
} HostStretch;

typedef struct {
    Indices by_issue;
    ARRAY(HostStretch) host; /* in the order of time */
} GpuSchedule;

typedef struct {
    const Trace *trace; /* has the starts and ends, and must outlive this */
    Verdict *verdicts;  /* for each operation */
    Index *awaited;     /* for each call: the last to end of the operations that it could wait for, or NONE */
    GpuSchedule *gpus;
} Schedule;

/* One that knows only when each operation was issued. */
Schedule *schedule_new(const Trace *trace, const Time *issued);

/* `schedule` may be NULL. */
void schedule_free(Schedule *schedule);

/* Whether `op`, had it been issued by `time`, would then have been waiting for its order. */
bool schedule_is_ordered_at(const Schedule *schedule, Index op, Time time);

static inline Confidence verdict_order_confidence(const Verdict *verdict)
{
    return verdict->order_is_inferred ? CONFIDENCE_INFERRED : CONFIDENCE_OBSERVED;
}

#endif
