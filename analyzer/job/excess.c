#include "job/excess.h"

#include "job/quantile.h"

#include <math.h>

#define ALWAYS_LATE 0.04   /* of a step, in the median one: healthy GPUs of one kind differ by less */
#define SOMETIMES_LATE 0.1 /* of a step, in any one */
#define SIGMAS 6.0         /* of the noise: no step of a million strays so far by chance */
#define UNEVEN \
    0.04 /* of a step: kernels whose time has a greater deviation get work of varying size, which is no noise */
#define MORE_WORK 1.02            /* times the operations or threads, which do not vary by chance */
#define OTHER_STEPS 1.5           /* times the job's mean step: the rank has cut the run differently */
#define TURN (2500 * MICROSECOND) /* that a context has the GPU for */
enum {
    LEAST_CROWD = 8 /* ranks, for their spread to mean anything */
};

/* Makes the figures of a rank with longer or shorter steps those of the job's. */
static double scale_of(const Web *web, const WebRank *rank)
{
    double scale = share_of(web->mean_step, rank->sketch->mean_step);
    return scale > OTHER_STEPS || scale * OTHER_STEPS < 1 ? scale : 1;
}

static Norm norm_of_step(const Web *web, const WebRank *rank, Index step)
{
    const SketchStep *own = &rank->sketch->steps.items[step];
    Norm norm = {{own->own[OWN_KERNELS], own->own[OWN_STALLS] + own->own[OWN_LAUNCHING]},
                 own->own[OWN_STALLS],
                 own->ops,
                 own->threads,
                 web->steps.items[rank->first_step + step].waiting};
    double scale = scale_of(web, rank);
    int64_t *figures[] = {&norm.own[SIDE_GPU], &norm.own[SIDE_HOST], &norm.stalls,
                          &norm.ops,           &norm.threads,        &norm.most_waiting};
    for (size_t i = 0; scale != 1 && i < COUNT_OF(figures); i++)
        *figures[i] = (int64_t)lesser(scale * (double)*figures[i], (double)UINT32_MAX * MILLISECOND);
    return norm;
}

typedef ARRAY(Norm) Norms;

static Norm median_norm(const Norms *norms, Values *values)
{
    Norm median = {0};
    int64_t *figures[] = {&median.own[SIDE_GPU], &median.own[SIDE_HOST], &median.stalls, &median.ops, &median.threads};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        FOR_EACH (norm, *norms) {
            const int64_t own[] = {norm->own[SIDE_GPU], norm->own[SIDE_HOST], norm->stalls, norm->ops, norm->threads};
            ARRAY_ADD(*values, own[i]);
            median.most_waiting = max_of(median.most_waiting, norm->most_waiting);
        }
        *figures[i] = values_take_median(values);
    }
    return median;
}

static Norm *find_norms(const Web *web, Values *values)
{
    size_t count = web->across->steps.count;
    Norms *columns = memory_new(count, sizeof *columns), medians = {0};
    FOR_EACH (rank, web->ranks)
        for (Index i = 0; i < rank->sketch->steps.count; i++)
            if (web->steps.items[rank->first_step + i].column != NONE)
                ARRAY_ADD(columns[web->steps.items[rank->first_step + i].column], norm_of_step(web, rank, i));
    for (size_t i = 0; i < count; i++) {
        ARRAY_ADD(medians, median_norm(&columns[i], values));
        free(columns[i].items);
    }
    free(columns);
    ARRAY_ADD(medians, median_norm(&medians, values));
    return medians.items;
}

static const Norm *norm_for(const Excess *excess, const WebRank *rank, Index step)
{
    Index column = excess->web->steps.items[rank->first_step + step].column;
    return &excess->norms[column == NONE ? excess->web->across->steps.count : column];
}

static bool does_more(const Norm *own, const Norm *usual)
{
    return (double)own->ops > MORE_WORK * (double)usual->ops ||
           (double)own->threads > MORE_WORK * (double)usual->threads;
}

/* On a shared GPU, the same kernels take longer on whichever rank loses its turn in the middle of them. */
static Time plain_excess(const Excess *excess, const WebRank *rank, Side side, Index step)
{
    Norm own = norm_of_step(excess->web, rank, step);
    const Norm *usual = norm_for(excess, rank, step);
    Time more = own.own[side] - usual->own[side];
    bool may_be_turns = side == SIDE_GPU && rank->sharers > 1 && !does_more(&own, usual) &&
                        more < rank->sharers * TURN + usual->own[side] / 2;
    return may_be_turns ? min_of(0, more) : more;
}

Time excess_in_step(const Excess *excess, const Suspect *suspect, Index step)
{
    Time more = plain_excess(excess, &excess->web->ranks.items[suspect->rank], suspect->side, step);
    return more >= suspect->least ? more : 0;
}

Time excess_of_stalls(const Excess *excess, const Suspect *suspect, Index step)
{
    const WebRank *rank = &excess->web->ranks.items[suspect->rank];
    Time more = norm_of_step(excess->web, rank, step).stalls - norm_for(excess, rank, step)->stalls;
    return suspect->side == SIDE_HOST ? max_of(0, min_of(more, excess_in_step(excess, suspect, step))) : 0;
}

void excess_relieve(const Excess *excess, const Suspect *suspect, Relief *relief, bool is_relieved)
{
    const WebRank *rank = &excess->web->ranks.items[suspect->rank];
    for (Index i = 0; i < rank->sketch->steps.count; i++) {
        Norm own = norm_of_step(excess->web, rank, i);
        Time more = is_relieved ? excess_in_step(excess, suspect, i) : 0,
             stalls = min_of(more, excess_of_stalls(excess, suspect, i));
        float *of = relief[rank->first_step + i].of;
        if (suspect->side == SIDE_GPU) {
            of[OWN_KERNELS] = (float)share_of(more, own.own[SIDE_GPU]);
        } else {
            of[OWN_STALLS] = (float)share_of(stalls, own.stalls);
            of[OWN_LAUNCHING] = (float)lesser(1, share_of(more - stalls, own.own[SIDE_HOST] - own.stalls));
        }
    }
}

/* The standard deviation of a rank's own time from step to step. It is taken from the quicker steps, since up to half
 * may have a fault: of a normal distribution, 0.9 deviations lie between these two quantiles. */
static double find_noise(const Web *web, Side side, Values *values)
{
    static const double low = 0.1, high = 0.35, between = 0.9, base = 0.25;
    Values all = {0};
    FOR_EACH (rank, web->ranks) {
        for (Index i = 0; i < rank->sketch->steps.count; i++)
            if (web->steps.items[rank->first_step + i].column != NONE)
                ARRAY_ADD(*values, norm_of_step(web, rank, i).own[side]);
        values_sort(values);
        FOR_EACH (value, *values)
            ARRAY_ADD(all, *value - values_at(values, base));
        values->count = 0;
    }
    values_sort(&all);
    double noise = (double)(values_at(&all, high) - values_at(&all, low)) / between;
    free(all.items);
    return noise;
}

/* Each rank's median excess, and what one must reach to stand out from the others'. The caller frees them. */
static Time *find_habits(const Excess *excess, Side side, Values *values, double *least)
{
    static const double low = 0.16; /* one deviation below the median */
    const Web *web = excess->web;
    Time *habits = memory_new(web->ranks.count, sizeof *habits);
    Values all = {0};
    FOR_EACH (rank, web->ranks) {
        for (Index i = 0; i < rank->sketch->steps.count; i++)
            if (web->steps.items[rank->first_step + i].column != NONE)
                ARRAY_ADD(*values, plain_excess(excess, rank, side, i));
        habits[rank - web->ranks.items] = values_take_median(values);
        if (rank->is_timed)
            ARRAY_ADD(all, habits[rank - web->ranks.items]);
    }
    values_sort(&all);
    /* Ranks with far less to do, as at the end of a pipeline, are no noise. */
    double spread = all.count >= LEAST_CROWD ? (double)(values_at(&all, 0.5) - values_at(&all, low)) : 0;
    *least = lesser(SIGMAS * spread, SOMETIMES_LATE * (double)web->median_step);
    free(all.items);
    return habits;
}

/* A rank that holds others up waits less than they do, or, where they take turns to wait, is waited for about as long
 * as it is late. Any other was held by a wait that the trace hides. */
static void weigh_suspect(Excess *excess, Suspect suspect)
{
    const Web *web = excess->web;
    const WebRank *rank = &web->ranks.items[suspect.rank];
    double cost = 0, waits_less = 0, waited_for = 0, with_more = 0;
    for (Index i = 0; i < rank->sketch->steps.count; i++) {
        const WebStep *step = &web->steps.items[rank->first_step + i];
        Time more = step->column == NONE ? 0 : excess_in_step(excess, &suspect, i);
        if (!more)
            continue;
        Norm own = norm_of_step(web, rank, i);
        const Norm *usual = norm_for(excess, rank, i);
        Time most_waiting =
            max_of(usual->most_waiting, max_of(usual[-(step->column > 0)].most_waiting,
                                               usual[step->column + 1 < web->across->steps.count].most_waiting));
        cost += step->weight * (double)more;
        waits_less += step->weight * (double)(most_waiting - own.most_waiting);
        waited_for += step->weight * (double)min_of(more, step->waited_for);
        with_more += does_more(&own, usual) ? step->weight * (double)more : 0;
        suspect.share += step->weight;
        suspect.worst = max_of(suspect.worst, more);
    }
    suspect.cost = (Time)cost;
    suspect.does_more = 2 * with_more > cost;
    if (suspect.cost &&
        (2 * waits_less >= suspect.share * ALWAYS_LATE * (double)web->median_step || 2 * waited_for >= cost))
        ARRAY_ADD(excess->suspects, suspect);
}

static int compare_suspects(const void *left, const void *right)
{
    const Suspect *a = left, *b = right;
    return a->cost != b->cost   ? compare(b->cost, a->cost)
           : a->rank != b->rank ? compare(a->rank, b->rank)
                                : compare(a->side, b->side);
}

Excess excess_find(const Web *web)
{
    Values values = {0};
    Excess excess = {web, find_norms(web, &values), {0}};
    for (Side side = 0; side < SIDES; side++) {
        double noise = SIGMAS * find_noise(web, side, &values), always, step = (double)web->median_step;
        Time *habits = find_habits(&excess, side, &values, &always);
        always = greater(always, greater(ALWAYS_LATE * step, 2 * noise / sqrt((double)web->across->steps.count + 3)));
        bool is_uneven = side == SIDE_GPU && noise > SIGMAS * UNEVEN * step;
        Time sometimes = (Time)greater(1, greater(SOMETIMES_LATE * step, is_uneven ? 0 : noise));
        for (Index rank = 0; rank < web->ranks.count; rank++)
            weigh_suspect(
                &excess,
                (Suspect){.rank = rank, .side = side, .least = (double)habits[rank] >= always ? 1 : sometimes});
        free(habits);
    }
    if (excess.suspects.count)
        qsort(excess.suspects.items, excess.suspects.count, sizeof(Suspect), compare_suspects);
    free(values.items);
    return excess;
}

void excess_free(Excess *excess)
{
    free(excess->norms);
    free(excess->suspects.items);
}
