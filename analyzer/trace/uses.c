#include "trace/uses.h"

#include "base/sort.h"
#include "trace/mixes.h"

#include <math.h>

#define OWN_SAMPLE 0.98     /* of the work in a sample is one kernel's: two points of error at most */
#define OWN_ENOUGH 0.5      /* of a kernel's sampled time lies in samples of its own: less could miss a phase of it */
#define IDLE_TRAFFIC 0.0005 /* share of a sample that may be the GPU's own, and no kernel's */
#define PRIOR_SPREAD 0.3    /* of a share, before any sample is seen: about that of an even draw from 0 to 1 */
#define LEAST_NOISE 0.003   /* of a sample's share: the clocks agree within a microsecond or so */
#define MOST_DOUBT 0.05     /* the standard error of a share that is still given */
#define MOST_EXCESS 0.08    /* by which a solved share may lie below 0 or above 1: more shows that the model failed */
#define STRAY_SMS 0.05      /* active in a sample without recorded work: a skewed clock gives less */
#define OUTLIER 5.0         /* times the median sample's distance from a solution: noise alone never gets so far */
/* A kernel's use varies within a launch, in the same way each time. That passes for noise, but no number of samples
 * averages it out, and a short neighbour takes the blame. This much of the noise does so, in simulated steps. */
#define LASTING_NOISE 0.5
enum {
    MOST_REFITS = 2,    /* an outlier drags the first solution along, and the second finds what that hid */
    MOST_UNKNOWNS = 384 /* solving takes 50 ms. The kernels with the least time share the last */
};

/* Weights and lengths are in samples, and sums are of shares. */
typedef struct {
    double weight, own_weight;
    double fill; /* its weight, were its samples full of the same mix */
    double own_sums[USE_COUNT];
    double guess[USE_COUNT]; /* what was read, or else the mean over the work in its samples */
    double length;           /* of all its launches that ran alone */
    uint64_t runs;           /* of such launches in a row */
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

static void tally_runs(const Mixes *mixes, Tally *tallies)
{
    const CounterSample *middle = &mixes->samples.items[mixes->samples.count / 2];
    Index last = NONE;
    FOR_EACH (op, mixes->alone) {
        Index signature = trace_op(mixes->trace, *op)->signature;
        tallies[signature].length += share_of(trace_duration(mixes->trace, *op), middle->end - middle->start);
        tallies[signature].runs += signature != last;
        last = signature;
    }
}

/* `shares` may lie a little outside 0 to 1. */
static void settle(KernelUse *use, const Mixes *mixes, const double *shares, bool is_solved)
{
    KernelUse found = {
        .is_solved = is_solved, .was_sampled = true, .is_shared = counters_are_shared(mixes->trace, mixes->gpu)};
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

typedef struct {
    Term terms[MOST_UNKNOWNS];
    size_t count;
    double sides[USE_COUNT];
} Row;

/* The unknowns are how far each kernel lies from its guess. False if the sample holds none. */
static bool make_row(Row *row, const Mix *mix, const Tally *tallies)
{
    double rest = 0;
    row->count = 0;
    for (UseKind kind = 0; kind < USE_COUNT; kind++)
        row->sides[kind] = greater(0, counter_share(mix->sample, kind));
    FOR_EACH (part, mix->parts) {
        const Tally *tally = &tallies[part->unknown];
        for (UseKind kind = 0; kind < USE_COUNT; kind++)
            row->sides[kind] -= part->weight * tally->guess[kind];
        if (!tally->is_read && tally->unknown == MOST_UNKNOWNS - 1)
            rest += part->weight;
        else if (!tally->is_read)
            row->terms[row->count++] = (Term){tally->unknown, part->weight};
    }
    if (rest > 0)
        row->terms[row->count++] = (Term){MOST_UNKNOWNS - 1, rest};
    return row->count > 0;
}

static double pull_for(double noise)
{
    return noise * noise / (PRIOR_SPREAD * PRIOR_SPREAD);
}

/* How far a row may lie from a solution, and still count in the next. */
static double most_miss(const Ridge *ridge, Mixes *mixes, const Tally *tallies)
{
    ARRAY(int64_t) misses = {0};
    Row row;
    for (const Mix *mix; (mix = mixes_next(mixes));)
        if (make_row(&row, mix, tallies))
            ARRAY_ADD(misses, (int64_t)(COUNTER_FULL * lesser(1, ridge_miss(ridge, row.terms, row.count, row.sides))));
    SORT(misses, NULL);
    int64_t median = misses.count ? misses.items[misses.count / 2] : 0;
    free(misses.items);
    return OUTLIER * greater(LEAST_NOISE, (double)median / COUNTER_FULL);
}

/* Solves for the rows that agree with `earlier`, or with NULL for all. Returns their noise. */
static double fit(Ridge *ridge, const Ridge *earlier, Mixes *mixes, const Tally *tallies)
{
    double most = earlier ? most_miss(earlier, mixes, tallies) : 0;
    Row row;
    for (const Mix *mix; (mix = mixes_next(mixes));)
        if (make_row(&row, mix, tallies) && (!earlier || ridge_miss(earlier, row.terms, row.count, row.sides) <= most))
            ridge_add_row(ridge, row.terms, row.count, row.sides);
    double noise = greater(LEAST_NOISE, ridge_solve(ridge, pull_for(LEAST_NOISE)));
    if (noise > LEAST_NOISE && isfinite(noise))
        ridge_solve(ridge, pull_for(noise));
    return noise;
}

static void solve(Trace *trace, Mixes *mixes, Tally *tallies, const KeyedArray *left)
{
    for (Index i = 0; i < left->count; i++)
        tallies[left->items[i].index].unknown = (Index)min_of(i, MOST_UNKNOWNS - 1);
    Ridge ridge = ridge_new((size_t)min_of((int64_t)left->count, MOST_UNKNOWNS), USE_COUNT);
    tally_runs(mixes, tallies);
    double noise = fit(&ridge, NULL, mixes, tallies);
    /* One false sample, or one with a stranger's work in it, would count as noise in all the others. */
    for (int refit = 0; refit < MOST_REFITS && noise > LEAST_NOISE; refit++) {
        Ridge earlier = ridge;
        ridge = ridge_new(earlier.unknowns, USE_COUNT);
        noise = fit(&ridge, &earlier, mixes, tallies);
        bool is_settled = ridge.rows == earlier.rows;
        ridge_free(&earlier);
        if (is_settled)
            break;
    }
    for (size_t i = 0; i < left->count && i < MOST_UNKNOWNS - 1; i++) {
        const Tally *tally = &tallies[left->items[i].index];
        double doubt = noise * greater(sqrt(ridge.variances[i]), LASTING_NOISE * (double)tally->runs / tally->length);
        if (doubt > MOST_DOUBT || !stands_out(tally, mixes))
            continue;
        double shares[USE_COUNT];
        for (UseKind kind = 0; kind < USE_COUNT; kind++)
            shares[kind] = tally->guess[kind] + ridge.values[i * USE_COUNT + kind];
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
