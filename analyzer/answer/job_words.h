/* The sentences of a job's report. The caller frees those that are not const. */
#ifndef ANSWER_JOB_WORDS_H
#define ANSWER_JOB_WORDS_H

#include "base/units.h"
#include "base/words.h"
#include "trace/summary.h"

/* For a job of two or more sketches, whose late ranks have their texts. */
char *job_words_headline(const Job *job);

/* Names the ranks that are missing, or could not be matched. */
void job_words_add_absent(Words *words, const Job *job);

/* "rank 1 waits 30 ms for its batch at train.py:88" */
char *job_words_of_late_rank(const Job *job, const LateRank *late);

/* Of the finding `straggler`. The advice is for a rank that has no finding of its own. */
char *job_words_title(const Job *job);
char *job_words_evidence(const Job *job);
const char *job_words_advice(LateReason reason);
const char *job_words_reason_name(LateReason reason);

/* These are for a matched job. */
char *job_words_of_traffic(const Job *job);
char *job_words_of_gain(const Job *job, const JobFinding *finding);

/* A time in the mean step, as the report states it: for a run without steps, in its whole steady part. */
static inline Figure job_words_time(const Across *across, double ns)
{
    return units_time((Time)lesser(across->has_steps ? ns : ns * (double)across->steady_steps, (double)NEVER));
}

#endif
