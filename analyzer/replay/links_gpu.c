#include "replay/links_gpu.h"

#include "base/sort.h"
#include "replay/links_data.h"
#include "trace/tracer_cost.h"

/* What a stream's later work waits for, once changes have split the stream. */
typedef struct {
    Index base, fence; /* the last node that joined its kernels; the last that joined its copies too */
    Index upload, download;
    Index last_upload; /* which stays when kernels have joined `upload` */
    Index aside;       /* what the next kernel that is moved aside follows: the last such, or a copy or marker */
    Indices lanes;     /* the last kernel of each since `base` */
    size_t kernels;
} Split;

typedef struct {
    Index node, stream;
    Time opened; /* in the trace */
} Holder;

typedef struct {
    Network *network;
    const Model *model;
    const Trace *trace;
    const Edits *edits;
    const Load *loads;
    Split *splits;   /* for each stream; NULL if none is split */
    DataLinks *data; /* NULL unless a change honours data */
    Map channels;
    ARRAY(Holder) holders;
    Index *stream_channels, *stream_turns, turns_given;
    bool *is_shared; /* for each stream: each thread gets its own */

    Index *last_started, *last_copies; /* for each GPU */
} Builder;

static Time hand_over(const Builder *builder, Index from, Index to, Cause cause)
{
    static const double doubts[CASE_COUNT] = {1, 0.6, 8}; /* times a graph's hand-over: older GPUs have a longer one */
    const Model *model = builder->model;
    const Op *op = trace_op(builder->trace, to),
             *source = from < builder->trace->ops.count ? trace_op(builder->trace, from) : NULL;
    if (edits_remove_call(model, builder->edits, op->call))
        return 0;
    bool is_in_graph = source && source->node && op->node && source->call == op->call;
    Time usual = model->delays[model_delay_kind(builder->trace, source, op, is_in_graph ? CAUSE_GRAPH_EDGE : cause)];
    if (builder->network->terms.is_untraced && source && !op_computes(builder->trace, source) &&
        !op_computes(builder->trace, op))
        return usual - tracer_cost_between_copies(usual);
    if (CALL_CHANGE(builder->edits, op->call, CHANGE_GRAPH) && op->is_kernel && (!source || source->is_kernel))
        return min_of(usual, (Time)((double)model->delays[DELAY_GRAPH] * doubts[builder->network->terms.which]));
    return usual;
}

/* Split into parts, an operation starts on the first part while the one before it is still at the others. */
static bool add_overlap_of_parts(Builder *builder, Index from, Index to, Cause cause)
{
    const Change *chunks = OP_CHANGE(builder->edits, to, CHANGE_CHUNKS);
    if (!chunks || from >= builder->trace->ops.count || !OP_CHANGE(builder->edits, from, CHANGE_CHUNKS) ||
        trace_op(builder->trace, from)->is_kernel == trace_op(builder->trace, to)->is_kernel)
        return false;
    const Load *before = &builder->loads[from], *after = &builder->loads[to];
    double first = before->early_waves + before->last_wave, second = after->early_waves + after->last_wave;
    network_link(builder->network, from, PORT_START, to,
                 (Time)greater(first / chunks->value, first - second + second / chunks->value), cause);
    return true;
}

static void link_nodes(void *context, Index from, Index to, Cause cause)
{
    Builder *builder = context;
    Network *network = builder->network;
    if (to >= builder->trace->ops.count) {
        network_link(network, from, PORT_END, to, 0, cause);
        return;
    }
    const Op *op = trace_op(builder->trace, to);
    if (add_overlap_of_parts(builder, from, to, cause))
        return;
    if (model_recorded_end(builder->model, from) <= op->start + END_BLUR) {
        network_link(network, from, PORT_END, to, hand_over(builder, from, to, cause), cause);
    } else if (from < builder->trace->ops.count && trace_op(builder->trace, from)->start <= op->start) {
        /* A programmatic launch: the earlier kernel lets this one go at a point of its own choosing. */
        const Verdict *verdict = &builder->model->schedule->verdicts[to];
        const Change *faster = OP_CHANGE(builder->edits, from, CHANGE_FASTER);
        Time trigger = verdict->ordered == op->start ? op->start - trace_op(builder->trace, from)->start : 0;
        network_correct(network, to, CORRECTION_DELAY);
        network_link(network, from, PORT_START, to, faster ? (Time)((double)trigger / faster->value) : trigger, cause);
    }
}

static void add_edge(Builder *builder, Index from, Index to, Cause cause)
{
    if (from != NONE && builder->data)
        data_links_route(builder->data, from, to, cause);
    else if (from != NONE)
        link_nodes(builder, from, to, cause);
}

static void join_kernels(Builder *builder, const Split *split, Index node)
{
    FOR_EACH (lane, split->lanes)
        add_edge(builder, *lane, node, CAUSE_SAME_STREAM);
    add_edge(builder, split->base, node, CAUSE_SAME_STREAM);
    add_edge(builder, split->upload, node, CAUSE_SAME_STREAM);
}

static void put_on_lane(Builder *builder, Split *split, Index op, size_t lanes)
{
    size_t lane = split->kernels++ % lanes;
    add_edge(builder, lane < split->lanes.count ? split->lanes.items[lane] : split->base, op, CAUSE_SAME_STREAM);
    add_edge(builder, split->upload, op, CAUSE_SAME_STREAM);
    builder->network->lanes[op] = (uint8_t)lane;
    if (lane < split->lanes.count)
        split->lanes.items[lane] = op;
    else
        ARRAY_ADD(split->lanes, op);
}

static void move_copy(Builder *builder, Split *split, Index op)
{
    bool is_upload = op_signature(builder->trace, trace_op(builder->trace, op))->transfer == CCT_TRANSFER_UPLOAD;
    Index *previous = is_upload ? &split->upload : &split->download;
    if (!is_upload) {
        join_kernels(builder, split, op);
        add_edge(builder, split->aside, op, CAUSE_SAME_STREAM);
    }
    add_edge(builder, *previous == NONE ? split->fence : *previous, op, CAUSE_SAME_STREAM);
    if (is_upload && *previous == NONE)
        add_edge(builder, split->last_upload, op, CAUSE_SAME_STREAM);
    split->last_upload = is_upload ? op : split->last_upload;
    builder->network->lanes[op] = is_upload ? LANE_UPLOADS : LANE_DOWNLOADS;
    *previous = op;
}

/* Gives the node its order within its stream. False if that is left to its own edges. */
static bool order_in_split_stream(Builder *builder, Index node)
{
    const Marker *marker = graph_marker(builder->model->graph, node);
    const Op *op = marker ? NULL : trace_op(builder->trace, node);
    Index stream = op                                 ? op_user_stream(builder->trace, op)
                   : marker->kind == MARKER_HOST_WAIT ? builder->trace->calls.items[marker->call].stream
                                                      : marker->stream;
    const Change *spread = op ? OP_CHANGE(builder->edits, node, CHANGE_STREAMS) : NULL;
    spread = spread && !spread->flow ? spread : NULL;
    if (stream == NONE)
        return false;
    Split *split = &builder->splits[stream];
    if (op && op->node && !spread) { /* it keeps its edges, and stands between the nodes that are spread */
        FOR_EACH (lane, split->lanes)
            add_edge(builder, *lane, node, CAUSE_SAME_STREAM);
        split->base = node;
        split->lanes.count = split->kernels = 0;
        return false;
    }
    if (op && OP_CHANGE(builder->edits, node, CHANGE_ASIDE)) {
        add_edge(builder, split->aside, node, CAUSE_SAME_STREAM);
        add_edge(builder, split->upload, node, CAUSE_SAME_STREAM);
        builder->network->lanes[node] = LANE_ASIDE;
        split->aside = node;
    } else if (spread) {
        put_on_lane(builder, split, node, (size_t)spread->value);
    } else if (op && OP_CHANGE(builder->edits, node, CHANGE_COPY_STREAMS)) {
        move_copy(builder, split, node);
    } else {
        bool joins_aside = builder->edits->of_kind[CHANGE_ASIDE] && (marker || !op->is_kernel);
        join_kernels(builder, split, node);
        if (joins_aside)
            add_edge(builder, split->aside, node, CAUSE_SAME_STREAM);
        if (marker)
            add_edge(builder, split->download, node, CAUSE_SAME_STREAM);
        if (marker && marker->kind == MARKER_HOST_WAIT)
            return false;
        *split = (Split){node,
                         marker ? node : split->fence,
                         NONE,
                         marker ? NONE : split->download,
                         split->last_upload,
                         joins_aside ? node : split->aside,
                         {split->lanes.items, 0, split->lanes.capacity},
                         0};
    }
    return !marker;
}

/* A blocking copy that becomes an asynchronous one, in another stream than it is in now. */
static bool moves_to_its_kernel(const Builder *builder, Index op)
{
    const Op *partner = OP_CHANGE(builder->edits, op, CHANGE_ASYNC_COPY)
                            ? trace_op(builder->trace, builder->model->partners[op])
                            : NULL;
    return partner && partner->stream != trace_op(builder->trace, op)->stream;
}

static void join_its_kernel(Builder *builder, Index op)
{
    Index partner = builder->model->partners[op];
    if (op_signature(builder->trace, trace_op(builder->trace, op))->transfer == CCT_TRANSFER_DOWNLOAD) {
        add_edge(builder, partner, op, CAUSE_SAME_STREAM);
        return;
    }
    add_edge(builder, op, partner, CAUSE_SAME_STREAM);
    Index ahead = builder->model->schedule->verdicts[partner].predecessor;
    if (ahead != NONE && trace_op(builder->trace, ahead)->start < trace_op(builder->trace, op)->start)
        add_edge(builder, ahead, op, CAUSE_SAME_STREAM);
}

/* The node's stream, if each thread gets one of its own in its place; else NONE. */
static Index shared_stream_of(const Builder *builder, Index node)
{
    const Marker *marker = graph_marker(builder->model->graph, node);
    const Op *op = marker ? NULL : trace_op(builder->trace, node);
    Index call = op ? op->call : marker->call;
    if (!builder->is_shared || call == NONE ||
        (op ? op->node != 0
            : builder->model->calls[call].marker != node && builder->model->calls[call].first_marker != node))
        return NONE;
    Index stream = op                                 ? op->stream
                   : marker->kind == MARKER_HOST_WAIT ? builder->trace->calls.items[call].stream
                                                      : marker->stream;
    return stream != NONE && builder->is_shared[stream] ? stream : NONE;
}

static void follow_own_thread(Builder *builder, Map *tails, Index thread, Index node)
{
    Index stream = node == NONE ? NONE : shared_stream_of(builder, node);
    if (stream == NONE)
        return;
    const Marker *marker = graph_marker(builder->model->graph, node);
    Index *tail = map_slot(tails, KEY(stream, thread));
    add_edge(builder, *tail, node, CAUSE_SAME_STREAM);
    if (!marker || marker->kind != MARKER_HOST_WAIT)
        *tail = node;
    if (!marker)
        builder->network->lanes[node] = (uint8_t)(1 + thread % (MAX_SPREAD - 1));
}

/* In the order of the calls: the graph has that of the shared stream, which can differ. */
static void order_by_thread(Builder *builder)
{
    Map tails = {0};
    for (Index i = 0; i < builder->trace->calls.count; i++) {
        const CallFacts *facts = &builder->model->calls[i];
        Index thread = builder->trace->calls.items[i].thread;
        follow_own_thread(builder, &tails, thread, facts->first_marker);
        follow_own_thread(builder, &tails, thread, facts->own_op);
        follow_own_thread(builder, &tails, thread, facts->marker == facts->first_marker ? NONE : facts->marker);
    }
    map_free(&tails);
}

static bool is_dropped(const Builder *builder, const Edge *edge, Index node)
{
    const Edits *edits = builder->edits;
    const Marker *marker = graph_marker(builder->model->graph, node);
    bool from_op = edge->from < builder->trace->ops.count;
    if ((!marker && moves_to_its_kernel(builder, node)) ||
        (from_op && moves_to_its_kernel(builder, edge->from) && (!marker || marker->kind != MARKER_HOST_WAIT)))
        return true;
    if (edge->kind == EDGE_EVENT)
        return marker ? CALL_CHANGE(edits, marker->call, CHANGE_DROP_WAIT) : OP_CHANGE(edits, node, CHANGE_DROP_WAIT);
    if (edge->kind != EDGE_DEFAULT_STREAM || !edits->of_kind[CHANGE_NON_BLOCKING])
        return false;
    return (!marker && OP_CHANGE(edits, node, CHANGE_NON_BLOCKING)) ||
           (from_op && OP_CHANGE(edits, edge->from, CHANGE_NON_BLOCKING)) || (marker && !from_op);
}

static void add_order(Builder *builder, Index node)
{
    const Graph *graph = builder->model->graph;
    const Marker *marker = graph_marker(graph, node);
    bool is_by_thread = shared_stream_of(builder, node) != NONE;
    bool is_reordered = is_by_thread || (builder->splits && order_in_split_stream(builder, node));
    for (Index i = 0; i < graph->nodes.items[node].edge_count; i++) {
        const Edge *edge = &graph->edges.items[graph->nodes.items[node].first_edge + i];
        Cause cause = cause_of_edge((EdgeKind)edge->kind);
        bool ends_graph = marker && marker->call != NONE && edge->from < graph->op_count &&
                          trace_op(builder->trace, edge->from)->call == marker->call;
        if (!(is_reordered && cause_is_chain(cause) && !ends_graph) && !is_dropped(builder, edge, node))
            add_edge(builder, edge->from, node, cause);
    }
    if (!marker && moves_to_its_kernel(builder, node))
        join_its_kernel(builder, node);
    if (builder->data)
        data_links_add(builder->data, node);
}

static Index channel_of(Builder *builder, Index index)
{
    const Op *op = trace_op(builder->trace, index);
    const Change *connections = op->on_copy_engine ? NULL : OP_CHANGE(builder->edits, index, CHANGE_CONNECTIONS);
    Index stream = op_user_stream(builder->trace, op);
    if (connections && builder->stream_turns[stream] == NONE)
        builder->stream_turns[stream] = builder->turns_given++;
    uint64_t number =
        connections ? UINT16_MAX + 1 + builder->stream_turns[stream] % (Index)connections->value : op->channel;
    if (!number || op->node || builder->network->lanes[index] || moves_to_its_kernel(builder, index))
        return NONE;
    Index *channel = map_slot(&builder->channels, KEY(graph_queue_key(builder->trace, op, (uint32_t)number)));
    if (*channel == NONE) {
        *channel = (Index)builder->holders.count;
        ARRAY_ADD(builder->holders, {NONE, NONE, LONG_AGO});
    }
    return builder->stream_channels[op->stream] = *channel;
}

/* A hardware queue passes its commands on in order. A hold that the trace shows was not there is left out. */
static void add_queue(Builder *builder, Index node)
{
    const Marker *marker = graph_marker(builder->model->graph, node);
    if (marker && (marker->kind != MARKER_TIMED_EVENT || builder->stream_channels[marker->stream] == NONE ||
                   builder->edits->of_kind[CHANGE_UNTIMED_EVENTS]))
        return;
    Index stream = marker ? marker->stream : trace_op(builder->trace, node)->stream;
    Index channel = marker ? builder->stream_channels[stream] : channel_of(builder, node);
    if (channel == NONE)
        return;
    Holder *holder = &builder->holders.items[channel];
    if (!marker && holder->node != NONE && holder->stream != stream) {
        if (OP_CHANGE(builder->edits, node, CHANGE_CONNECTIONS) ||
            holder->opened <= trace_op(builder->trace, node)->start + END_BLUR)
            network_link(builder->network, holder->node, PORT_READY, node, 0, CAUSE_HARDWARE_QUEUE);
        else
            network_correct(builder->network, node, CORRECTION_ORDER);
    }
    *holder =
        (Holder){node, stream,
                 marker ? model_recorded_end(builder->model, node) : builder->model->schedule->verdicts[node].ordered};
}

/* A GPU with one copy engine serves its copies in the order of issue, ready or not. */
static void add_single_engine(Builder *builder, Index index)
{
    const Op *op = trace_op(builder->trace, index);
    if (builder->trace->gpus.items[op->gpu].copy_engines != 1 ||
        !model_has_role(builder->model, op->call, ROLE_UPLOAD | ROLE_READ_BACK) ||
        builder->edits->of_kind[CHANGE_LAUNCH_FIRST])
        return;
    Index *last = &builder->last_copies[op->gpu];
    if (*last != NONE && trace_op(builder->trace, *last)->start <= op->start)
        network_link(builder->network, *last, PORT_END, index, 0, CAUSE_COPY_ENGINE);
    *last = index;
}

/* A verdict can rest on an order that the graph lacks. `issued` marks the operations already added. */
static void add_verdicts_edge(Builder *builder, Index index, const bool *issued)
{
    const Reason *reason = &builder->model->schedule->verdicts[index].reason;
    const Op *op = trace_op(builder->trace, index), *blocker = trace_op(builder->trace, reason->blocker);
    const Edits *edits = builder->edits;
    bool holds = false;
    if (reason->cause == CAUSE_LAZY_LOADING)
        holds = !OP_CHANGE(edits, index, CHANGE_PRELOAD);
    else if (reason->cause == CAUSE_HARDWARE_QUEUE)
        holds = !OP_CHANGE(edits, index, CHANGE_CONNECTIONS) && reason->confidence == CONFIDENCE_INFERRED;
    else if (causes[reason->cause].gate == GATE_ROOM)
        holds = reason->confidence == CONFIDENCE_INFERRED && !OP_CHANGE(edits, index, CHANGE_LAUNCH_FIRST) &&
                !OP_CHANGE(edits, index, CHANGE_PRIORITY) && !edits_reshaping(edits, index) &&
                !edits_reshaping(edits, reason->blocker);
    if (!holds || reason->blocker == NONE || !issued[reason->blocker])
        return;
    bool start_together = times_agree(blocker->start, op->start);
    if (start_together || times_agree(blocker->end - END_BLUR, op->start))
        network_link(builder->network, reason->blocker, start_together ? PORT_START : PORT_END, index,
                     builder->model->delays[DELAY_ACROSS], (Cause)reason->cause);
    else if (!op->is_kernel && blocker->start < op->start) /* it got in as the blocker's last wave began */
        network_link(builder->network, reason->blocker, PORT_END, index, min_of(0, op->start - blocker->end),
                     (Cause)reason->cause);
    else
        return;
    network_correct(builder->network, index, CORRECTION_ORDER);
}

/* Work that leaves no record, such as a host function, lasts as long as it held its stream. The GPU's first operation
 * is the replay's zero. Any other wait that is kept is unexplained, and is counted. */
static void add_hold(Builder *builder, Index index)
{
    const Verdict *verdict = &builder->model->schedule->verdicts[index];
    const Reason *reason = &verdict->reason;
    const Op *op = trace_op(builder->trace, index);
    GateKind gate = causes[reason->cause].gate;
    Time ready = max_of(verdict->issued, verdict->ordered) + builder->model->delays[DELAY_ACROSS];
    if (reason->cause == CAUSE_TIME_SLICE) {
        builder->network->holds[index] = builder->model->delays[DELAY_TURN];
        network_correct(builder->network, index, CORRECTION_UNRECORDED);
    }
    bool follows_untimed = gate == GATE_ORDER && reason->blocker == NONE && reason->call != NONE;
    if (gate != GATE_NONE && (!follows_untimed || CALL_CHANGE(builder->edits, reason->call, CHANGE_DROP_CALL) ||
                              CALL_CHANGE(builder->edits, reason->call, CHANGE_DROP_WAIT)))
        return;
    builder->network->holds[index] = max_of(0, op->start - ready);
    network_correct(builder->network, index, gate == GATE_NONE ? CORRECTION_UNEXPLAINED : CORRECTION_UNRECORDED);
    Time first_start = trace_op(builder->trace, builder->trace->gpus.items[op->gpu].first_op)->start;
    if (gate == GATE_NONE && builder->model->sample->is_selected[index] && max_of(ready, first_start) < op->start)
        ARRAY_ADD(builder->network->carried, {max_of(ready, first_start), op->start});
}

/* A migration happens inside the kernel that faulted, whose time holds it. */
static void add_migration(Builder *builder, Index index)
{
    const Op *op = trace_op(builder->trace, index),
             *first = trace_op(builder->trace, builder->trace->gpus.items[op->gpu].first_op);
    Index *before = &builder->last_started[op->gpu];
    const Op *cause = trace_op(builder->trace, *before);
    bool is_gone = OP_CHANGE(builder->edits, index, CHANGE_PREFETCH);
    network_correct(builder->network, index, CORRECTION_DELAY);
    if (cause)
        network_link(builder->network, *before, PORT_START, index, is_gone ? 0 : op->start - cause->start, CAUSE_NONE);
    else
        network_link(builder->network, builder->network->origin, PORT_END, index,
                     (is_gone ? first : op)->start - builder->trace->origin, CAUSE_NONE);
}

static bool splits_streams(const Edits *edits)
{
    bool splits = edits->of_kind[CHANGE_COPY_STREAMS] | edits->of_kind[CHANGE_ASIDE];
    for (size_t i = 0; i < edits->count; i++)
        splits |= edits->of_kind[CHANGE_STREAMS] >> i & 1 && !edits->changes[i].flow;
    return splits;
}

void links_add_gpus(Network *network, const Load *loads)
{
    const Model *model = network->model;
    const Trace *trace = model->trace;
    const Edits *edits = network->edits;
    Builder builder = {.network = network,
                       .model = model,
                       .trace = trace,
                       .edits = edits,
                       .loads = loads,
                       .stream_channels = memory_new_indices(trace->streams.count),
                       .stream_turns = memory_new_indices(trace->streams.count),
                       .last_started = memory_new_indices(trace->gpus.count),
                       .last_copies = memory_new_indices(trace->gpus.count)};
    builder.data = data_links_new(network, link_nodes, &builder);
    if (splits_streams(edits))
        builder.splits = memory_new(trace->streams.count, sizeof(Split));
    for (size_t i = 0; builder.splits && i < trace->streams.count; i++)
        builder.splits[i] = (Split){NONE, NONE, NONE, NONE, NONE, NONE, {0}, 0};
    if (edits->of_kind[CHANGE_THREAD_STREAMS])
        builder.is_shared = memory_new(trace->streams.count, sizeof(bool));
    for (Index i = 0; i < trace->ops.count; i++) {
        const Op *op = trace_op(trace, i);
        if (OP_CHANGE(edits, i, CHANGE_THREAD_STREAMS))
            builder.is_shared[op_user_stream(trace, op)] = true;
        if (op_is_migration(trace, op))
            add_migration(&builder, i);
        else
            builder.last_started[op->gpu] = i;
    }
    if (builder.is_shared)
        order_by_thread(&builder);
    bool *issued = memory_new(trace->ops.count, sizeof *issued);
    FOR_EACH (node, model->graph->sequence) {
        bool is_op = *node < trace->ops.count;
        if (is_op && op_is_migration(trace, trace_op(trace, *node)))
            continue;
        add_order(&builder, *node);
        add_queue(&builder, *node);
        if (is_op && model->schedule->verdicts[*node].is_late &&
            !edits_remove_call(model, edits, trace_op(trace, *node)->call) &&
            !CALL_CHANGE(edits, trace_op(trace, *node)->call, CHANGE_PRELOAD)) {
            add_verdicts_edge(&builder, *node, issued);
            add_hold(&builder, *node);
        }
        if (is_op) {
            add_single_engine(&builder, *node);
            issued[*node] = true;
        }
    }
    sort_and_merge(&network->carried);
    for (size_t i = 0; builder.splits && i < trace->streams.count; i++)
        free(builder.splits[i].lanes.items);
    void *arrays[] = {issued,
                      builder.splits,
                      builder.is_shared,
                      builder.holders.items,
                      builder.stream_channels,
                      builder.stream_turns,
                      builder.last_started,
                      builder.last_copies};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    map_free(&builder.channels);
    data_links_free(builder.data);
}
