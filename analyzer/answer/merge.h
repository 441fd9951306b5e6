/* Joins the reports of a job's ranks. Joining the results again gives the same as joining all at once. */
#ifndef ANSWER_MERGE_H
#define ANSWER_MERGE_H

#include "job/together.h"

/* Sorts the ranks, merges and ranks the findings, and looks for the ranks that the others wait for. The result can
 * replay further changes, and needs together_free. */
Together job_conclude(Job *job);

#endif
