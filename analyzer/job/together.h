/* Explains a job from its ranks' sketches: matches them, names the late ranks, and replays changes on all at once. */
#ifndef JOB_TOGETHER_H
#define JOB_TOGETHER_H

#include "job/joint.h"
#include "trace/summary.h"

typedef struct {
    Web web;
    Relief *balance; /* NULL unless the job is matched */
} Together;

/* Fills in `job->across`, but for its words. The job's ranks must be in their final order, and it must outlive this. */
Together together_new(Job *job);
void together_free(Together *together);

/* The share of a step that a matched job wins; negative if it loses. */
double together_gain(const Together *together, Trial trial);

/* How many ranks have that cure. */
size_t together_count_cured(const Together *together, Text cure);

#endif
