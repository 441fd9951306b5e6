#include "analysis/story.h"

#include "analysis/stages.h"
#include "model/words.h"

static Figure before_start(const Op *op, Time time)
{
    return units_time(max_of(0, op->start - time));
}

static char *tell_host(const Analysis *analysis, Index index)
{
    const Op *op = analysis_op(analysis, index);
    const Call *call = op_call(analysis->trace, op);
    const Verdict *verdict = &analysis->verdicts[index];
    if (!call)
        return memory_printf("No launch call was recorded.");
    Words words = {0};
    words_sentence(&words, "Issued by %s on thread %u, %s before it started.", trace_text(analysis->trace, call->name),
                   analysis->trace->threads.items[call->thread].id, before_start(op, verdict->issued).text);
    return words_take(&words);
}

static char *tell_order(const Analysis *analysis, Index index)
{
    const Verdict *verdict = &analysis->verdicts[index];
    const Reason *reason = &verdict->reason;
    if (verdict->is_late && causes[reason->cause].gate == GATE_ORDER)
        return memory_printf("Held until about its start by %s (%s).", reason_blocker_name(analysis->trace, reason),
                             causes[reason->cause].name);
    if (verdict->order_blocker == NONE)
        return memory_printf("Nothing had to end first.");
    return memory_printf("It follows %s (%s), which let it go %s before it started.",
                         analysis_op_name(analysis, verdict->order_blocker), causes[verdict->order_cause].name,
                         before_start(analysis_op(analysis, index), verdict->ordered).text);
}

static char *tell_queue(const Analysis *analysis, Index index)
{
    const Op *op = analysis_op(analysis, index);
    const Reason *reason = &analysis->verdicts[index].reason;
    if (causes[reason->cause].gate == GATE_QUEUE)
        return memory_printf("Held behind %s (%s).", analysis_op_name(analysis, reason->blocker),
                             causes[reason->cause].name);
    if (!op->channel)
        return memory_printf("Its hardware queue was not recorded.");
    return memory_printf("Nothing shows hardware queue %u holding it.", op->channel - 1U);
}

static char *tell_room(const Analysis *analysis, Index index)
{
    const Verdict *verdict = &analysis->verdicts[index];
    const Reason *reason = &verdict->reason;
    if (!analysis_op(analysis, index)->is_kernel && causes[reason->cause].gate != GATE_ROOM)
        return memory_printf("It has no blocks to place.");
    if (analysis_op(analysis, index)->is_kernel && !footprint_is_known(analysis_footprint(analysis, index)))
        return memory_printf("Not known: the trace has no shape for it, or no limits for the GPU.");
    if (reason->cause == CAUSE_HEAD_OF_LINE)
        return memory_printf("A block would have fitted, but %s had blocks to place first.",
                             analysis_op_name(analysis, reason->blocker));
    if (causes[reason->cause].gate == GATE_ROOM)
        return memory_printf("It could not start beside %s (%s).", analysis_op_name(analysis, reason->blocker),
                             reason_detail(analysis->trace, reason));
    if (verdict->room == ROOM_UNKNOWN)
        return memory_printf("Nothing shows it waiting for room.");
    return memory_printf(verdict->room == ROOM_YES ? "There was room beside %s."
                                                   : "There was no room beside %s, so it would wait for that next.",
                         analysis_op_name(analysis, reason->blocker));
}

static char *tell_relation(const Analysis *analysis, Index later, Index earlier)
{
    const Trace *trace = analysis->trace;
    const Op *op = analysis_op(analysis, later), *other = analysis_op(analysis, earlier);
    const char *name = op_name(trace, op), *other_name = op_name(trace, other);
    Time overlap = min_of(op->end, other->end) - max_of(op->start, other->start);
    if (op->gpu != other->gpu)
        return memory_printf("%s and %s ran on different GPUs.", name, other_name);
    if (op_context(trace, op)->turn != op_context(trace, other)->turn)
        return memory_printf("%s and %s belong to contexts that take turns, so they cannot overlap.", name, other_name);

    Words words = {0};
    Cause link;
    if (overlap > END_BLUR)
        words_sentence(&words, "%s and %s did overlap, for %s.", name, other_name, units_time(overlap).text);
    else if (order_depends(&analysis->order, later, earlier, &link))
        words_sentence(&words, "%s did not overlap %s: it is ordered after it (%s).", name, other_name,
                       causes[link].name);
    else if (analysis->verdicts[later].issued >= other->end)
        words_sentence(&words, "%s did not overlap %s: nothing orders the two, but it was issued %s after that ended.",
                       name, other_name, units_time(analysis->verdicts[later].issued - other->end).text);
    else
        words_sentence(&words,
                       "%s did not overlap %s: nothing orders the two and it was issued in time, but it was held (%s).",
                       name, other_name, causes[analysis->verdicts[later].reason.cause].name);
    if (overlap <= END_BLUR && footprint_is_known(analysis_footprint(analysis, later)) &&
        footprint_is_known(analysis_footprint(analysis, earlier)))
        words_sentence(&words,
                       analysis_fills_gpu(analysis, earlier, later) ? "%s fills the GPU until its last wave."
                                                                    : "It would fit beside %s.",
                       other_name);
    return words_take(&words);
}

static Finding single_finding(const Analysis *analysis, Index index)
{
    const Op *op = analysis_op(analysis, index);
    const Verdict *verdict = &analysis->verdicts[index];
    Finding finding = {.reason = verdict->reason, .waiter = index, .gpu = op->gpu, .site = NONE, .count = 1};
    FOR_EACH (stretch, analysis->gpus[op->gpu].host) {
        if (stretch->end <= verdict->issued && stretch->reason.cause == verdict->reason.cause &&
            stretch->reason.call == verdict->reason.call) {
            finding.site = stretch->site;
            finding.example = (Interval){stretch->start, stretch->end};
        }
    }
    reason_mark_communication(analysis->trace, &finding.reason);
    const Range *range = op->call == NONE ? NULL : trace_range_around(analysis->trace, op_call(analysis->trace, op));
    finding.range = range ? range->name : 0;
    finding.delays_small_work = analysis_is_small_work(analysis, &finding.reason, index);
    advice_write(analysis, &finding);
    /* Launch latency's evidence is about the whole run. */
    bool has_evidence = finding.reason.cause != CAUSE_NONE && finding.reason.cause != CAUSE_LAUNCH_LATENCY;
    finding.evidence = has_evidence ? evidence_write(analysis, &finding) : memory_new(1, 1);
    return finding;
}

Index story_subject(const Analysis *analysis, Index op, Index other)
{
    return other != NONE && analysis_op(analysis, other)->start > analysis_op(analysis, op)->start ? other : op;
}

Story story_tell(const Analysis *analysis, Index op, Index other)
{
    return (Story){tell_host(analysis, op),
                   tell_order(analysis, op),
                   tell_queue(analysis, op),
                   tell_room(analysis, op),
                   other == NONE ? NULL : tell_relation(analysis, op, other),
                   single_finding(analysis, op)};
}

void story_free(Story *story)
{
    char *texts[] = {story->host,
                     story->order,
                     story->queue,
                     story->room,
                     story->relation,
                     story->finding.title,
                     story->finding.evidence,
                     story->finding.advice};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
}
