#include "order/builder.h"

#include "order/inferred_edges.h"

Builder builder_new(const Trace *trace, Graph *graph)
{
    Builder builder = {.trace = trace,
                       .graph = graph,
                       .streams = memory_new(trace->streams.count, sizeof(StreamState)),
                       .contexts = memory_new(trace->contexts.count + 1, sizeof(ContextState)),
                       .ends = inference_ends(trace),
                       .streamless_waits = memory_new_indices(trace->processes.count),
                       .added = memory_new(trace->ops.count, sizeof(bool))};
    for (size_t i = 0; i < trace->streams.count; i++)
        builder.streams[i] = (StreamState){NONE, NONE, NONE, NONE, NONE, NONE, NONE, false};
    for (size_t i = 0; i <= trace->contexts.count; i++)
        builder.contexts[i] = (ContextState){NONE, NONE, NONE, {0}};
    return builder;
}

void builder_free(Builder *builder)
{
    for (size_t i = 0; i <= builder->trace->contexts.count; i++)
        free(builder->contexts[i].blocking_with_work.items);
    void *arrays[] = {builder->streams,          builder->contexts,     builder->added,      builder->ends.items,
                      builder->streamless_waits, builder->events.items, builder->frees.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    map_free(&builder->event_ids);
    map_free(&builder->last_writes);
    map_free(&builder->allocations);
}

static Index open_node(Builder *builder, Index node)
{
    builder->graph->nodes.items[node].first_edge = (Index)builder->graph->edges.count;
    ARRAY_ADD(builder->graph->sequence, node);
    return node;
}

Index builder_open_marker(Builder *builder, const Call *call, Index stream, MarkerKind kind)
{
    ARRAY_ADD(builder->graph->markers, {(Index)(call - builder->trace->calls.items), stream, kind});
    ARRAY_ADD(builder->graph->nodes, {0});
    return open_node(builder, (Index)builder->graph->nodes.count - 1);
}

void builder_depend(Builder *builder, Index from, EdgeKind kind)
{
    if (from == NONE)
        return;
    ARRAY_ADD(builder->graph->edges, {from, (uint8_t)kind, false});
    builder->graph->nodes.items[*ARRAY_LAST(builder->graph->sequence)].edge_count++;
}

void builder_depend_by_inference(Builder *builder, Index from, EdgeKind kind)
{
    builder_depend(builder, from, kind);
    if (from != NONE)
        ARRAY_LAST(builder->graph->edges)->is_inferred = true;
}

ContextState *builder_own_context(Builder *builder, Index context)
{
    return &builder->contexts[context == NONE ? builder->trace->contexts.count : context];
}

ContextState *builder_context(Builder *builder, Index context)
{
    Index parent = context == NONE ? NONE : builder->trace->contexts.items[context].parent;
    return builder_own_context(builder, parent == NONE ? context : parent);
}

static ContextState *own_context_of(Builder *builder, Index stream)
{
    return builder_own_context(builder, builder->trace->streams.items[stream].context);
}

static ContextState *context_of(Builder *builder, Index stream)
{
    return builder_context(builder, builder->trace->streams.items[stream].context);
}

void builder_depend_on_stream(Builder *builder, Index stream)
{
    const StreamState *state = &builder->streams[stream];
    const ContextState *context = context_of(builder, stream);
    CctStreamKind kind = builder->trace->streams.items[stream].kind;
    builder_depend(builder, state->tail, EDGE_STREAM);
    if (state->seen_barrier != context->barrier)
        builder_depend(builder, context->barrier, EDGE_EVENT);
    const ContextState *own = own_context_of(builder, stream);
    if (own != context && state->seen_own_barrier != own->barrier)
        builder_depend(builder, own->barrier, EDGE_EVENT);
    if (kind == CCT_STREAM_BLOCKING && state->seen_legacy != context->legacy_tail)
        builder_depend(builder, context->legacy_tail, EDGE_DEFAULT_STREAM);
    if (kind == CCT_STREAM_LEGACY)
        FOR_EACH (other, context->blocking_with_work)
            builder_depend(builder, builder->streams[*other].tail, EDGE_DEFAULT_STREAM);
}

static void become_tail(Builder *builder, Index stream, Index node)
{
    StreamState *state = &builder->streams[stream];
    ContextState *context = context_of(builder, stream);
    CctStreamKind kind = builder->trace->streams.items[stream].kind;
    state->tail = node;
    state->seen_legacy = context->legacy_tail;
    state->seen_barrier = context->barrier;
    state->seen_own_barrier = own_context_of(builder, stream)->barrier;
    if (kind == CCT_STREAM_LEGACY) {
        FOR_EACH (other, context->blocking_with_work)
            builder->streams[*other].legacy_must_wait = false;
        context->blocking_with_work.count = 0;
        context->legacy_tail = node;
    } else if (kind == CCT_STREAM_BLOCKING && !state->legacy_must_wait) {
        state->legacy_must_wait = true;
        ARRAY_ADD(context->blocking_with_work, stream);
    }
}

Index builder_append(Builder *builder, Index stream)
{
    Index node = *ARRAY_LAST(builder->graph->sequence);
    builder_depend_on_stream(builder, stream);
    become_tail(builder, stream, node);
    return node;
}

Index builder_append_marker(Builder *builder, const Call *call, MarkerKind kind)
{
    builder_open_marker(builder, call, call->stream, kind);
    return builder_append(builder, call->stream);
}

EventState *builder_event(Builder *builder, Index process, uint64_t handle)
{
    Index *index = map_slot(&builder->event_ids, KEY(process, handle));
    if (*index == NONE) {
        *index = (Index)builder->events.count;
        ARRAY_ADD(builder->events, {.node = NONE, .capture = NONE});
    }
    return &builder->events.items[*index];
}

static void note_end(Builder *builder, ContextState *context, Index index)
{
    const Op *ops = builder->trace->ops.items;
    if (context->last_to_end == NONE || ops[index].end > ops[context->last_to_end].end)
        context->last_to_end = index;
}

Index builder_open_op(Builder *builder, Index index)
{
    const Op *op = trace_op(builder->trace, index);
    if (!op_is_migration(builder->trace, op)) {
        note_end(builder, context_of(builder, op->stream), index);
        note_end(builder, own_context_of(builder, op->stream), index);
    }
    builder->added[index] = true;
    return open_node(builder, index);
}

void builder_follow_blind_wait(Builder *builder, Index stream, Index op)
{
    const Trace *trace = builder->trace;
    StreamState *state = &builder->streams[stream];
    Index wait = state->blind_wait, streamless = builder->streamless_waits[trace->streams.items[stream].process];
    if (streamless != NONE && (state->last_launch == NONE || streamless > state->last_launch) &&
        (wait == NONE || streamless > wait))
        wait = streamless;
    state->blind_wait = NONE;
    state->last_launch = trace->ops.items[op].call;
    const Tracer *tracer = op_process(trace, &trace->ops.items[op])->other_tracer;
    if (tracer && tracer->lacks_waits)
        wait = state->last_launch;
    if (wait == NONE)
        return;
    builder->graph->marks[op] |= MARK_FOLLOWS_BLIND_WAIT;
    Index source = call_is_foreign(trace, &trace->calls.items[wait])
                       ? inference_event_source(trace, &builder->ends, op, wait)
                       : NONE;
    if (source != NONE && builder->added[source])
        builder_depend_by_inference(builder, source, EDGE_EVENT);
}
