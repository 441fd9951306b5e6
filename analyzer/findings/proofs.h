/* What a data run settles of the findings: a guess is proved, or goes with its reason, or stays where it is unknown. */
#ifndef FINDINGS_PROOFS_H
#define FINDINGS_PROOFS_H

#include "base/words.h"
#include "findings/finding.h"
#include "replay/estimate.h"

/* For priced findings of the baseline's GPU. The facts must have a flow. */
void proofs_settle(FindingList *findings, const Facts *facts, const Baseline *baseline);

/* Adds what the data shows of a finding, if anything. */
void proofs_describe(Words *evidence, const Facts *facts, const Finding *finding);

/* For one operation's finding, which has no gain: takes back a question that the data answers. */
void proofs_answer(const Facts *facts, Finding *finding);

#endif
