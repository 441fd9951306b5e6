#include "order/inferred_edges.h"

#define EVENT_HAND_OVER (30 * MICROSECOND) /* an event passes between streams more slowly than work within one */
enum {
    MAX_CANDIDATES = 256 /* operations: twice as many as can end together */
};

KeyedArray inference_ends(const Trace *trace)
{
    bool needed = false;
    FOR_EACH (process, trace->processes)
        needed |= process->other_tracer != NULL;
    KeyedArray ends = {0};
    for (Index i = 0; needed && i < trace->ops.count; i++)
        ARRAY_ADD(ends, {trace->ops.items[i].end, i});
    SORT(ends, NULL);
    return ends;
}

typedef struct {
    const Keyed *first, *next;
    Time earliest;
} Candidates;

static Candidates ending_between(const KeyedArray *ends, Time earliest, Time latest)
{
    size_t count = COUNT_BELOW(*ends, latest + 1);
    return (Candidates){ends->items + (count > MAX_CANDIDATES ? count - MAX_CANDIDATES : 0), ends->items + count,
                        earliest};
}

/* The latest first; NONE after the last. */
static Index next_candidate(Candidates *candidates)
{
    return candidates->next > candidates->first && (--candidates->next)->key >= candidates->earliest
               ? candidates->next->index
               : NONE;
}

static bool issued_before(const Trace *trace, const Op *op, const Call *call)
{
    return trace->streams.items[op->stream].process == call_process(trace, call) &&
           (op->call == NONE ? op->correlation < call->correlation : op_call(trace, op) < call);
}

Index inference_event_source(const Trace *trace, const KeyedArray *ends, Index index, Index wait)
{
    const Op *op = &trace->ops.items[index];
    const Call *launch = op_call(trace, op);
    if (!launch || op->start - launch->end <= HAND_OVER + op_process(trace, op)->lag)
        return NONE;
    Candidates candidates =
        ending_between(ends, max_of(op->start - EVENT_HAND_OVER, launch->end), op->start + INFERRED_END_SLACK);
    Index found = NONE;
    for (Index other; (other = next_candidate(&candidates)) != NONE;) {
        const Op *source = &trace->ops.items[other];
        if (other == index || source->start > op->start)
            continue;
        if (source->stream == op->stream) /* its own stream explains it */
            return NONE;
        if (found == NONE && issued_before(trace, source, &trace->calls.items[wait]))
            found = other;
    }
    return found;
}

bool inference_can_follow(const Op *earlier, const Op *op)
{
    /* A programmatic launch starts early, but is recorded as ending after the kernel that it follows. */
    return earlier->end <= op->start + INFERRED_END_SLACK ||
           (earlier->is_kernel && op->is_kernel && earlier->start < op->start && earlier->end <= op->end);
}

Index inference_awaited(const Trace *trace, const KeyedArray *ends, Index index)
{
    const Call *call = &trace->calls.items[index];
    Candidates candidates = ending_between(ends, call->start + 1, call->end + END_BLUR);
    for (Index other; (other = next_candidate(&candidates)) != NONE;)
        if (issued_before(trace, &trace->ops.items[other], call))
            return other;
    return NONE;
}
