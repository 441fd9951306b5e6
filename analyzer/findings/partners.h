/* Which two kernels of a stream would gain most from running side by side, by the counters. */
#ifndef FINDINGS_PARTNERS_H
#define FINDINGS_PARTNERS_H

#include "findings/finding.h"

/* Among the GPU's steady kernels: two of unlike names, of which the guest is the one to move, or with `are_alike` one
 * and itself. Both are NONE if no pair gains. */
Partners partners_choose(const Facts *facts, Index gpu, bool are_alike);

/* Makes it the finding's cure to run the two side by side. */
void partners_advise(const Facts *facts, Finding *finding, Partners partners);

/* What the finding's waiter and blocker would fight over, or UNIT_COUNT if the counters show nothing. */
Unit partners_contested(const Trace *trace, const Finding *finding);

/* For the finding of one occurrence, which no replay prices: corrects its cure by what its two kernels would win. */
void partners_judge_pair(const Facts *facts, Finding *finding);

/* "It is bound by latency, and gemm is bound by arithmetic." The caller frees it. */
char *partners_explain(const Trace *trace, Partners partners);

#endif
