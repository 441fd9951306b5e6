#include "job/columns.h"

#include "job/quantile.h"

#define MOST_RARE 0.9 /* of the steps that the slow ones can stand for */

static void add_up(Web *web, const WebRank *rank, bool *meets)
{
    WebStep *steps = web->steps.items + rank->first_step;
    for (Index i = 0; i < rank->sketch->nodes.count; i++) {
        const SketchNode *own = &rank->sketch->nodes.items[i];
        const WebNode *node = &web->nodes.items[rank->first_node + i];
        time_add(&steps[own->step].waiting, node->joined - node->start);
        time_add(&steps[own->step].moving, node->end - node->joined);
        /* What it computes beside a collective hides the wait first. */
        time_add(&steps[own->step].hidden,
                 max_of(0, (Time)(own->hidden * (double)(node->end - node->start)) - (node->joined - node->start)));
        for (Index call = node->first_call; call < node[1].first_call; call++)
            *meets |= web->calls[call].meeting != NONE;
    }
    for (Index i = 1; i < rank->sketch->steps.count; i++)
        steps[i].length = max_of(0, columns_time(web, rank, i).end - columns_time(web, rank, i).start);
}

static bool counts(const Web *web, const WebRank *rank, Index step, bool is_strict)
{
    const WebStep *own = &web->steps.items[rank->first_step + step];
    return rank->sketch->steps.items[step].role >= STEP_TYPICAL && own->length && !(is_strict && own->is_spoilt);
}

/* The one with most steps that count, or NULL. */
static const WebRank *choose_reference(const Web *web, bool is_strict)
{
    const WebRank *best = NULL;
    size_t most = 0;
    FOR_EACH (rank, web->ranks) {
        size_t count = 0;
        for (Index i = 0; rank->is_timed && i < rank->sketch->steps.count; i++)
            count += counts(web, rank, i, is_strict);
        best = count > most ? rank : best;
        most = count > most ? count : most;
    }
    return best;
}

static Time shared_time(Interval a, Interval b)
{
    return min_of(a.end, b.end) - max_of(a.start, b.start);
}

/* The ranks of a pipeline may be half a step apart, so a step that fits two columns takes the first that is free. */
static void place_steps(Web *web, const WebRank *rank, const Intervals *columns, bool is_strict)
{
    size_t next = 0;
    for (Index i = 0; i < rank->sketch->steps.count; i++) {
        if (!counts(web, rank, i, is_strict))
            continue;
        Interval time = columns_time(web, rank, i);
        while (next < columns->count &&
               (columns->items[next].end <= time.start ||
                (next + 1 < columns->count &&
                 shared_time(columns->items[next + 1], time) > 2 * max_of(0, shared_time(columns->items[next], time)))))
            next++;
        if (next < columns->count && 4 * shared_time(columns->items[next], time) > time.end - time.start)
            web->steps.items[rank->first_step + i].column = (Index)next++;
    }
}

/* The slow steps that were kept stand for all slow ones by the time that they lose. */
static bool weigh(Web *web, const WebRank *rank)
{
    const Sketch *sketch = rank->sketch;
    WebStep *steps = web->steps.items + rank->first_step;
    double count[STEP_ROLES] = {0}, excess = 0;
    for (Index i = 0; i < sketch->steps.count; i++) {
        if (steps[i].column == NONE)
            continue;
        count[sketch->steps.items[i].role]++;
        excess += sketch->steps.items[i].role == STEP_RARE ? (double)(steps[i].length - sketch->median_step) : 0;
    }
    double rare = excess > 0 ? (double)sketch->rare_excess / excess / (double)max_of(1, sketch->steady_steps) : 0;
    rare = count[STEP_TYPICAL] > 0 ? lesser(rare, MOST_RARE / greater(1, count[STEP_RARE]))
                                   : 1 / greater(1, count[STEP_RARE]);
    for (Index i = 0; i < sketch->steps.count; i++)
        if (steps[i].column != NONE)
            steps[i].weight =
                sketch->steps.items[i].role == STEP_RARE ? rare : (1 - rare * count[STEP_RARE]) / count[STEP_TYPICAL];
    return count[STEP_TYPICAL] + count[STEP_RARE] > 0;
}

bool columns_find(Web *web)
{
    FOR_EACH (rank, web->ranks)
        add_up(web, rank, &rank->is_timed);
    const WebRank *reference = choose_reference(web, true);
    bool is_strict = reference;
    reference = reference ? reference : choose_reference(web, false);
    if (!reference)
        return false;
    Intervals columns = {0};
    for (Index i = 0; i < reference->sketch->steps.count; i++) {
        if (counts(web, reference, i, is_strict)) {
            ARRAY_ADD(columns, columns_time(web, reference, i));
            ARRAY_ADD(web->across->steps, reference->sketch->steps.items[i].number);
        }
    }
    Values medians = {0};
    FOR_EACH (rank, web->ranks) {
        if (rank->is_timed)
            place_steps(web, rank, &columns, is_strict);
        rank->is_timed = weigh(web, rank);
        if (rank->is_timed)
            ARRAY_ADD(medians, rank->sketch->median_step);
    }
    bool is_job = medians.count >= 2;
    web->median_step = values_take_median(&medians);
    web->across->has_steps = reference->sketch->has_steps;
    web->across->all_steps = reference->sketch->all_steps;
    web->across->steady_steps = reference->sketch->steady_steps;
    free(medians.items);
    free(columns.items);
    return is_job && web->median_step > 0;
}
