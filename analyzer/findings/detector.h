/* What the file of a FOUND_CAUSE provides. Causes that are neighbours in the list may share one. */
#ifndef FINDINGS_DETECTOR_H
#define FINDINGS_DETECTOR_H

#include "base/words.h"
#include "findings/finding.h"

#define LONG_KERNEL (100 * MICROSECOND) /* a shorter one's time is mostly its start and end */

typedef struct {
    void (*collect)(FindingList *findings, const Facts *facts, Index gpu);
    void (*describe)(Words *evidence, const Facts *facts, const Finding *finding);
} Detector;

#define CAUSE(...)
#define FOUND_CAUSE(id, name, meaning, gate, orders, title, cure, detector) extern const Detector detector;
#include "verdict/cause_list.h"

/* Whether its shape says something of its time. */
static inline bool detector_weighs_kernel(const Facts *facts, Index index)
{
    const Op *op = trace_op(facts->trace, index);
    return op->is_kernel && op->end - op->start >= LONG_KERNEL && selected_is_steady(facts->selected, index) &&
           !op_signature(facts->trace, op)->is_communication &&
           footprint_is_known(trace_footprint(facts->trace, index));
}

#endif
