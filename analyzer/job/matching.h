/* Finds the parts of each collective among the ranks' sketches. */
#ifndef JOB_MATCHING_H
#define JOB_MATCHING_H

#include "job/web.h"

/* Takes a web that has only its ranks and `across`. Gives it nodes, calls and steps, and `across` its meetings. */
void matching_join(Web *web);

#endif
