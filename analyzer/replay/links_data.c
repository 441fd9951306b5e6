#include "replay/links_data.h"

#include "base/sort.h"

/* On the host, untraced: cudaEventRecord or cudaStreamWaitEvent; the same through a framework; and entering or leaving
 * a framework's stream context. */
#define EVENT_CALL (1 * MICROSECOND)
#define FRAMEWORK_EVENT_CALL (3 * MICROSECOND)
#define FRAMEWORK_SWITCH (5 * MICROSECOND)
#define BETWEEN_STREAMS (2 * MICROSECOND) /* on the GPU, from an event to the start of what waits for it */

typedef struct {
    Index tail;         /* or NONE */
    Index entries_seen; /* of its region's */
} Lane;

/* A region that is spread. */
typedef struct {
    Lane *lanes;
    Index width, last_lane;
    KeyedArray entries; /* what it follows: a cause, and a node */
} Spread;

struct DataLinks {
    Network *network;
    const Sample *sample;
    const Flow *flow;
    EdgeAdder *add;
    void *context;

    Lanes plan;
    Index *spread_ids; /* for each region */
    ARRAY(Spread) spreads;
    Index *last_in_slots;

    bool keeps_needs;
    Index *tails;    /* for each stream, and then for what was moved aside from it */
    Index *barriers; /* the same: the last that its work follows */
    Indices tails_in_use;
    Index barrier; /* the last unknown operation, or first after a seam; or NONE */
};

Lanes data_links_plan(const Change *changes, size_t count)
{
    const Flow *flow = NULL;
    bool *may_move = NULL;
    double most = 1;
    for (const Change *change = changes; change < changes + count; change++) {
        if (change->kind != CHANGE_STREAMS || !change->flow)
            continue;
        flow = change->flow;
        most = greater(most, change->value);
        may_move = may_move ? may_move : memory_new(flow->regions.slots.count, sizeof *may_move);
        for (size_t i = 0; i < flow->regions.slots.count; i++)
            may_move[i] |=
                edits_reach_op(flow->trace, change, trace_op(flow->trace, flow->regions.slots.items[i].example));
    }
    if (!flow)
        return (Lanes){0};
    Time on_host = 2 * EVENT_CALL;
    FOR_EACH (process, flow->trace->processes)
        on_host = process->framework ? 2 * FRAMEWORK_EVENT_CALL + FRAMEWORK_SWITCH : on_host;
    Lanes lanes = lanes_plan(&flow->regions, may_move, (size_t)most, on_host + BETWEEN_STREAMS);
    free(may_move);
    return lanes;
}

DataLinks *data_links_new(Network *network, EdgeAdder *add, void *context)
{
    const Edits *edits = network->edits;
    DataLinks links = {
        .network = network, .sample = network->model->sample, .add = add, .context = context, .barrier = NONE};
    for (size_t i = 0; i < edits->count; i++) {
        const Change *change = &edits->changes[i];
        links.flow = change->flow ? change->flow : links.flow;
        links.keeps_needs |= change->flow && (change->kind == CHANGE_DROP_WAIT || change->kind == CHANGE_ASIDE);
    }
    if (!links.flow)
        return NULL;
    const Trace *trace = network->model->trace;
    links.plan = data_links_plan(edits->changes, edits->count);
    links.spread_ids = memory_new_indices(links.flow->regions.forms_of.count);
    links.last_in_slots = memory_new_indices(links.flow->regions.slots.count);
    links.tails = memory_new_indices(2 * trace->streams.count);
    links.barriers = memory_new_indices(2 * trace->streams.count);
    network->event_costs = memory_new(trace->calls.count, sizeof(Time));
    return memcpy(memory_new(1, sizeof links), &links, sizeof links);
}

void data_links_free(DataLinks *links)
{
    if (!links)
        return;
    FOR_EACH (spread, links->spreads) {
        free(spread->lanes);
        free(spread->entries.items);
    }
    lanes_free(&links->plan);
    void *arrays[] = {links->spread_ids,
                      links->spreads.items,
                      links->last_in_slots,
                      links->tails,
                      links->barriers,
                      links->tails_in_use.items,
                      links};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

/* NONE for a marker, or work that stays as it is. */
static Index spread_of(DataLinks *links, Index node)
{
    if (!links->plan.widths || node >= links->sample->trace.ops.count)
        return NONE;
    Index region = links->flow->regions.seats[sample_origin(links->sample, node)].region;
    Index width = region == NONE ? 1 : links->plan.widths[links->flow->regions.forms_of.items[region]];
    if (width == 1)
        return NONE;
    if (links->spread_ids[region] == NONE) {
        links->spread_ids[region] = (Index)links->spreads.count;
        ARRAY_ADD(links->spreads, {memory_new(width, sizeof(Lane)), width, 0, {0}});
        for (Index i = 0; i < width; i++)
            ARRAY_LAST(links->spreads)->lanes[i].tail = NONE;
    }
    return links->spread_ids[region];
}

static void enter(DataLinks *links, Index from, Index to, Index spread, Cause cause)
{
    KeyedArray *entries = spread == NONE ? NULL : &links->spreads.items[spread].entries;
    if (!entries)
        links->add(links->context, from, to, cause);
    else if (!entries->count || ARRAY_LAST(*entries)->index != from)
        ARRAY_ADD(*entries, {cause, from});
}

void data_links_route(DataLinks *links, Index from, Index to, Cause cause)
{
    Index source = spread_of(links, from), target = spread_of(links, to);
    if (source == NONE)
        enter(links, from, to, target, cause);
    for (Index i = 0; source != NONE && source != target && i < links->spreads.items[source].width; i++)
        if (links->spreads.items[source].lanes[i].tail != NONE)
            enter(links, links->spreads.items[source].lanes[i].tail, to, target,
                  i && cause == CAUSE_SAME_STREAM ? CAUSE_EVENT_WAIT : cause);
}

/* A graph's edges cost the host nothing. */
static void charge_events(DataLinks *links, const Op *op, const Placing *placing, Spread *spread)
{
    bool is_first = spread->lanes[placing->lane].tail == NONE,
         is_framework = op_process(&links->sample->trace, op)->framework;
    Time calls = placing->wait_count + placing->is_awaited + placing->is_joined + is_first;
    if (!op->node && !CALL_CHANGE(links->network->edits, op->call, CHANGE_GRAPH))
        links->network->event_costs[op->call] +=
            is_framework ? calls * FRAMEWORK_EVENT_CALL + (placing->lane != spread->last_lane) * FRAMEWORK_SWITCH
                         : calls * EVENT_CALL;
    spread->last_lane = placing->lane;
}

static void put_on_lane(DataLinks *links, Index index, Index number)
{
    Spread *spread = &links->spreads.items[number];
    Index slot = links->flow->regions.seats[sample_origin(links->sample, index)].slot;
    const Placing *placing = &links->plan.of_slot[slot];
    Lane *lane = &spread->lanes[placing->lane];
    charge_events(links, trace_op(&links->sample->trace, index), placing, spread);
    for (; lane->entries_seen < spread->entries.count; lane->entries_seen++) {
        Keyed entry = spread->entries.items[lane->entries_seen];
        links->add(links->context, entry.index, index,
                   placing->lane && entry.key == CAUSE_SAME_STREAM ? CAUSE_EVENT_WAIT : (Cause)entry.key);
    }
    if (lane->tail != NONE)
        links->add(links->context, lane->tail, index, CAUSE_SAME_STREAM);
    for (Index i = 0; i < placing->wait_count; i++) {
        Index from = links->last_in_slots[links->plan.waits.items[placing->first_wait + i]];
        if (from != NONE)
            links->add(links->context, from, index, CAUSE_EVENT_WAIT);
    }
    lane->tail = links->last_in_slots[slot] = index;
    links->network->lanes[index] = placing->lane;
}

static Index tail_number(const DataLinks *links, Index op)
{
    return 2 * op_user_stream(&links->sample->trace, trace_op(&links->sample->trace, op)) +
           (links->network->lanes[op] == LANE_ASIDE);
}

/* Only an order that held in the trace is kept: a change adds none. */
static void keep_order(DataLinks *links, Index from, Index to)
{
    const Model *model = links->network->model;
    bool is_op = to < model->trace->ops.count;
    if (from != NONE && (!is_op || tail_number(links, from) != tail_number(links, to)) &&
        model_recorded_end(model, from) <= (is_op ? trace_op(model->trace, to)->start : model_recorded_end(model, to)))
        links->add(links->context, from, to, CAUSE_EVENT_WAIT);
}

static void follow_everything(DataLinks *links, Index node)
{
    FOR_EACH (number, links->tails_in_use)
        keep_order(links, links->tails[*number], node);
}

static void keep_needs(DataLinks *links, Index op)
{
    const Flow *flow = links->flow;
    Index origin = sample_origin(links->sample, op), number = tail_number(links, op);
    FOR_EACH_NEED (need, &flow->needs, origin)
        keep_order(links, sample_place(links->sample, need->from), op);
    if (links->barriers[number] != links->barrier)
        keep_order(links, links->barriers[number] = links->barrier, op);
    if (flow->needs.hidden[origin] || flow->join.twins[origin].is_seam) {
        follow_everything(links, op);
        links->barrier = op;
    }
    if (links->tails[number] == NONE)
        ARRAY_ADD(links->tails_in_use, number);
    links->tails[number] = op;
}

/* What the host reads is not seen, so its waits keep all that they had. */
void data_links_add(DataLinks *links, Index node)
{
    const Marker *marker = graph_marker(links->network->model->graph, node);
    Index spread = spread_of(links, node);
    if (spread != NONE)
        put_on_lane(links, node, spread);
    if (links->keeps_needs && !marker)
        keep_needs(links, node);
    else if (links->keeps_needs && marker->kind == MARKER_HOST_WAIT)
        follow_everything(links, node);
}
