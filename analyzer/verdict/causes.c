#include "verdict/causes.h"

#include "gpu/occupancy.h"

const CauseInfo causes[CAUSE_COUNT] = {
#define CAUSE(id, name, meaning, gate, orders_data, ...) {name, meaning, gate, orders_data},
#include "verdict/cause_list.h"
};

void reason_mark_communication(const Trace *trace, Reason *reason)
{
    if (causes[reason->cause].orders_data && reason->blocker != NONE &&
        op_signature(trace, &trace->ops.items[reason->blocker])->is_communication)
        reason->detail = DETAIL_EXPOSED_COMMUNICATION;
}

const char *reason_detail(const Trace *trace, const Reason *reason)
{
    static const char *const details[DETAIL_COUNT] = {
        [DETAIL_MEMORY_WAIT] = "memory_wait",
        [DETAIL_TIMED_EVENT] = "timed_event",
        [DETAIL_CARVEOUT] = "carveout",
        [DETAIL_GRID_LIMIT] = "grid_limit",
        [DETAIL_COOPERATIVE] = "cooperative",
        [DETAIL_CLUSTER] = "cluster",
        [DETAIL_EXTRA_WAVE] = "extra_wave",
        [DETAIL_SMALL_COPIES] = "small_copies",
        [DETAIL_ROUND_TRIP] = "round_trip",
        [DETAIL_REPEATED_UPLOAD] = "repeated_upload",
        [DETAIL_GAPS] = "gaps",
        [DETAIL_THREADS] = "threads",
        [DETAIL_PARTITION] = "partition",
        [DETAIL_EXPOSED_COMMUNICATION] = "exposed_communication",
        [DETAIL_RULED_OUT] = "not the host, its order, its queue or room",
        [DETAIL_RECORDS_LOST] = "records are missing here",
        [DETAIL_NO_LAUNCH_RECORD] = "no launch call was recorded",
        [DETAIL_ROOM_NOT_KNOWN] = "not the host, its order or its queue; room is not known",
        [DETAIL_BLIND_WAIT] = "it waits for an event whose record is not in the trace",
        [DETAIL_SOURCE_LACKS] = "not the host or its stream; the source lacks what would show more",
        [DETAIL_CLOCKS_DISAGREE] = "it seems to start before its launch",
        [DETAIL_OR_RESOURCES] = "or resources",
        [DETAIL_POOL_REUSE] = "pool_reuse",
        [DETAIL_WORK_MISSING] = "work is missing: a wait outlasts all that was recorded",
    };
    if (reason->detail == DETAIL_RESOURCES)
        return resource_set_name(reason->resources);
    if (reason->detail >= DETAIL_CALL && reason->detail <= DETAIL_LOCAL_MEMORY)
        return trace_text(trace, trace->calls.items[reason->call].name);
    return details[reason->detail];
}

const char *reason_blocker_name(const Trace *trace, const Reason *reason)
{
    if (reason_blames_call(reason))
        return trace_text(trace, trace->calls.items[reason->call].name);
    if (reason->blocker == NONE)
        return NULL;
    return trace_text(trace, op_signature(trace, &trace->ops.items[reason->blocker])->name);
}

const char *confidence_name(Confidence confidence)
{
    static const char *const names[] = {"observed", "modelled", "inferred"};
    return names[confidence];
}
