#include "answer/why.h"

#include "answer/outlook.h"
#include "base/words.h"

#include <stdio.h>

static char *tell_host(const Report *report, Index index, const StoryTerms *terms)
{
    if (trace_op(report->trace, index)->call == NONE)
        return memory_printf("No launch call was recorded.");
    return memory_printf("Issued by %s on thread %s, %s before it started.", terms->call, terms->thread, terms->issued);
}

static char *tell_order(const Report *report, Index index, const StoryTerms *terms)
{
    const Verdict *verdict = &report->schedule->verdicts[index];
    const Reason *reason = &verdict->reason;
    if (verdict->is_late && causes[reason->cause].gate == GATE_ORDER)
        return memory_printf("Held until about its start by %s (%s).", terms->blamed, causes[reason->cause].name);
    if (verdict->order_blocker == NONE)
        return memory_printf("Nothing had to end first.");
    return memory_printf("It follows %s (%s), which let it go %s before it started.", terms->order_blocker,
                         causes[verdict->order_cause].name, terms->ordered);
}

static char *tell_queue(const Report *report, Index index, const StoryTerms *terms)
{
    const Op *op = trace_op(report->trace, index);
    const Reason *reason = &report->schedule->verdicts[index].reason;
    if (causes[reason->cause].gate == GATE_QUEUE)
        return memory_printf("Held behind %s (%s).", terms->blocker, causes[reason->cause].name);
    if (!op->channel)
        return memory_printf("Its hardware queue was not recorded.");
    return memory_printf("Nothing shows hardware queue %u holding it.", op->channel - 1U);
}

static char *tell_room(const Report *report, Index index, const StoryTerms *terms)
{
    const Verdict *verdict = &report->schedule->verdicts[index];
    const Reason *reason = &verdict->reason;
    if (!trace_op(report->trace, index)->is_kernel && causes[reason->cause].gate != GATE_ROOM)
        return memory_printf("It has no blocks to place.");
    if (trace_op(report->trace, index)->is_kernel && !footprint_is_known(trace_footprint(report->trace, index)))
        return memory_printf("Not known: the trace has no shape for it, or no limits for the GPU.");
    if (reason->cause == CAUSE_HEAD_OF_LINE)
        return memory_printf("A block would have fitted, but %s had blocks to place first.", terms->blocker);
    if (causes[reason->cause].gate == GATE_ROOM)
        return memory_printf("It could not start beside %s (%s).", terms->blocker,
                             reason_detail(report->trace, reason));
    if (verdict->room == ROOM_UNKNOWN)
        return memory_printf("Nothing shows it waiting for room.");
    return memory_printf(verdict->room == ROOM_YES ? "There was room beside %s."
                                                   : "There was no room beside %s, so it would wait for that next.",
                         terms->blocker);
}

void story_tell_gates(Story *story, const Report *report, Index op, const StoryTerms *terms)
{
    story->host = tell_host(report, op, terms);
    story->order = tell_order(report, op, terms);
    story->queue = tell_queue(report, op, terms);
    story->room = tell_room(report, op, terms);
}

StoryPattern story_pattern(const Report *report, Index index)
{
    const Op *op = trace_op(report->trace, index);
    const Verdict *verdict = &report->schedule->verdicts[index];
    const Reason *reason = &verdict->reason;
    return (StoryPattern){reason->call == NONE ? 0 : report->trace->calls.items[reason->call].name,
                          op->channel,
                          {reason->cause, reason->detail, reason->resources, reason->confidence, verdict->order_cause,
                           verdict->room, verdict->is_late, verdict->order_blocker == NONE,
                           (uint8_t)(op->is_kernel << 1 | (op->call == NONE)),
                           footprint_is_known(trace_footprint(report->trace, index))}};
}

static char *tell_relation(const Report *report, Index later, Index earlier)
{
    const Trace *trace = report->trace;
    const Op *op = trace_op(report->trace, later), *other = trace_op(report->trace, earlier);
    const char *name = op_name(trace, op), *other_name = op_name(trace, other);
    Time overlap = min_of(op->end, other->end) - max_of(op->start, other->start);
    if (op->gpu != other->gpu)
        return memory_printf("%s and %s ran on different GPUs.", name, other_name);
    if (op_context(trace, op)->turn != op_context(trace, other)->turn)
        return memory_printf("%s and %s belong to contexts that take turns, so they cannot overlap.", name, other_name);

    Words words = {0};
    EdgeKind link;
    if (overlap > END_BLUR)
        words_sentence(&words, "%s and %s did overlap, for %s.", name, other_name, units_time(overlap).text);
    else if (graph_depends(report->graph, later, earlier, &link))
        words_sentence(&words, "%s did not overlap %s: it is ordered after it (%s).", name, other_name,
                       causes[cause_of_edge(link)].name);
    else if (report->schedule->verdicts[later].issued >= other->end)
        words_sentence(&words, "%s did not overlap %s: nothing orders the two, but it was issued %s after that ended.",
                       name, other_name, units_time(report->schedule->verdicts[later].issued - other->end).text);
    else
        words_sentence(&words,
                       "%s did not overlap %s: nothing orders the two and it was issued in time, but it was held (%s).",
                       name, other_name, causes[report->schedule->verdicts[later].reason.cause].name);
    if (overlap <= END_BLUR && footprint_is_known(trace_footprint(report->trace, later)) &&
        footprint_is_known(trace_footprint(report->trace, earlier)))
        words_sentence(&words,
                       trace_is_shut_out(report->trace, earlier, later) ? "%s leaves it no room until its last wave."
                                                                        : "It would fit beside %s.",
                       other_name);
    char *outlook = overlap <= END_BLUR ? outlook_of_pair(trace, earlier, later) : NULL;
    if (outlook && *outlook)
        words_sentence(&words, "%s", outlook);
    free(outlook);
    return words_take(&words);
}

Index story_subject(const Report *report, Index op, Index other)
{
    return other != NONE && trace_op(report->trace, other)->start > trace_op(report->trace, op)->start ? other : op;
}

static const char *name_or_something(const Report *report, Index op)
{
    return op == NONE ? "other work" : trace_op_name(report->trace, op);
}

Story story_tell(const Report *report, Index index, Index other)
{
    const Trace *trace = report->trace;
    const Op *op = trace_op(report->trace, index);
    const Call *call = op_call(trace, op);
    const Verdict *verdict = &report->schedule->verdicts[index];
    Figure issued = units_time(max_of(0, op->start - verdict->issued)),
           ordered = units_time(max_of(0, op->start - verdict->ordered)), thread;
    snprintf(thread.text, sizeof thread.text, "%u", call ? trace->threads.items[call->thread].id : 0);
    Facts facts = report_facts(report);
    Story story = {.relation = other == NONE ? NULL : tell_relation(report, index, other),
                   .other = other,
                   .finding = findings_of_op(&facts, index)};
    story_tell_gates(&story, report, index,
                     &(StoryTerms){call ? trace_text(trace, call->name) : "", thread.text, issued.text, ordered.text,
                                   name_or_something(report, verdict->reason.blocker),
                                   reason_blocker_name(trace, &verdict->reason),
                                   name_or_something(report, verdict->order_blocker)});
    return story;
}

void story_free(Story *story)
{
    char *texts[] = {story->host, story->order, story->queue, story->room, story->relation};
    finding_free(&story->finding);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
}
