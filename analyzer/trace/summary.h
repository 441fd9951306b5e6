/* What is kept of many reports, to join them into one. Zeroed, a job is empty. */
#ifndef TRACE_SUMMARY_H
#define TRACE_SUMMARY_H

#include "base/map.h"
#include "trace/hang.h"
#include "trace/sketch.h"

typedef struct {
    int64_t rank, pid, device; /* -1 where not known */
    Text identity, host, trace, top_cause;
    Text record; /* its whole JSON object, here and below */
    int64_t kernels, communication_kernels;
    Time span, compute, communication;
} JobRank;

typedef struct {
    Text key, cause, detail, confidence, title, evidence, advice, file, record; /* of the GPU with the most to win */
    int64_t line, count, gpus;
    Time ns, gain, sure_gain, best_gain;
    double best_share; /* of the steady time; 0 in a report that has none */
    double sure_share; /* the same, with every order kept */
    double job_share;  /* of a step, with all ranks replayed together */
    Text cure;         /* its name in the sketches, if it was replayed so; else 0 */
    bool is_guessed;
    bool is_straggler, is_stragglers_own; /* the job's finding, and a rank's that says the same */
    Index report;                         /* this and the next: where it came from */
    int64_t device;                       /* or -1 in a report that is already merged */
} JobFinding;

typedef struct {
    Text text, record;
} JobStuckCall;

typedef struct {
    Strings strings;
    Map identities;
    ARRAY(JobRank) ranks;
    ARRAY(JobFinding) findings;
    ARRAY(Text) devices, warnings;
    ARRAY(JobStuckCall) stuck;
    ARRAY(Sketch) sketches;
    Standings standings;
    Index reports;
    int64_t lost_records;
    bool incomplete, work_missing;

    const JobRank *straggler; /* that the others wait for, or NULL */
    Time straggler_wait;      /* of the median other rank */
    Hangs hangs;
    Text conclusion;
    Across across;
} Job;

static inline const char *job_text(const Job *job, Text text)
{
    return strings_get(&job->strings, text);
}

static inline void job_free(Job *job)
{
    void *arrays[] = {job->ranks.items, job->findings.items, job->devices.items, job->stuck.items, job->warnings.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    FOR_EACH (sketch, job->sketches)
        sketch_free(sketch);
    free(job->sketches.items);
    across_free(&job->across);
    hangs_free(&job->hangs);
    standings_free(&job->standings);
    map_free(&job->identities);
    strings_free(&job->strings);
}

#endif
