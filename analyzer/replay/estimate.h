/* What changes would win on one GPU, and what would limit it then. Every verb takes its numbers from here. */
#ifndef REPLAY_ESTIMATE_H
#define REPLAY_ESTIMATE_H

#include "replay/engine.h"

/* What one replay took. */
typedef struct {
    bool is_whole;      /* false if its work would wait for itself */
    uint32_t unmatched; /* bit n: change n reached nothing */
    Time steady, span;  /* see sample.h */
    Overlap overlap;
} Outcome;

/* The unchanged program. */
typedef struct {
    Sample *sample;
    Model *model;
    Time recorded, recorded_span;
    Outcome traced, untraced;
    Time carried;                                           /* of the steady time, or of a whole sample's span */
    uint64_t ops, corrected, corrections[CORRECTION_COUNT]; /* timed operations: all, those with any, and by kind */
} Baseline;

enum {
    WANTS_RANGE = 1 << 0, /* the best and worst cases too */
    WANTS_ALL = 1 << 1    /* the whole trace, however long */
};

/* Its arguments must outlive it. */
Baseline *baseline_new(const Schedule *schedule, const Selected *selected, const Roles *roles, Index gpu,
                       unsigned wants);

/* `baseline` may be NULL. */
void baseline_free(Baseline *baseline);

Outcome estimate_outcome(const Baseline *baseline, const Change *changes, size_t count, Terms terms);

typedef enum {
    LIMIT_KERNELS,
    LIMIT_BUS,
    LIMIT_HOST,
    LIMIT_COMMUNICATION,
    LIMIT_COUNT
} LimitKind;

/* What most of the critical path is. */
typedef struct {
    LimitKind kind;
    double share, host_share;
    Text longest; /* the kernel that is most of it, or 0 */
    double longest_share;
    Cause cause; /* that work on it waits for most; of the host's, where that is the limit */
    double cause_share;
} Limit;

/* The changes must give a whole replay. */
Limit estimate_limit(const Baseline *baseline, const Change *changes, size_t count);

#define TIME_DOUBT 0.02   /* of a predicted time: the replay's own error, beyond its best and worst cases */
#define CHANGE_DOUBT 0.05 /* the same, of the change in it */

/* As a share of the time after the change. */
static inline double estimate_doubt(Time before, Time after)
{
    return TIME_DOUBT + CHANGE_DOUBT * lesser(1, share_of(llabs(before - after), after));
}

/* What counters leave open beyond the best and worst cases, as a share of the time: more where those differ, by
 * `spread` of it, and twice as much above as below. `overlap` is the share in which kernels newly run together. */
static inline double estimate_counters_doubt(double overlap, double spread, bool is_above)
{
    const double least = 0.03, of_spread = 0.1, most = 0.15, full_overlap = 0.05;
    return lesser(most, least + of_spread * spread) * lesser(1, greater(0, overlap) / full_overlap) * (1 + is_above);
}

/* The share of the run in which a change makes kernels run at once that did not, from one figure of each Overlap. */
static inline double estimate_new_overlap(const Baseline *baseline, Time before, Time after)
{
    return share_of(after - before, baseline->traced.span);
}

#define UNTRACED ((Terms){.which = CASE_LIKELY, .is_untraced = true})

/* The share of the recorded steady time that is the tracer's. */
static inline double baseline_tracer_share(const Baseline *baseline)
{
    return baseline->traced.is_whole && baseline->untraced.is_whole
               ? greater(0, share_of(baseline->traced.steady - baseline->untraced.steady, baseline->traced.steady))
               : 0;
}

#endif
