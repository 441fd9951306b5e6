#include "trace/uses.h"

#include "base/sort.h"
#include "trace/mixes.h"

#include <math.h>

#define OWN_SAMPLE 0.98    /* of the work in a sample is one kernel's: two points of error at most */
#define OWN_ENOUGH 0.5     /* of a kernel's sampled time lies in samples of its own: less could miss a phase of it */
#define IDLE_TRAFFIC 0.0005 /* share of a sample that may be the GPU's own, and no kernel's */
#define PRIOR_SPREAD 0.3   /* of a share, before any sample is seen: about that of an even draw from 0 to 1 */
#define LEAST_NOISE 0.003  /* of a sample's share: the clocks agree within a microsecond or so */
#define MOST_DOUBT 0.05    /* the standard error of a share that is still given */
#define MOST_EXCESS 0.08   /* by which a solved share may lie below 0 or above 1: more shows that the model failed */
#define STRAY_SMS 0.05     /* active in a sample without recorded work: a skewed clock gives less */
enum {
    MOST_UNKNOWNS = 384 /* solving takes 50 ms. The kernels with the least time share the last */
};

/* Weights are in samples, and sums are of shares. */
typedef struct {
    double weight, own_weight;
    double fill; /* its weight, were its samples full of the same mix */
    double own_sums[USE_COUNT];
    double guess[USE_COUNT]; /* what was read, or else the mean over the work in its samples */
    bool is_read;
    Index unknown;
} Tally;

static double weight_of(const Mix *mix)
{
    double sum = 0;
    FOR_EACH (part, mix->parts)
        sum += part->weight;
    return sum;
}

static void tally_samples(Mixes *mixes, Tally *tallies, Gpu *gpu)
{
    Interval span = {trace_op(mixes->trace, gpu->first_op)->start, trace_op(mixes->trace, gpu->end_op - 1)->end};
    for (const Mix *mix; (mix = mixes_next(mixes));) {
        double busy = weight_of(mix);
        if (mix->sample->start >= span.start && mix->sample->end <= span.end &&
            counter_share(mix->sample, USE_SMS) > busy + STRAY_SMS)
            time_add(&gpu->counting.stray, mix->sample->end - mix->sample->start);
        FOR_EACH (part, mix->parts) {
            Tally *tally = &tallies[part->unknown];
            bool is_own = part->weight >= OWN_SAMPLE * busy;
            tally->weight += part->weight;
            tally->own_weight += is_own ? busy : 0;
            tally->fill += part->weight / busy;
            for (UseKind kind = 0; kind < USE_COUNT; kind++) {
                double share = greater(0, counter_share(mix->sample, kind));
                tally->own_sums[kind] += is_own ? share : 0;
                tally->guess[kind] += share * part->weight / busy;
            }
        }
    }
}

/* `shares` may lie a little outside 0 to 1. */
static void settle(KernelUse *use, const Mixes *mixes, const double *shares, bool is_solved)
{
    KernelUse found = {.is_solved = is_solved, .was_sampled = true};
    for (UseKind kind = 0; kind < USE_COUNT; kind++) {
        if (shares[kind] < -MOST_EXCESS || shares[kind] > 1 + MOST_EXCESS)
            return;
        found.shares[kind] = mixes->has[kind] ? (float)lesser(greater(shares[kind], 0), 1) : -1;
        found.is_known |= mixes->has[kind];
    }
    if (!use->is_known)
        *use = found;
}

/* In samples that are mostly idle, their errors are magnified. */
static bool stands_out(const Tally *tally, const Mixes *mixes)
{
    return greater(IDLE_TRAFFIC, mixes->rounding) * tally->fill <= MOST_DOUBT * tally->weight;
}

/* Returns the signatures that are left to solve for, those with the most time first. */
static KeyedArray read_own_samples(Trace *trace, const Mixes *mixes, Tally *tallies)
{
    KeyedArray left = {0};
    for (Index i = 0; i < trace->signatures.count; i++) {
        Tally *tally = &tallies[i];
        if (tally->weight <= 0)
            continue;
        trace->uses[i].was_sampled = true;
        tally->is_read = tally->own_weight >= OWN_ENOUGH * tally->weight && stands_out(tally, mixes);
        for (UseKind kind = 0; kind < USE_COUNT; kind++)
            tally->guess[kind] = tally->is_read ? tally->own_sums[kind] / tally->own_weight
                                                : lesser(1, tally->guess[kind] / tally->weight);
        if (tally->is_read)
            settle(&trace->uses[i], mixes, tally->guess, false);
        else
            ARRAY_ADD(left, {(int64_t)(-tally->weight * COUNTER_FULL), i});
    }
    SORT(left, NULL);
    return left;
}

/* The unknowns are how far each kernel lies from its guess. */
static void add_rows(Ridge *ridge, Mixes *mixes, const Tally *tallies)
{
    Term terms[MOST_UNKNOWNS];
    for (const Mix *mix; (mix = mixes_next(mixes));) {
        double sides[USE_COUNT], rest = 0;
        size_t count = 0;
        for (UseKind kind = 0; kind < USE_COUNT; kind++)
            sides[kind] = greater(0, counter_share(mix->sample, kind));
        FOR_EACH (part, mix->parts) {
            const Tally *tally = &tallies[part->unknown];
            for (UseKind kind = 0; kind < USE_COUNT; kind++)
                sides[kind] -= part->weight * tally->guess[kind];
            if (!tally->is_read && tally->unknown == MOST_UNKNOWNS - 1)
                rest += part->weight;
            else if (!tally->is_read)
                terms[count++] = (Term){tally->unknown, part->weight};
        }
        if (rest > 0)
            terms[count++] = (Term){MOST_UNKNOWNS - 1, rest};
        if (count)
            ridge_add_row(ridge, terms, count, sides);
    }
}

static double pull_for(double noise)
{
    return noise * noise / (PRIOR_SPREAD * PRIOR_SPREAD);
}

static void solve(Trace *trace, Mixes *mixes, Tally *tallies, const KeyedArray *left)
{
    for (Index i = 0; i < left->count; i++)
        tallies[left->items[i].index].unknown = (Index)min_of(i, MOST_UNKNOWNS - 1);
    Ridge ridge = ridge_new((size_t)min_of((int64_t)left->count, MOST_UNKNOWNS), USE_COUNT);
    add_rows(&ridge, mixes, tallies);
    double noise = greater(LEAST_NOISE, ridge_solve(&ridge, pull_for(LEAST_NOISE)));
    if (isfinite(noise))
        ridge_solve(&ridge, pull_for(noise));
    for (size_t i = 0; i < left->count && i < MOST_UNKNOWNS - 1; i++) {
        if (noise * sqrt(ridge.variances[i]) > MOST_DOUBT || !stands_out(&tallies[left->items[i].index], mixes))
            continue;
        double shares[USE_COUNT];
        for (UseKind kind = 0; kind < USE_COUNT; kind++)
            shares[kind] = tallies[left->items[i].index].guess[kind] + ridge.values[i * USE_COUNT + kind];
        settle(&trace->uses[left->items[i].index], mixes, shares, true);
    }
    ridge_free(&ridge);
}

void uses_measure(Trace *trace)
{
    if (!trace->counters.count)
        return;
    trace->uses = memory_new(trace->signatures.count, sizeof *trace->uses);
    for (Index gpu = 0; gpu < trace->gpus.count; gpu++) {
        if (!counters_of_gpu(trace, gpu).count || trace->gpus.items[gpu].first_op == trace->gpus.items[gpu].end_op)
            continue;
        Mixes mixes = mixes_new(trace, gpu);
        Tally *tallies = memory_new(trace->signatures.count, sizeof *tallies);
        tally_samples(&mixes, tallies, &trace->gpus.items[gpu]);
        KeyedArray left = read_own_samples(trace, &mixes, tallies);
        if (left.count)
            solve(trace, &mixes, tallies, &left);
        free(left.items);
        free(tallies);
        mixes_free(&mixes);
    }
}
