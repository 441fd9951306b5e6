#include "job/blame.h"

#include "job/excess.h"

#define NOTABLE_GAIN 0.03 /* of a step: with less to win from balancing, no rank is named */
#define RARE_GAIN 0.01    /* the same, if one stall is as long as a whole step */
/* A rank that is waited for so long is named, even if something else sets the pace. */
#define LONG_WAIT 0.1   /* of a step, or of the others' time in collectives */
#define PLAIN_WAIT 0.05 /* of a step, at least, in the second case: healthy GPUs of one kind differ by less */
#define HOLDS_UP 0.25   /* of its excess, that the job loses by a rank once the others are cured */
#define MINOR 0.15      /* of the worst rank's cost */
enum {
    MOST_TRIED = 16,         /* suspects that get a replay each; the others are of a kind with those */
    NODES_REPLAYED = 8000000 /* for those, in all: a second or two */
};

typedef struct {
    Suspect *suspect;
    Time loss; /* the job's, by it alone */
} Culprit;

typedef ARRAY(Culprit) Culprits;

static int compare_culprits(const void *left, const void *right)
{
    const Culprit *a = left, *b = right;
    return a->loss != b->loss ? compare(b->loss, a->loss) : compare(a->suspect - b->suspect, 0);
}

static Time replay_with(const Web *web, const Relief *relief, bool is_by_waiting)
{
    JointTimes times = joint_replay(web, (Trial){.relief = relief});
    return is_by_waiting ? times.communicating : times.step;
}

/* With every suspect relieved, each in turn gets its excess back. Two ranks that are equally late both show so. */
static Culprits try_suspects(const Excess *excess, Relief *relief, bool is_by_waiting)
{
    const Web *web = excess->web;
    Culprits culprits = {0};
    Time balanced = replay_with(web, relief, is_by_waiting), most = 0;
    int64_t tries = min_of(MOST_TRIED, 2 + NODES_REPLAYED / (int64_t)web->nodes.count);
    double kept[SIDES] = {1, 1}; /* of the last one's excess that was tried */
    FOR_EACH (suspect, excess->suspects) {
        if (tries-- > 0) {
            excess_relieve(excess, suspect, relief, false);
            kept[suspect->side] = share_of(replay_with(web, relief, is_by_waiting) - balanced, suspect->cost);
            excess_relieve(excess, suspect, relief, true);
        }
        Time loss = (Time)(lesser(1, kept[suspect->side]) * (double)suspect->cost);
        if (kept[suspect->side] >= HOLDS_UP || share_of(loss, web->across->untraced_step) >= NOTABLE_GAIN)
            ARRAY_ADD(culprits, {suspect, loss});
        most = max_of(most, loss);
    }
    if (culprits.count)
        qsort(culprits.items, culprits.count, sizeof(Culprit), compare_culprits);
    while (culprits.count && (double)ARRAY_LAST(culprits)->loss < MINOR * (double)most &&
           share_of(ARRAY_LAST(culprits)->loss, web->across->untraced_step) < NOTABLE_GAIN)
        culprits.count--;
    return culprits;
}

/* A matched rank that is not late, or else any other. */
static const WebRank *find_peer(const Web *web, const WebRank *late)
{
    const WebRank *peer = late;
    FOR_EACH (rank, web->ranks) {
        if (rank->is_timed && !web->across->ranks[rank->place].is_late)
            return rank;
        peer = rank->is_timed && rank != late ? rank : peer;
    }
    return peer;
}

/* Names the kernel that takes most longer. True if most of the added time is in kernels that launch more. */
static bool compare_kernels(const Sketch *late, const Sketch *peer, Text *name)
{
    Time most = 0, with_more = 0, with_same = 0;
    FOR_EACH (kernel, late->kernels) {
        SketchKernel usual = {0};
        FOR_EACH (other, peer->kernels)
            usual = other->name == kernel->name ? *other : usual;
        Time more = max_of(0, kernel->ns - usual.ns);
        *name = more > most ? kernel->name : *name;
        most = max_of(most, more);
        bool launches_more =
            share_of(kernel->threads - usual.threads, kernel->threads) > share_of(more, kernel->ns) / 2;
        time_add(launches_more ? &with_more : &with_same, more);
    }
    return with_more > with_same;
}

static bool is_same_stall(const SketchStall *a, const SketchStall *b)
{
    return a->state == b->state && a->chore == b->chore && a->file == b->file && a->line == b->line &&
           (a->state || a->name == b->name);
}

/* The mean over a rank's steps. */
static double time_in_stall(const Web *web, const WebRank *rank, const SketchStall *stall)
{
    double sum = 0;
    FOR_EACH (step, rank->sketch->steps)
        for (size_t i = 0; i < STALLS_IN_STEP; i++)
            if (step->stalls[i].stall != NONE &&
                is_same_stall(&rank->sketch->stalls.items[step->stalls[i].stall], stall))
                sum += web->steps.items[rank->first_step + (step - rank->sketch->steps.items)].weight *
                       (double)step->stalls[i].ns;
    return sum;
}

/* The one that is longest in the late steps, beyond what it usually takes on a rank that is on time. NULL if none is.
 */
static const SketchStall *stall_to_blame(const Excess *excess, const Suspect *suspect, const WebRank *peer)
{
    const Web *web = excess->web;
    const WebRank *rank = &web->ranks.items[suspect->rank];
    const Sketch *sketch = rank->sketch;
    double *times = memory_new(sketch->stalls.count, sizeof *times), most = 0;
    for (Index step = 0; step < sketch->steps.count; step++) {
        const SketchStep *own = &sketch->steps.items[step];
        for (size_t i = 0; i < STALLS_IN_STEP && excess_in_step(excess, suspect, step); i++)
            if (own->stalls[i].stall != NONE)
                times[own->stalls[i].stall] +=
                    web->steps.items[rank->first_step + step].weight * (double)own->stalls[i].ns;
    }
    const SketchStall *best = NULL;
    for (size_t i = 0; i < sketch->stalls.count; i++) {
        double more = times[i] > 0 ? times[i] - suspect->share * time_in_stall(web, peer, &sketch->stalls.items[i]) : 0;
        best = more > most ? &sketch->stalls.items[i] : best;
        most = greater(most, more);
    }
    free(times);
    return best;
}

static LateRank describe(const Excess *excess, const Suspect *suspect)
{
    const Web *web = excess->web;
    const WebRank *rank = &web->ranks.items[suspect->rank], *peer = find_peer(web, rank);
    LateRank late = {.rank = rank->place,
                     .late_by = (Time)((double)suspect->cost / suspect->share),
                     .cost = suspect->cost,
                     .step_share = lesser(1, suspect->share)};
    if (suspect->side == SIDE_GPU) {
        bool does_more = compare_kernels(rank->sketch, peer->sketch, &late.name);
        /* Means over all steps say little of a few. */
        does_more = 2 * suspect->share > 1 ? does_more : suspect->does_more;
        late.reason = does_more || rank->sharers > 1 ? LATE_MORE_WORK : LATE_SLOWER_KERNELS;
        return late;
    }
    double stalls = 0;
    for (Index i = 0; i < rank->sketch->steps.count; i++)
        stalls += web->steps.items[rank->first_step + i].weight * (double)excess_of_stalls(excess, suspect, i);
    late.reason = 2 * stalls > (double)suspect->cost ? LATE_HOST_GAP : LATE_SLOW_HOST;
    const SketchStall *stall = late.reason == LATE_HOST_GAP ? stall_to_blame(excess, suspect, peer) : NULL;
    if (stall) {
        late.state = stall->state;
        late.chore = stall->chore;
        late.name = stall->name;
        late.file = stall->file;
        late.line = stall->line;
        late.cure = stall->cure;
        late.is_in_call = stall->is_call;
    }
    return late;
}

static void mark_cells(const Excess *excess, const Suspect *suspect)
{
    const Web *web = excess->web;
    const WebRank *rank = &web->ranks.items[suspect->rank];
    for (Index i = 0; i < rank->sketch->steps.count; i++) {
        Index column = web->steps.items[rank->first_step + i].column;
        if (column == NONE)
            continue;
        StepCell *cell = &web->across->cells[rank->place * web->across->steps.count + column];
        cell->late_by = max_of(cell->late_by, excess_in_step(excess, suspect, i));
    }
}

static void name_culprits(const Excess *excess, const Culprits *culprits)
{
    Across *across = excess->web->across;
    Indices firsts = {0}; /* a rank that is late on both sides is named for the worse */
    double shares = 0;
    FOR_EACH (culprit, *culprits) {
        RankAcross *rank = &across->ranks[excess->web->ranks.items[culprit->suspect->rank].place];
        mark_cells(excess, culprit->suspect);
        if (!rank->is_late)
            ARRAY_ADD(firsts, (Index)(culprit->suspect - excess->suspects.items));
        rank->is_late = true;
    }
    double most = 0;
    FOR_EACH (first, firsts) {
        ARRAY_ADD(across->late, describe(excess, &excess->suspects.items[*first]));
        shares += ARRAY_LAST(across->late)->step_share;
        most = greater(most, ARRAY_LAST(across->late)->step_share);
    }
    across->rotates = firsts.count > 1 && 3 * most < 2 * lesser(1, shares);
    free(firsts.items);
}

static bool is_long_waited_for(const Excess *excess, const Relief *relief)
{
    const Web *web = excess->web;
    Time balanced = replay_with(web, relief, true), saved = replay_with(web, NULL, true) - balanced;
    Time step = web->across->untraced_step;
    /* Those are means over all ranks, and a lone suspect does not wait. */
    Time by_others = saved + (excess->suspects.count == 1 ? saved / max_of(1, (int64_t)web->ranks.count - 1) : 0);
    return share_of(saved, step) >= LONG_WAIT ||
           (share_of(by_others, step) >= PLAIN_WAIT && share_of(by_others, balanced + by_others) > LONG_WAIT);
}

Relief *blame_find(const Web *web)
{
    Relief *relief = memory_new(web->steps.count, sizeof *relief);
    Excess excess = excess_find(web);
    Time worst = 0, step = web->across->untraced_step;
    FOR_EACH (suspect, excess.suspects) {
        excess_relieve(&excess, suspect, relief, true);
        worst = max_of(worst, suspect->worst);
    }
    double gain = worst ? greater(0, share_of(step - replay_with(web, relief, false), step)) : 0;
    web->across->gains[JOB_BALANCED] = gain;
    bool gains = gain >= (worst >= web->median_step ? RARE_GAIN : NOTABLE_GAIN);
    if (gains || (worst && is_long_waited_for(&excess, relief))) {
        Culprits culprits = try_suspects(&excess, relief, !gains);
        name_culprits(&excess, &culprits);
        free(culprits.items);
    }
    excess_free(&excess);
    return relief;
}
