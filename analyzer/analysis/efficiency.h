/* The findings that explain no late start: contention, underfilled and tail. */
#ifndef ANALYSIS_EFFICIENCY_H
#define ANALYSIS_EFFICIENCY_H

#include "analysis/analysis.h"

/* `claimed` is, for each kernel, the gain that other findings already take from its time. */
void efficiency_find(Analysis *analysis, Index gpu, const Time *claimed);

#endif
