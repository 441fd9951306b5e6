#include "findings/proofs.h"

#include "findings/choice.h"
#include "findings/data_words.h"

enum {
    MOST_STREAMS = 8, /* as many as have a hardware queue of their own */
    EVENTS_NAMED = 2  /* in one sentence */
};
#define MOSTLY_KNOWN 0.75 /* of a step's operations: with fewer, it is the unknown ones that keep the rest in line */

static Time gain_of(const Baseline *baseline, const Cure *cure)
{
    Outcome outcome = estimate_outcome(baseline, cure->changes, cure->count, UNTRACED);
    Time gain = outcome.is_whole ? baseline->untraced.steady - outcome.steady : 0;
    return share_of(gain, baseline->untraced.steady) < NO_GAIN ? 0 : gain;
}

static void set_cure(const Baseline *baseline, Finding *finding, Cure cure, Time gain)
{
    finding->refuted = !gain && finding->gain_share >= WORTH_A_CHANGE ? finding->gain : 0;
    finding->cure = cure;
    finding->is_priced = cure.count > 0;
    finding->gain = gain;
    finding->gain_share = lesser(1, share_of(gain, baseline->untraced.steady));
    finding->sure_gain = 0;
    finding->sure_gain_share = 0;
}

static Pair judge(const Facts *facts, const Finding *finding)
{
    return finding->reason.blocker == NONE
               ? (Pair){.kind = PAIR_UNKNOWN}
               : flow_judge_pair(facts->flow->run, facts->flow, finding->reason.blocker, finding->waiter);
}

static bool is_real_conflict(Pair pair)
{
    return pair.kind == PAIR_CONFLICT && !pair.clash.is_reuse;
}

static bool asks_for_streams(const Finding *finding)
{
    CureKind kind = finding->cure.kinds[0];
    return !finding->is_warm_up && (kind == CURE_MORE_STREAMS || kind == CURE_MORE_BRANCHES || kind == CURE_PARTNER ||
                                    kind == CURE_OWN_PARTNER);
}

/* Twice the streams must win notably more. */
static Cure find_schedule(const Facts *facts, const Baseline *baseline, const Finding *finding, Time *gain)
{
    Cure best = choice_cure(facts, finding, CURE_SCHEDULE), trial = best;
    *gain = gain_of(baseline, &best);
    for (int streams = 4; streams <= MOST_STREAMS; streams *= 2) {
        trial.changes[0].value = streams;
        Time more = gain_of(baseline, &trial);
        if (share_of(more - *gain, baseline->untraced.steady) < WORTH_A_WORD)
            break;
        best = trial;
        *gain = more;
    }
    return best;
}

/* The finding's own pair, or else the longest operation of a step that conflicts with the one before it. */
static Conflict find_reason(const Facts *facts, const Finding *finding)
{
    const Flow *flow = facts->flow;
    Pair pair = judge(facts, finding);
    if (is_real_conflict(pair))
        return (Conflict){pair.earlier, pair.later, pair.clash};
    Conflict best = {0};
    FOR_EACH (op, flow->chains[finding->gpu].ops)
        FOR_EACH_NEED (need, &flow->needs, *op)
            if (!need->clash.is_reuse && !need->clash.is_supposed &&
                need->from == facts->schedule->verdicts[*op].order_blocker &&
                (!best.clash.kind || trace_duration(facts->trace, *op) > trace_duration(facts->trace, best.later)))
                best = (Conflict){need->from, *op, need->clash};
    return best;
}

static bool is_mostly_known(const Facts *facts, const Finding *finding)
{
    const Chain *chain = &facts->flow->chains[finding->gpu];
    return chain->ops.count && 1 - share_of(chain->unknown, (Time)chain->ops.count) >= MOSTLY_KNOWN &&
           share_of((Time)facts->flow->join.found, (Time)facts->flow->join.steady) >= MOSTLY_KNOWN;
}

/* One schedule covers the whole GPU, so the finding with the most to win gets it. */
static void settle_streams(FindingList *findings, const Facts *facts, const Baseline *baseline)
{
    Finding *lead = NULL;
    FOR_EACH (finding, *findings)
        lead = asks_for_streams(finding) && (!lead || finding->gain > lead->gain) ? finding : lead;
    if (!lead)
        return;
    Time gain;
    Cure schedule = find_schedule(facts, baseline, lead, &gain);
    bool wins = share_of(gain, baseline->untraced.steady) >= WORTH_A_WORD;
    FOR_EACH (finding, *findings) {
        if (!asks_for_streams(finding))
            continue;
        Pair pair = judge(facts, finding);
        bool is_settled = (!finding->is_mixed && is_real_conflict(pair)) ||
                          (is_mostly_known(facts, finding) && (finding->is_mixed || pair.kind != PAIR_UNKNOWN));
        bool is_full = !finding->gain && finding->reason.blocker != NONE &&
                       trace_is_shut_out(facts->trace, finding->reason.blocker, finding->waiter);
        if (wins && finding == lead) {
            set_cure(baseline, finding, schedule, gain);
        } else if (wins && (is_settled || finding->gain <= gain) && !is_full) {
            set_cure(baseline, finding, choice_cure(facts, finding, CURE_IN_THE_PAIR), 0);
            finding->refuted = 0;
        } else if (is_settled && !is_full) {
            finding->conflict = find_reason(facts, finding);
            set_cure(
                baseline, finding,
                choice_cure(facts, finding, finding->conflict.clash.kind ? CURE_DATA_ORDERS : CURE_NO_SCHEDULE_WINS),
                0);
        }
    }
}

static void settle_event(const Facts *facts, const Baseline *baseline, Finding *finding)
{
    Pair pair = judge(facts, finding);
    if (pair.kind == PAIR_CONFLICT) {
        finding->conflict = (Conflict){pair.earlier, pair.later, pair.clash};
        set_cure(baseline, finding, choice_cure(facts, finding, CURE_DATA_ORDERS), 0);
    } else if (pair.kind == PAIR_INDEPENDENT) {
        Cure cure = choice_cure(facts, finding, CURE_MOVE_EVENT);
        set_cure(baseline, finding, cure, gain_of(baseline, &cure));
    }
}

static void settle_default_stream(const Facts *facts, Finding *finding)
{
    FOR_EACH (wait, facts->flow->run->waits)
        finding->wait = wait->kind == DATA_WAIT_DEFAULT_STREAM ? wait : finding->wait;
    if (finding->wait && finding->wait->worth == WORTH_NEEDLESS && finding->cure.basis == BASIS_DECLARED)
        finding->cure.basis = BASIS_PROVED;
}

static void settle_threads(const Facts *facts, Finding *finding)
{
    const Flow *flow = facts->flow;
    bool is_known = true;
    FOR_EACH (index, flow->order) {
        const Op *op = trace_op(facts->trace, *index);
        if (!selected_is_steady(facts->selected, *index) || !facts_have_role(facts, op->call, ROLE_SHARES_STREAM))
            continue;
        is_known &= !flow->needs.hidden[*index];
        FOR_EACH_NEED (need, &flow->needs, *index) {
            const Op *from = trace_op(facts->trace, need->from);
            if (need->clash.is_reuse || !facts_have_role(facts, from->call, ROLE_SHARES_STREAM) ||
                !selected_is_steady(facts->selected, need->from) ||
                op_call(facts->trace, from)->thread == op_call(facts->trace, op)->thread)
                continue;
            finding->conflict = (Conflict){need->from, *index, need->clash};
            return;
        }
    }
    if (is_known && finding->cure.basis == BASIS_DECLARED)
        finding->cure.basis = BASIS_PROVED;
}

/* Its cure drops every wait of that name, so all of those in the data run must agree. The host's own need stays open.
 */
static void settle_host_wait(const Facts *facts, Finding *finding)
{
    const DataRun *run = facts->flow->run;
    const Call *call = &facts->trace->calls.items[finding->culprit];
    Index site = finding->site == NONE ? call->site : finding->site;
    uint32_t line = site == NONE ? 0 : facts->trace->sites.items[site].line;
    const DataWait *own = NULL, *any = NULL;
    size_t count = 0;
    FOR_EACH (wait, run->waits) {
        const Call *other = wait->kind == DATA_WAIT_HOST ? &run->trace->calls.items[wait->call] : NULL;
        if (!other || strcmp(trace_text(run->trace, other->name), trace_text(facts->trace, call->name)) != 0)
            continue;
        own = line && other->site != NONE && run->trace->sites.items[other->site].line == line ? wait : own;
        any = !count++ || (any && any->worth == wait->worth) ? wait : NULL;
    }
    finding->wait = own ? own : any;
    if (!finding->wait || finding->cure.basis != BASIS_DECLARED || finding->cure.kinds[0] != CURE_WAIT_LATER)
        return;
    if (finding->wait->worth == WORTH_NEEDED) {
        finding->condition = "an event keeps the order that the data needs";
        finding->gain = finding->sure_gain;
        finding->gain_share = finding->sure_gain_share;
        finding->sure_gain = 0;
        finding->sure_gain_share = 0;
    } else if (finding->wait->worth == WORTH_NEEDLESS) {
        finding->condition = "the host reads no result there";
    }
}

static void settle_round_trip(const Facts *facts, const Baseline *baseline, Finding *finding)
{
    const Flow *flow = facts->flow;
    uint64_t counts[REPEAT_KINDS] = {0}, all = 0;
    FOR_EACH (index, flow->order) {
        const Op *op = trace_op(facts->trace, *index);
        Index twin = flow->join.twins[*index].op;
        if (twin != NONE && op->gpu == finding->gpu && facts_have_role(facts, op->call, ROLE_ROUND_TRIP) &&
            op_signature(facts->trace, op)->transfer == CCT_TRANSFER_UPLOAD &&
            selected_is_steady(facts->selected, *index)) {
            RepeatKind kind = flow->run->repeats.kinds[twin];
            /* After a seam, its download is not in the data run. */
            bool is_cut_off = kind != REPEAT_ROUND_TRIP && !flow->run->effects.places[twin];
            counts[kind] += !is_cut_off;
            all += !is_cut_off;
        }
    }
    if (all && counts[REPEAT_ROUND_TRIP] == all) {
        Cure cure = finding->cure;
        cure.kinds[0] = CURE_DROP_ROUND_TRIP;
        cure.basis = cure_kinds[CURE_DROP_ROUND_TRIP].basis;
        set_cure(baseline, finding, cure, finding->gain);
        finding->title_form = "Data goes to the host and straight back, unchanged";
        finding->reason.confidence = CONFIDENCE_OBSERVED;
    } else if (all && !counts[REPEAT_ROUND_TRIP] && !counts[REPEAT_UNKNOWN] && finding->cure.basis == BASIS_GUESSED) {
        set_cure(baseline, finding, choice_cure(facts, finding, CURE_OTHER_BYTES), 0);
    } else if (all && counts[REPEAT_NEW_BYTES] == all) {
        finding->condition = "a kernel can do what the host does to the data";
    }
}

void proofs_settle(FindingList *findings, const Facts *facts, const Baseline *baseline)
{
    settle_streams(findings, facts, baseline);
    FOR_EACH (finding, *findings) {
        CureKind kind = finding->cure.kinds[0];
        if (finding->is_warm_up || !finding->is_priced)
            continue;
        if (kind == CURE_DROP_EVENT)
            settle_event(facts, baseline, finding);
        else if (kind == CURE_OWN_STREAM)
            settle_default_stream(facts, finding);
        else if (kind == CURE_THREAD_STREAMS)
            settle_threads(facts, finding);
        else if (kind == CURE_KEEP_ON_GPU || kind == CURE_MAY_KEEP_ON_GPU)
            settle_round_trip(facts, baseline, finding);
        else if ((kind == CURE_WAIT_LATER || kind == CURE_OVERLAP_STEPS) && finding->culprit != NONE)
            settle_host_wait(facts, finding);
    }
}

void proofs_answer(const Facts *facts, Finding *finding)
{
    Pair pair = judge(facts, finding);
    bool is_event = finding->cure.kinds[0] == CURE_DROP_EVENT;
    if (!is_event && !asks_for_streams(finding))
        return;
    if (is_event ? pair.kind == PAIR_CONFLICT : is_real_conflict(pair)) {
        finding->conflict = (Conflict){pair.earlier, pair.later, pair.clash};
        finding->cure = choice_cure(facts, finding, CURE_DATA_ORDERS);
    } else if (pair.kind != PAIR_UNKNOWN) {
        finding->cure = choice_cure(facts, finding, is_event ? CURE_MOVE_EVENT : CURE_SCHEDULE);
    }
}

/* The conflicts, in a step, of the waiter's stream with the blocker's. */
static void describe_events(Words *words, const Facts *facts, const Finding *finding)
{
    const Trace *trace = facts->trace;
    Index own = op_user_stream(trace, trace_op(trace, finding->waiter)),
          other = op_user_stream(trace, trace_op(trace, finding->reason.blocker)), awaited = NONE;
    size_t count = 0;
    FOR_EACH (op, facts->flow->chains[finding->gpu].ops) {
        const Need *latest = NULL;
        FOR_EACH_NEED (need, &facts->flow->needs, *op) {
            Index place = facts->flow->places[need->from];
            if (op_user_stream(trace, trace_op(trace, *op)) == own && (awaited == NONE || place > awaited) &&
                op_user_stream(trace, trace_op(trace, need->from)) == other) {
                latest = need;
                awaited = place;
            }
        }
        if (latest && count++ < EVENTS_NAMED) {
            words_add(words, count > 1 ? "; " : " Its stream needs the other's only where ");
            data_words_add_clash(words, trace, latest->from, *op, latest->clash, true);
        }
    }
    if (count > EVENTS_NAMED)
        words_add(words, "; and at %zu more, which the page shows", count - EVENTS_NAMED);
    words_add(words, count ? "." : " Its stream needs none of the other's work in a step.");
}

void proofs_describe(Words *evidence, const Facts *facts, const Finding *finding)
{
    CureKind kind = finding->cure.kinds[0];
    if (finding->wait) {
        data_words_add_worth(evidence, facts->flow->run, finding->wait);
    } else if (kind == CURE_MOVE_EVENT) {
        words_sentence(evidence, "%s is independent of %s in this run.", trace_op_name(facts->trace, finding->waiter),
                       trace_op_name(facts->trace, finding->reason.blocker));
        describe_events(evidence, facts, finding);
    } else if (kind == CURE_THREAD_STREAMS && finding->conflict.clash.kind) {
        words_sentence(evidence, "The threads share data, and need an event where ");
        data_words_add_clash(evidence, facts->trace, finding->conflict.earlier, finding->conflict.later,
                             finding->conflict.clash, true);
        words_add(evidence, ".");
    }
}
