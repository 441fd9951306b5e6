#include "replay/links_host.h"

#include "base/sort.h"
#include "replay/host_waits.h"
#include "trace/tracer_cost.h"
#include "verdict/host_calls.h"

#define QUICK_CALL (2 * MICROSECOND) /* a wait that finds the work done */
#define ASYNC_CALL (4 * MICROSECOND) /* a call that only queues something */
#define UNCHANGED (-1)
enum {
    NODES_PER_GRAPH = 4000 /* a longer run of launches becomes several graphs */
};

/* Work that later work follows, in place of a wait on the host. */
typedef struct {
    Index node;
    bool is_for_next_stream; /* and not for all */
} Fence;

typedef struct {
    size_t in_graph;                      /* calls of the graph that it is launching */
    Index graph_head;                     /* that graph's first operation, or NONE */
    Index last_moved;                     /* the call after the last gap whose work moved to another thread, or NONE */
    Index last_closing;                   /* the call, or NONE */
    Index step_begin, earlier_step_begin; /* the first calls of its last two steps, or NONE */
    Fence fence;
} ThreadState;

typedef struct {
    Network *network;
    const Model *model;
    const Trace *trace;
    const Edits *edits;
    ThreadState *threads;
    Index *fences_passed; /* for each stream: the last fence that its work follows */
    Waits waits;
} Host;

/* Whether a change takes away the wait, or the work, that the call took its time for. */
static bool is_relieved(const Host *host, Index index)
{
    static const ChangeKind kinds[] = {CHANGE_DROP_SYNC, CHANGE_STREAM_WAIT,  CHANGE_DROP_CALL,   CHANGE_PRELOAD,
                                       CHANGE_DROP_WAIT, CHANGE_REUSE_MEMORY, CHANGE_LAUNCH_FIRST};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (CALL_CHANGE(host->edits, index, kinds[i]))
            return true;
    return false;
}

/* Whether it only queues something now. A copy whose results close the step is still waited for. */
static bool is_made_async(const Host *host, Index index)
{
    const Call *call = &host->trace->calls.items[index];
    Index own = host->model->calls[index].own_op;
    bool is_pinned =
        own != NONE && (!model_has_role(host->model, index, ROLE_PAGEABLE) || OP_CHANGE(host->edits, own, CHANGE_PIN));
    bool copies =
        is_pinned && OP_CHANGE(host->edits, own, call->kind == CCT_CALL_COPY ? CHANGE_PIN : CHANGE_ASYNC_COPY);
    return (copies && !model_has_role(host->model, index, ROLE_CLOSES_STEP)) ||
           CALL_CHANGE(host->edits, index, CHANGE_FREE_ASYNC) ||
           (CALL_CHANGE(host->edits, index, CHANGE_KEEP_POOL) && !call_is_explicit_wait(call));
}

static bool is_let_go(const Host *host, Index index)
{
    Index holder = host->model->calls[index].holder;
    /* Threads that share a stream also share its lock, which a pageable copy keeps while it waits. */
    const Call *call = &host->trace->calls.items[index];
    if (call->end - call->start > HAND_OVER &&
        OP_CHANGE(host->edits, host->model->calls[index].own_op, CHANGE_THREAD_STREAMS))
        return true;
    return holder != NONE && host->edits->count && (is_relieved(host, holder) || is_made_async(host, holder));
}

/* How long a changed call takes, which then waits for nothing. */
static Time changed_cost(const Host *host, Index index)
{
    /* Nanoseconds on the host, for a graph's launch and for each further node; traced, and then untraced. */
    static const Time graph_launches[][CASE_COUNT] = {{8000, 4000, 20000}, {6000, 4000, 20000}},
                      graph_nodes[][CASE_COUNT] = {{1000, 50, 1900}, {3, 3, 300}};
    const Call *call = &host->trace->calls.items[index];
    const Terms *terms = &host->network->terms;
    if (!host->edits->count)
        return UNCHANGED;
    if (edits_remove_call(host->model, host->edits, index))
        return 0;
    if (CALL_CHANGE(host->edits, index, CHANGE_GRAPH))
        return (host->threads[call->thread].in_graph > 1 ? graph_nodes
                                                         : graph_launches)[terms->is_untraced][terms->which];
    Time queues = min_of(ASYNC_CALL, call->end - call->start);
    if (is_relieved(host, index))
        return call->has_op                                          ? queues
               : CALL_CHANGE(host->edits, index, CHANGE_STREAM_WAIT) ? min_of(queues, QUICK_CALL)
                                                                     : 0;
    bool was_only_held = is_let_go(host, index) && !call_is_explicit_wait(call) &&
                         call->kind != CCT_CALL_COPY_BLOCKING && !model_has_role(host->model, index, ROLE_PAGEABLE);
    return was_only_held || is_made_async(host, index) ? queues : UNCHANGED;
}

/* `recorded` is the tracer's time in it that has records of its own. */
static Time without_tracer(const Host *host, Index index, Time own_time, Time recorded)
{
    if (!host->network->terms.is_untraced)
        return own_time;
    Time rest = max_of(min_of(own_time, ASYNC_CALL), own_time - recorded);
    return rest -
           tracer_cost_in_call(host->trace, &host->trace->calls.items[index], rest, host->model->calls[index].op_count);
}

static void follow_call(Host *host, Index previous, Index index, Time gap, Cause cause)
{
    Network *network = host->network;
    bool waits = network->call_ends[previous] != NONE;
    network_link(network, waits ? network->call_ends[previous] : network->first_call + previous, PORT_END,
                 network->first_call + index, waits ? gap : max_of(0, network->call_costs[previous] + gap), cause);
}

/* Counts the call into the graph that its thread is launching. True if the host's work before it is part of that,
 * which a framework's often is, and a native program's only if it is short. */
static bool joins_graph(Host *host, Index index, Index previous)
{
    const Call *call = &host->trace->calls.items[index];
    size_t so_far = previous == NONE ? 0 : host->threads[host->trace->calls.items[previous].thread].in_graph;
    Time most = host->trace->processes.items[call_process(host->trace, call)].framework ? HOST_GAP : SLOW_CALL;
    bool goes_on =
        so_far && host->model->calls[index].gap <= most && !model_has_role(host->model, index, ROLE_BEGINS_STEP);
    bool is_quick = call->end - call->start < SLOW_CALL && !call_is_explicit_wait(call) && !call->has_op;
    size_t *in_graph = &host->threads[call->thread].in_graph;
    if (CALL_CHANGE(host->edits, index, CHANGE_GRAPH))
        *in_graph = (goes_on ? so_far % NODES_PER_GRAPH : 0) + 1;
    else
        *in_graph = goes_on && (is_quick || (!call->has_op && changed_cost(host, index) == 0)) ? so_far : 0;
    return goes_on && *in_graph;
}

/* What is left of the gap before a call, once changes have taken work out of it. */
static Time move_work(Host *host, Index index, Time gap)
{
    Network *network = host->network;
    const Edits *edits = host->edits;
    if (!CALL_CHANGE(edits, index, CHANGE_DROP_GAP))
        return gap;
    Time moved = 0, on_one_thread = 0;
    for (size_t i = 0; i < edits->count; i++) {
        const Change *change = &edits->changes[i];
        if (!((edits->of_call[index] & edits->of_kind[CHANGE_DROP_GAP]) >> i & 1))
            continue;
        Time time = min_of(gap - moved, edits_moved_time(host->model, change, index));
        moved += time;
        on_one_thread += change->is_on_one_thread && (network->terms.keeps_order || change->least_gap) ? time : 0;
    }
    Index *last = &host->threads[host->trace->calls.items[index].thread].last_moved;
    if (on_one_thread && *last != NONE)
        network_link(network, network->first_call + *last, PORT_END, network->first_call + index, on_one_thread,
                     CAUSE_HOST_GAP);
    *last = on_one_thread ? index : *last;
    return gap - moved;
}

static void add_start(Host *host, Index index)
{
    Network *network = host->network;
    const Call *call = &host->trace->calls.items[index];
    const CallFacts *facts = &host->model->calls[index];
    ThreadState *thread = &host->threads[call->thread];
    Index previous = facts->waker == NONE ? facts->previous : facts->waker;
    bool is_in_graph = joins_graph(host, index, previous);
    if (previous == NONE) {
        network_link(network, network->origin, PORT_END, network->first_call + index, facts->gap, CAUSE_NONE);
        return;
    }
    Time gap = facts->gap;
    if (network->terms.is_untraced) {
        gap -= facts->traced_gap;
        gap -= tracer_cost_in_gap(host->trace, call, gap);
    }
    gap = move_work(host, index, gap);
    bool is_between_removed =
        edits_remove_call(host->model, host->edits, previous) &&
        (edits_remove_call(host->model, host->edits, index) || CALL_CHANGE(host->edits, index, CHANGE_BATCH_COPIES));
    bool was_building = model_has_role(host->model, previous, ROLE_BUILDS_GRAPH) &&
                        model_has_role(host->model, index, ROLE_BUILDS_GRAPH) &&
                        CALL_CHANGE(host->edits, index, CHANGE_DROP_CALL);
    gap = is_in_graph || is_between_removed || was_building ? 0 : gap;
    gap += network->event_costs ? network->event_costs[index] : 0;
    follow_call(host, previous, index, gap, gap > HOST_GAP ? CAUSE_HOST_GAP : CAUSE_LAUNCH_LATENCY);
    for (size_t other = 0; facts->meets_others && other < host->trace->threads.count; other++) {
        Index closing = host->threads[other].last_closing;
        if (closing != NONE &&
            call_process(host->trace, &host->trace->calls.items[closing]) == call_process(host->trace, call) &&
            host->trace->calls.items[closing].end <= call->start)
            follow_call(host, closing, index, gap, CAUSE_LAUNCH_LATENCY);
    }
    if (model_has_role(host->model, index, ROLE_BEGINS_STEP)) {
        thread->earlier_step_begin = thread->step_begin;
        thread->step_begin = index;
    }
    thread->last_closing = model_has_role(host->model, index, ROLE_CLOSES_STEP) ? index : thread->last_closing;
    if (facts->waker != NONE && facts->previous != NONE)
        follow_call(host, facts->previous, index, 0, CAUSE_LAUNCH_LATENCY);
    if (facts->waker != NONE) /* the other thread may have waited for that graph */
        thread->graph_head = NONE;
}

static Time launch_delay(const Host *host, const Op *op)
{
    Time delay = host->model->delays[op->is_kernel ? DELAY_LAUNCH : DELAY_COPY_CALL];
    if (edits_remove_call(host->model, host->edits, op->call))
        return 0;
    return delay - (host->network->terms.is_untraced ? tracer_cost_before_start(host->trace, op, delay) : 0);
}

/* The call, a step earlier, with which this upload is now issued; or NONE. */
static Index moved_ahead_to(const Host *host, Index index, Index op)
{
    const Change *change = OP_CHANGE(host->edits, op, CHANGE_COPY_STREAMS);
    bool moves = change && change->value == A_STEP_AHEAD && !host->network->terms.keeps_order &&
                 model_has_role(host->model, index, ROLE_NEXT_INPUT);
    return moves ? host->threads[host->trace->calls.items[index].thread].earlier_step_begin : NONE;
}

/* A short call hands its work over as it returns. In a long one, the work before that point is the call's own. */
static void add_issue(Host *host, Index index, Index op_index, const Wait *wait, bool is_changed)
{
    Network *network = host->network;
    const Call *call = &host->trace->calls.items[index];
    const Op *op = trace_op(host->trace, op_index);
    const Verdict *verdict = &host->model->schedule->verdicts[op_index];
    Time latency = launch_delay(host, op), cost = network->call_costs[index];
    bool was_fed = op->node && verdict->is_late && causes[verdict->reason.cause].gate == GATE_HOST;
    Time before_return = call->end - (was_fed ? min_of(op->start, call->end) : verdict->issued);
    bool is_long = !is_changed && before_return > HAND_OVER;
    bool is_timed_by_trace = is_long;
    if (wait->node != NONE && wait->issues_afterwards) {
        network_link(network, network->call_ends[index], PORT_END, op_index, is_long ? -before_return : latency,
                     wait->cause);
    } else {
        Time delay = is_long ? min_of(cost, call->end - call->start - before_return) : cost + latency;
        if (wait->node != NONE) { /* it waits for this operation, which was queued as the call began */
            is_timed_by_trace = (verdict->ordered <= call->start || !times_agree(verdict->ordered, op->start)) &&
                                !verdict->is_late && !OP_CHANGE(host->edits, op_index, CHANGE_PIN);
            delay = is_timed_by_trace ? min_of(op->start, call->end) - call->start : ASYNC_CALL;
        }
        network_link(network, network->first_call + index, PORT_END, op_index, max_of(0, delay), CAUSE_LAUNCH_LATENCY);
    }
    if (is_timed_by_trace)
        network_correct(network, op_index, CORRECTION_DELAY);
}

/* A graph starts once its launch has handed all of it over. */
static void hold_graph(Host *host, Index index, const Wait *wait)
{
    Network *network = host->network;
    ThreadState *thread = &host->threads[host->trace->calls.items[index].thread];
    if (!thread->in_graph || wait->node != NONE)
        thread->graph_head = NONE;
    else if (!CALL_CHANGE(host->edits, index, CHANGE_GRAPH))
        return;
    else if (thread->in_graph == 1 || thread->graph_head == NONE)
        thread->graph_head = host->model->calls[index].own_op;
    else
        network_link(network, network->first_call + index, PORT_END, thread->graph_head,
                     network->call_costs[index] + host->model->delays[DELAY_LAUNCH], CAUSE_LAUNCH_LATENCY);
}

static void pass_fence(Host *host, Fence *fence, Index index)
{
    const Op *op = trace_op(host->trace, index);
    Index *passed = &host->fences_passed[op->stream];
    if (fence->node != NONE && (*passed != fence->node || op->node || host->network->lanes[index]))
        network_link(host->network, fence->node, PORT_END, index,
                     fence->is_for_next_stream ? host->model->delays[DELAY_ACROSS] : 0, CAUSE_EVENT_WAIT);
    *passed = fence->node;
}

/* For a call that no longer waits. */
static void raise_fence(Host *host, Index index)
{
    Network *network = host->network;
    const Call *call = &host->trace->calls.items[index];
    const CallFacts *facts = &host->model->calls[index];
    bool hands_over =
        CALL_CHANGE(host->edits, index, CHANGE_STREAM_WAIT) && !CALL_CHANGE(host->edits, index, CHANGE_DROP_SYNC);
    if (!hands_over && !network->terms.keeps_order)
        return;
    bool waited_for_its_copy = facts->own_op != NONE && (call->kind == CCT_CALL_COPY_BLOCKING ||
                                                         model_has_role(host->model, index, ROLE_PAGEABLE));
    Wait wait = waited_for_its_copy ? (Wait){.node = facts->own_op, .port = PORT_END} : waits_find(&host->waits, index);
    if (wait.node == NONE || wait.cause == CAUSE_LAUNCH_QUEUE_FULL || wait.cause == CAUSE_LAZY_LOADING)
        return;
    Fence *fence = &host->threads[call->thread].fence;
    Index node = network_add_node(network);
    network_link(network, wait.node, wait.port, node, 0, CAUSE_EVENT_WAIT);
    if (fence->node != NONE)
        network_link(network, fence->node, PORT_END, node, 0, CAUSE_EVENT_WAIT);
    *fence = (Fence){node, !network->terms.keeps_order};
}

static void add_return(Host *host, Index index, const Wait *wait)
{
    Network *network = host->network;
    const Call *call = &host->trace->calls.items[index];
    Time duration = call->end - call->start, traced = host->model->calls[index].traced_inside;
    bool waited = wait->node != NONE && wait->recorded > call->start, frees = call->kind == CCT_CALL_FREE;
    Time rest = waited ? max_of(0, call->end - wait->recorded) : frees ? duration : min_of(duration, ASYNC_CALL);
    Time cost = !waited ? duration : frees ? rest : min_of(duration, QUICK_CALL);
    bool was_slowed = is_let_go(host, index) || CALL_CHANGE(host->edits, index, CHANGE_KEEP_POOL);
    if (was_slowed || (OP_CHANGE(host->edits, host->model->calls[index].own_op, CHANGE_PIN) && wait->node != NONE)) {
        rest = min_of(rest, ASYNC_CALL);
        cost = min_of(cost, ASYNC_CALL);
    }
    network->call_costs[index] = without_tracer(host, index, cost, traced);
    if (wait->node == NONE)
        return;
    Index end = network->call_ends[index] = network_add_node(network);
    network_link(network, network->first_call + index, PORT_END, end, network->call_costs[index],
                 duration > SLOW_CALL && !waited ? CAUSE_SLOW_CALL : CAUSE_LAUNCH_LATENCY);
    network_link(network, wait->node, wait->port, end, without_tracer(host, index, rest, traced), wait->cause);
}

static void add_call(Host *host, Index index)
{
    add_start(host, index);
    Time cost = changed_cost(host, index);
    Wait wait = cost == UNCHANGED ? waits_find(&host->waits, index) : NO_WAIT;
    if (cost == UNCHANGED)
        add_return(host, index, &wait);
    else
        host->network->call_costs[index] =
            CALL_CHANGE(host->edits, index, CHANGE_GRAPH) ? cost : without_tracer(host, index, cost, 0);
    hold_graph(host, index, &wait);
    Fence *fence = &host->threads[host->trace->calls.items[index].thread].fence;
    Index last = host->model->calls[index].own_op;
    for (Index op = last; op != NONE; op = host->model->next_of_call[op]) {
        Index ahead = moved_ahead_to(host, index, op);
        if (ahead != NONE)
            network_link(host->network, host->network->first_call + ahead, PORT_END, op, ASYNC_CALL,
                         CAUSE_LAUNCH_LATENCY);
        else
            add_issue(host, index, op, &wait, cost != UNCHANGED);
        pass_fence(host, fence, op);
    }
    if (last != NONE && fence->is_for_next_stream)
        fence->node = NONE;
    if (cost != UNCHANGED)
        raise_fence(host, index);
    for (Index op = last; op != NONE; op = host->model->next_of_call[op])
        waits_note_issue(&host->waits, op);
}

/* Work without a launch record is issued with the call that its correlation id follows, or before the trace began. */
static KeyedArray issue_unlaunched(Host *host)
{
    const Trace *trace = host->trace;
    KeyedArray unlaunched = {0};
    for (Index i = 0; i < trace->ops.count; i++) {
        if (trace->ops.items[i].call != NONE || op_is_migration(trace, trace_op(trace, i)))
            continue;
        Time issued = host->model->schedule->verdicts[i].issued;
        size_t call = COUNT_BELOW(trace->calls, issued);
        bool has_call = call < trace->calls.count && trace->calls.items[call].start == issued;
        network_link(host->network, has_call ? host->network->first_call + (Index)call : host->network->origin,
                     PORT_END, i, has_call ? 0 : issued - trace->origin, CAUSE_NONE);
        ARRAY_ADD(unlaunched, {has_call ? (int64_t)call : -1, i});
    }
    SORT(unlaunched, NULL);
    return unlaunched;
}

void links_add_host(Network *network)
{
    const Trace *trace = network->model->trace;
    Host host = {network,
                 network->model,
                 trace,
                 network->edits,
                 memory_new(trace->threads.count, sizeof(ThreadState)),
                 memory_new_indices(trace->streams.count),
                 waits_new(network)};
    for (size_t i = 0; i < trace->threads.count; i++)
        host.threads[i] = (ThreadState){0, NONE, NONE, NONE, NONE, NONE, {NONE, false}};
    KeyedArray unlaunched = issue_unlaunched(&host);
    size_t next = 0;
    for (Index i = 0; i < trace->calls.count; i++) {
        for (; next < unlaunched.count && unlaunched.items[next].key < i; next++)
            waits_note_issue(&host.waits, unlaunched.items[next].index);
        add_call(&host, i);
    }
    waits_free(&host.waits);
    free(unlaunched.items);
    free(host.threads);
    free(host.fences_passed);
}
