#include "data/regions.h"

#include "data/sequence.h"

typedef struct {
    Indices ops; /* of the region that is open */
    Index step, thread;
    Index ordinal; /* of that region, in its step */
    Index era;
} Open;

typedef struct {
    const Trace *trace;
    const Needs *needs;
    const Ties *ties;
    Regions regions;
    Open *streams;
    Map forms;
    Indices asked_by; /* for each slot: the last operation whose own slot was seen to need it */
    Index era;        /* counts what ends every stream's region */
} Finder;

static void add_needs(Finder *finder, Form *form, Index op)
{
    Regions *regions = &finder->regions;
    Seat seat = regions->seats[op];
    Slot *slot = &regions->slots.items[seat.slot];
    time_add(&slot->total, trace_duration(finder->trace, op));
    FOR_EACH (known, slot->needs)
        finder->asked_by.items[*known] = op;
    FOR_EACH_NEED (need, finder->needs, op) {
        Seat from = regions->seats[need->from];
        form->has_reuse |= from.region == seat.region && need->clash.is_reuse;
        if (from.region == seat.region && !need->clash.is_reuse && finder->asked_by.items[from.slot] != op)
            ARRAY_ADD(slot->needs, from.slot);
    }
}

static void close_region(Finder *finder, Open *open)
{
    Regions *regions = &finder->regions;
    Index size = (Index)open->ops.count;
    open->ops.count = 0;
    if (size < 2)
        return;
    uint64_t hash = 0;
    for (Index i = 0; i < size; i++)
        hash = sequence_mix(hash, trace_op(finder->trace, open->ops.items[i])->signature * (uint64_t)2 +
                                      finder->ties->is_tied[open->ops.items[i]]);
    Index *index = map_slot(&finder->forms, KEY(hash, size, open->ordinal, (uint64_t)(open - finder->streams)));
    open->ordinal++;
    if (*index == NONE) {
        *index = (Index)regions->forms.count;
        ARRAY_ADD(regions->forms, {(Index)regions->slots.count, size, 0, false});
        for (Index i = 0; i < size; i++) {
            ARRAY_ADD(regions->slots, {{0}, 0, open->ops.items[i], i && finder->ties->is_tied[open->ops.items[i]]});
            ARRAY_ADD(finder->asked_by, NONE);
        }
    }
    Form *form = &regions->forms.items[*index];
    form->count++;
    for (Index i = 0; i < size; i++) {
        regions->seats[open->ops.items[i]] = (Seat){(Index)regions->forms_of.count, form->first_slot + i};
        add_needs(finder, form, open->ops.items[i]);
    }
    ARRAY_ADD(regions->forms_of, *index);
}

static void pass_call(Finder *finder, const Call *call)
{
    CctCallKind kind = call->kind;
    if (kind == CCT_CALL_DEVICE_SYNC || kind == CCT_CALL_FREE || kind == CCT_CALL_CONTEXT_RECORD ||
        kind == CCT_CALL_CONTEXT_WAIT)
        finder->era++;
    else if (call->stream != NONE && kind >= CCT_CALL_EVENT_RECORD && kind <= CCT_CALL_STREAM_PRIORITY)
        close_region(finder, &finder->streams[call->stream]);
}

static void add_op(Finder *finder, Index index, Index step, bool is_fixed)
{
    const Op *op = trace_op(finder->trace, index);
    Open *open = &finder->streams[op_user_stream(finder->trace, op)];
    Index thread = is_fixed ? open->thread : op_call(finder->trace, op)->thread;
    if (is_fixed || step != open->step || thread != open->thread || finder->era != open->era)
        close_region(finder, open);
    *open = (Open){open->ops, step, thread, step == open->step ? open->ordinal : 0, finder->era};
    if (!is_fixed)
        ARRAY_ADD(open->ops, index);
}

Regions regions_find(const Trace *trace, const Graph *graph, const Steps *steps, const Twin *twins, const Needs *needs,
                     const Ties *ties)
{
    Finder finder = {.trace = trace,
                     .needs = needs,
                     .ties = ties,
                     .regions.seats = (Seat *)memory_new_indices(2 * trace->ops.count),
                     .streams = memory_new(trace->streams.count, sizeof(Open))};
    Index next_call = 0;
    FOR_EACH (node, graph->sequence) {
        const Marker *marker = graph_marker(graph, *node);
        const Op *op = marker ? NULL : trace_op(trace, *node);
        Index call = op ? op->call : marker->call;
        for (; call != NONE && next_call <= call; next_call++)
            pass_call(&finder, &trace->calls.items[next_call]);
        if (marker && trace->calls.items[call].stream != NONE) /* also those within a graph */
            close_region(&finder, &finder.streams[trace->calls.items[call].stream]);
        if (!op || op_is_migration(trace, op))
            continue;
        /* No need reaches across a seam, on any stream. */
        finder.era += twins[*node].is_seam;
        add_op(&finder, *node, join_step_at(steps, step_issue_time(trace, op)), ties->is_fixed[*node]);
    }
    for (size_t i = 0; i < trace->streams.count; i++) {
        close_region(&finder, &finder.streams[i]);
        free(finder.streams[i].ops.items);
    }
    free(finder.streams);
    free(finder.asked_by.items);
    map_free(&finder.forms);
    return finder.regions;
}

void regions_free(Regions *regions)
{
    FOR_EACH (slot, regions->slots)
        free(slot->needs.items);
    free(regions->seats);
    free(regions->forms_of.items);
    free(regions->forms.items);
    free(regions->slots.items);
}
