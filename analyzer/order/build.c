#include "order/build.h"

#include "order/graph_launch.h"
#include "order/inferred_edges.h"
#include "order/issue.h"
#include "order/pools.h"
#include "trace/calls.h"

static EventState *event_of(Builder *builder, const Call *call)
{
    return builder_event(builder, call_process(builder->trace, call), call_object(builder->trace, call));
}

/* A graph that was launched before the recording began runs on streams of the driver's, which only suggest its edges.
 */
static void doubt_stream_edges(Builder *builder, Index index)
{
    Graph *graph = builder->graph;
    for (size_t i = graph->nodes.items[index].first_edge; i < graph->edges.count; i++) {
        Edge *edge = &graph->edges.items[i];
        edge->is_inferred = true;
        if (edge->kind == EDGE_STREAM && edge->from < graph->op_count &&
            trace_op(builder->trace, edge->from)->correlation == trace_op(builder->trace, index)->correlation)
            edge->kind = EDGE_GRAPH;
    }
}

static void add_op(Builder *builder, Index index)
{
    const Op *op = &builder->trace->ops.items[index];
    const Call *call = op_call(builder->trace, op);
    builder_open_op(builder, index);
    if (op_is_migration(builder->trace, op)) /* the driver's answer to a fault, in no stream */
        return;
    builder_append(builder, op->stream);
    if (op->node && !call)
        doubt_stream_edges(builder, index);
    builder_follow_blind_wait(builder, op->stream, index);
    if (call && call->flags & CCT_FLAG_LAUNCH_EVENT)
        event_of(builder, call)->node = index;
}

/* In a capture, an external record or wait only adds a node, which acts at each launch. */
static bool adds_event_node(const Builder *builder, const Call *call)
{
    return builder->streams[call->stream].capture != NONE &&
           call_detail(builder->trace, call)->value & CCT_EVENT_EXTERNAL;
}

static void record_event(Builder *builder, const Call *call)
{
    EventState *event = event_of(builder, call);
    event->capture = builder->streams[call->stream].capture;
    if (event->capture == NONE)
        event->node = builder_append_marker(builder, call, event->is_timed ? MARKER_TIMED_EVENT : MARKER_PASSING);
}

static void wait_for_event(Builder *builder, const Call *call)
{
    const EventState *event = event_of(builder, call);
    StreamState *stream = &builder->streams[call->stream];
    if (event->capture != NONE && builder->streams[event->capture].capture != NONE)
        stream->capture = event->capture;
    if (stream->capture != NONE)
        return;
    builder_append_marker(builder, call, event->is_foreign ? MARKER_UNTIMED : MARKER_PASSING);
    builder_depend(builder, event->node, EDGE_EVENT);
    if (event->node == NONE && !event->is_known)
        stream->blind_wait = (Index)(call - builder->trace->calls.items);
}

static void end_capture(Builder *builder, Index origin)
{
    for (size_t i = 0; i < builder->trace->streams.count; i++)
        if (builder->streams[i].capture == origin)
            builder->streams[i].capture = NONE;
}

/* In a whole recording, a graph with no records and no silent nodes ran nothing: its condition was false. */
static bool may_hide_time(const Trace *trace, const Call *launch)
{
    const Process *process = &trace->processes.items[call_process(trace, launch)];
    return call_is_foreign(trace, launch) || trace->silent_nodes.count || process->holes.count ||
           process->missing_work.count;
}

static void add_stream_call(Builder *builder, const Call *call)
{
    Index process = call_process(builder->trace, call);
    if (call->kind == CCT_CALL_EVENT_RECORD && !adds_event_node(builder, call))
        record_event(builder, call);
    else if (call->kind == CCT_CALL_EVENT_WAIT && !adds_event_node(builder, call))
        wait_for_event(builder, call);
    else if (call->kind == CCT_CALL_CAPTURE_END)
        end_capture(builder, call->stream);
    else if (builder->streams[call->stream].capture != NONE)
        return;

    switch (call->kind) {
    case CCT_CALL_CAPTURE_BEGIN:
        builder->streams[call->stream].capture = call->stream;
        break;
    case CCT_CALL_STREAM_SYNC:
    case CCT_CALL_STREAM_QUERY:
        builder_open_marker(builder, call, NONE, MARKER_HOST_WAIT);
        builder_depend_on_stream(builder, call->stream);
        break;
    case CCT_CALL_GRAPH_LAUNCH: /* one that left no records */
        builder_append_marker(builder, call, may_hide_time(builder->trace, call) ? MARKER_UNTIMED : MARKER_PASSING);
        break;
    case CCT_CALL_HOST_FUNCTION:
    case CCT_CALL_STREAM_WORK:
        builder_append_marker(builder, call, MARKER_UNTIMED);
        break;
    case CCT_CALL_ALLOC_ASYNC:
        pools_allocate(builder, call);
        break;
    case CCT_CALL_FREE_ASYNC:
        pools_free(builder, call);
        break;
    case CCT_CALL_MEMORY_WRITE:
        *map_slot(&builder->last_writes, KEY(process, call_object(builder->trace, call))) =
            builder_append_marker(builder, call, MARKER_PASSING);
        break;
    case CCT_CALL_MEMORY_WAIT:
        builder_append_marker(builder, call, MARKER_UNTIMED);
        builder_depend(builder, map_find(&builder->last_writes, KEY(process, call_object(builder->trace, call))),
                       EDGE_EVENT);
        break;
    default:
        break;
    }
}

/* A primary context includes its green ones. A green one stands alone. */
static void record_context(Builder *builder, const Call *call)
{
    const Trace *trace = builder->trace;
    Index marker = builder_open_marker(builder, call, NONE, MARKER_PASSING);
    for (size_t i = 0; i < trace->streams.count; i++) {
        Index context = trace->streams.items[i].context;
        if (context == call->context || (context != NONE && trace->contexts.items[context].parent == call->context))
            builder_depend(builder, builder->streams[i].tail, EDGE_STREAM);
    }
    builder_depend(builder, builder_own_context(builder, call->context)->barrier, EDGE_STREAM);
    event_of(builder, call)->node = marker;
}

static void make_context_wait(Builder *builder, const Call *call)
{
    ContextState *context = builder_own_context(builder, call->context);
    Index marker = builder_open_marker(builder, call, NONE, MARKER_PASSING);
    builder_depend(builder, event_of(builder, call)->node, EDGE_EVENT);
    builder_depend(builder, context->barrier, EDGE_EVENT);
    context->barrier = marker;
}

/* False for a call of another tool's trace that names no event or stream, and so has no place in the graph. */
static bool has_target(Builder *builder, const Call *call)
{
    Index index = (Index)(call - builder->trace->calls.items);
    bool on_event = call->kind == CCT_CALL_EVENT_SYNC || call->kind == CCT_CALL_EVENT_QUERY;
    bool on_stream = call->kind == CCT_CALL_STREAM_SYNC || call->kind == CCT_CALL_STREAM_QUERY;
    if (call->kind == CCT_CALL_EVENT_WAIT && call->stream == NONE)
        builder->streamless_waits[call_process(builder->trace, call)] = index;
    if ((on_event && event_of(builder, call)->node == NONE) || (on_stream && call->stream == NONE)) {
        builder->graph->awaited[index] = inference_awaited(builder->trace, &builder->ends, index);
        return false;
    }
    return call->kind != CCT_CALL_EVENT_RECORD || call_object(builder->trace, call);
}

static void add_call(Builder *builder, const Call *call)
{
    if (call_is_foreign(builder->trace, call) && !has_target(builder, call))
        return;
    switch (call->kind) {
    case CCT_CALL_EVENT_CREATE: {
        bool foreign = call_is(builder->trace, call, CALL_OPENS_SHARED_EVENT);
        *event_of(builder, call) = (EventState){
            NONE, NONE, !foreign && !(call_detail(builder->trace, call)->value & CCT_EVENT_TIMING_DISABLED), foreign,
            true};
        break;
    }
    case CCT_CALL_EVENT_SYNC:
    case CCT_CALL_EVENT_QUERY:
        builder_open_marker(builder, call, NONE, MARKER_HOST_WAIT);
        builder_depend(builder, event_of(builder, call)->node, EDGE_STREAM);
        break;
    case CCT_CALL_DEVICE_SYNC:
        builder_open_marker(builder, call, NONE, MARKER_DEVICE_SYNC);
        break;
    case CCT_CALL_CONTEXT_RECORD:
    case CCT_CALL_CONTEXT_WAIT:
        if (call->context != NONE)
            (call->kind == CCT_CALL_CONTEXT_RECORD ? record_context : make_context_wait)(builder, call);
        break;
    default:
        if (call->stream != NONE)
            add_stream_call(builder, call);
    }
}

/* Adds the call, if there is one at this place, and the operations issued there. Returns how many those were. */
static size_t add_place(Builder *builder, GraphLauncher *launcher, int64_t place, const Keyed *ops, size_t left)
{
    const Trace *trace = builder->trace;
    size_t count = 0;
    while (count < left && ops[count].key == place)
        count++;
    const Call *call = place % 2 ? &trace->calls.items[place / 2] : NULL;
    if (call) {
        const ContextState *context = call->kind == CCT_CALL_DEVICE_SYNC ? builder_own_context(builder, call->context)
                                                                         : builder_context(builder, call->context);
        builder->graph->awaited[place / 2] = call->context == NONE ? NONE : context->last_to_end;
        if (count && call->kind == CCT_CALL_GRAPH_LAUNCH && call->stream != NONE) {
            graph_launcher_add(launcher, call, ops, count);
            return count;
        }
        if (call_took_effect(call))
            add_call(builder, call);
    }
    for (size_t i = 0; i < count; i++)
        add_op(builder, ops[i].index);
    return count;
}

Graph *graph_build(const Trace *trace)
{
    Graph graph = {.op_count = (Index)trace->ops.count,
                   .marks = memory_new(trace->ops.count, 1),
                   .awaited = memory_new_indices(trace->calls.count)};
    graph.nodes.items = memory_new(trace->ops.count, sizeof(Node));
    graph.nodes.count = graph.nodes.capacity = trace->ops.count;
    Builder builder = builder_new(trace, &graph);
    GraphLauncher *launcher = graph_launcher_new(&builder);
    KeyedArray ops = issue_places(trace);
    size_t done = 0;
    for (int64_t place = 0; place <= 2 * (int64_t)trace->calls.count; place++)
        done += add_place(&builder, launcher, place, ops.items + done, ops.count - done);
    free(ops.items);
    graph_launcher_free(launcher);
    builder_free(&builder);
    return memcpy(memory_new(1, sizeof graph), &graph, sizeof graph);
}
