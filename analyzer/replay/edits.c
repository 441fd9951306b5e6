#include "replay/edits.h"

#include "base/sort.h"
#include "base/words.h"
#include "trace/calls.h"
#include "verdict/host_calls.h"

static bool names_op(const Trace *trace, const Op *op, const char *list)
{
    return words_list_matches(list, op_name(trace, op)) ||
           words_list_matches(list, trace_text(trace, op_signature(trace, op)->name));
}

static bool is_among(Index one_more, Index index)
{
    return !one_more || one_more - 1 == index;
}

/* `op` may be NULL, for a call that holds nothing up. */
static bool scope_has_op(const Trace *trace, const Scope *scope, const Op *op)
{
    if (!op)
        return !scope->kernels[0] && !scope->signature && !scope->context;
    Text name = op_signature(trace, op)->name;
    const Footprint *footprint = &trace->footprints[op->signature];
    return is_among(scope->gpu, op->gpu) && is_among(scope->signature, op->signature) &&
           is_among(scope->context, trace->streams.items[op->stream].context) &&
           (!scope->kernels[0] || name == scope->kernels[0] || name == scope->kernels[1]) &&
           is_among(scope->room, fit_is_shut_out(footprint, footprint));
}

static bool scope_has_call(const Model *model, const Scope *scope, Index index)
{
    const Call *call = index == NONE ? NULL : &model->trace->calls.items[index];
    return (!scope->call || (call && call->name == scope->call)) &&
           (!scope->traits || (call && call_is(model->trace, call, scope->traits))) &&
           (!scope->roles || model_has_role(model, index, scope->roles)) &&
           !model_has_role(model, index, scope->other_roles);
}

bool edits_reach_op(const Trace *trace, const Change *change, const Op *op)
{
    const Call *call = op_call(trace, op);
    return (!change->kernel || names_op(trace, op, change->kernel)) &&
           (change->stream < 0 || trace->streams.items[op_user_stream(trace, op)].id == change->stream) &&
           (!change->call || (call && words_list_matches(change->call, trace_text(trace, call->name)))) &&
           scope_has_op(trace, &change->scope, op);
}

static bool op_is_within(const Model *model, const Change *change, const Op *op)
{
    return edits_reach_op(model->trace, change, op) && scope_has_call(model, &change->scope, op->call);
}

static bool call_is_within(const Model *model, const Change *change, Index index)
{
    const Trace *trace = model->trace;
    const Call *call = &trace->calls.items[index];
    const Op *op = trace_op(trace, model->calls[index].subject);
    Index stream = call->stream != NONE ? call->stream : op ? op_user_stream(trace, op) : NONE;
    return (!change->kernel || (op && names_op(trace, op, change->kernel))) &&
           (change->stream < 0 || (stream != NONE && trace->streams.items[stream].id == change->stream)) &&
           (!change->call || words_list_matches(change->call, trace_text(trace, call->name)) ||
            words_list_matches(change->call, call_driver_name(trace, call))) &&
           scope_has_op(trace, &change->scope, op) && scope_has_call(model, &change->scope, index);
}

static bool has_migration_inside(const Trace *trace, const Op *kernel)
{
    const Op *next = kernel + 1;
    return next < trace->ops.items + trace->gpus.items[kernel->gpu].end_op && next->start < kernel->end &&
           op_is_migration(trace, next);
}

static bool suits_op(const Model *model, ChangeKind kind, Index index)
{
    const Trace *trace = model->trace;
    const Op *op = trace_op(trace, index);
    const Signature *signature = op_signature(trace, op);
    const Verdict *verdict = &model->schedule->verdicts[index];
    CctStreamKind stream = trace->streams.items[op_user_stream(trace, op)].kind;
    bool is_bus_copy = model_has_role(model, op->call, ROLE_UPLOAD | ROLE_READ_BACK);
    switch (kind) {
    case CHANGE_STREAMS:
        return op->is_kernel && !signature->is_communication;
    case CHANGE_ASIDE:
        return op->is_kernel && !op->node && !signature->is_communication;
    case CHANGE_COPY_STREAMS:
        return is_bus_copy;
    case CHANGE_CHUNKS:
        return is_bus_copy || (op->is_kernel && !op->node);
    case CHANGE_ASYNC_COPY:
        return op->call != NONE && op_call(trace, op)->kind == CCT_CALL_COPY_BLOCKING;
    case CHANGE_DROP_WAIT:
        return verdict->order_is_inferred && verdict->order_cause == CAUSE_EVENT_WAIT;
    case CHANGE_NON_BLOCKING:
        return stream == CCT_STREAM_BLOCKING || stream == CCT_STREAM_LEGACY;
    case CHANGE_PIN:
        return signature->is_pageable;
    case CHANGE_CONNECTIONS:
        return true;
    case CHANGE_PRIORITY:
    case CHANGE_FASTER:
        return op_computes(trace, op);
    case CHANGE_LAUNCH_FIRST:
        return causes[verdict->reason.cause].gate == GATE_ROOM || verdict->reason.cause == CAUSE_COPY_ENGINE;
    case CHANGE_PRELOAD:
        return verdict->reason.cause == CAUSE_LAZY_LOADING;
    case CHANGE_PREFETCH:
        return signature->is_migration ||
               (op->is_kernel && (model_has_role(model, op->call, ROLE_MAY_FAULT) || has_migration_inside(trace, op)));
    case CHANGE_THREAD_STREAMS:
        return model_has_role(model, op->call, ROLE_SHARES_STREAM);
    case CHANGE_UNTIMED_EVENTS:
        return verdict->reason.detail == DETAIL_TIMED_EVENT;
    case CHANGE_SMS:
        return trace_footprint(trace, index)->is_in_partition && footprint_is_known(trace_footprint(trace, index));
    default:
        return kind >= CHANGE_REGISTERS && kind <= CHANGE_GRID && footprint_is_known(trace_footprint(trace, index));
    }
}

Time edits_moved_time(const Model *model, const Change *change, Index index)
{
    const Call *calls = model->trace->calls.items;
    const CallFacts *facts = &model->calls[index];
    if (!change->is_by_stall)
        return facts->gap;
    return stalls_time(model->sample->roles.stalls, change->stall, calls[index].thread,
                       facts->waker == NONE ? NONE : calls[facts->waker].thread,
                       (Interval){calls[index].start - facts->gap, calls[index].start});
}

static bool suits_call(const Model *model, const Change *change, Index index)
{
    const Call *call = &model->trace->calls.items[index];
    const CallFacts *facts = &model->calls[index];
    const Intervals *holes = &model->trace->processes.items[call_process(model->trace, call)].holes;
    /* Its time may be that of work which the trace lacks. */
    if (call->outlasts_work || (call_is_explicit_wait(call) && intervals_hold(holes, call->start, call->start)))
        return false;
    bool is_staged = call_issues_work(call) && model_has_role(model, index, ROLE_PAGEABLE);
    switch (change->kind) {
    case CHANGE_DROP_SYNC:
        return call_is_explicit_wait(call) ||
               (call->kind != CCT_CALL_FREE && facts->reason.cause == CAUSE_IMPLICIT_SYNC) ||
               (is_staged && model_has_role(model, index, ROLE_READ_BACK));
    case CHANGE_STREAM_WAIT:
        return call_is_explicit_wait(call);
    case CHANGE_DROP_WAIT:
        return call->kind == CCT_CALL_EVENT_WAIT || call->kind == CCT_CALL_MEMORY_WAIT ||
               call->kind == CCT_CALL_CONTEXT_WAIT;
    case CHANGE_FREE_ASYNC:
        return call_is(model->trace, call, CALL_HAS_POOL_FORM);
    case CHANGE_REUSE_MEMORY:
        return call->kind >= CCT_CALL_ALLOC && call->kind <= CCT_CALL_FREE;
    case CHANGE_GRAPH: /* a capture refuses pageable and blocking copies, and is no cure for a launch that is held */
        if (change->scope.gpu && facts->reason.cause == CAUSE_IMPLICIT_SYNC) /* that wait has a finding of its own */
            return false;
        return (call_issues_work(call) && call->kind != CCT_CALL_GRAPH_LAUNCH && call->kind != CCT_CALL_COPY_BLOCKING &&
                !is_staged && !call->loaded_code && facts->reason.cause != CAUSE_IMPLICIT_SYNC &&
                facts->holder == NONE &&
                (facts->reason.cause != CAUSE_SLOW_CALL || call->end - call->start <= HOST_GAP)) ||
               call->kind == CCT_CALL_EVENT_RECORD || call->kind == CCT_CALL_EVENT_WAIT;
    case CHANGE_DROP_CALL:
        return change->call || change->scope.call || change->scope.roles || change->scope.traits ||
               call->kind == CCT_CALL_HOST_FUNCTION || facts->reason.cause == CAUSE_SLOW_CALL;
    case CHANGE_DROP_GAP:
        return (facts->previous != NONE || facts->waker != NONE) &&
               (change->least_gap ? facts->gap > change->least_gap && facts->gap <= HOST_GAP : facts->gap > HOST_GAP) &&
               edits_moved_time(model, change, index) > 0;
    case CHANGE_PRELOAD:
        return call->loaded_code || call->kind == CCT_CALL_MODULE_LOAD;
    case CHANGE_LAUNCH_FIRST:
        return call->found_queue_full;
    case CHANGE_KEEP_POOL:
        return model_has_role(model, index, ROLE_REFILLS_POOL);
    case CHANGE_BATCH_COPIES:
        return model_has_role(model, index, ROLE_BATCHED | ROLE_ENDS_BATCH);
    case CHANGE_UPLOAD_ONCE:
        return change->flow && facts->own_op != NONE && !trace_op(model->trace, facts->own_op)->node &&
               flow_repeats_upload(change->flow, sample_origin(model->sample, facts->own_op));
    case CHANGE_KEEP_ON_GPU:
        return model_has_role(model, index, ROLE_ROUND_TRIP);
    default:
        return false;
    }
}

Edits edits_new(const Model *model, const Change *changes, size_t count)
{
    const Trace *trace = model->trace;
    Edits edits = {.changes = changes, .count = count};
    if (!count)
        return edits;
    edits.of_op = memory_new(trace->ops.count, sizeof *edits.of_op);
    edits.of_call = memory_new(trace->calls.count, sizeof *edits.of_call);
    for (size_t number = 0; number < count; number++) {
        const Change *change = &changes[number];
        uint32_t bit = 1U << number, matched = 0;
        for (Index i = 0; i < trace->ops.count; i++)
            if (suits_op(model, change->kind, i) && op_is_within(model, change, trace_op(trace, i)))
                matched |= edits.of_op[i] |= bit;
        for (Index i = 0; i < trace->calls.count; i++)
            if (suits_call(model, change, i) && call_is_within(model, change, i))
                matched |= edits.of_call[i] |= bit;
        edits.of_kind[change->kind] |= matched ? bit : 0;
        edits.unmatched |= matched ? 0 : bit;
    }
    return edits;
}

void edits_free(Edits *edits)
{
    free(edits->of_op);
    free(edits->of_call);
}
