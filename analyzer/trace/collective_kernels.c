#include "trace/collective_kernels.h"

#include "base/sort.h"

enum {
    MAX_REPLAYED = 1 << 24 /* calls: a GB. Only a damaged file multiplies a node's calls and its replays to more */
};

static Index process_of(const Trace *trace, const Op *op)
{
    return trace->streams.items[op->stream].process;
}

static int64_t key_of(Index process, uint32_t correlation)
{
    return (int64_t)process << 32 | correlation;
}

/* The capture itself stays, once, as a call without a kernel: it took a number. */
static void replay_captured(Trace *trace)
{
    ARRAY(Collective) captured = {0};
    KeyedArray by_node = {0};
    Map originals = {0};
    size_t kept = 0;
    FOR_EACH (call, trace->collectives) {
        if (call->node) {
            ARRAY_ADD(by_node, {(int64_t)call->node, (Index)captured.count});
            ARRAY_ADD(captured, *call);
            Index *seen = map_slot(&originals, KEY(call->process, (uint64_t)call->issued, call->number));
            if (*seen != NONE)
                continue;
            *seen = 0;
        }
        trace->collectives.items[kept++] = *call;
    }
    trace->collectives.count = kept;
    SORT(by_node, NULL);
    for (size_t i = 0; captured.count && i < trace->ops.count; i++) {
        const Op *op = &trace->ops.items[i];
        for (size_t at = op->node ? COUNT_BELOW(by_node, (int64_t)op->node) : by_node.count;
             at < by_node.count && by_node.items[at].key == (int64_t)op->node; at++) {
            Collective replay = captured.items[by_node.items[at].index];
            if (replay.process != process_of(trace, op) || trace->collectives.count - kept > MAX_REPLAYED)
                continue;
            replay.issued = op->call == NONE ? op->start : op_call(trace, op)->start;
            replay.number = NO_NUMBER;
            replay.op = (Index)i;
            ARRAY_ADD(trace->collectives, replay);
        }
    }
    map_free(&originals);
    free(by_node.items);
    free(captured.items);
}

/* A graph's launch that left no kernel of a collective holds those of the graph's launch before. */
static void add_unseen_replays(Trace *trace)
{
    KeyedArray by_launch = {0};
    FOR_EACH (call, trace->collectives)
        if (call->node && call->op != NONE && trace->ops.items[call->op].call != NONE)
            ARRAY_ADD(by_launch, {trace->ops.items[call->op].call, (Index)(call - trace->collectives.items)});
    SORT(by_launch, NULL);
    Map last_seen = {0};
    for (Index i = 0; by_launch.count && i < trace->calls.count; i++) {
        const Call *launch = &trace->calls.items[i];
        if (launch->kind != CCT_CALL_GRAPH_LAUNCH || launch->failed)
            continue;
        Index *seen = map_slot(&last_seen, KEY(call_process(trace, launch), call_object(trace, launch)));
        size_t at = COUNT_BELOW(by_launch, i);
        if (at < by_launch.count && by_launch.items[at].key == i) {
            *seen = i;
            continue;
        }
        for (at = COUNT_BELOW(by_launch, *seen);
             at < by_launch.count && by_launch.items[at].key == *seen && trace->collectives.count < MAX_REPLAYED;
             at++) {
            Collective replay = trace->collectives.items[by_launch.items[at].index];
            replay.issued = launch->start;
            replay.op = NONE;
            ARRAY_ADD(trace->collectives, replay);
        }
    }
    map_free(&last_seen);
    free(by_launch.items);
}

static void tie_launches(Trace *trace)
{
    KeyedArray by_launch = {0};
    FOR_EACH (call, trace->collectives)
        if (call->correlation && !call->node)
            ARRAY_ADD(by_launch, {key_of(call->process, call->correlation), (Index)(call - trace->collectives.items)});
    SORT(by_launch, NULL);
    FOR_EACH (op, trace->ops) {
        int64_t key = key_of(process_of(trace, op), op->correlation);
        for (size_t at = op->is_kernel && !op->node ? COUNT_BELOW(by_launch, key) : by_launch.count;
             at < by_launch.count && by_launch.items[at].key == key &&
             trace->collectives.items[by_launch.items[at].index].op == NONE;
             at++)
            trace->collectives.items[by_launch.items[at].index].op = (Index)(op - trace->ops.items);
    }
    free(by_launch.items);
}

/* A call does not say which rank it is for. So where a process has several of a communicator, it counted them all. */
static void forget_shared_numbers(Trace *trace)
{
    Map gpus = {0}, shared = {0};
    FOR_EACH (call, trace->collectives) {
        if (call->op == NONE)
            continue;
        Index *gpu = map_slot(&gpus, KEY(call->process, call->communicator)), own = trace->ops.items[call->op].gpu;
        if (*gpu != NONE && *gpu != own)
            *map_slot(&shared, KEY(call->process, call->communicator)) = 0;
        *gpu = own;
    }
    FOR_EACH (call, trace->collectives) {
        if (shared.entries && map_find(&shared, KEY(call->process, call->communicator)) != NONE) {
            call->number = NO_NUMBER;
            call->rank = NONE;
        }
    }
    map_free(&gpus);
    map_free(&shared);
}

/* A communicator's kernels run in order, so one that ended proves all before it done. A recording that was finished
 * has waited for all that was issued in it. */
static void mark_unfinished(Trace *trace)
{
    Map ended = {0};
    for (size_t i = trace->collectives.count; i-- > 0;) {
        Collective *call = &trace->collectives.items[i];
        const Process *process = &trace->processes.items[call->process];
        Index *later = map_slot(&ended, KEY(call->process, call->communicator));
        bool is_recorded =
            call->issued >= process->start && !intervals_touch(&process->pauses, call->issued, call->issued);
        if (call->op != NONE || (is_recorded && !process->last_word))
            *later = 0;
        call->is_unfinished = *later == NONE && !(call->node && call->number != NO_NUMBER); /* a capture runs nothing */
    }
    map_free(&ended);
}

/* The calls of a group share a kernel, and those of a replay a time too. */
static int compare_collectives(const void *left, const void *right)
{
    const Collective *a = left, *b = right;
    return a->op != b->op ? compare(a->op, b->op) : compare((int64_t)a->order, (int64_t)b->order);
}

void collective_kernels_link(Trace *trace)
{
    if (!trace->collectives.count)
        return;
    SORT(trace->collectives, NULL);
    FOR_EACH (call, trace->collectives)
        call->order = (Index)(call - trace->collectives.items);
    tie_launches(trace);
    replay_captured(trace);
    add_unseen_replays(trace);
    SORT(trace->collectives, compare_collectives);
    mark_unfinished(trace);
    forget_shared_numbers(trace);
}
