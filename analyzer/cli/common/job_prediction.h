/* whatif, for the traces of several ranks. */
#ifndef CLI_COMMON_JOB_PREDICTION_H
#define CLI_COMMON_JOB_PREDICTION_H

#include "cli/common/input.h"

#define NOT_A_JOB (-1)

/* Returns the exit status; or NOT_A_JOB, having printed nothing, if no collectives match. */
int job_prediction_print(const Paths *paths, const Selection *selection, const JobWishes *wishes, bool json);

#endif
