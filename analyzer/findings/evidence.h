/* What a finding rests on, and what was ruled out, for its costliest occurrence. */
#ifndef FINDINGS_EVIDENCE_H
#define FINDINGS_EVIDENCE_H

#include "findings/detector.h"

/* `detector` is that of its cause, or NULL. The caller frees the result. */
char *evidence_write(const Facts *facts, const Finding *finding, const Detector *detector);

/* How far a kernel fills the GPU. */
void evidence_of_filling(Words *words, const Facts *facts, Index op);

#endif
