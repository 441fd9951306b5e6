/* What a trace must show for a CI job to pass. Shares and times leave warm-up out, as the report does. */
#ifndef ANSWER_CHECK_H
#define ANSWER_CHECK_H

#include "answer/report.h"

typedef enum {
    RULE_COMPLETE,
    RULE_MIN_OVERLAP,
    RULE_MAX_IDLE,
    RULE_MAX_CAUSE,
    RULE_KERNELS_OVERLAP,
    RULE_BASELINE,
    RULE_MAX_STEP,
    RULE_NO_RACES
} RuleKind;

/* A share of the run, or a time if `is_time`. */
typedef struct {
    bool is_time;
    double share;
    Time time;
} Amount;

typedef struct {
    RuleKind kind;
    char *text; /* as it was typed */
    Amount limit;
    Cause cause;
    const char *names[2];
    const Report *baseline;

    bool passed;
    char *evidence;
} CheckRule;

/* Fills in `passed` and `evidence`, which the caller frees. */
void rule_judge(CheckRule *rule, const Report *report);

#endif
