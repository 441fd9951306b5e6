#include "job/cuts.h"

#include "base/sort.h"

enum {
    MOST_STEPS_WHOLE = 24, /* about as many as the blocks and the slow steps below come to */
    MOST_CALLS_WHOLE = 400,
    MOST_BLOCKS = 3,       /* two ranks whose windows differ then still share one */
    BLOCK_STEPS = 4,       /* after a lead-in. A pipeline's ranks may be a step apart, which costs the first and last */
    SLOW_STEPS = 2,        /* one after the other, which shows whether the late rank changes */
    LONGEST_PERIOD = 2048, /* calls */
    LEAST_PART = 16        /* calls, in a long run that has no steps */
};

typedef struct {
    Index call;
    int64_t key; /* about the same on every rank, and rising */
    Time length;
    bool is_steady;
} Candidate;

typedef ARRAY(Candidate) Candidates;

static int64_t median_of(KeyedArray *values)
{
    SORT(*values, NULL);
    int64_t median = values->count ? values->items[(values->count - 1) / 2].key : 0;
    free(values->items);
    return median;
}

/* How many of a channel's calls the median steady step issues. */
static int64_t count_in_step(const RankCalls *calls, const Indices *own, const Steps *steps)
{
    KeyedArray counts = {0};
    size_t next = 0;
    for (Index i = steps->first; i < steps->end; i++) {
        const Interval *issue = &steps->all.items[i].issue;
        int64_t count = 0;
        for (; next < own->count && calls->all.items[own->items[next]].issued < issue->end; next++)
            count += calls->all.items[own->items[next]].issued >= issue->start;
        ARRAY_ADD(counts, {count, i});
    }
    return median_of(&counts);
}

/* After how many calls their kinds and sizes repeat, in the second half; or 1. */
static int64_t find_period(const RankCalls *calls, const Indices *own)
{
    size_t half = own->count / 2,
           end = (size_t)min_of((int64_t)(own->count - own->count / 8), (int64_t)half + 2L * LONGEST_PERIOD);
    for (size_t period = 1; period <= half && period <= LONGEST_PERIOD; period++) {
        size_t i = half;
        for (; i < end; i++) {
            const SketchCall *a = &calls->all.items[own->items[i]].call,
                             *b = &calls->all.items[own->items[i - period]].call;
            if (a->kind != b->kind || a->bytes != b->bytes)
                break;
        }
        if (i == end)
            return (int64_t)period;
    }
    return 1;
}

/* The channel that is in every step and reaches most ranks. Returns its calls, and how many of them make a step. */
static Indices choose_channel(const RankCalls *calls, const Steps *steps, int64_t *in_step, bool *has_steps)
{
    Indices *own = memory_new(calls->channels.count, sizeof *own);
    for (Index i = 0; i < calls->all.count; i++)
        ARRAY_ADD(own[calls->all.items[i].call.channel], i);
    size_t best = 0;
    int64_t best_merit = -1;
    for (size_t i = 0; i < calls->channels.count; i++) {
        const SketchChannel *channel = &calls->channels.items[i];
        int64_t count = own[i].count > 1 ? count_in_step(calls, &own[i], steps) : 0;
        int64_t reach = channel->from != channel->to ? 0 : channel->size == NONE ? 1 : channel->size;
        int64_t merit = count ? (int64_t)UINT32_MAX + reach : (int64_t)own[i].count;
        if (merit > best_merit) {
            best = i;
            best_merit = merit;
            *in_step = count;
        }
    }
    Indices chosen = own[best];
    for (size_t i = 0; i < calls->channels.count; i++)
        if (i != best)
            free(own[i].items);
    free(own);
    *has_steps = *in_step > 0 && (int64_t)chosen.count >= 2 * *in_step;
    if (!*has_steps)
        *in_step = find_period(calls, &chosen);
    while (!*has_steps && chosen.count > MOST_CALLS_WHOLE && *in_step < LEAST_PART)
        *in_step *= 2;
    return chosen;
}

static Candidates find_candidates(const Selected *selected, Index gpu, const RankCalls *calls, Sketch *sketch)
{
    int64_t in_step = 0;
    Indices own = choose_channel(calls, &selected->gpus[gpu].steps, &in_step, &sketch->has_steps);
    Candidates all = {0};
    size_t steady = 0;
    FOR_EACH (place, own) {
        const RankCall *call = &calls->all.items[*place];
        const RankCall *last = all.count ? &calls->all.items[ARRAY_LAST(all)->call] : NULL;
        if ((call->call.number + 1) % (uint64_t)in_step || (last && last->op == call->op))
            continue;
        Time end = trace_op(selected->trace, call->op)->end;
        bool has_only_clock = sketch->opens_midway && calls->channels.items[call->call.channel].is_inferred;
        bool is_steady = last && selected_is_steady(selected, call->op) && selected_is_steady(selected, last->op);
        ARRAY_ADD(all, {*place, has_only_clock ? end : (int64_t)(call->call.number / (uint64_t)in_step % NEVER),
                        last ? max_of(0, end - trace_op(selected->trace, last->op)->end) : 0, is_steady});
        steady += is_steady;
    }
    for (size_t i = 1; !steady && i < all.count; i++)
        all.items[i].is_steady = selected->ops[calls->all.items[all.items[i].call].op];
    free(own.items);
    return all;
}

static void keep(uint8_t *roles, const Candidates *all, size_t step, StepRole role)
{
    if (step < all->count) {
        uint8_t wanted = (uint8_t)(1 + (!step ? STEP_ANCHOR : all->items[step].is_steady ? role : STEP_LEAD_IN));
        roles[step] = (uint8_t)max_of(roles[step], wanted);
    }
}

static bool is_slow(const Candidate *step, Time median)
{
    return step->is_steady && (double)step->length > STEP_SLOW * (double)median;
}

/* Steps that are timed, with a lead-in before them and that one's anchor. */
static void keep_timed(uint8_t *roles, const Candidates *all, size_t first, size_t count, Time median)
{
    keep(roles, all, first - 2, STEP_ANCHOR);
    keep(roles, all, first - 1, STEP_LEAD_IN);
    for (size_t step = first; step < first + count && step < all->count; step++)
        keep(roles, all, step, is_slow(&all->items[step], median) ? STEP_RARE : STEP_TYPICAL);
}

/* Other ranks may feel the stall a step earlier or later. */
static void keep_rare(uint8_t *roles, const Candidates *all, size_t step, Time median)
{
    keep_timed(roles, all, step - 1, 3, median);
    keep(roles, all, step + 2, STEP_LEAD_IN);
}

/* Blocks begin where the key passes a round number. Each brings the next steps that are nearly as slow as the slowest.
 */
static void keep_blocks(uint8_t *roles, const Candidates *all, const Indices *steady, Time median)
{
    const Candidate *steps = all->items, *slowest = &steps[steady->items[0]];
    FOR_EACH (step, *steady)
        slowest = steps[*step].length > slowest->length ? &steps[*step] : slowest;
    int64_t first = steps[steady->items[0]].key, last = steps[*ARRAY_LAST(*steady)].key, stride = 1;
    while (stride < NEVER && last / stride - first / stride > MOST_BLOCKS)
        stride *= 2;
    size_t blocks = 0, wanted_slow = 0;
    for (size_t i = 1; i < steady->count; i++) {
        size_t step = steady->items[i];
        if (blocks < MOST_BLOCKS && steps[step].key / stride != steps[steady->items[i - 1]].key / stride) {
            keep_timed(roles, all, step, BLOCK_STEPS, median);
            wanted_slow = ++blocks < MOST_BLOCKS ? SLOW_STEPS : wanted_slow;
        }
        if (wanted_slow && is_slow(&steps[step], median) &&
            4 * (steps[step].length - median) > slowest->length - median) {
            keep_rare(roles, all, step, median);
            wanted_slow--;
        }
    }
    if (is_slow(slowest, median))
        keep_rare(roles, all, (size_t)(slowest - steps), median);
}

/* For each candidate, 1 + its role, or 0. The caller frees them. */
static uint8_t *give_roles(const Candidates *all, Sketch *sketch)
{
    uint8_t *roles = memory_new(all->count, sizeof *roles);
    Indices steady = {0};
    KeyedArray lengths = {0};
    for (Index i = 0; i < all->count; i++) {
        if (all->items[i].is_steady) {
            ARRAY_ADD(steady, i);
            ARRAY_ADD(lengths, {all->items[i].length, i});
        }
    }
    sketch->median_step = median_of(&lengths);
    sketch->all_steps = (int64_t)all->count;
    sketch->steady_steps = (int64_t)steady.count;
    bool is_whole = steady.count <= MOST_STEPS_WHOLE ||
                    all->items[*ARRAY_LAST(steady)].call - all->items[steady.items[0]].call <= MOST_CALLS_WHOLE;
    FOR_EACH (step, steady) {
        time_add(&sketch->mean_step, all->items[*step].length / (Time)steady.count);
        if (is_slow(&all->items[*step], sketch->median_step))
            time_add(&sketch->rare_excess, all->items[*step].length - sketch->median_step);
        if (is_whole)
            keep_timed(roles, all, *step, 1, sketch->median_step);
    }
    if (!is_whole)
        keep_blocks(roles, all, &steady, sketch->median_step);
    free(steady.items);
    return roles;
}

Cuts cuts_choose(const Selected *selected, Index gpu, const RankCalls *calls, Sketch *sketch)
{
    Cuts cuts = {0};
    Candidates all = find_candidates(selected, gpu, calls, sketch);
    uint8_t *roles = give_roles(&all, sketch);
    for (size_t i = 0; i < all.count; i++) {
        if (!roles[i])
            continue;
        Index last = all.items[i].call;
        while (last + 1 < calls->all.count && calls->all.items[last + 1].op == calls->all.items[last].op)
            last++;
        const RankCall *call = &calls->all.items[last];
        bool follows = i && roles[i - 1];
        size_t number = sketch->has_steps ? COUNT_BELOW(selected->gpus[gpu].steps.all, call->issued + 1) : i + 1;
        ARRAY_ADD(cuts, {call->issued, call->start, last, (Index)number, (Index)i,
                         follows ? (StepRole)max_of(STEP_LEAD_IN, roles[i] - 1) : STEP_ANCHOR,
                         calls->all.items[i ? all.items[i - 1].call : 0].issued});
    }
    free(roles);
    free(all.items);
    return cuts;
}

Index cuts_find(const Cuts *cuts, Time issued, Time start)
{
    size_t step = COUNT_BELOW(*cuts, issued);
    while (step < cuts->count && cuts->items[step].issued == issued && cuts->items[step].start < start)
        step++;
    return (Index)step;
}
