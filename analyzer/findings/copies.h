/* Findings from how data moves: many small copies, and round trips. */
#ifndef FINDINGS_COPIES_H
#define FINDINGS_COPIES_H

#include "findings/finding.h"

void copies_collect(FindingList *findings, const Facts *facts, Index gpu);

#endif
