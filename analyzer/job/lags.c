#include "job/lags.h"

enum {
    MOST_PATHS = 5, /* to one point: from the host's mark, its last wait, and the last collectives of a few streams */
    DEEPEST = 3     /* nodes that are looked through, for a longer way round */
};

/* The longest known from each of a few nodes. */
typedef struct {
    SketchLag from[MOST_PATHS + 1];
    Index count, step; /* the step that their first `own` is of */
} Paths;

typedef struct {
    const Replay *replay;
    const Network *network;
    const Trace *trace;
    const NodePlaces *places;
    Paths **reaching;     /* for each of the network's nodes, from its first link until it is passed */
    Time *ready;          /* the same: when its last link fired */
    Paths *kept;          /* for each of the sketch's */
    Time *ends, *soonest; /* the same: in this replay, and if communication took no time */
} Reducer;

static void move_to_step(Paths *paths, Index step)
{
    for (Index i = 0; step > paths->step && i < paths->count; i++) {
        for (OwnKind kind = 0; kind < OWN_KINDS; kind++) {
            paths->from[i].own[1][kind] += paths->from[i].own[0][kind];
            paths->from[i].own[0][kind] = 0;
        }
    }
    paths->step = (Index)max_of(paths->step, step);
}

/* `kind` is OWN_KINDS for time that is none of them. */
static void lengthen(Paths *paths, Time time, OwnKind kind)
{
    for (Index i = 0; i < paths->count; i++) {
        paths->from[i].lag = min_of(paths->from[i].lag + time, NEVER);
        if (kind < OWN_KINDS && time > 0)
            paths->from[i].own[0][kind] += (float)time;
    }
}

/* Drops the path that comes least near to being the longest, both as things are and with communication at no cost. */
static void drop_one(const Reducer *reducer, Paths *paths)
{
    Time latest[] = {LONG_AGO, LONG_AGO}, most_slack = -1;
    const Time *times[] = {reducer->ends, reducer->soonest};
    Index newest = 0, dropped = 0;
    for (Index i = 0; i < paths->count; i++) {
        for (size_t way = 0; way < 2; way++)
            latest[way] = max_of(latest[way], times[way][paths->from[i].from] + paths->from[i].lag);
        newest = (Index)max_of(newest, paths->from[i].from);
    }
    for (Index i = 0; i < paths->count; i++) {
        const SketchLag *path = &paths->from[i];
        Time slack = min_of(latest[0] - times[0][path->from], latest[1] - times[1][path->from]) - path->lag;
        if (path->from != newest && slack > most_slack) {
            most_slack = slack;
            dropped = i;
        }
    }
    paths->from[dropped] = paths->from[--paths->count];
}

static void join(const Reducer *reducer, Paths *whole, Paths *part)
{
    move_to_step(whole, part->step);
    move_to_step(part, whole->step);
    for (const SketchLag *path = part->from; path < part->from + part->count; path++) {
        Index i = 0;
        while (i < whole->count && whole->from[i].from != path->from)
            i++;
        if (i == whole->count || path->lag > whole->from[i].lag)
            whole->from[i] = *path;
        if (i == whole->count && ++whole->count > MOST_PATHS)
            drop_one(reducer, whole);
    }
}

/* Whether `later` is known to start `lag` or more after `earlier` ends. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST
static bool follows_by(const Reducer *reducer, Index later, Index earlier, Time lag, unsigned depth)
{
    const Paths *paths = &reducer->kept[later];
    for (const SketchLag *path = paths->from; path < paths->from + paths->count; path++)
        if (path->from == earlier ? path->lag >= lag
                                  : path->from > earlier && depth < DEEPEST &&
                                        follows_by(reducer, path->from, earlier, lag - path->lag, depth + 1))
            return true;
    return false;
}

/* The first node of the run of kept steps that this one is in. */
static Index first_of_block(const Sketch *sketch, Index node)
{
    Index step = sketch->nodes.items[node].step;
    while (sketch->steps.items[step].role != STEP_ANCHOR)
        step--;
    return step ? sketch->steps.items[step - 1].last_node + 1 : 0;
}

/* Work from before an anchor may still hold a node of the next step. It then follows the anchor by as long as it did.
 */
static void tie_to_anchor(Reducer *reducer, Index node, Index anchor, Time start)
{
    Paths *kept = &reducer->kept[node];
    Index place = 0;
    for (const SketchLag *path = kept->from; path < kept->from + kept->count; path++)
        if (reducer->ends[path->from] + path->lag >= start - MICROSECOND)
            return;
    while (place < kept->count && kept->from[place].from != anchor)
        place++;
    kept->count += place == kept->count;
    kept->from[place].from = anchor;
    kept->from[place].lag = start - reducer->ends[anchor];
}

static void keep_node(Reducer *reducer, Index node, Paths paths, Interval time)
{
    const Sketch *sketch = reducer->places->sketch;
    Index step = sketch->nodes.items[node].step, first = first_of_block(sketch, node);
    move_to_step(&paths, step);
    Paths *kept = &reducer->kept[node];
    for (Index i = 0; i < paths.count && sketch->steps.items[step].role != STEP_ANCHOR; i++) {
        const SketchLag *path = &paths.from[i];
        bool is_needed = path->from >= first && path->from < node;
        for (const SketchLag *other = paths.from; is_needed && other < paths.from + paths.count; other++)
            is_needed = other->from <= path->from || other->from >= node ||
                        !follows_by(reducer, other->from, path->from, path->lag - other->lag, 1);
        if (is_needed)
            kept->from[kept->count++] = *path;
    }
    if (sketch->steps.items[step].role != STEP_ANCHOR && sketch->steps.items[step - 1].role == STEP_ANCHOR)
        tie_to_anchor(reducer, node, sketch->steps.items[step - 1].last_node, time.start - reducer->trace->origin);
    reducer->ends[node] = time.end - reducer->trace->origin;
    reducer->soonest[node] = kept->count ? 0 : reducer->ends[node];
    for (const SketchLag *path = kept->from; path < kept->from + kept->count; path++)
        reducer->soonest[node] =
            min_of(max_of(reducer->soonest[node], reducer->soonest[path->from] + path->lag), NEVER);
}

static Index call_of_node(const Reducer *reducer, Index node)
{
    Index call = node - reducer->network->first_call;
    return node >= reducer->network->first_call && call < reducer->trace->calls.count ? call : NONE;
}

static OwnKind kind_of_link(const Reducer *reducer, Index from, const Link *link)
{
    Index call = call_of_node(reducer, from);
    if (link->cause == CAUSE_HOST_GAP ||
        (call != NONE && reducer->network->model->calls[call].reason.cause == CAUSE_SLOW_CALL))
        return OWN_STALLS;
    if (link->to < reducer->trace->ops.count)
        return from < reducer->trace->ops.count ? OWN_KERNELS : OWN_KINDS;
    return link->cause == CAUSE_LAUNCH_LATENCY ? OWN_LAUNCHING : OWN_KINDS;
}

/* Fills in the paths to each of a node's ports, and their times. */
static void pass_node(Reducer *reducer, Index node, Paths ports[PORT_END + 1], Time times[PORT_END + 1])
{
    const Trace *trace = reducer->trace;
    const NodePlaces *places = reducer->places;
    const Op *op = node < trace->ops.count ? trace_op(trace, node) : NULL;
    Index call = call_of_node(reducer, node), own = op             ? places->of_op[node]
                                                    : call == NONE ? NONE
                                                                   : places->of_call[call];
    Paths paths = reducer->reaching[node] ? *reducer->reaching[node] : (Paths){0};
    Interval time = op ? reducer->replay->times[node]
                       : (Interval){reducer->replay->moments[node].time, reducer->replay->moments[node].time};
    times[PORT_READY] = op ? min_of(max_of(reducer->ready[node], trace->origin), time.start) : time.start;
    times[PORT_START] = time.start;
    times[PORT_END] = time.end;
    if (op)
        move_to_step(&paths, cuts_find(places->cuts, step_issue_time(trace, op), op->start));
    ports[PORT_READY] = paths;
    lengthen(&paths, time.start - times[PORT_READY], OWN_KERNELS);
    ports[PORT_START] = paths;
    if (own != NONE) {
        keep_node(reducer, own, paths, time);
        paths = (Paths){.from = {{.from = own}}, .count = 1, .step = paths.step};
    } else {
        lengthen(&paths, time.end - time.start,
                 op && op_signature(trace, op)->is_communication ? OWN_KINDS : OWN_KERNELS);
    }
    ports[PORT_END] = paths;
}

static void follow_links(Reducer *reducer, Index node, Index *waits, Indices *reached)
{
    const Network *network = reducer->network;
    Paths ports[PORT_END + 1];
    Time times[PORT_END + 1];
    pass_node(reducer, node, ports, times);
    free(reducer->reaching[node]);
    reducer->reaching[node] = NULL;
    for (Index i = network->nodes.items[node].last_link; i != NONE; i = network->links.items[i].next) {
        const Link *link = &network->links.items[i];
        Port port = node < reducer->trace->ops.count ? (Port)link->port : PORT_END;
        Paths paths = ports[port];
        Index call = call_of_node(reducer, link->to);
        if (call != NONE)
            move_to_step(&paths, cuts_find(reducer->places->cuts, reducer->trace->calls.items[call].start, LONG_AGO));
        lengthen(&paths, link->delay, kind_of_link(reducer, node, link));
        if (!reducer->reaching[link->to])
            reducer->reaching[link->to] = memory_new(1, sizeof(Paths));
        join(reducer, reducer->reaching[link->to], &paths);
        reducer->ready[link->to] = max_of(reducer->ready[link->to], times[port] + link->delay);
        if (--waits[link->to] == 0)
            ARRAY_ADD(*reached, link->to);
    }
}

/* What waited for room follows what gave it up, and so moves with that. */
static void link_waits_for_room(Replay *replay)
{
    for (Index op = 0; op < replay->network.model->trace->ops.count; op++) {
        const Moment *moment = &replay->moments[op];
        bool waited = (moment->cause == CAUSE_RESOURCES || moment->cause == CAUSE_COPY_ENGINE) &&
                      moment->after < replay->network.model->trace->ops.count;
        if (waited && replay->times[moment->after].end == replay->times[op].start &&
            replay->times[moment->after].start < replay->times[op].start)
            network_link(&replay->network, moment->after, PORT_END, op, 0, (Cause)moment->cause);
    }
}

SketchLags lags_of_replay(Replay *replay, const NodePlaces *places)
{
    link_waits_for_room(replay);
    const Network *network = &replay->network;
    size_t count = network->nodes.count, kept = places->sketch->nodes.count;
    Reducer reducer = {replay,
                       network,
                       network->model->trace,
                       places,
                       (Paths **)memory_new(count, sizeof(Paths *)),
                       memory_new(count, sizeof(Time)),
                       memory_new(kept, sizeof(Paths)),
                       memory_new(kept, sizeof(Time)),
                       memory_new(kept, sizeof(Time))};
    for (Index op = 0; op < reducer.trace->ops.count; op++)
        if (places->of_op[op] != NONE)
            reducer.ends[places->of_op[op]] = replay->times[op].end - reducer.trace->origin;
    Index *waits = memory_new(count, sizeof *waits);
    FOR_EACH (link, network->links)
        waits[link->to]++;
    Indices reached = {0};
    for (Index node = 0; node < count; node++) {
        reducer.ready[node] = LONG_AGO;
        if (!waits[node])
            ARRAY_ADD(reached, node);
    }
    for (size_t i = 0; i < reached.count; i++)
        follow_links(&reducer, reached.items[i], waits, &reached);

    SketchLags lags = {.first = memory_new(kept + 1, sizeof(Index))};
    for (size_t node = 0; node < kept; node++) {
        for (Index i = 0; i < reducer.kept[node].count; i++)
            ARRAY_ADD(lags.all, reducer.kept[node].from[i]);
        lags.first[node + 1] = (Index)lags.all.count;
    }
    for (size_t node = 0; node < count; node++)
        free(reducer.reaching[node]);
    void *arrays[] = {(void *)reducer.reaching, reducer.ready, reducer.kept, reducer.ends,
                      reducer.soonest,          waits,         reached.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    return lags;
}
