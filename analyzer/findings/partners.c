#include "findings/partners.h"

#include "base/sort.h"
#include "findings/choice.h"
#include "replay/pairing.h"

#define LARGER_GUEST 0.9 /* of its gain counts: where either could go first, the smaller is sure to find room */
enum {
    CANDIDATES = 12 /* kernels with the most time: a pair of the others could win little */
};

/* The launches of one signature on the stream that it is first seen on. */
typedef struct {
    int64_t key; /* minus their time */
    uint64_t count;
    Index op;
} Candidate;
typedef ARRAY(Candidate) Candidates;

static Candidates find_candidates(const Facts *facts, Index gpu)
{
    const Trace *trace = facts->trace;
    Candidates all = {0};
    Index *places = memory_new_indices(trace->signatures.count);
    for (Index i = trace->gpus.items[gpu].first_op; i < trace->gpus.items[gpu].end_op; i++) {
        const Op *op = trace_op(trace, i);
        if (!op->is_kernel || op->node || !trace_use(trace, i) || !selected_is_steady(facts->selected, i))
            continue;
        if (places[op->signature] == NONE) {
            places[op->signature] = (Index)all.count;
            ARRAY_ADD(all, {.op = i});
        }
        Candidate *candidate = &all.items[places[op->signature]];
        if (trace_op(trace, candidate->op)->stream == op->stream) {
            candidate->key = max_of(LONG_AGO, candidate->key - (op->end - op->start));
            candidate->count++;
        }
    }
    free(places);
    SORT(all, NULL);
    all.count = (size_t)min_of((int64_t)all.count, CANDIDATES);
    return all;
}

/* The guest starts first, and the two run side by side for as long as both have launches. */
static double weigh(const Trace *trace, const Candidate *guest, const Candidate *host)
{
    const Op *first = trace_op(trace, guest->op), *second = trace_op(trace, host->op);
    bool is_one_kernel = op_signature(trace, first)->name == op_signature(trace, second)->name;
    if (first->stream != second->stream || (is_one_kernel && (guest != host || guest->count < 2)) ||
        !pairing_is_known(trace, guest->op, host->op))
        return 0;
    Time alone[] = {-guest->key / (Time)guest->count, -host->key / (Time)host->count};
    Time won = alone[0] + alone[1] - pairing_time(trace, (Index[]){guest->op, host->op}, alone, CASE_LIKELY);
    return share_of(won, min_of(alone[0], alone[1])) * (double)min_of(-guest->key, -host->key);
}

Partners partners_choose(const Facts *facts, Index gpu, bool are_alike)
{
    const Trace *trace = facts->trace;
    Partners best = {NONE, NONE};
    if (!trace->uses)
        return best;
    Candidates candidates = find_candidates(facts, gpu);
    double most = 0;
    FOR_EACH (guest, candidates) {
        FOR_EACH (host, candidates) {
            double gain = are_alike == (guest == host) ? weigh(trace, guest, host) : 0;
            gain *=
                trace_footprint(trace, guest->op)->share > trace_footprint(trace, host->op)->share ? LARGER_GUEST : 1;
            best = gain > most ? (Partners){guest->op, host->op} : best;
            most = greater(most, gain);
        }
    }
    free(candidates.items);
    return best;
}

void partners_advise(const Facts *facts, Finding *finding, Partners partners)
{
    finding->partners = partners;
    bool are_alike = partners.guest == partners.host;
    finding->title_form = are_alike ? "Launches of {guest} could share the GPU, but take turns on {stream}"
                                    : "{guest} and {host} could share the GPU, but take turns on {stream}";
    finding->cure = choice_cure(facts, finding, are_alike ? CURE_OWN_PARTNER : CURE_PARTNER);
    finding->cure.changes[0].scope.kernels[0] =
        op_signature(facts->trace, trace_op(facts->trace, partners.guest))->name;
}

Unit partners_contested(const Trace *trace, const Finding *finding)
{
    Index blocker = finding->reason.blocker;
    bool would_overlap =
        causes[finding->reason.cause].gate == GATE_ORDER && cure_kinds[finding->cure.kinds[0]].drops_order;
    return would_overlap && blocker != NONE && pairing_is_known(trace, blocker, finding->waiter)
               ? use_contested(trace_use(trace, blocker), trace_use(trace, finding->waiter))
               : UNIT_COUNT;
}

static bool pair_gains(const Trace *trace, Index first, Index second)
{
    const Time alone[] = {trace_duration(trace, first), trace_duration(trace, second)}, apart = alone[0] + alone[1];
    return share_of(apart - pairing_time(trace, (Index[]){first, second}, alone, CASE_LIKELY), apart) >= WORTH_A_CHANGE;
}

void partners_judge_pair(const Facts *facts, Finding *finding)
{
    const Trace *trace = facts->trace;
    Index blocker = finding->reason.blocker, waiter = finding->waiter;
    Unit contested = partners_contested(trace, finding);
    if (blocker == NONE || !pairing_is_known(trace, blocker, waiter) || pair_gains(trace, blocker, waiter))
        return;
    if (finding->reason.cause == CAUSE_SAME_STREAM && !finding->reason.detail && pair_gains(trace, waiter, blocker)) {
        partners_advise(facts, finding, (Partners){waiter, blocker});
    } else if (contested != UNIT_COUNT) {
        finding->contested = contested;
        finding->cure = choice_cure(facts, finding, CURE_RIVALS);
    }
}

char *partners_explain(const Trace *trace, Partners partners)
{
    Bound guest = use_bound(trace_use(trace, partners.guest), trace_footprint(trace, partners.guest)),
          host = use_bound(trace_use(trace, partners.host), trace_footprint(trace, partners.host));
    const char *name = trace_op_name(trace, partners.host);
    if (partners.guest == partners.host)
        return memory_printf("By the counters, one leaves most of what another needs.");
    if (!guest || !host || guest == host)
        return memory_printf("By the counters, it leaves most of what %s needs.", name);
    return memory_printf("By the counters it is %s, and %s is %s.", bound_phrase(guest), name, bound_phrase(host));
}
