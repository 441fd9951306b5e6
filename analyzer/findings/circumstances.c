#include "findings/circumstances.h"

#include "base/words.h"
#include "trace/calls.h"

#define LONG_PAUSE (100 * MICROSECOND) /* twenty launches' time */
#define LOW_OCCUPANCY 0.5              /* of an SM's warps */
#define LIBRARY_KERNELS \
    "cutlass,cublas,cudnn,cufft,cusparse,cusolver,nvjet,xmma,cub::,thrust::,gemm_,gemv,_sgemm,_dgemm,_hgemm"
enum {
    LEAST_FOR_GRAPH = 4 /* late launches */
};

static unsigned when(bool holds, unsigned circumstance)
{
    return holds ? circumstance : 0;
}

static uint64_t circumstances_of_call(const Facts *facts, const Finding *finding)
{
    const Trace *trace = facts->trace;
    const Call *call = &trace->calls.items[finding->culprit];
    unsigned roles = facts->roles->of_call[finding->culprit];
    bool is_plain_memory = call->kind >= CCT_CALL_ALLOC && call->kind <= CCT_CALL_FREE;
    return (uint64_t)roles << 32 | when(roles & ROLE_PAGEABLE, PAGEABLE) |
           when(facts->roles->reloads_code && call_is(trace, call, CALL_LOADS_CODE | CALL_UNLOADS_CODE), RELOADS_CODE) |
           when(call->loaded_code || call_is(trace, call, CALL_LOADS_CODE), LOADS_CODE) |
           when(is_plain_memory && call_is(trace, call, CALL_ALLOCATES_DEVICE | CALL_FREES_DEVICE), DEVICE_MEMORY) |
           when(is_plain_memory &&
                    call_is(trace, call, CALL_ALLOCATES_PINNED | CALL_REGISTERS_PINNED | CALL_FREES_PINNED),
                PINNED_MEMORY) |
           when(call->kind == CCT_CALL_COPY_BLOCKING, BLOCKING_COPY) | when(call_issues_work(call), ISSUES_WORK) |
           when(finding->reason.call != NONE && finding->culprit != finding->reason.call, HELD);
}

static unsigned circumstances_of_wait(const Trace *trace, const Finding *finding)
{
    const Op *ops[] = {trace_op(trace, finding->waiter), trace_op(trace, finding->reason.blocker)};
    unsigned found = 0;
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        found |= when(signature_crosses_the_bus(op_signature(trace, ops[i])), BUS_COPY) |
                 when(op_signature(trace, ops[i])->is_pageable, PAGEABLE);
    if (found)
        return found;
    if (trace_footprint(trace, finding->reason.blocker)->occupancy.fraction <= LOW_OCCUPANCY)
        found |= finding->reason.resources & 1U << RESOURCE_BLOCK_SLOTS ? OUT_OF_SLOTS : OUT_OF_STORAGE;
    return found | when(trace_is_shut_out(trace, finding->reason.blocker, finding->waiter), FULL);
}

static bool has_kernels(const Trace *trace, const Op *op)
{
    for (const Op *other = trace->ops.items; other < trace->ops.items + trace->ops.count; other++)
        if (other->stream == op->stream && other->is_kernel)
            return true;
    return false;
}

uint64_t circumstances_find(const Facts *facts, const Finding *finding)
{
    const Trace *trace = facts->trace;
    const Op *waiter = trace_op(trace, finding->waiter);
    const Process *process = op_process(trace, waiter);
    bool is_copy = !op_computes(trace, waiter), is_chain = cause_is_chain((Cause)finding->reason.cause);
    unsigned found =
        when(finding->delays_small_work, SMALL_WORK) | when(finding->is_mixed, MIXED) |
        when(finding->is_programmatic, PROGRAMMATIC) |
        when(!finding->is_warm_up && ledger_bus_is_full(&facts->ledgers[finding->gpu]), BUS_FULL) |
        when(!trace->gpus.items[waiter->gpu].limits.sms, NO_LIMITS) |
        when(finding->ns > LONG_PAUSE * (Time)finding->count, LONG_PAUSES) |
        when(waiter->end - waiter->start > LONG_PAUSE, LONG_WAITER) |
        when(finding->count < LEAST_FOR_GRAPH && finding->ns < LONG_PAUSE * (Time)finding->count, FEW_LAUNCHES) |
        when(op_signature(trace, waiter)->is_optix, OPTIX) |
        when(op_signature(trace, waiter)->is_communication, COMMUNICATES) |
        when(finding->reason.cause == CAUSE_COPY_ENGINE ? trace->gpus.items[waiter->gpu].copy_engines == 1
                                                        : !strcmp(trace_text(trace, process->connections), "1"),
             ONE_QUEUE) |
        when(process->framework, FRAMEWORK) | when(finding->reason.blocker == NONE, NO_BLOCKER) |
        when(process->framework ||
                 words_list_matches(LIBRARY_KERNELS, trace_text(trace, op_signature(trace, waiter)->name)),
             LIBRARY) |
        when(trace_footprint(trace, finding->waiter)->is_in_partition, PARTITION) |
        when(finding->values[0] > 0, HAS_GRID) |
        when(facts_have_role(facts, waiter->call, ROLE_MAY_BE_NEW_DATA), UNCLEAR_DATA) |
        when(is_copy && (is_chain ? !has_kernels(trace, waiter) : causes[finding->reason.cause].gate == GATE_ROOM),
             COPY_WAITS);
    if (causes[finding->reason.cause].gate == GATE_HOST)
        return found | (finding->culprit == NONE || finding->reason.cause == CAUSE_TRACER
                            ? 0
                            : circumstances_of_call(facts, finding));
    return found | (finding->reason.blocker == NONE ? 0 : circumstances_of_wait(trace, finding));
}
