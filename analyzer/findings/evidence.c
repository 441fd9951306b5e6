#include "findings/evidence.h"

#include "findings/proofs.h"
#include "findings/stall_advice.h"
#include "findings/use_words.h"
#include "findings/wording.h"
#include "measure/lines.h"
#include "verdict/verdicts.h"

#define NOTABLE_LINE 0.05 /* of launch latency: a line with less is not worth its words */
enum {
    LINES_NAMED = 3
};

void evidence_of_filling(Words *words, const Facts *facts, Index op)
{
    const Footprint *footprint = trace_footprint(facts->trace, op);
    const Occupancy *occupancy = &footprint->occupancy;
    words_sentence(words, "%s has %s; %s holds %s at once, at %s occupancy (%s).", trace_op_name(facts->trace, op),
                   units_counted(occupancy->blocks, "block").text,
                   footprint->is_in_partition ? "its partition" : "the GPU", units_count(occupancy->capacity).text,
                   units_percent(occupancy->fraction).text, resource_set_name(occupancy->limits));
    if (occupancy->waves < 1)
        words_sentence(words, "What they leave of each SM is too little for the kernel that waits.");
    if (counted_bound(facts->trace, op)) {
        char *phrase = use_words_phrase(facts->trace, op);
        words_sentence(words, "It is %s.", phrase);
        free(phrase);
    }
}

static void describe_room(Words *words, const Facts *facts, Index waiter, Index blocker)
{
    if (blocker == NONE)
        return;
    const Footprint *own = trace_footprint(facts->trace, waiter), *other = trace_footprint(facts->trace, blocker);
    if (!footprint_is_known(other))
        return;
    if (trace_is_shut_out(facts->trace, blocker, waiter))
        evidence_of_filling(words, facts, blocker);
    else if (own->occupancy.capacity == other->occupancy.capacity && own->share + other->share <= 1)
        words_sentence(words, "Not resources: both would fit (%s + %s of %s blocks).",
                       units_count(other->resident).text, units_count(own->resident).text,
                       units_count(own->occupancy.capacity).text);
    else if (footprint_is_known(own) && own->share + other->share <= 1)
        words_sentence(words, "Not resources: both would fit, with %s of the GPU to spare.",
                       units_percent(1 - own->share - other->share).text);
    else if (footprint_is_known(own))
        words_sentence(words, "Not resources: %s leaves %s of the GPU free.", trace_op_name(facts->trace, blocker),
                       units_percent(1 - other->share).text);
}

/* False if no line is known. */
static bool describe_launching(Words *words, const Facts *facts, const Finding *finding)
{
    if (finding->is_warm_up || finding->ledger_share < WORTH_A_WORD || !lines_are_known(facts->trace))
        return false;
    LineTable table = lines_of_launch_latency(facts->schedule, facts->selected, finding->gpu);
    size_t count = 0;
    for (; count < table.rows.count && count < LINES_NAMED; count++) {
        const LineRow *row = &table.rows.items[count];
        const Site *site = &facts->trace->sites.items[row->site];
        double share = share_of(row->launching, table.all.launching);
        if (count && share < NOTABLE_LINE)
            break;
        if (!count)
            words_sentence(words, "The host's time goes to");
        words_add(words, "%s %s", count ? "," : "", basename(trace_text(facts->trace, site->file)));
        if (site->line)
            words_add(words, ":%u", site->line);
        words_add(words, " (%s)", units_percent(share).text);
    }
    if (count)
        words_add(words, "%s.", count < table.rows.count ? " and more: see --by line" : "");
    free(table.rows.items);
    return count > 0;
}

static void describe_host(Words *words, const Facts *facts, const Finding *finding)
{
    const Trace *trace = facts->trace;
    const Reason *reason = &finding->reason;
    const Concurrency *figures = &facts->usage->gpus[finding->gpu];
    if (reason->cause == CAUSE_LAUNCH_LATENCY && finding->culprit != NONE) {
        words_sentence(words, "Allocations and frees, each too short to be a slow call, take %s of this time.",
                       units_percent(share_of(finding->held, finding->ns)).text);
        return;
    }
    if (reason->cause == CAUSE_LAUNCH_LATENCY) {
        words_sentence(words, "A kernel runs for %s on average, and the GPU waits %s for each late one.",
                       units_time(figures->kernel_busy / max_of(1, (Time)figures->kernels)).text,
                       units_time(finding->ns / (Time)finding->count).text);
        if (!describe_launching(words, facts, finding))
            words_sentence(words, "Not streams or resources: nothing had been issued.");
        return;
    }
    if (reason->cause == CAUSE_HOST_GAP) {
        stall_describe(words, trace, finding);
        return;
    }
    if (reason->call == NONE) {
        words_sentence(words, "The longest stretch was %s.",
                       units_time(finding->example.end - finding->example.start).text);
        return;
    }
    const Call *call = &trace->calls.items[reason->call];
    if (finding->culprit != reason->call) {
        const Call *holder = &trace->calls.items[finding->culprit];
        words_sentence(words, "%s on thread %u took %s, and returned just after %s on thread %u%s.",
                       trace_text(trace, call->name), trace->threads.items[call->thread].id,
                       units_time(call->end - call->start).text, trace_text(trace, holder->name),
                       trace->threads.items[holder->thread].id, holder->loaded_code ? ", which was loading code" : "");
        return;
    }
    words_sentence(words, "%s", trace_text(trace, call->name));
    if (call->name != call_detail(trace, call)->driver_name)
        words_add(words, " (%s)", call_driver_name(trace, call));
    words_add(words, " took %s%s.", units_time(call->end - call->start).text,
              reason->cause == CAUSE_SLOW_CALL ? ", with no sign of waiting for earlier GPU work" : "");
    if (reason->blocker != NONE &&
        !schedule_is_ordered_at(facts->schedule, finding->waiter, trace_op(trace, reason->blocker)->end - 1))
        describe_room(words, facts, finding->waiter, reason->blocker);
}

static void describe_wait(Words *words, const Facts *facts, const Finding *finding)
{
    const Trace *trace = facts->trace;
    const Reason *reason = &finding->reason;
    const Verdict *verdict = &facts->schedule->verdicts[finding->waiter];
    const Op *op = trace_op(facts->trace, finding->waiter);
    GateKind gate = causes[reason->cause].gate;
    if (gate == GATE_ORDER && op->start - verdict->issued > HAND_OVER)
        words_sentence(words, "Not the host: %s was issued %s before it started.", op_name(trace, op),
                       units_time(op->start - verdict->issued).text);
    else if (gate != GATE_ORDER)
        words_sentence(words, "Not the host or its order: %s was ready %s before it started.", op_name(trace, op),
                       units_time(op->start - max_of(verdict->issued, verdict->ordered)).text);
    if (reason->cause == CAUSE_DEFAULT_STREAM && reason->call != NONE)
        words_sentence(words, "The barrier is a %s on the default stream.",
                       trace_text(trace, trace->calls.items[reason->call].name));

    if (reason->detail == DETAIL_CARVEOUT && reason->confidence == CONFIDENCE_INFERRED)
        words_sentence(
            words, "It fits on paper, but asks for more shared memory, and only an empty SM can change its carveout.");
    else if (reason->detail == DETAIL_CARVEOUT)
        words_sentence(words,
                       "The SMs were set to %s of shared memory, it asks for %s, and only an empty SM can change.",
                       units_bytes(trace_footprint(facts->trace, reason->blocker)->carveout.sets).text,
                       units_bytes(trace_footprint(facts->trace, finding->waiter)->carveout.needs).text);
    else if (reason->detail == DETAIL_GRID_LIMIT)
        words_sentence(words, "The limit is %u.", trace->gpus.items[op->gpu].limits.resident_grids);
    else if (reason->detail == DETAIL_COOPERATIVE)
        evidence_of_filling(words, facts, finding->waiter);
    else if (gate == GATE_ROOM && footprint_is_known(trace_footprint(facts->trace, reason->blocker)))
        evidence_of_filling(words, facts, reason->blocker);
    else if (gate != GATE_ROOM && reason->detail != DETAIL_EXPOSED_COMMUNICATION)
        describe_room(words, facts, finding->waiter, reason->blocker);
}

/* False for a finding that is none of these. */
static bool describe_pattern(Words *words, const Finding *finding)
{
    Time each = finding->ns / (Time)finding->count;
    switch (finding->reason.detail) {
    case DETAIL_SMALL_COPIES:
        words_sentence(words, "A copy moves %s on average, and the next starts %s later.",
                       units_bytes(finding->amount / finding->count).text, units_time(each).text);
        return true;
    case DETAIL_ROUND_TRIP:
        words_sentence(words, "Over the whole run, %s go down and as many up again, with no kernel between.",
                       units_bytes(finding->amount / 2).text);
        return true;
    case DETAIL_REPEATED_UPLOAD:
        words_sentence(words,
                       "Each sends %s on average, with the hash of an earlier upload that nothing has overwritten.",
                       units_bytes(finding->amount / finding->count).text);
        return true;
    case DETAIL_GAPS:
        words_sentence(
            words,
            "The host is ahead, yet the GPU idles %s before each; in a graph that is a fraction of a microsecond.",
            units_time(each).text);
        return true;
    default:
        return false;
    }
}

static void describe_verdict(Words *words, const Facts *facts, const Finding *finding)
{
    const Suspicion *suspicion = verdicts_suspicions[finding->reason.cause];
    if (finding->reason.cause == CAUSE_NONE || describe_pattern(words, finding))
        return;
    if (suspicion && suspicion->evidence)
        words_sentence(words, "%s", suspicion->evidence);
    else if (finding->reason.cause == CAUSE_UNEXPLAINED)
        words_sentence(words, "What is known: %s.", reason_detail(facts->trace, &finding->reason));
    else
        (causes[finding->reason.cause].gate == GATE_HOST ? describe_host : describe_wait)(words, facts, finding);
}

char *evidence_write(const Facts *facts, const Finding *finding, const Detector *detector)
{
    Words words = {0};
    (detector ? detector->describe : describe_verdict)(&words, facts, finding);
    if (facts->flow)
        proofs_describe(&words, facts, finding);
    if (finding->cure.kinds[1]) {
        Finding second = wording_second(finding);
        char *title = wording_title(facts->trace, &second);
        words_sentence(&words, "Next: %s.", title);
        free(title);
    }
    return words_take(&words);
}
