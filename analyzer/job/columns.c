#include "job/columns.h"

#include "job/quantile.h"

#define MOST_RARE 0.9 /* of the steps that the slow ones can stand for */

/* What a rank computes beside a collective hides the wait first. Kernels that overlap share their time. */
static void add_kernel(WebStep *step, const WebNode *node, double hidden_share, Time covered)
{
    double waiting = (double)(node->joined - node->start), moving = (double)(node->end - node->joined);
    double hidden = hidden_share * (waiting + moving);
    double new_waiting = (double)max_of(0, node->joined - max_of(node->start, covered));
    double new_moving = (double)max_of(0, node->end - max_of(node->joined, covered));
    time_add(&step->waiting, (Time)waiting);
    time_add(&step->idle, (Time)lesser(new_waiting, greater(0, waiting - hidden)));
    time_add(&step->moving, (Time)new_moving);
    time_add(&step->hidden, (Time)(new_moving * greater(0, hidden - waiting) / greater(1, moving)));
}

static void add_up(Web *web, const WebRank *rank, bool *meets)
{
    WebStep *steps = web->steps.items + rank->first_step;
    const WebNode *nodes = web->nodes.items + rank->first_node;
    Index *by_start = sort_order(&nodes->start, rank->sketch->nodes.count, sizeof *nodes);
    Time covered = LONG_AGO;
    for (Index i = 0; i < rank->sketch->nodes.count; i++) {
        const SketchNode *own = &rank->sketch->nodes.items[by_start[i]];
        const WebNode *node = &nodes[by_start[i]];
        add_kernel(&steps[own->step], node, own->hidden, covered);
        if (node->awaited != NONE) {
            Index last = web->part_nodes.items[web->across->meetings.items[node->awaited].last];
            WebStep *theirs = &web->steps.items[web_step_of(web, last)];
            theirs->waited_for = max_of(theirs->waited_for, node->joined - node->start);
        }
        /* One that is mostly hidden covers only what is counted as compute. */
        covered = 2 * own->hidden < 1 ? max_of(covered, node->end) : covered;
        for (Index call = node->first_call; call < node[1].first_call; call++)
            *meets |= web->calls[call].meeting != NONE;
    }
    free(by_start);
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

typedef struct {
    int64_t *offsets, *of_meeting; /* NEVER until they are known */
    bool *is_queued;
    Indices queue;
} Numbering;

static int64_t ordinal_of_call(const Sketch *sketch, Index call)
{
    return sketch->steps.items[sketch->nodes.items[sketch->calls.items[call].node].step].ordinal;
}

static Time shared_time(Interval a, Interval b)
{
    return min_of(a.end, b.end) - max_of(a.start, b.start);
}

/* Tells the meetings of a rank their step, and queues the ranks that those bring in. */
static void pass_on(const Web *web, const WebRank *rank, Numbering *numbering)
{
    for (Index i = 0; i < rank->sketch->calls.count; i++) {
        Index meeting = web->calls[rank->first_call + i].meeting;
        if (meeting == NONE || numbering->of_meeting[meeting] != NEVER)
            continue;
        numbering->of_meeting[meeting] = ordinal_of_call(rank->sketch, i) + numbering->offsets[rank - web->ranks.items];
        const Meeting *own = &web->across->meetings.items[meeting];
        for (Index part = own->first_part; part < own->end_part; part++) {
            Index other = web->nodes.items[web->part_nodes.items[part]].rank;
            if (!numbering->is_queued[other])
                ARRAY_ADD(numbering->queue, other);
            numbering->is_queued[other] = true;
        }
    }
}

/* For each rank, what makes its steps' ordinals those of the reference, by the meetings that they share; or NEVER.
 * Times would mislead in a pipeline, whose ranks are in one step at different times. The caller frees them. */
static int64_t *find_offsets(const Web *web, Index reference)
{
    static const double stray = 0.1; /* of its meetings may be in other steps than the two usual ones */
    Numbering numbering = {memory_new(web->ranks.count, sizeof(int64_t)),
                           memory_new(web->across->meetings.count, sizeof(int64_t)),
                           memory_new(web->ranks.count, sizeof(bool)),
                           {0}};
    for (size_t i = 0; i < web->ranks.count; i++)
        numbering.offsets[i] = i == reference ? 0 : NEVER;
    for (size_t i = 0; i < web->across->meetings.count; i++)
        numbering.of_meeting[i] = NEVER;
    numbering.is_queued[reference] = true;
    pass_on(web, &web->ranks.items[reference], &numbering);
    Values offsets = {0};
    for (size_t next = 0; next < numbering.queue.count; next++) {
        const WebRank *rank = &web->ranks.items[numbering.queue.items[next]];
        offsets.count = 0;
        for (Index i = 0; i < rank->sketch->calls.count; i++) {
            Index meeting = web->calls[rank->first_call + i].meeting;
            if (meeting != NONE && numbering.of_meeting[meeting] != NEVER)
                ARRAY_ADD(offsets, numbering.of_meeting[meeting] - ordinal_of_call(rank->sketch, i));
        }
        values_sort(&offsets);
        if (values_at(&offsets, 1 - stray) - values_at(&offsets, stray) > 1)
            continue;
        numbering.offsets[rank - web->ranks.items] = values_at(&offsets, 0.5);
        pass_on(web, rank, &numbering);
    }
    void *arrays[] = {offsets.items, numbering.of_meeting, numbering.is_queued, numbering.queue.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    return numbering.offsets;
}

static void place_by_ordinal(Web *web, const WebRank *rank, const KeyedArray *ordinals, int64_t offset, bool is_strict)
{
    for (Index i = 0; i < rank->sketch->steps.count; i++) {
        int64_t ordinal = rank->sketch->steps.items[i].ordinal + offset;
        size_t column = COUNT_BELOW(*ordinals, ordinal);
        if (counts(web, rank, i, is_strict) && column < ordinals->count && ordinals->items[column].key == ordinal)
            web->steps.items[rank->first_step + i].column = (Index)column;
    }
}

/* For a rank whose steps are of another length, or that shares no meeting with the reference. */
static void place_by_time(Web *web, const WebRank *rank, const Intervals *columns, bool is_strict)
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

/* A step that few ranks have gives no measure of what is usual in it. */
static void drop_thin_columns(Web *web)
{
    Indices *numbers = &web->across->steps;
    Index *places = memory_new(numbers->count, sizeof *places), most = 0, kept = 0;
    FOR_EACH (step, web->steps)
        if (step->column != NONE)
            most = (Index)max_of(most, ++places[step->column]);
    for (size_t i = 0; i < numbers->count; i++) {
        places[i] = 3 * places[i] > 2 * most ? kept++ : NONE;
        if (places[i] != NONE)
            numbers->items[places[i]] = numbers->items[i];
    }
    numbers->count = kept;
    FOR_EACH (step, web->steps)
        step->column = step->column == NONE ? NONE : places[step->column];
    free(places);
}

/* For each of the job's steps: whether it is slow on any rank. The caller frees them. */
static bool *find_rare_columns(const Web *web)
{
    bool *is_rare = memory_new(web->across->steps.count, sizeof *is_rare);
    FOR_EACH (rank, web->ranks)
        for (Index i = 0; i < rank->sketch->steps.count; i++)
            if (web->steps.items[rank->first_step + i].column != NONE && rank->sketch->steps.items[i].role == STEP_RARE)
                is_rare[web->steps.items[rank->first_step + i].column] = true;
    return is_rare;
}

/* The slow steps that were kept stand for all slow ones by the time that they lose. */
static bool weigh(Web *web, const WebRank *rank, const bool *is_rare)
{
    const Sketch *sketch = rank->sketch;
    WebStep *steps = web->steps.items + rank->first_step;
    double typical = 0, rare = 0, excess = 0;
    for (Index i = 0; i < sketch->steps.count; i++) {
        if (steps[i].column == NONE)
            continue;
        *(is_rare[steps[i].column] ? &rare : &typical) += 1;
        excess += sketch->steps.items[i].role == STEP_RARE ? (double)(steps[i].length - sketch->median_step) : 0;
    }
    double weight = (excess > 0 ? (double)sketch->rare_excess / excess : 1) / (double)max_of(1, sketch->steady_steps);
    weight = typical > 0 ? lesser(weight, MOST_RARE / greater(1, rare)) : 1 / greater(1, rare);
    for (Index i = 0; i < sketch->steps.count; i++)
        if (steps[i].column != NONE)
            steps[i].weight = is_rare[steps[i].column] ? weight : (1 - weight * rare) / typical;
    return typical + rare > 0;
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
    KeyedArray ordinals = {0};
    for (Index i = 0; i < reference->sketch->steps.count; i++) {
        if (counts(web, reference, i, is_strict)) {
            ARRAY_ADD(columns, columns_time(web, reference, i));
            ARRAY_ADD(ordinals, {reference->sketch->steps.items[i].ordinal, i});
            ARRAY_ADD(web->across->steps, reference->sketch->steps.items[i].number);
        }
    }
    int64_t *offsets = find_offsets(web, (Index)(reference - web->ranks.items));
    Values medians = {0}, means = {0};
    FOR_EACH (rank, web->ranks) {
        if (offsets[rank - web->ranks.items] != NEVER)
            place_by_ordinal(web, rank, &ordinals, offsets[rank - web->ranks.items], is_strict);
        else if (rank->is_timed)
            place_by_time(web, rank, &columns, is_strict);
    }
    drop_thin_columns(web);
    bool *is_rare = find_rare_columns(web);
    FOR_EACH (rank, web->ranks) {
        rank->is_timed = weigh(web, rank, is_rare);
        if (rank->is_timed) {
            ARRAY_ADD(medians, rank->sketch->median_step);
            ARRAY_ADD(means, rank->sketch->mean_step);
        }
    }
    web->mean_step = values_take_median(&means);
    bool is_job = medians.count >= 2;
    web->median_step = values_take_median(&medians);
    web->across->has_steps = reference->sketch->has_steps;
    web->across->all_steps = reference->sketch->all_steps;
    web->across->steady_steps = reference->sketch->steady_steps;
    void *arrays[] = {medians.items, means.items, columns.items, ordinals.items, offsets, is_rare};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    return is_job && web->median_step > 0;
}
