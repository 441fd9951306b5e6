/* What changes would win for a job, with all of its ranks replayed together. */
#ifndef ANSWER_JOB_WHATIF_H
#define ANSWER_JOB_WHATIF_H

#include "answer/whatif.h"
#include "job/together.h"

typedef struct {
    const Wish *wishes; /* each is made on every rank that it reaches. A finding's number is the job's */
    size_t count;
    bool balances, starts_early;
    double network; /* or 0 */
} JobWishes;

static inline bool job_wishes_need_job(const JobWishes *wishes)
{
    return wishes->balances || wishes->starts_early || wishes->network > 0;
}

typedef struct {
    const JobFinding *finding; /* or NULL */
    const char *title;
    char *command;
    double gain_share, doubt; /* the second is a share of the time after the change */
    ARRAY(const char *) assumptions;
} JobPrediction;

typedef struct {
    JobWishes asked;
    char *cures[MAX_CHANGES];    /* for each wish that names a finding: its cure's name, or "" for the straggler */
    char *refusals[MAX_CHANGES]; /* the first reason that a rank gave for not making it */
    bool is_granted[MAX_CHANGES];
    char *error;
    ARRAY(const char *) assumptions;  /* of the ranks' changes */
    bool adds_overlap, uses_counters; /* as in a Prediction, on any rank */
    WhatIf ranks;                     /* only its counts of corrections and `carried`, over all ranks */

    const Job *job;
    Time measured; /* the longest rank's run */
    bool is_ranking;
    ARRAY(JobPrediction) predictions; /* the one asked for; or the cures, best first */
} JobWhatIf;

/* Only if a wish names a finding, and before any rank is seen. Returns NULL, or what is wrong, which the caller frees.
 */
char *job_what_if_name_findings(JobWhatIf *result, const Job *job);

/* Adds the sketches to one rank's report, with the wishes made. `result` is a JobWhatIf. */
void job_what_if_see_rank(void *result, Report *report);

/* For a matched job of those reports, which must outlive the result. Returns NULL, or what is wrong, which it keeps. */
const char *job_what_if_run(JobWhatIf *result, Job *job, const Together *together);
void job_what_if_free(JobWhatIf *result);

/* The whole run under tracing, if each step were that share shorter. */
Time job_what_if_whole_run(const JobWhatIf *result, double gain_share);

/* The caller frees these. */
char *job_what_if_headline(const JobWhatIf *result);
char *job_what_if_outcome(const JobWhatIf *result, const JobPrediction *prediction);

#endif
