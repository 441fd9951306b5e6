/* Gathers a job from traces or reports, where one bad file costs only itself. */
#ifndef CLI_JOB_INPUT_H
#define CLI_JOB_INPUT_H

#include "cli/input.h"

/* Analyses one trace at a time, or those together that shared a GPU. Takes the bad ones out of `paths`. */
void job_input_add_traces(Job *job, Paths *paths, const Selection *selection);

/* Notes why a file is left out, and frees `error`. */
void job_input_leave_out(Job *job, const char *path, char *error);

/* Concludes and prints. Returns the exit status. */
int job_input_print(Job *job, bool json, bool verbose);

#endif
