#include "findings/gains.h"

#include "base/task.h"
#include "findings/choice.h"
#include "findings/partners.h"
#include "findings/proofs.h"

enum {
    LEAST_PRICED = 12,     /* cures, however large the sample */
    OPS_REPLAYED = 100000, /* for further cures, in all: a tenth of a second */
    PAIRED = 3,            /* of the best cures, and as many of the calls that hold the host longest */
    MOST_TOGETHER = 3,     /* as many as a short report shows */
    TRIED_TOGETHER = 5,    /* cures, of which some may add nothing to the better ones */
    WAITS_WITHIN = 2       /* in a step: one is probably at its end */
};
#define AS_GOOD 0.95      /* of a gain: a cure that keeps every order and wins as much needs no condition */
#define FROM_OVERLAP 0.5  /* of a gain: with less new overlap than this, most of it comes from elsewhere */
#define MORE_TOGETHER 0.1 /* of the time: two cures win this much beyond the sum of their gains */

typedef struct {
    const Facts *facts;
    const Baseline *baseline;
    Finding *findings;
    const bool *skips;
    size_t first, end; /* it takes every second one */
} Pricing;

static double share_of_run(const Baseline *baseline, Time gain)
{
    return lesser(1, share_of(gain, baseline->untraced.steady));
}

static Time gain_of(const Baseline *baseline, Outcome outcome)
{
    return outcome.is_whole ? max_of(0, baseline->untraced.steady - outcome.steady) : 0;
}

static Time gain_with_order_kept(const Baseline *baseline, const Change *changes, size_t count)
{
    return gain_of(baseline,
                   estimate_outcome(baseline, changes, count, (Terms){.is_untraced = true, .keeps_order = true}));
}

static bool needs_counters(const Baseline *baseline, Outcome outcome, Time gain)
{
    double shared =
        estimate_new_overlap(baseline, baseline->untraced.overlap.on_shared_sms, outcome.overlap.on_shared_sms);
    return !baseline->model->trace->uses && gain && shared >= FROM_OVERLAP * share_of_run(baseline, gain);
}

/* Takes out the changes that reach nothing. If the main one is among them, there is no cure to replay. */
static Time try_cure(const Baseline *baseline, Cure *cure)
{
    Outcome outcome = estimate_outcome(baseline, cure->changes, cure->count, UNTRACED);
    size_t kept = 0;
    cure->pins &= !(outcome.unmatched >> (cure->count - 1) & 1);
    for (size_t i = 0; i < cure->count; i++)
        if (!(outcome.unmatched >> i & 1))
            cure->changes[kept++] = cure->changes[i];
    cure->count = outcome.unmatched & 1 || !outcome.is_whole ? 0 : kept;
    cure->pins &= cure->count > 0;
    Time gain = cure->count ? gain_of(baseline, outcome) : 0;
    cure->needs_counters = needs_counters(baseline, outcome, gain);
    return share_of_run(baseline, gain) < NO_GAIN ? 0 : gain;
}

static void settle(const Baseline *baseline, Finding *finding, Time gain)
{
    Cure *cure = &finding->cure;
    bool may_be_sure = cure->basis == BASIS_DECLARED;
    for (size_t i = 0; i < COUNT_OF(cure->kinds); i++)
        may_be_sure &= cure_kinds[cure->kinds[i]].basis == BASIS_SURE || cure_kinds[cure->kinds[i]].drops_order ||
                       cure_kinds[cure->kinds[i]].has_sure_part;
    Time sure = may_be_sure && gain ? min_of(gain, gain_with_order_kept(baseline, cure->changes, cure->count)) : 0;
    if (may_be_sure && gain && (double)sure >= AS_GOOD * (double)gain)
        cure->basis = BASIS_SURE;
    finding->is_priced = cure->count > 0;
    finding->gain = gain;
    finding->sure_gain = cure->basis == BASIS_SURE ? gain : sure;
    finding->gain_share = share_of_run(baseline, finding->gain);
    finding->sure_gain_share = share_of_run(baseline, finding->sure_gain);
}

/* A cure that is worth a change stays, unless the other one assumes no more. */
static void price(const Pricing *pricing, Finding *finding)
{
    const Baseline *baseline = pricing->baseline;
    CureKind other_kind = choice_alternative(pricing->facts, finding);
    Time gain = try_cure(baseline, &finding->cure);
    bool is_settled = share_of_run(baseline, gain) >= WORTH_A_CHANGE && cure_kinds[other_kind].basis != BASIS_SURE;
    if (other_kind && !is_settled) {
        Cure other = choice_cure(pricing->facts, finding, other_kind);
        Time other_gain = try_cure(baseline, &other);
        if (share_of_run(baseline, other_gain - gain) >= WORTH_A_CHANGE || (other.count && !finding->cure.count)) {
            finding->cure = other;
            gain = other_gain;
        }
    }
    settle(baseline, finding, gain);
}

static void *price_some(void *context)
{
    const Pricing *pricing = context;
    for (size_t i = pricing->first; i < pricing->end; i += 2)
        if (!pricing->skips[i])
            price(pricing, &pricing->findings[i]);
    return NULL;
}

/* One cure is one finding. Only the first `count` are compared with the rest, which bounds the work. */
static void join_same_cures(const Trace *trace, FindingList *findings, size_t count)
{
    for (size_t i = 0; i < count && i < findings->count; i++) {
        size_t kept = i + 1;
        for (size_t other = kept; other < findings->count; other++) {
            if (!findings->items[other].is_warm_up &&
                cure_is_same(&findings->items[i].cure, &findings->items[other].cure))
                finding_absorb(trace, &findings->items[i], &findings->items[other]);
            else
                findings->items[kept++] = findings->items[other];
        }
        findings->count = kept;
    }
}

static Time potential(const Finding *finding)
{
    return finding->cure.count && !finding->is_warm_up ? 1 + max_of(finding->ns, finding->held) : 0;
}

/* Where replays are dear, a small wait is not priced if a larger one has the same kind of cure. The caller frees it. */
static bool *choose_unpriced(const FindingList *findings, size_t count, size_t affordable, Time steady)
{
    bool *skips = memory_new(count, sizeof *skips), is_tried[CURE_COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        const Finding *finding = &findings->items[i];
        skips[i] =
            i >= affordable && is_tried[finding->cure.kinds[0]] && share_of(potential(finding), steady) < WORTH_A_WORD;
        is_tried[finding->cure.kinds[0]] = true;
    }
    return skips;
}

static int compare_potential(const void *left, const void *right)
{
    const Finding *a = left, *b = right;
    return potential(a) != potential(b) ? compare(potential(b), potential(a)) : gains_compare(a, b);
}

static void withdraw(const Facts *facts, Finding *finding, CureKind instead)
{
    finding->cure = choice_cure(facts, finding, instead);
    finding->is_priced = false;
    finding->gain = finding->sure_gain = 0;
    finding->gain_share = finding->sure_gain_share = 0;
}

static Cure both_cures(const Cure *first, const Cure *second)
{
    Cure both = *first;
    both.kinds[1] = second->kinds[0];
    both.pins |= second->pins;
    both.basis = (Basis)max_of(cure_kinds[both.kinds[0]].basis, cure_kinds[both.kinds[1]].basis);
    for (size_t i = 0; i < second->count; i++)
        both.changes[both.count++] = second->changes[i];
    return both;
}

static bool may_pair(const Finding *finding)
{
    return finding->is_priced && finding->cure.basis != BASIS_GUESSED;
}

/* Where the best answer is two cures that win little apart, they become one finding. */
static void join_best_pair(FindingList *findings, const Facts *facts, const Baseline *baseline)
{
    Finding *tried[2 * PAIRED], *pair[2] = {0};
    size_t count = 0;
    FOR_EACH (finding, *findings)
        if (count < PAIRED && may_pair(finding) && finding->gain_share >= WORTH_A_WORD)
            tried[count++] = finding;
    size_t best_ones = count;
    FOR_EACH (finding, *findings) {
        bool is_tried = best_ones && finding <= tried[best_ones - 1];
        if (count < best_ones + PAIRED && !is_tried && may_pair(finding) &&
            (finding->reason.cause == CAUSE_HOST_SYNC ||
             share_of(finding->held + finding->ns, baseline->recorded) >= WORTH_A_CHANGE))
            tried[count++] = finding;
    }
    Time best = count ? tried[0]->gain : 0, more = (Time)(MORE_TOGETHER * (double)baseline->untraced.steady);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = i + 1; j < count; j++) {
            Cure both = both_cures(&tried[i]->cure, &tried[j]->cure);
            Time gain = gain_of(baseline, estimate_outcome(baseline, both.changes, both.count, UNTRACED));
            bool one_wins_little = share_of_run(baseline, min_of(tried[i]->gain, tried[j]->gain)) < MORE_TOGETHER;
            if (one_wins_little && gain > best && gain >= tried[i]->gain + tried[j]->gain + more &&
                gain >= tried[0]->gain + more) {
                best = gain;
                bool swaps =
                    tried[j]->ns + tried[j]->held > tried[i]->ns + tried[i]->held; /* the present limit leads */
                pair[swaps] = tried[i];
                pair[!swaps] = tried[j];
            }
        }
    }
    if (!pair[0])
        return;
    pair[0]->cure = both_cures(&pair[0]->cure, &pair[1]->cure);
    Outcome outcome = estimate_outcome(baseline, pair[0]->cure.changes, pair[0]->cure.count, UNTRACED);
    pair[0]->cure.needs_counters = needs_counters(baseline, outcome, best);
    pair[0]->second =
        (FindingPart){pair[1]->reason, pair[1]->waiter, pair[1]->culprit, pair[1]->site, pair[1]->title_form};
    settle(baseline, pair[0], best);
    withdraw(facts, pair[1], CURE_IN_THE_PAIR);
}

static void price_together(Prospect *prospect, FindingList *findings, const Baseline *baseline)
{
    Change changes[MAX_CHANGES], orderly[MAX_CHANGES];
    size_t count = 0, orderly_count = 0, taken = 0, tried = 0;
    bool is_sure = true;
    FOR_EACH (finding, *findings) {
        const Cure *cure = &finding->cure;
        prospect->sure_gain = max_of(prospect->sure_gain, finding->sure_gain);
        if (!may_pair(finding) || finding->gain_share < WORTH_A_WORD || taken == MOST_TOGETHER ||
            tried++ >= TRIED_TOGETHER)
            continue;
        memcpy(changes + count, cure->changes, cure->count * sizeof *changes);
        Time gain = taken ? gain_of(baseline, estimate_outcome(baseline, changes, count + cure->count, UNTRACED))
                          : finding->gain;
        if (share_of_run(baseline, gain - prospect->gain) < (taken ? WORTH_A_CHANGE : WORTH_A_WORD))
            continue;
        prospect->gain = gain;
        count += cure->count;
        taken++;
        finding->is_in_headline = true;
        is_sure &= cure->basis == BASIS_SURE;
        memcpy(orderly + orderly_count, cure->changes, cure->count * sizeof *changes);
        orderly_count += finding->sure_gain ? cure->count : 0;
    }
    if (is_sure)
        prospect->sure_gain = max_of(prospect->sure_gain, prospect->gain);
    else if (taken > 1)
        prospect->sure_gain = max_of(prospect->sure_gain, gain_with_order_kept(baseline, orderly, orderly_count));
    FOR_EACH (finding, *findings)
        prospect->gain = max_of(prospect->gain, may_pair(finding) ? finding->gain : 0);
    prospect->sure_gain = min_of(prospect->sure_gain, prospect->gain);
    prospect->gain_share = share_of_run(baseline, prospect->gain);
    prospect->sure_gain_share = share_of_run(baseline, prospect->sure_gain);
    prospect->limit = estimate_limit(baseline, changes, count);
}

/* The finding about the turns on their stream, and of two the one whose kernels leave room. NULL if there is none. */
static Finding *find_chain_of(FindingList *findings, const Trace *trace, Partners partners)
{
    Finding *found = NULL;
    FOR_EACH (finding, *findings) {
        const Op *waiter = trace_op(trace, finding->waiter), *blocker = trace_op(trace, finding->reason.blocker);
        if (finding->reason.cause == CAUSE_SAME_STREAM && !finding->reason.detail && !finding->is_warm_up && blocker &&
            waiter->is_kernel && blocker->is_kernel &&
            (finding->spans_streams || waiter->stream == trace_op(trace, partners.guest)->stream) &&
            (!found || !trace_is_shut_out(trace, finding->reason.blocker, finding->waiter)))
            found = finding;
    }
    return found;
}

/* Naming two kernels asks less of the user than spreading them all, so it need only win as much. */
static void price_partners(FindingList *findings, const Facts *facts, const Baseline *baseline, Partners partners)
{
    Finding *chain = partners.guest == NONE ? NULL : find_chain_of(findings, facts->trace, partners);
    if (!chain || (partners.guest == partners.host && !chain->is_mixed)) /* its own cure is the same */
        return;
    Finding trial = *chain;
    partners_advise(facts, &trial, partners);
    Time gain = try_cure(baseline, &trial.cure);
    if (share_of_run(baseline, gain) >= WORTH_A_CHANGE && (double)gain >= AS_GOOD * (double)chain->gain) {
        *chain = trial;
        settle(baseline, chain, gain);
    }
}

/* Some cures turn out not to be ones. */
static void withdraw_cures(FindingList *findings, const Facts *facts)
{
    bool faults = false;
    Time by_waiting_later = 0, by_streams = 0;
    double by_pinning = 0;
    FOR_EACH (finding, *findings) {
        faults |= finding->reason.cause == CAUSE_PAGE_FAULTS && finding->reason.confidence == CONFIDENCE_INFERRED &&
                  finding->gain_share >= WORTH_A_CHANGE;
        if (causes[finding->reason.cause].orders_data && causes[finding->reason.cause].gate == GATE_HOST &&
            finding->cure.basis == BASIS_SURE)
            by_waiting_later = max_of(by_waiting_later, finding->gain);
        if (cause_is_chain((Cause)finding->reason.cause) && finding->cure.changes[0].kind == CHANGE_STREAMS &&
            finding->cure.count)
            by_streams = max_of(by_streams, finding->gain);
        if (finding->cure.kinds[0] == CURE_PIN && finding->cure.basis == BASIS_SURE)
            by_pinning = greater(by_pinning, finding->gain_share);
    }
    FOR_EACH (finding, *findings) {
        CureKind kind = finding->cure.kinds[0], instead = kind;
        bool is_full = finding->reason.blocker != NONE && causes[finding->reason.cause].gate == GATE_ORDER &&
                       finding->gain_share < WORTH_A_CHANGE && cure_kinds[kind].drops_order &&
                       trace_is_shut_out(facts->trace, finding->reason.blocker, finding->waiter);
        bool moves_work = (kind == CURE_MOVE_HOST_WORK || kind == CURE_MOVE_SHORT_WORK) && finding->gain;
        bool may_fault = finding->stall && !finding->stall->chore && finding->gain &&
                         (finding->stall->state == CCT_HOST_PAGE_FAULTS || finding->stall->state == CCT_HOST_NATIVE ||
                          finding->stall->state == CCT_HOST_BLOCKED);
        Unit contested = partners_contested(facts->trace, finding);
        if (faults && may_fault)
            instead = CURE_FAULTING_HOST;
        else if (moves_work && (faults || (double)by_waiting_later >= AS_GOOD * (double)finding->sure_gain))
            instead = faults ? CURE_FAULTING_HOST : CURE_HIDDEN_BY_WAITING_LATER;
        else if (kind == CURE_MORE_BLOCKS && finding->gain &&
                 2 * by_streams >= finding->gain) /* one question for the same empty SMs */
            instead = CURE_BATCH_LAUNCHES;
        else if (finding->cure.pins && by_pinning >= WORTH_A_CHANGE &&
                 finding->gain_share < by_pinning + WORTH_A_CHANGE)
            instead = CURE_PINNING_SUFFICES;
        else if (is_full && !finding->is_warm_up && kind != CURE_THREAD_STREAMS)
            instead = cause_is_chain((Cause)finding->reason.cause) ? CURE_GPU_FULL : CURE_BLOCKER_FILLS;
        else if (finding->is_priced && finding->gain_share < WORTH_A_WORD && contested != UNIT_COUNT)
            instead = CURE_RIVALS;
        finding->contested = instead == CURE_RIVALS ? contested : finding->contested;
        if (instead != kind)
            withdraw(facts, finding, instead);
    }
}

/* A step that the host keeps waiting in cannot be captured whole, so a cure of those waits comes first. */
static void doubt_graphs(FindingList *findings, const Facts *facts, Index gpu)
{
    bool is_interrupted = false;
    uint64_t steps = (uint64_t)max_of(1, facts->selected->gpus[gpu].by_step.count);
    FOR_EACH (finding, *findings) {
        Cause cause = (Cause)finding->reason.cause;
        bool waits = (causes[cause].orders_data && causes[cause].gate == GATE_HOST) ||
                     finding->reason.detail == DETAIL_ROUND_TRIP;
        is_interrupted |= waits && may_pair(finding) && finding->gain_share >= WORTH_A_CHANGE &&
                          finding->count >= WAITS_WITHIN * steps;
    }
    FOR_EACH (finding, *findings) {
        if (is_interrupted && finding->is_priced && finding->cure.kinds[0] == CURE_GRAPH) {
            finding->cure = choice_cure(facts, finding, CURE_GRAPHS_BETWEEN_WAITS);
            finding->sure_gain = 0;
            finding->sure_gain_share = 0;
        }
    }
}

/* A cure that is part of another, and wins no more, is no second finding. */
static void withdraw_included(FindingList *findings, const Facts *facts)
{
    FOR_EACH (part, *findings)
        for (const Finding *whole = findings->items; part->is_priced && whole < findings->items + findings->count;
             whole++)
            if (whole->is_priced && whole->cure.basis <= part->cure.basis && whole->gain >= part->gain &&
                causes[whole->reason.cause].gate == causes[part->reason.cause].gate &&
                cure_includes(&whole->cure, &part->cure))
                withdraw(facts, part, CURE_IN_THE_PAIR);
}

/* Some were found only for what their cure might win. */
static void drop_fruitless(FindingList *findings)
{
    size_t kept = 0;
    FOR_EACH (finding, *findings) {
        bool is_speculative =
            finding->is_latent || (!finding->ns && finding->held) ||
            (finding->reason.cause == CAUSE_PAGE_FAULTS && finding->reason.confidence == CONFIDENCE_INFERRED);
        if (is_speculative && finding->gain_share < WORTH_A_WORD)
            finding_free(finding);
        else
            findings->items[kept++] = *finding;
    }
    findings->count = kept;
}

static void rank(FindingList *findings, int (*order)(const void *, const void *))
{
    if (findings->count)
        qsort(findings->items, findings->count, sizeof(Finding), order);
}

Prospect gains_price(FindingList *findings, const Facts *facts, Index gpu)
{
    Baseline *baseline = baseline_new(facts->schedule, facts->selected, facts->roles, gpu, 0);
    Prospect prospect = {.is_replayed = baseline->untraced.is_whole, .tracer_share = baseline_tracer_share(baseline)};
    size_t affordable = OPS_REPLAYED / (baseline->sample->trace.ops.count + 1),
           most = (size_t)max_of(LEAST_PRICED, (int64_t)affordable), count = 0;
    rank(findings, compare_potential);
    join_same_cures(facts->trace, findings, most);
    while (prospect.is_replayed && count < most && count < findings->count && potential(&findings->items[count]))
        count++;
    bool *skips = choose_unpriced(findings, count, affordable, facts->ledgers[gpu].steady_ns);
    Pricing halves[] = {{facts, baseline, findings->items, skips, 0, count},
                        {facts, baseline, findings->items, skips, 1, count}};
    Task task = task_start(price_some, &halves[1]);
    price_some(&halves[0]);
    task_finish(task);
    free(skips);
    join_same_cures(facts->trace, findings, count);
    if (prospect.is_replayed) {
        price_partners(findings, facts, baseline, partners_choose(facts, gpu, false));
        price_partners(findings, facts, baseline, partners_choose(facts, gpu, true));
    }
    if (prospect.is_replayed && facts->flow)
        proofs_settle(findings, facts, baseline);
    withdraw_cures(findings, facts);
    withdraw_included(findings, facts);
    doubt_graphs(findings, facts, gpu);
    FOR_EACH (finding, *findings)
        finding->ledger_share = share_of(finding->ns, facts->ledgers[gpu].steady_ns);
    rank(findings, gains_compare);
    join_best_pair(findings, facts, baseline);
    drop_fruitless(findings);
    rank(findings, gains_compare);
    if (prospect.is_replayed)
        price_together(&prospect, findings, baseline);
    baseline_free(baseline);
    return prospect;
}

typedef enum {
    TIER_WINS, /* worth a change, and not guessed */
    TIER_MAY_WIN,
    TIER_NOTABLE, /* no gain is known, yet the user should hear of it */
    TIER_REST,
    TIER_TRACER,
    TIER_WARM_UP
} Tier;

static bool is_notable(const Finding *finding)
{
    Cause cause = (Cause)finding->reason.cause;
    bool has_advice = !finding->is_priced && finding->cure.kinds[0] != CURE_BATCH_LAUNCHES &&
                      cure_kinds[finding->cure.kinds[0]].names[0];
    bool matters = has_advice || finding->refuted || finding->delays_small_work || cause == CAUSE_CONTENTION ||
                   finding->reason.detail == DETAIL_EXPOSED_COMMUNICATION;
    return !finding->is_warm_up && finding->cure.kinds[0] != CURE_IN_THE_PAIR &&
           (cause == CAUSE_UNEXPLAINED ? finding->ledger_share >= WORTH_A_WORD
                                       : matters && finding->ledger_share >= WORTH_A_CHANGE);
}

static Tier tier_of(const Finding *finding)
{
    Cause cause = (Cause)finding->reason.cause;
    bool is_guessed = finding->cure.basis == BASIS_GUESSED;
    if (finding->is_warm_up || cause == CAUSE_TRACER)
        return finding->is_warm_up ? TIER_WARM_UP : TIER_TRACER;
    if (finding->gain || finding->refuted)
        return finding->gain_share >= WORTH_A_CHANGE && !is_guessed ? TIER_WINS : TIER_MAY_WIN;
    return is_notable(finding) ? TIER_NOTABLE : TIER_REST;
}

bool gains_is_worth_reading(const Finding *finding)
{
    return finding->gain_share >= (finding->cure.basis == BASIS_GUESSED ? WORTH_A_CHANGE : WORTH_A_WORD) ||
           is_notable(finding);
}

int gains_compare(const void *left, const void *right)
{
    const Finding *a = left, *b = right;
    const int orders[] = {compare(tier_of(a), tier_of(b)),
                          tier_of(a) <= TIER_MAY_WIN ? compare(b->gain + b->refuted, a->gain + a->refuted) : 0,
                          compare(b->ns, a->ns),
                          compare(a->waiter, b->waiter),
                          compare(a->reason.cause, b->reason.cause),
                          compare(a->reason.detail, b->reason.detail),
                          compare(a->example.start, b->example.start)};
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}
