/* Finds the circumstances of a finding. */
#ifndef FINDINGS_CIRCUMSTANCES_H
#define FINDINGS_CIRCUMSTANCES_H

#include "findings/circumstance.h"
#include "findings/finding.h"

uint64_t circumstances_find(const Facts *facts, const Finding *finding);

#endif
