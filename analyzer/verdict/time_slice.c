/* Another context's kernel is recorded as running through our turns too, or ends as the switch begins. */
#include "verdict/suspicion.h"

#define CONTEXT_SWITCH (500 * MICROSECOND) /* at most: a quarter of the 2 ms that a context's turn lasts */

static bool follows_other_context(const Schedule *schedule, Index index, Reason *reason)
{
    const Trace *trace = schedule->trace;
    const Op *op = trace_op(trace, index), *first = trace_op(trace, trace->gpus.items[op->gpu].first_op);
    for (const Op *other = op; other-- > first && op - other <= MAX_RECENT;) {
        if (other->is_kernel && other->end > op->start - CONTEXT_SWITCH &&
            op_context(trace, other)->turn != op_context(trace, op)->turn) {
            *reason = reason_of(CAUSE_TIME_SLICE, DETAIL_NONE, op_time_slice_confidence(trace, op),
                                (Index)(other - trace->ops.items), NONE);
            return true;
        }
    }
    return false;
}

const Suspicion time_slice_suspicion = {
    follows_other_context,
    "Without MPS, one context runs at a time, and each kernel's recorded time includes the others' turns."};
