#include "findings/copies.h"

enum {
    SMALL_COPIES,
    ROUND_TRIPS,
    UNCLEAR_ROUND_TRIPS,
    REPEATED_UPLOADS,
    PATTERNS
};

/* The pattern that an operation is part of, or PATTERNS. */
static int pattern_of(const Facts *facts, const Op *op)
{
    if (facts->flow && !op->node && flow_repeats_upload(facts->flow, (Index)(op - facts->trace->ops.items)))
        return REPEATED_UPLOADS;
    if (facts_have_role(facts, op->call, ROLE_ROUND_TRIP))
        return facts_have_role(facts, op->call, ROLE_MAY_BE_NEW_DATA) ? UNCLEAR_ROUND_TRIPS : ROUND_TRIPS;
    return facts_have_role(facts, op->call, ROLE_BATCHED | ROLE_ENDS_BATCH) ? SMALL_COPIES : PATTERNS;
}

void copies_collect(FindingList *findings, const Facts *facts, Index gpu)
{
    static const uint8_t details[PATTERNS] = {DETAIL_SMALL_COPIES, DETAIL_ROUND_TRIP, DETAIL_ROUND_TRIP,
                                              DETAIL_REPEATED_UPLOAD};
    const Trace *trace = facts->trace;
    Finding found[PATTERNS] = {0};
    Time covered_until[PATTERNS] = {0};
    int last = PATTERNS;
    for (Index i = trace->gpus.items[gpu].first_op; i < trace->gpus.items[gpu].end_op; i++) {
        const Op *op = trace_op(trace, i);
        int pattern = selected_is_steady(facts->selected, i) ? pattern_of(facts, op) : PATTERNS;
        bool goes_on = pattern == last && !op->is_kernel;
        last = facts_have_role(facts, op->call, ROLE_ENDS_BATCH) ? PATTERNS : pattern;
        if (pattern == PATTERNS)
            continue;
        Finding *finding = &found[pattern];
        if (!finding->count) {
            Confidence confidence =
                pattern == SMALL_COPIES || pattern == REPEATED_UPLOADS ? CONFIDENCE_OBSERVED : CONFIDENCE_INFERRED;
            *finding = finding_of(reason_of(CAUSE_SAME_STREAM, details[pattern], confidence, NONE, NONE), i, gpu);
            finding->site = op_call(trace, op) ? op_call(trace, op)->site : NONE;
        }
        finding->count++;
        finding->amount += op_signature(trace, op)->bytes;
        time_add(&finding->ns, max_of(0, op->end - (goes_on ? covered_until[pattern] : op->start)));
        covered_until[pattern] = max_of(covered_until[pattern], op->end);
    }
    for (int pattern = 0; pattern < PATTERNS; pattern++)
        if (found[pattern].count && (pattern != UNCLEAR_ROUND_TRIPS || !found[ROUND_TRIPS].count))
            ARRAY_ADD(*findings, found[pattern]);
}
