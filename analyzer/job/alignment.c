#include "job/alignment.h"

#include "job/quantile.h"

#include <math.h>

enum {
    PROBES = 64,       /* pairs by which a shift is judged */
    LEAST_PAIRS = 8,   /* for a shift to be believed, unless the ranks have fewer than twice as many calls */
    SHIFTS_TRIED = 64, /* on either side of each guess */
    BETTER = 3,        /* times: a shift that the clocks or the counts do not suggest must fit this much better */
    RARE = 5           /* one pair in this many may contradict the match */
};
#define MOST_DRIFT 1e-3 /* NTP slews by half of this at most */
#define NEARBY 0.25     /* of a step, between the ends of a send and its receive: no other step's is as near */
#define WAITED_FOR 0.1  /* of receives, at least, were waiting when their message came */

typedef struct {
    Interval own, known; /* the second is on the job's clock */
    CctCollectiveKind kind;
} Pair;

typedef ARRAY(Pair) Pairs;

static const SketchCall *call_at(const Member *member, size_t place)
{
    return &member->rank->sketch->calls.items[member->calls.items[place].index];
}

static Interval time_at(const Member *member, size_t place, const Clock *clock)
{
    const SketchNode *node = &member->rank->sketch->nodes.items[call_at(member, place)->node];
    return (Interval){clock_apply(clock, node->start), clock_apply(clock, node->end)};
}

/* Every `stride`th call that has a partner. Returns how many of those differ from it in kind or size. */
static size_t find_pairs(Pairs *pairs, const Member *member, const Member *known, int64_t shift, size_t stride)
{
    size_t unlike = 0;
    pairs->count = 0;
    for (size_t i = 0; i < member->calls.count; i += stride) {
        int64_t number = member->calls.items[i].key + shift - known->shift;
        size_t other = COUNT_BELOW(known->calls, number);
        if (other == known->calls.count || known->calls.items[other].key != number)
            continue;
        const SketchCall *a = call_at(member, i), *b = call_at(known, other);
        unlike += !collective_has_peer(a->kind) && a->kind != CCT_COLLECTIVE_ALL_TO_ALL &&
                  (a->kind != b->kind || a->bytes != b->bytes);
        ARRAY_ADD(*pairs, {time_at(member, i, &(Clock){0}), time_at(known, other, &known->rank->clock), a->kind});
    }
    return unlike;
}

static Time difference(const Pair *pair)
{
    return pair->known.end - pair->own.end;
}

/* How much the time between the two ends changes from one pair to the next, which no clock affects. */
static double misfit(Pairs *pairs, const Member *member, const Member *known, int64_t shift)
{
    size_t stride = 1 + member->calls.count / PROBES, unlike = find_pairs(pairs, member, known, shift, stride | 1);
    size_t fewer = (size_t)min_of((int64_t)member->calls.count, (int64_t)known->calls.count);
    if (pairs->count < (size_t)max_of(1, min_of(LEAST_PAIRS, (int64_t)fewer / 2)) || RARE * unlike > pairs->count)
        return INFINITY;
    double sum = 0;
    for (size_t i = 1; i < pairs->count; i++)
        sum += fabs((double)(difference(&pairs->items[i]) - difference(&pairs->items[i - 1])));
    return sum / (double)pairs->count + MICROSECOND;
}

static int64_t shift_by_clock(const Member *member, const Member *known, const Clock *clock)
{
    Time nearest = INT64_MAX;
    int64_t shift = 0;
    Values shifts = {0};
    for (size_t i = 0, other = 0; i < member->calls.count; i++) {
        Time end = time_at(member, i, clock).end;
        while (other + 1 < known->calls.count && llabs(time_at(known, other + 1, &known->rank->clock).end - end) <=
                                                     llabs(time_at(known, other, &known->rank->clock).end - end))
            other++;
        Time distance = llabs(time_at(known, other, &known->rank->clock).end - end);
        int64_t own = known->calls.items[other].key + known->shift - member->calls.items[i].key;
        if (other && other + 1 < known->calls.count && distance < member->rank->sketch->median_step)
            ARRAY_ADD(shifts, own);
        shift = distance < nearest ? own : shift;
        nearest = min_of(nearest, distance);
    }
    shift = shifts.count ? values_take_median(&shifts) : shift;
    free(shifts.items);
    return shift;
}

/* A send may end long before its receive has begun, but a receive that waits ends with it. */
static Time offset_of(const Pair *pairs, size_t count, Values *values)
{
    for (size_t i = 0; i < count; i++)
        ARRAY_ADD(*values, difference(&pairs[i]));
    return values_take(values, pairs->kind == CCT_COLLECTIVE_SEND      ? WAITED_FOR
                               : pairs->kind == CCT_COLLECTIVE_RECEIVE ? 1 - WAITED_FOR
                                                                       : 0.5);
}

/* The median distance of the pairs' ends from each other. */
static Time scatter_of(const Pairs *pairs, const Clock *clock, Values *values)
{
    FOR_EACH (pair, *pairs)
        ARRAY_ADD(*values, llabs(pair->known.end - clock_apply(clock, pair->own.end)));
    return values_take_median(values);
}

static Time shorter_duration(const Pairs *pairs, Values *values)
{
    FOR_EACH (pair, *pairs)
        ARRAY_ADD(*values, min_of(pair->own.end - pair->own.start, pair->known.end - pair->known.start));
    return values_take_median(values);
}

/* Nothing ends before what it needs has begun. */
static bool is_possible(const Pairs *pairs, const Clock *clock)
{
    size_t impossible = 0;
    FOR_EACH (pair, *pairs) {
        bool ends_first = clock_apply(clock, pair->own.end) + CLOCK_BLUR < pair->known.start;
        bool starts_last = clock_apply(clock, pair->own.start) > pair->known.end + CLOCK_BLUR;
        bool is_mutual = kind_needs_all(pair->kind) || pair->kind == CCT_COLLECTIVE_UNKNOWN;
        impossible += (ends_first && (is_mutual || pair->kind == CCT_COLLECTIVE_RECEIVE)) ||
                      (starts_last && (is_mutual || pair->kind == CCT_COLLECTIVE_SEND));
    }
    return RARE * impossible <= pairs->count;
}

/* Whether the calls that a shift pairs are alike and run together, by a clock that was not fitted to them. */
static bool meet_by_clock(Pairs *pairs, const Member *member, const Member *known, int64_t shift, const Clock *clock,
                          Values *values)
{
    return misfit(pairs, member, known, shift) < INFINITY && is_possible(pairs, clock) &&
           (kind_needs_all(pairs->items->kind) ||
            (double)scatter_of(pairs, clock, values) < NEARBY * (double)member->rank->sketch->median_step);
}

static int64_t find_shift(Pairs *pairs, const Member *member, const Member *known, const Clock *of_host, Values *values)
{
    const Clock *clock = member->rank->has_clock ? &member->rank->clock : of_host ? of_host : &(Clock){0};
    const Sketch *a = member->rank->sketch, *b = known->rank->sketch;
    bool began_alike = !a->opens_midway && !b->opens_midway;
    int64_t guesses[] = {known->shift, shift_by_clock(member, known, clock)};
    /* Where two witnesses agree, rhythm has no say: ranks that are late by turns fit best a step apart. */
    bool has_as_many = member->channel->total == known->channel->total;
    if (has_as_many && meet_by_clock(pairs, member, known, guesses[0], clock, values))
        return guesses[0];
    if (of_host && member->rank->host == known->rank->host &&
        meet_by_clock(pairs, member, known, guesses[1], clock, values))
        return guesses[1];
    int64_t best = guesses[!began_alike || !has_as_many];
    double fit = misfit(pairs, member, known, best), to_beat = fit / BETTER;
    int64_t in_step = max_of(1, (int64_t)(member->channel->total / (uint64_t)max_of(1, a->all_steps)));
    bool is_settled = fit < INFINITY;
    for (int64_t side = -1; side <= 1; side += 2)
        is_settled &= BETTER * fit < misfit(pairs, member, known, best + side * in_step) &&
                      BETTER * fit < misfit(pairs, member, known, best + side);
    for (int64_t i = 0; !is_settled && i < 4L * SHIFTS_TRIED; i++) {
        int64_t distance = (i / 2 + 1) / 2, shift = guesses[!(i % 2)] + (i / 2 % 2 ? distance : -distance);
        fit = misfit(pairs, member, known, shift);
        if (fit < to_beat) {
            best = shift;
            to_beat = fit / BETTER;
        }
    }
    return best;
}

static Clock find_clock(const Pairs *pairs, const Clock *of_host, Values *values)
{
    size_t half = pairs->count / 2;
    Clock steady = {pairs->items[half].own.end, offset_of(pairs->items, pairs->count, values), 0};
    if (of_host && is_possible(pairs, of_host))
        return *of_host;
    if (pairs->count < LEAST_PAIRS)
        return steady;
    Time early = pairs->items[half / 2].own.end, late = pairs->items[half + half / 2].own.end;
    Clock drifting = {early, offset_of(pairs->items, half, values), 0};
    drifting.drift =
        share_of(offset_of(pairs->items + half, pairs->count - half, values) - drifting.offset, late - early);
    bool drifts = fabs(drifting.drift) < MOST_DRIFT &&
                  2 * scatter_of(pairs, &drifting, values) < scatter_of(pairs, &steady, values);
    return drifts ? drifting : steady;
}

/* Ranks that take turns on a GPU end a turn apart. */
static bool is_plausible(const Pairs *pairs, const Member *member, const Clock *clock, Values *values)
{
    return is_possible(pairs, clock) &&
           (member->channel->communicator || member->rank->sharers > 1 ||
            scatter_of(pairs, clock, values) <= shorter_duration(pairs, values) / 2 + CLOCK_BLUR);
}

static void keep_mutual(Pairs *pairs)
{
    size_t kept = 0;
    FOR_EACH (pair, *pairs)
        if (kind_needs_all(pair->kind))
            pairs->items[kept++] = *pair;
    pairs->count = 2 * kept > pairs->count || kept >= LEAST_PAIRS ? kept : 0;
}

bool alignment_find(Member *member, const Member *known, const Clock *of_host)
{
    WebRank *rank = member->rank;
    Pairs pairs = {0};
    Values values = {0};
    if (member->channel->is_inferred)
        member->shift = find_shift(&pairs, member, known, of_host, &values);
    size_t unlike = find_pairs(&pairs, member, known, member->shift, 1), all = pairs.count;
    keep_mutual(&pairs);
    if (!pairs.count)
        find_pairs(&pairs, member, known, member->shift, 1);
    if (pairs.count) {
        Clock clock = rank->has_clock ? rank->clock : find_clock(&pairs, of_host, &values);
        bool is_sure =
            !member->channel->is_inferred && member->channel->from != OWN_RANK && member->channel->to != OWN_RANK;
        member->is_matched = is_sure || (RARE * unlike <= all && is_plausible(&pairs, member, &clock, &values));
        rank->clock = member->is_matched ? clock : rank->clock;
        rank->has_clock |= member->is_matched;
    }
    free(pairs.items);
    free(values.items);
    return member->is_matched;
}
