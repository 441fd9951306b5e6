#include "verdict/verdicts.h"

#include "base/sort.h"
#include "base/task.h"
#include "order/issue.h"
#include "verdict/host.h"
#include "verdict/host_calls.h"
#include "verdict/room.h"

#define CLOCKS_AGREE (50 * MICROSECOND) /* a start further ahead of its launch is more than CUPTI's usual skew */
/* By which a last wave's modelled start may be out. Against a call that is known to take time, it must be exact. */
#define WAVES_OF_DOUBT 2.0

const Suspicion *const verdicts_suspicions[CAUSE_COUNT] = {
#define CAUSE(...)
#define LATE_CAUSE(id, name, meaning, gate, orders, title, cure, suspicion) [CAUSE_##id] = &(suspicion),
#include "verdict/cause_list.h"
};

typedef struct {
    Schedule *schedule;
    const Trace *trace;
    Indices recent;
    Time *stretch_starts; /* for each of the GPU's operations: the last issue before its own, or NEVER */
    Index first_op;
} Judge;

static Reason unexplained(Detail detail)
{
    return reason_plain(CAUSE_UNEXPLAINED, detail);
}

static Reason order_reason(const Judge *judge, Index index)
{
    const Verdict *verdict = &judge->schedule->verdicts[index];
    Detail detail = DETAIL_NONE;
    CctCallKind kind =
        verdict->order_call == NONE ? CCT_CALL_OTHER : judge->trace->calls.items[verdict->order_call].kind;
    if (kind == CCT_CALL_MEMORY_WAIT)
        detail = DETAIL_MEMORY_WAIT;
    else if (kind == CCT_CALL_ALLOC_ASYNC && verdict->order_cause == CAUSE_EVENT_WAIT)
        detail = DETAIL_POOL_REUSE;
    else if (verdict->order_is_inferred && verdict->order_cause == CAUSE_EVENT_WAIT &&
             room_find_opening(judge->schedule, index, &judge->recent).time > LONG_AGO)
        detail = DETAIL_OR_RESOURCES;
    return reason_of((Cause)verdict->order_cause, detail, verdict_order_confidence(verdict), verdict->order_blocker,
                     verdict->order_call);
}

static bool starts_beside_another(const Judge *judge, const Op *op)
{
    FOR_EACH (index, judge->recent) {
        const Op *other = trace_op(judge->trace, *index);
        if (other->end > op->start && (other->is_kernel || !op->is_kernel) &&
            op_context(judge->trace, other)->turn == op_context(judge->trace, op)->turn)
            return true;
    }
    return false;
}

/* Where the edges of graphs are not recorded, what starts beside its own graph's work shows no wait of its own. */
static bool joins_its_imported_graph(const Judge *judge, const Op *op)
{
    if (!op->node || !call_is_foreign(judge->trace, op_call(judge->trace, op)))
        return false;
    FOR_EACH (index, judge->recent) {
        const Op *other = trace_op(judge->trace, *index);
        if (other->call == op->call && other->end > op->start && (other->is_kernel || !op->is_kernel))
            return true;
    }
    return false;
}

static Reason judge_host(const Judge *judge, Index index)
{
    const Op *op = trace_op(judge->trace, index);
    Time from = judge->stretch_starts[index - judge->first_op];
    if (from == NEVER || op->call == NONE || joins_its_imported_graph(judge, op))
        return reason_plain(CAUSE_NONE, DETAIL_NONE);
    if (op->start < op_call(judge->trace, op)->start - CLOCKS_AGREE)
        return unexplained(DETAIL_CLOCKS_DISAGREE);
    return host_explain(judge->schedule, index, from, starts_beside_another(judge, op));
}

static Reason judge_prompt(const Judge *judge, Index index)
{
    const Op *op = trace_op(judge->trace, index);
    const Verdict *verdict = &judge->schedule->verdicts[index];
    const Call *call = op_call(judge->trace, op);
    /* A copy whose call waits for it counts as issued when it starts, but was queued when the call began. */
    bool queued_in_call = call && !op->is_kernel && op->start <= call->end && verdict->ordered > call->start &&
                          times_agree(verdict->ordered, op->start);
    if (verdict->ordered > verdict->issued || queued_in_call)
        return order_reason(judge, index);
    return judge_host(judge, index);
}

static bool shares_copy_engine(const Trace *trace, const Op *a, const Op *b)
{
    const Signature *first = op_signature(trace, a), *second = op_signature(trace, b);
    return first->transfer == second->transfer || (a->channel && a->channel == b->channel) ||
           (trace->gpus.items[a->gpu].copy_engines == 1 && signature_crosses_the_bus(first) &&
            signature_crosses_the_bus(second));
}

static Reason find_copy_ahead(const Judge *judge, const Op *op)
{
    for (size_t i = judge->recent.count; !op_computes(judge->trace, op) && i-- > 0;) {
        const Op *other = trace_op(judge->trace, judge->recent.items[i]);
        if (!op_computes(judge->trace, other) && other->stream != op->stream && times_agree(other->end, op->start) &&
            shares_copy_engine(judge->trace, op, other))
            return reason_of(CAUSE_COPY_ENGINE, DETAIL_NONE, CONFIDENCE_OBSERVED, judge->recent.items[i], NONE);
    }
    return unexplained(DETAIL_NONE);
}

static Reason untimed_reason(const Judge *judge, Index call_index, const Op *op)
{
    const Call *call = &judge->trace->calls.items[call_index];
    if (call->kind == CCT_CALL_MEMORY_WAIT)
        return reason_of(CAUSE_EVENT_WAIT, DETAIL_MEMORY_WAIT, CONFIDENCE_INFERRED, NONE, call_index);
    Cause cause = call->stream == op_user_stream(judge->trace, op) ? CAUSE_SAME_STREAM : CAUSE_EVENT_WAIT;
    if (call->kind == CCT_CALL_HOST_FUNCTION || (call->kind == CCT_CALL_GRAPH_LAUNCH && call->has_op))
        cause = CAUSE_HOST_FUNCTION;
    else if (call->kind == CCT_CALL_EVENT_WAIT)
        cause = CAUSE_EVENT_WAIT;
    return reason_of(cause, DETAIL_NONE, CONFIDENCE_INFERRED, NONE, call_index);
}

/* Whether the blocker's start, end or waves mark the moment. Blocks of one wave that retire early leave no sign. */
static bool is_pinned_in_time(const Judge *judge, const Reason *reason, const Op *op, double waves_of_doubt)
{
    const Op *blocker = trace_op(judge->trace, reason->blocker);
    const Footprint *footprint = trace_footprint(judge->trace, reason->blocker);
    if (times_agree(blocker->end, op->start) || times_agree(blocker->start, op->start))
        return true;
    Time doubt = (Time)(waves_of_doubt * footprint->last_wave_time * (double)(blocker->end - blocker->start));
    return footprint->occupancy.waves > 1 &&
           (reason->cause == CAUSE_RESOURCES ||
            llabs(footprint_last_wave_start(footprint, blocker) - op->start) <= HAND_OVER + doubt);
}

/* The placement of blocks is only a model, so nothing short of an empty SM proves that there was room. */
static bool room_is_ruled_out(const Judge *judge, Index index)
{
    const Op *op = trace_op(judge->trace, index);
    uint64_t blocks = 0;
    FOR_EACH (other, judge->recent) {
        const Footprint *footprint = trace_footprint(judge->trace, *other);
        if (trace_op(judge->trace, *other)->is_kernel)
            blocks += footprint_is_known(footprint) ? footprint->resident : MAX_SMS;
    }
    return !blocks || fit_leaves_an_sm(&judge->trace->gpus.items[op->gpu].limits, blocks);
}

/* A graph's launch call feeds it to the GPU piece by piece. */
static Reason fed_by_launch(const Judge *judge, Index index)
{
    const Op *op = trace_op(judge->trace, index);
    const Call *call = op_call(judge->trace, op);
    Reason reason = judge_host(judge, index);
    if (reason.cause == CAUSE_NONE && index != judge->first_op && !starts_beside_another(judge, op))
        reason = call->end - call->start > SLOW_CALL
                     ? reason_of(call->is_slowed_by_tracer ? CAUSE_TRACER : CAUSE_SLOW_CALL, DETAIL_CALL,
                                 CONFIDENCE_INFERRED, NONE, op->call)
                     : reason_plain(CAUSE_LAUNCH_LATENCY, DETAIL_NONE);
    reason.confidence = CONFIDENCE_INFERRED;
    return reason;
}

static Reason judge_late(const Judge *judge, Index index, const Suspects *suspects)
{
    const Op *op = trace_op(judge->trace, index);
    const Call *call = op_call(judge->trace, op);
    Reason reason = find_copy_ahead(judge, op);
    if (reason.cause != CAUSE_UNEXPLAINED)
        return reason;
    bool queued = suspects->queue.time > LONG_AGO;
    if (queued && suspects->queue.reason.confidence == CONFIDENCE_OBSERVED)
        return suspects->queue.reason;
    if (!call)
        return starts_beside_another(judge, op) || index == judge->first_op
                   ? reason_of(CAUSE_NONE, DETAIL_NONE, CONFIDENCE_INFERRED, NONE, NONE)
                   : unexplained(DETAIL_NO_LAUNCH_RECORD);

    if (op->node && llabs(op->start - call->end) <= HAND_OVER)
        return fed_by_launch(judge, index);

    Opening room = room_find_opening(judge->schedule, index, &judge->recent);
    bool may_wait_unseen = suspects->untimed != NONE || judge->schedule->verdicts[index].follows_blind_wait;
    if (may_wait_unseen && call_is_foreign(judge->trace, call))
        room.reason.confidence = CONFIDENCE_INFERRED;
    if (room.time > LONG_AGO && (!may_wait_unseen || is_pinned_in_time(judge, &room.reason, op,
                                                                       suspects->untimed == NONE ? WAVES_OF_DOUBT : 0)))
        return room.reason;
    if (queued)
        return suspects->queue.reason;
    if (suspects->untimed != NONE)
        return untimed_reason(judge, suspects->untimed, op);

    const Op *ahead = trace_op(judge->trace, suspects->queue_ahead);
    if (ahead && ahead->stream != op->stream && judge->schedule->verdicts[suspects->queue_ahead].is_late &&
        times_agree(ahead->start, op->start))
        return reason_of(CAUSE_HARDWARE_QUEUE, DETAIL_NONE, CONFIDENCE_INFERRED, suspects->queue_ahead, NONE);
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (verdicts_suspicions[cause] && verdicts_suspicions[cause]->explains(judge->schedule, index, &reason))
            return reason;
    if (op->node && op->start <= call->end)
        return fed_by_launch(judge, index);
    if (index == judge->first_op)
        return reason_plain(CAUSE_NONE, DETAIL_NONE);
    if (op_process(judge->trace, op)->missing_work.count)
        return unexplained(DETAIL_WORK_MISSING);
    if (judge->schedule->verdicts[index].follows_blind_wait && !call_is_foreign(judge->trace, call))
        return unexplained(DETAIL_BLIND_WAIT);
    if (call_is_foreign(judge->trace, call))
        return unexplained(DETAIL_SOURCE_LACKS);
    return unexplained(room_is_ruled_out(judge, index) ? DETAIL_RULED_OUT : DETAIL_ROOM_NOT_KNOWN);
}

/* Where records are missing, only a recorded edge whose times agree still counts. */
static bool lacks_records(const Judge *judge, Index index, const Reason *reason)
{
    const Op *op = trace_op(judge->trace, index);
    const Verdict *verdict = &judge->schedule->verdicts[index];
    const Intervals *holes = &op_process(judge->trace, op)->holes;
    if (!holes->count || (!verdict->is_late && causes[reason->cause].gate == GATE_ORDER))
        return false;
    return intervals_touch(holes, min_of(verdict->issued, judge->stretch_starts[index - judge->first_op]), op->start);
}

static void look_ahead(const Judge *judge, Index index, Verdict *verdict)
{
    const Op *op = trace_op(judge->trace, index);
    const Reason *reason = &verdict->reason;
    GateKind gate = causes[reason->cause].gate;
    Index blocker = reason->blocker;
    if (gate == GATE_ROOM) {
        verdict->room = reason->cause == CAUSE_HEAD_OF_LINE ? ROOM_YES : ROOM_NO;
        return;
    }
    if (blocker != NONE && blocker != index && trace_op(judge->trace, blocker)->start <= op->start)
        verdict->room = (uint8_t)room_beside(judge->schedule, index, blocker, &judge->recent);
    Time blocker_start = blocker == NONE ? LONG_AGO : trace_op(judge->trace, blocker)->start;
    if (gate == GATE_HOST && blocker != NONE &&
        schedule_is_ordered_at(judge->schedule, index, trace_op(judge->trace, blocker)->end - 1))
        verdict->next_cause = verdict->order_cause;
    else if (gate == GATE_ORDER && reason->cause != CAUSE_SAME_STREAM && verdict->predecessor != NONE &&
             blocker != NONE && trace_op(judge->trace, verdict->predecessor)->end > blocker_start)
        verdict->next_cause = CAUSE_SAME_STREAM;
    else if (verdict->room == ROOM_NO)
        verdict->next_cause = CAUSE_RESOURCES;
}

/* A kernel's launch is explained from the last kernel's, so that a copy in between hides nothing. */
static Time *find_stretch_starts(const Schedule *schedule, Index gpu)
{
    const Indices *by_issue = &schedule->gpus[gpu].by_issue;
    Time *starts = memory_new(by_issue->count, sizeof *starts), last_kernel = NEVER, last_op = NEVER;
    Time start = NEVER; /* shared by the operations of one graph launch */
    Index last_call = NONE;
    FOR_EACH (index, *by_issue) {
        const Op *op = trace_op(schedule->trace, *index);
        const Call *call = op_call(schedule->trace, op);
        if (!op->node || op->call != last_call || last_kernel == NEVER)
            start = op_computes(schedule->trace, op) ? last_kernel : last_op;
        starts[*index - schedule->trace->gpus.items[gpu].first_op] = start;
        if (op_is_migration(schedule->trace, op))
            continue;
        last_call = op->call;
        last_op = schedule->verdicts[*index].issued;
        /* A launch that blocked on a full queue delays the next, which may be another stream's. */
        if (op_computes(schedule->trace, op))
            last_kernel = call && call->found_queue_full ? min_of(call->start, last_op) : last_op;
    }
    return starts;
}

static void forget_ended(Judge *judge, Time before)
{
    size_t kept = 0;
    FOR_EACH (index, judge->recent)
        if (trace_op(judge->trace, *index)->end >= before && kept + 1 < MAX_RECENT)
            judge->recent.items[kept++] = *index;
    judge->recent.count = kept;
}

typedef struct {
    Judge judge;
    const SuspectList *suspects;
    Index from, until;
    bool skips_room;
} Share;

/* No verdict depends on another, so the operations can be shared out. */
static void *judge_share(void *context)
{
    Share *share = context;
    Judge *judge = &share->judge;
    size_t next_suspects = COUNT_BELOW(*share->suspects, share->from);
    for (Index i = judge->first_op; i < share->until; i++) {
        forget_ended(judge, trace_op(judge->trace, i)->start - HAND_OVER - END_BLUR);
        if (i >= share->from) {
            Verdict *verdict = &judge->schedule->verdicts[i];
            verdict->reason = verdict->is_late ? judge_late(judge, i, &share->suspects->items[next_suspects++])
                                               : judge_prompt(judge, i);
            if (i != judge->first_op && lacks_records(judge, i, &verdict->reason))
                verdict->reason = unexplained(DETAIL_RECORDS_LOST);
            if (!share->skips_room)
                look_ahead(judge, i, verdict);
        }
        ARRAY_ADD(judge->recent, i);
    }
    free(judge->recent.items);
    return NULL;
}

static void judge_gpu(Schedule *schedule, Index gpu_index, const SuspectList *suspects, bool skips_room)
{
    const Gpu *gpu = &schedule->trace->gpus.items[gpu_index];
    Judge judge = {schedule, schedule->trace, {0}, find_stretch_starts(schedule, gpu_index), gpu->first_op};
    Index middle = gpu->first_op + (gpu->end_op - gpu->first_op) / 2;
    Share first = {judge, suspects, gpu->first_op, middle, skips_room},
          second = {judge, suspects, middle, gpu->end_op, skips_room};
    Task task = task_start(judge_share, &first);
    judge_share(&second);
    task_finish(task);
    free(judge.stretch_starts);
}

Gates verdicts_open_gates(const Trace *trace, const Graph *graph)
{
    Time *issued = issue_times(trace);
    Schedule *schedule = schedule_new(trace, issued);
    free(issued);
    return (Gates){schedule, gates_open(schedule, graph)};
}

Schedule *verdicts_judge(Gates gates, bool skips_room)
{
    Schedule *schedule = gates.schedule;
    for (Index gpu = 0; gpu < schedule->trace->gpus.count; gpu++) {
        if (!schedule->gpus[gpu].by_issue.count)
            continue;
        host_follow(schedule, gpu);
        judge_gpu(schedule, gpu, &gates.suspects, skips_room);
    }
    free(gates.suspects.items);
    return schedule;
}
