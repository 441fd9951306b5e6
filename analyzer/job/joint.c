#include "job/joint.h"

#define BACK_TO_BACK 0.1 /* of the compute before a run of collectives: less between or beside them is nothing */

enum {
    STEPS_SPANNED = 64 /* by one lag, that are looked at: many only where an inner loop was taken for the step */
};

typedef enum {
    UNSEEN,
    OPEN,
    KNOWN
} State;

/* What one time follows. */
typedef struct {
    Index moment; /* or NONE, for nothing */
    Time delay;
} Spur;

/* Its moments are each node's start, each node's end, and for each meeting its last start. */
typedef struct {
    const Web *web;
    Trial trial;
    Index nodes;
    SketchLags *lags; /* for each rank */
    Index *run_heads; /* for each node in a run of collectives that starts early: the first of them. Or NULL */
    Time *advances;   /* the same: how much sooner its input is ready than the last one's */
    Time *times;
    uint8_t *states;
} Joint;

typedef struct {
    Index moment, next;
} Frame;

static Time kernels_in(const SketchLag *lag)
{
    return (Time)(lag->own[0][OWN_KERNELS] + lag->own[1][OWN_KERNELS]);
}

static const SketchLag *lags_of(const Joint *joint, Index node, Index *count)
{
    Index rank = joint->web->nodes.items[node].rank, own = node - joint->web->ranks.items[rank].first_node;
    const SketchLags *lags = &joint->lags[rank];
    *count = lags->first[own + 1] - lags->first[own];
    return *count ? &lags->all.items[lags->first[own]] : NULL;
}

/* The share that is taken away of one kind of time, over the steps from a lag's source up to the node's own. */
static double earlier_relief(const Joint *joint, const WebRank *rank, Index from, Index step, OwnKind kind)
{
    const Sketch *sketch = rank->sketch;
    Index first = sketch->nodes.items[from].step;
    first += first + 1 < step && from == sketch->steps.items[first].last_node;
    double all = 0, taken = 0;
    for (int64_t i = max_of(first, (int64_t)step - STEPS_SPANNED); i < step; i++) {
        all += (double)sketch->steps.items[i].own[kind];
        taken += (double)sketch->steps.items[i].own[kind] * joint->trial.relief[rank->first_step + i].of[kind];
    }
    return all > 0 ? taken / all : 0;
}

static Spur follow_lag(const Joint *joint, Index node, const SketchLag *lag, Time advance)
{
    const WebRank *rank = &joint->web->ranks.items[joint->web->nodes.items[node].rank];
    Index step = rank->sketch->nodes.items[node - rank->first_node].step;
    double relieved = 0;
    for (OwnKind kind = 0; joint->trial.relief && kind < OWN_KINDS; kind++) {
        relieved += joint->trial.relief[rank->first_step + step].of[kind] * lag->own[0][kind];
        if (lag->own[1][kind] > 0)
            relieved += earlier_relief(joint, rank, lag->from, step, kind) * lag->own[1][kind];
    }
    return (Spur){joint->nodes + rank->first_node + lag->from,
                  max_of(min_of(0, lag->lag), lag->lag - (Time)relieved - advance)};
}

/* In a run that starts early, each collective follows the one before it, and what the first one followed. */
static bool spur_of_start(const Joint *joint, Index node, Index which, Spur *spur)
{
    Index head = joint->run_heads ? joint->run_heads[node] : NONE, count;
    Index lagging = head == NONE ? node : head;
    const SketchLag *lags = lags_of(joint, lagging, &count);
    if (which < count)
        *spur = follow_lag(joint, lagging, &lags[which], head == NONE ? 0 : joint->advances[node]);
    else if (which == count && lagging != node)
        *spur = (Spur){joint->nodes + node - 1 - web_sketch_node(joint->web, node - 1)->is_mark, 0};
    else
        return false;
    return true;
}

/* A receive that waited took from the send's start until its own end. Had the message been there, it would have taken
 * no longer than the send: the rest was the way between them, or on a shared GPU the wait for its turn. */
static bool spur_of_end(const Joint *joint, Index node, Index which, Spur *spur)
{
    const Web *web = joint->web;
    const WebNode *own = &web->nodes.items[node];
    if (which > own[1].first_call - own->first_call)
        return false;
    Index peer = own->joined > own->start && own->awaited != NONE ? web_peer_of(web, own->awaited, node) : NONE;
    const WebCall *call = which ? &web->calls[own->first_call + which - 1] : NULL;
    Time moving = own->end - own->joined;
    if (!call)
        *spur = (Spur){node, peer == NONE ? moving
                                          : min_of(moving, web->nodes.items[peer].end - web->nodes.items[peer].joined)};
    else if (!call->awaits)
        *spur = (Spur){NONE, 0};
    else
        *spur =
            (Spur){peer != NONE && web_peer_of(web, call->meeting, node) != NONE ? web_peer_of(web, call->meeting, node)
                                                                                 : 2 * joint->nodes + call->meeting,
                   moving};
    if (joint->trial.network > 0)
        spur->delay = (Time)((double)spur->delay / joint->trial.network);
    return true;
}

/* False after the last. */
static bool find_spur(const Joint *joint, Index moment, Index which, Spur *spur)
{
    if (moment < joint->nodes)
        return spur_of_start(joint, moment, which, spur);
    if (moment < 2 * joint->nodes)
        return spur_of_end(joint, moment - joint->nodes, which, spur);
    const Meeting *meeting = &joint->web->across->meetings.items[moment - 2 * joint->nodes];
    if (which >= meeting->end_part - meeting->first_part)
        return false;
    *spur = (Spur){joint->web->part_nodes.items[meeting->first_part + which], 0};
    return true;
}

/* Depth first. A spur that waits for its own effect, as a wrong match can make it, is passed over. */
static void work_out(Joint *joint)
{
    ARRAY(Frame) stack = {0};
    for (Index root = joint->nodes; root < 2 * joint->nodes; root++) {
        if (joint->states[root] == UNSEEN)
            ARRAY_ADD(stack, {root, 0});
        while (stack.count) {
            Frame *top = ARRAY_LAST(stack);
            Time *time = &joint->times[top->moment];
            if (joint->states[top->moment] == UNSEEN)
                *time = LONG_AGO;
            joint->states[top->moment] = OPEN;
            Spur spur;
            if (!find_spur(joint, top->moment, top->next, &spur)) {
                if (*time == LONG_AGO && top->moment < joint->nodes)
                    *time = joint->web->nodes.items[top->moment].start;
                joint->states[top->moment] = KNOWN;
                stack.count--;
            } else if (spur.moment != NONE && joint->states[spur.moment] == UNSEEN) {
                ARRAY_ADD(stack, {spur.moment, 0});
            } else {
                if (spur.moment != NONE && joint->states[spur.moment] == KNOWN)
                    *time = min_of(max_of(*time, joint->times[spur.moment] + spur.delay), NEVER);
                top->next++;
            }
        }
    }
    free(stack.items);
}

static bool can_start_early(const Joint *joint, const WebRank *rank, Index node)
{
    const WebNode *own = &joint->web->nodes.items[node];
    if (own->first_call == own[1].first_call || web_sketch_node(joint->web, node)->hidden > BACK_TO_BACK)
        return false;
    CctCollectiveKind kind = rank->sketch->calls.items[own->first_call - rank->first_call].kind;
    return kind == CCT_COLLECTIVE_ALL_REDUCE || kind == CCT_COLLECTIVE_REDUCE_SCATTER || kind == CCT_COLLECTIVE_REDUCE;
}

/* Returns the node after the run that begins at `head`. Inputs are taken to be made at an even pace, in their order. */
static Index find_run(Joint *joint, const WebRank *rank, Index head, Time last_end)
{
    const WebNode *nodes = joint->web->nodes.items;
    Index count, end = head + 1, last = head;
    const SketchLag *lags = lags_of(joint, head, &count);
    Time compute = 0, left = 0;
    for (Index i = 0; i < count; i++)
        compute = max_of(compute, min_of(kernels_in(&lags[i]), nodes[head].start - last_end));
    for (; compute > 0 && end < rank->first_node + rank->sketch->nodes.count; end++) {
        if (web_sketch_node(joint->web, end)->is_mark)
            continue;
        if (end > last + 2 || !can_start_early(joint, rank, end) ||
            (double)(nodes[end].start - nodes[last].end) > BACK_TO_BACK * (double)compute)
            break;
        time_add(&left, nodes[end].end - nodes[end].joined);
        last = end;
    }
    Time all = left + nodes[head].end - nodes[head].joined;
    for (Index node = head; last > head && node <= last; node++) {
        if (web_sketch_node(joint->web, node)->is_mark)
            continue;
        left -= node == head ? 0 : nodes[node].end - nodes[node].joined;
        joint->run_heads[node] = head;
        joint->advances[node] = (Time)(EARLY_SHARE * (double)compute * share_of(left, all));
    }
    return last + 1;
}

static void find_runs(Joint *joint)
{
    joint->run_heads = memory_new_indices(joint->nodes);
    joint->advances = memory_new(joint->nodes, sizeof(Time));
    FOR_EACH (rank, joint->web->ranks) {
        Time last_end = joint->web->nodes.items[rank->first_node].start;
        for (Index node = rank->first_node; node < rank->first_node + rank->sketch->nodes.count;) {
            node = can_start_early(joint, rank, node) ? find_run(joint, rank, node, last_end) : node + 1;
            if (!web_sketch_node(joint->web, node - 1)->is_mark)
                last_end = max_of(last_end, joint->web->nodes.items[node - 1].end);
        }
    }
}

/* `ends` is NULL for the recorded ones. */
static Time mean_step(const Web *web, const Time *ends)
{
    double sum = 0, weights = 0;
    FOR_EACH (rank, web->ranks) {
        for (Index i = 1; i < rank->sketch->steps.count; i++) {
            const WebStep *step = &web->steps.items[rank->first_step + i];
            sum += step->weight *
                   (double)(ends ? ends[web_last_node(rank, i)] - ends[web_last_node(rank, i - 1)] : step->length);
            weights += step->weight;
        }
    }
    return weights > 0 ? (Time)lesser(greater(0, sum / weights), (double)NEVER) : 0;
}

Time joint_recorded(const Web *web)
{
    return mean_step(web, NULL);
}

static Time mean_communicating(const Joint *joint)
{
    const Web *web = joint->web;
    double sum = 0, ranks = 0;
    FOR_EACH (rank, web->ranks)
        ranks += rank->is_timed;
    for (Index node = 0; node < joint->nodes; node++)
        sum += web->steps.items[web_step_of(web, node)].weight *
               (double)(joint->times[joint->nodes + node] - joint->times[node]);
    return (Time)lesser(greater(0, sum / greater(1, ranks)), (double)NEVER);
}

JointTimes joint_replay(const Web *web, Trial trial)
{
    size_t moments = 2 * (size_t)web_node_count(web) + web->across->meetings.count;
    Joint joint = {.web = web,
                   .trial = trial,
                   .nodes = web_node_count(web),
                   .lags = memory_new(web->ranks.count, sizeof(SketchLags)),
                   .times = memory_new(moments, sizeof(Time)),
                   .states = memory_new(moments, sizeof(uint8_t))};
    for (size_t i = 0; i < web->ranks.count; i++) {
        const Sketch *sketch = web->ranks.items[i].sketch;
        const SketchCure *cure = trial.cure ? sketch_find_cure(sketch, trial.cure) : NULL;
        joint.lags[i] = cure ? sketch_cured_lags(sketch, cure) : sketch->lags;
    }
    if (trial.starts_early)
        find_runs(&joint);
    work_out(&joint);
    JointTimes times = {mean_step(web, joint.times + joint.nodes), mean_communicating(&joint)};
    for (size_t i = 0; i < web->ranks.count; i++)
        if (joint.lags[i].first != web->ranks.items[i].sketch->lags.first)
            sketch_lags_free(&joint.lags[i]);
    void *arrays[] = {joint.lags, joint.run_heads, joint.advances, joint.times, joint.states};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    return times;
}
