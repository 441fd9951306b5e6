/* Names, for each operation, the gate that opened last. */
#ifndef VERDICT_VERDICTS_H
#define VERDICT_VERDICTS_H

#include "verdict/gates.h"
#include "verdict/suspicion.h"

/* A schedule that lacks its verdicts. */
typedef struct {
    Schedule *schedule;
    SuspectList suspects;
} Gates;

/* The two halves of verdicts_give, between which the graph can be freed. The second takes `gates`. */
Gates verdicts_open_gates(const Trace *trace, const Graph *graph);
Schedule *verdicts_judge(Gates gates, bool skips_room);

/* Explains the whole trace. `skips_room` leaves each verdict's `room` and `next_cause` unknown, which a summary does
 * not need. The result does not refer to `graph`. */
static inline Schedule *verdicts_give(const Trace *trace, const Graph *graph, bool skips_room)
{
    return verdicts_judge(verdicts_open_gates(trace, graph), skips_room);
}

/* NULL for a cause that is no LATE_CAUSE. */
extern const Suspicion *const verdicts_suspicions[CAUSE_COUNT];

#endif
