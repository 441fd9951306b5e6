/* Gathers a job from traces or reports, where one bad file costs only itself. */
#ifndef CLI_COMMON_JOB_INPUT_H
#define CLI_COMMON_JOB_INPUT_H

#include "cli/common/input.h"

/* Traces that are analysed together. Free each one's `items`; the strings are borrowed. */
typedef ARRAY(Paths) PathGroups;

/* Is shown each trace's own report, and adds its sketches. */
typedef struct {
    void (*sketch)(void *context, Report *report);
    void *context;
} RankVisitor;

/* Analyses one trace at a time, or those together that shared a GPU. Takes the bad ones out of `paths`.
 * `visitor` may be NULL. */
PathGroups job_input_add_traces(Job *job, Paths *paths, const Selection *selection, const RankVisitor *visitor);

/* Notes why a file is left out, and frees `error`. */
void job_input_leave_out(Job *job, const char *path, char *error);

/* Prints the warnings. Returns 0, or the exit status if there is nothing to print. */
int job_input_conclude(Job *job);
void job_input_print(const Job *job, bool json, bool verbose);

#endif
