#include "replay/to_trace.h"

#include "base/sort.h"
#include "order/issue.h"
#include "replay/workload.h"
#include "verdict/host.h"

#define COPY(array)                                                                                             \
    ((array).items = memcpy(memory_new((array).count, sizeof *(array).items),                                   \
                            (array).items ? (array).items : (void *)"", (array).count * sizeof *(array).items), \
     (array).capacity = (array).count)

static Index stream_of_lane(Trace *trace, Map *lanes, Index stream, uint8_t lane)
{
    Index *index = map_slot(lanes, KEY(stream, lane));
    if (*index == NONE) {
        Stream copy = trace->streams.items[stream];
        FOR_EACH (other, trace->streams)
            copy.id = (uint32_t)max_of(copy.id, other->id + 1L);
        copy.kind = CCT_STREAM_NON_BLOCKING;
        *index = (Index)trace->streams.count;
        ARRAY_ADD(trace->streams, copy);
    }
    return *index;
}

/* A kernel that a change reshapes gets a signature of its own, since others may share the old one. */
static void move_ops(Trace *trace, const Replay *replay)
{
    const Network *network = &replay->network;
    const Trace *recorded = network->model->trace;
    ARRAY(Footprint) footprints = {recorded->footprints, recorded->signatures.count, 0};
    COPY(footprints);
    Map lanes = {0}, reshaped = {0};
    for (Index i = 0; i < trace->ops.count; i++) {
        Op *op = &trace->ops.items[i];
        op->start = replay->times[i].start;
        op->end = max_of(op->start, replay->times[i].end);
        if (network->lanes[i] && !op->node)
            op->stream = stream_of_lane(trace, &lanes, op->stream, network->lanes[i]);
        if (!edits_reshaping(network->edits, i))
            continue;
        Index *signature = map_slot(&reshaped, KEY(op->signature, edits_reshaping(network->edits, i)));
        if (*signature == NONE) {
            *signature = (Index)trace->signatures.count;
            ARRAY_ADD(trace->signatures, *op_signature(recorded, op));
            ARRAY_LAST(trace->signatures)->shape = workload_shape(recorded, network->edits, i);
            ARRAY_ADD(footprints, workload_footprint(recorded, network->edits, i));
        }
        op->signature = *signature;
    }
    trace->footprints = footprints.items;
    map_free(&lanes);
    map_free(&reshaped);
}

static void move_calls(Trace *trace, const Replay *replay)
{
    const Network *network = &replay->network;
    for (Index i = 0; i < trace->calls.count; i++) {
        Call *call = &trace->calls.items[i];
        call->start = replay->moments[network->first_call + i].time;
        call->end = network->call_ends[i] == NONE ? call->start + network->call_costs[i]
                                                  : replay->moments[network->call_ends[i]].time;
        if (call->start == call->end && !call->has_op)
            call->kind = CCT_CALL_OTHER;
    }
}

/* Sorts the items by `keys`, and returns where each went. */
static Index *sort_and_track(void *items, size_t count, size_t size, const int64_t *keys, size_t key_size)
{
    Index *order = sort_order(keys, count, key_size), *places = memory_new_indices(count);
    for (Index i = 0; i < count; i++)
        places[order[i]] = i;
    sort_apply(items, count, size, order);
    return places;
}

/* The operation that a node last waited for, through markers and fences; or NONE. `cause` gets the least obvious. */
static Index operation_behind(const Replay *replay, Index node, Cause *cause)
{
    const Network *network = &replay->network;
    Index op_count = (Index)network->model->trace->ops.count;
    *cause = (Cause)replay->moments[node].cause;
    for (node = replay->moments[node].after; node != NONE && node >= op_count; node = replay->moments[node].after) {
        if (node >= network->first_call && node <= network->origin)
            return NONE;
        *cause = *cause == CAUSE_SAME_STREAM ? (Cause)replay->moments[node].cause : *cause;
    }
    return node;
}

static void take_gates(Schedule *schedule, const Replay *replay, const Index *places, const Index *call_places)
{
    const Network *network = &replay->network;
    const Model *model = network->model;
    Cause cause;
    for (Index i = 0; i < model->trace->calls.count; i++) {
        Index awaited = network->call_ends[i] == NONE ? NONE : operation_behind(replay, network->call_ends[i], &cause);
        schedule->awaited[call_places[i]] = awaited == NONE ? NONE : places[awaited];
    }
    for (Index i = 0; i < model->trace->ops.count; i++) {
        Verdict *verdict = &schedule->verdicts[places[i]];
        Index blocker = operation_behind(replay, i, &cause);
        blocker = blocker == NONE || causes[cause].gate <= GATE_HOST ? NONE : places[blocker];
        *verdict = (Verdict){.issued = verdict->issued,
                             .ordered = LONG_AGO,
                             .predecessor = NONE,
                             .order_blocker = NONE,
                             .order_call = NONE,
                             .reason = reason_plain(CAUSE_LAUNCH_LATENCY, DETAIL_NONE)};
        if (blocker != NONE)
            verdict->reason = reason_of(cause, DETAIL_NONE, CONFIDENCE_MODELLED, blocker, NONE);
        if (blocker != NONE && causes[cause].gate == GATE_ORDER) {
            verdict->ordered = min_of(trace_op(schedule->trace, blocker)->end, replay->times[i].start);
            verdict->order_blocker = blocker;
            verdict->order_cause = (uint8_t)cause;
            verdict->predecessor = cause == CAUSE_SAME_STREAM ? blocker : NONE;
        }
        verdict->is_late = network->holds[i] > 0 || causes[verdict->reason.cause].gate > GATE_ORDER;
        if (network->holds[i] > 0 && causes[verdict->reason.cause].gate <= GATE_ORDER)
            verdict->reason = reason_of((Cause)model->schedule->verdicts[i].reason.cause, DETAIL_NONE,
                                        CONFIDENCE_MODELLED, NONE, NONE);
    }
}

static void explain_host(Schedule *schedule, Index gpu)
{
    host_follow(schedule, gpu);
    Time previous = NEVER;
    FOR_EACH (index, schedule->gpus[gpu].by_issue) {
        Verdict *verdict = &schedule->verdicts[*index];
        if (verdict->reason.cause == CAUSE_LAUNCH_LATENCY)
            verdict->reason = previous == NEVER ? reason_plain(CAUSE_NONE, DETAIL_NONE)
                                                : host_explain(schedule, *index, previous, false);
        previous = verdict->issued;
    }
}

Predicted *predicted_new(const Replay *replay)
{
    const Model *model = replay->network.model;
    Predicted *predicted = memory_new(1, sizeof *predicted);
    Trace *trace = &predicted->trace;
    *trace = *model->trace;
    trace->ranges.count = trace->overheads.count = trace->samples.count = 0;
    trace->uses = NULL; /* nothing was measured of the changed kernels, or at the new times */
    trace->counters.count = 0;
    COPY(trace->ops);
    COPY(trace->calls);
    COPY(trace->streams);
    COPY(trace->signatures);
    move_ops(trace, replay);
    move_calls(trace, replay);

    Index *call_places =
        sort_and_track(trace->calls.items, trace->calls.count, sizeof(Call), &trace->calls.items->start, sizeof(Call));
    FOR_EACH (op, trace->ops)
        op->call = op->call == NONE ? NONE : call_places[op->call];
    Index *places = memory_new_indices(trace->ops.count);
    bool *is_selected = memory_new(trace->ops.count, sizeof *is_selected);
    FOR_EACH (gpu, trace->gpus) {
        Op *first = trace->ops.items + gpu->first_op;
        Index *within = sort_and_track(first, gpu->end_op - gpu->first_op, sizeof(Op), (const Time *)first, sizeof(Op));
        for (Index i = gpu->first_op; i < gpu->end_op; i++) {
            places[i] = gpu->first_op + within[i - gpu->first_op];
            is_selected[places[i]] = model->sample->is_selected[i];
        }
        free(within);
    }
    Time *issued = issue_times(trace);
    predicted->schedule = schedule_new(trace, issued);
    predicted->selected = selected_of_ops(trace, is_selected);
    take_gates(predicted->schedule, replay, places, call_places);
    for (Index gpu = 0; gpu < trace->gpus.count; gpu++)
        explain_host(predicted->schedule, gpu);
    free(issued);
    free(call_places);
    free(places);
    return predicted;
}

void predicted_free(Predicted *predicted)
{
    schedule_free(predicted->schedule);
    selected_free(predicted->selected);
    const Trace *trace = &predicted->trace;
    void *arrays[] = {trace->ops.items,        trace->calls.items, trace->streams.items,
                      trace->signatures.items, trace->footprints,  predicted};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}
