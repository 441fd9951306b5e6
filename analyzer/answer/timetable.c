#include "answer/timetable.h"

#include "replay/links_data.h"

typedef struct {
    Timetable table;
    Lanes lanes;
    Map sides;     /* from a stream and a lane */
    Index *events; /* for each slot: the last recorded after it */
} Writer;

static Index side_of(Writer *writer, Index op, Index lane)
{
    const Trace *trace = writer->table.flow->trace;
    if (!lane)
        return 0;
    Index *side = map_slot(&writer->sides, KEY(op_user_stream(trace, trace_op(trace, op)), lane));
    return *side = *side == NONE ? ++writer->table.sides : *side;
}

static void add(Writer *writer, ActionKind kind, Index op, Index lane, Index event)
{
    Index side = side_of(writer, op, lane);
    ARRAY_ADD(writer->table.actions, {kind, op, side, event});
}

static void add_op(Writer *writer, Index op)
{
    const Regions *regions = &writer->table.flow->regions;
    Seat seat = regions->seats[op];
    Index number = seat.region == NONE ? NONE : regions->forms_of.items[seat.region];
    if (number == NONE || writer->lanes.widths[number] == 1) {
        add(writer, ACTION_LAUNCH, op, 0, 0);
        return;
    }
    const Form *form = &regions->forms.items[number];
    const Placing *placing = &writer->lanes.of_slot[seat.slot];
    writer->table.has_reuse |= form->has_reuse;
    if (seat.slot == form->first_slot) {
        add(writer, ACTION_RECORD, op, 0, ++writer->table.events);
        for (Index lane = 1; lane < writer->lanes.widths[number]; lane++)
            add(writer, ACTION_WAIT, op, lane, writer->table.events);
    }
    for (Index i = 0; i < placing->wait_count; i++)
        add(writer, ACTION_WAIT, op, placing->lane, writer->events[writer->lanes.waits.items[placing->first_wait + i]]);
    add(writer, ACTION_LAUNCH, op, placing->lane, 0);
    if (placing->is_awaited)
        add(writer, ACTION_RECORD, op, placing->lane, writer->events[seat.slot] = ++writer->table.events);
    for (Index slot = form->first_slot; seat.slot + 1 == form->first_slot + form->size && slot <= seat.slot; slot++)
        if (writer->lanes.of_slot[slot].is_joined)
            add(writer, ACTION_WAIT, op, 0, writer->events[slot]);
}

/* A selection, or another GPU's steps, can cut a region. Only those that lie whole in the step are spread. */
static bool *find_whole_regions(const Flow *flow, const Chain *chain)
{
    const Regions *regions = &flow->regions;
    Index *counts = memory_new(regions->forms_of.count, sizeof *counts);
    bool *is_whole = memory_new(regions->forms_of.count, sizeof *is_whole);
    FOR_EACH (op, chain->ops) {
        Index region = regions->seats[*op].region;
        if (region != NONE)
            is_whole[region] = ++counts[region] == regions->forms.items[regions->forms_of.items[region]].size;
    }
    free(counts);
    return is_whole;
}

Timetable timetable_of(const WhatIf *result)
{
    const Prediction *best = result->predictions.items;
    Writer writer = {.lanes = best ? data_links_plan(best->changes, best->count) : (Lanes){0}};
    if (!best || !writer.lanes.widths)
        return writer.table;
    const Flow *flow = writer.table.flow = result->report->flow;
    writer.table.chain = &flow->chains[best->gpu];
    writer.table.wins = best->gain_share >= NO_GAIN;
    writer.events = memory_new(flow->regions.slots.count, sizeof(Index));
    bool *is_whole = find_whole_regions(flow, writer.table.chain);
    FOR_EACH (op, writer.table.chain->ops) {
        Index region = flow->regions.seats[*op].region;
        if (region != NONE && is_whole[region])
            add_op(&writer, *op);
        else
            add(&writer, ACTION_LAUNCH, *op, 0, 0);
    }
    free(is_whole);
    free(writer.events);
    map_free(&writer.sides);
    lanes_free(&writer.lanes);
    return writer.table;
}
