/* What changes would win, with a range, and the timeline that they would give. */
#ifndef ANSWER_WHATIF_H
#define ANSWER_WHATIF_H

#include "answer/report.h"

/* A change as the user names it. */
typedef struct {
    Change change;    /* of kind CHANGE_COUNT for the finding's whole cure */
    uint64_t finding; /* its number, or 0 */
} Wish;

typedef struct {
    Change changes[MAX_CHANGES];
    const Finding *findings[MAX_CHANGES]; /* that each is limited to, or NULL */
    size_t count;
    Index gpu;           /* whose steady part the gain is of */
    Time untraced, gain; /* of that part */
    double gain_share;
    double low_share, high_share; /* the gain's range */
    Time predicted, low, high;    /* the whole run, were it recorded again */
    char *command, *next_limit;
    ARRAY(const char *) assumptions;
    bool adds_overlap, shares_sms; /* of kernels that may slow each other, by how much is a guess; on the same SMs */
    bool uses_counters;            /* for overlap that it adds */
} Prediction;

typedef struct {
    const Report *report;
    Time measured, replayed, carried;                       /* the whole run, as recorded and as replayed unchanged */
    Time untraced;                                          /* the steady part */
    uint64_t ops, corrected, corrections[CORRECTION_COUNT]; /* see Baseline */
    bool is_ranking, is_sampled;
    ARRAY(Prediction) predictions; /* the one asked for; or the cures of the findings, best first */
    ARRAY(char *) refusals;        /* why a cure that the report priced has no prediction */
} WhatIf;

/* Without wishes, tries the cure of each finding. Returns NULL, or what is wrong, which the caller frees.
 * `result` needs what_if_free either way. */
char *what_if_run(WhatIf *result, const Report *report, const Wish *wishes, size_t count);
void what_if_free(WhatIf *result);

/* The timeline of the best prediction, or of the unchanged replay. Free it with predicted_free. NULL if the
 * changes make some work outside the sampled steps wait for itself. */
Predicted *what_if_timeline(const WhatIf *result);

/* What a gain of this share leaves of the untraced steady part. */
static inline Time what_if_time_left(const Prediction *prediction, double gain_share)
{
    return (Time)lesser((double)prediction->untraced * (1 - gain_share), (double)NEVER);
}

/* The caller frees these. */
char *what_if_headline(const WhatIf *result);
char *what_if_outcome(const WhatIf *result, const Prediction *prediction);

#endif
