#include "data/waits.h"

#include "data/clocks.h"

enum {
    NODES_WALKED = 1 << 23, /* in all trials: about a second */
    LEAST_TRIALS = 8
};

/* What holds with some waits gone. */
typedef struct {
    Ancestry *ancestries; /* for each node */
    bool *is_kept;        /* for each data edge */
    bool *holds_host;     /* for each node */
    bool *is_awaited;     /* for each operation: by the host, before the run's end */
    bool is_whole;
} Walk;

typedef struct {
    const Trace *trace;
    const Graph *graph;
    const Needs *needs;
    DataWaits waits;
    Index *groups; /* for each call: its wait, or NONE */
} Judge;

static Walk walk_with(const Judge *judge, Dropped dropped)
{
    const Graph *graph = judge->graph;
    Walk walk = {memory_new(graph->nodes.count, sizeof(Ancestry)), memory_new(judge->needs->edges.count, sizeof(bool)),
                 memory_new(graph->nodes.count, sizeof(bool)), memory_new(graph->op_count, sizeof(bool)), false};
    Clocks *clocks = clocks_new(judge->trace, graph, judge->needs->hidden, dropped);
    for (Index node; (node = clocks_next(clocks)) != NONE;) {
        walk.ancestries[node] = clocks_ancestry(clocks);
        walk.holds_host[node] = clocks_holds_host(clocks);
        if (node < graph->op_count)
            FOR_EACH_NEED (need, judge->needs, node)
                walk.is_kept[need - judge->needs->edges.items] = clocks_follows(clocks, need->from);
    }
    for (Index op = 0; op < graph->op_count; op++)
        walk.is_awaited[op] = clocks_host_knows(clocks, op);
    walk.is_whole = !clocks_overflowed(clocks);
    clocks_free(clocks);
    return walk;
}

static void walk_free(Walk *walk)
{
    free(walk->ancestries);
    free(walk->is_kept);
    free(walk->holds_host);
    free(walk->is_awaited);
}

/* False if it orders no conflict. */
static bool find_conflict(const Judge *judge, DataWait *wait, const Walk *with, const Walk *without, Index op)
{
    bool found = false;
    FOR_EACH_NEED (need, judge->needs, op) {
        size_t edge = (size_t)(need - judge->needs->edges.items);
        if (!with->is_kept[edge] || without->is_kept[edge])
            continue;
        found = true;
        if (clash_outranks(need->clash, wait->need.clash)) {
            wait->need = *need;
            wait->later = op;
        }
    }
    return found;
}

/* Work after a window's end may need a wait too, unless all that it first ordered is over by then. */
static void compare_walks(const Judge *judge, DataWait *wait, const Walk *with, const Walk *without)
{
    bool has_conflict = false, has_unknown = !with->is_whole || !without->is_whole, serves_host = false;
    Index first = NONE;
    FOR_EACH (node, judge->graph->sequence) {
        Ancestry before = with->ancestries[*node], after = without->ancestries[*node];
        bool is_op = *node < judge->graph->op_count;
        if (before.all == after.all)
            continue;
        serves_host |= without->holds_host[*node] && wait->kind != DATA_WAIT_HOST;
        first = first == NONE && is_op ? *node : first;
        has_unknown |= is_op && (before.unknown != after.unknown || judge->needs->hidden[*node]);
        has_conflict |= is_op && find_conflict(judge, wait, with, without, *node);
    }
    bool is_cut_short = false;
    FOR_EACH (process, judge->trace->processes)
        is_cut_short |= process->holes.count && wait->count < 2 && (first == NONE || !without->is_awaited[first]);
    wait->orders_work = first != NONE;
    wait->later = has_conflict ? wait->later : first;
    wait->worth = has_conflict && !wait->need.clash.is_supposed ? WORTH_NEEDED
                  : has_conflict || has_unknown || is_cut_short ? WORTH_UNKNOWN
                  : serves_host                                 ? WORTH_FOR_HOST
                                                                : WORTH_NEEDLESS;
}

static bool is_of_kind(const Call *call, DataWaitKind kind)
{
    return kind == DATA_WAIT_EVENT ? call->kind == CCT_CALL_EVENT_WAIT
                                   : call->kind >= CCT_CALL_DEVICE_SYNC && call->kind <= CCT_CALL_EVENT_SYNC;
}

/* For each call: 1 + the name of the next work on its stream, or 0. Waits from one line differ by that. */
static Text *name_next_work(const Trace *trace)
{
    Text *names = memory_new(trace->calls.count, sizeof *names), *next = memory_new(trace->streams.count, sizeof *next);
    Index *ops = memory_new_indices(trace->calls.count);
    for (Index i = 0; i < trace->ops.count; i++)
        if (trace->ops.items[i].call != NONE)
            ops[trace->ops.items[i].call] = i;
    for (size_t i = trace->calls.count; i-- > 0;) {
        const Op *op = trace_op(trace, ops[i]);
        if (op)
            next[op_user_stream(trace, op)] = 1 + op_signature(trace, op)->short_name;
        else if (trace->calls.items[i].kind == CCT_CALL_EVENT_WAIT && trace->calls.items[i].stream != NONE)
            names[i] = next[trace->calls.items[i].stream];
    }
    free(ops);
    free(next);
    return names;
}

static void group_waits(Judge *judge)
{
    const Trace *trace = judge->trace;
    Text *next_work = name_next_work(trace);
    Map places = {0};
    for (DataWaitKind kind = DATA_WAIT_HOST; kind <= DATA_WAIT_EVENT; kind++) {
        FOR_EACH (marker, judge->graph->markers) {
            const Call *call = &trace->calls.items[marker->call];
            if (!is_of_kind(call, kind))
                continue;
            Site site = call->site == NONE ? (Site){0} : trace->sites.items[call->site];
            Index *group =
                map_slot(&places, KEY(call->name, site.file, site.line, site.line ? 0 : next_work[marker->call]));
            if (*group == NONE) {
                *group = (Index)judge->waits.count;
                ARRAY_ADD(judge->waits, {.kind = kind, .call = marker->call, .later = NONE});
            }
            judge->waits.items[judge->groups[marker->call] = *group].count++;
        }
    }
    uint64_t barriers = 0;
    FOR_EACH (edge, judge->graph->edges)
        barriers += edge->kind == EDGE_DEFAULT_STREAM;
    if (barriers)
        ARRAY_ADD(judge->waits, {.kind = DATA_WAIT_DEFAULT_STREAM, .call = NONE, .count = barriers, .later = NONE});
    map_free(&places);
    free(next_work);
}

/* Waits of the host are tried with each other gone. Those of streams are tried with the host's in place, which it may
 * need, and again with them gone, so that either advice can be followed or not. */
static void try_without(const Judge *judge, Index number, bool *gone, Walk *with)
{
    const Trace *trace = judge->trace;
    DataWait *wait = &judge->waits.items[number];
    for (size_t i = 0; i < trace->calls.count; i++)
        gone[i] |= judge->groups[i] == number;
    Walk without = walk_with(judge, (Dropped){gone, wait->kind == DATA_WAIT_DEFAULT_STREAM});
    compare_walks(judge, wait, with, &without);
    if (wait->worth == WORTH_NEEDLESS) {
        walk_free(with);
        *with = without;
        return;
    }
    walk_free(&without);
    for (size_t i = 0; i < trace->calls.count; i++)
        gone[i] &= judge->groups[i] != number;
}

DataWaits data_waits_judge(const Trace *trace, const Graph *graph, const Needs *needs)
{
    Judge judge = {trace, graph, needs, {0}, memory_new_indices(trace->calls.count)};
    group_waits(&judge);
    size_t trials = (size_t)max_of(LEAST_TRIALS, NODES_WALKED / (int64_t)(graph->nodes.count + 1));
    bool *gone = memory_new(trace->calls.count, sizeof *gone), *own = memory_new(trace->calls.count, sizeof *own);
    Walk all_gone = walk_with(&judge, (Dropped){0}), host_kept = walk_with(&judge, (Dropped){0});
    for (Index i = 0; i < judge.waits.count && i < trials; i++) {
        DataWait *wait = &judge.waits.items[i];
        if (wait->kind != DATA_WAIT_HOST)
            try_without(&judge, i, own, &host_kept);
        if (wait->kind != DATA_WAIT_HOST && wait->worth != WORTH_NEEDLESS)
            continue;
        DataWait alone = *wait;
        try_without(&judge, i, gone, &all_gone);
        if (wait->kind != DATA_WAIT_HOST && wait->worth == WORTH_NEEDLESS)
            *wait = alone;
    }
    walk_free(&all_gone);
    walk_free(&host_kept);
    free(gone);
    free(own);
    free(judge.groups);
    return judge.waits;
}
