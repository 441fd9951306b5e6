#include "read/cctrace/collective_rows.h"

enum {
    MAX_CALLS_OF_CLONES = 1 << 22 /* only a damaged file multiplies calls and clones to more */
};

static Index one_less(uint64_t stored)
{
    return stored && stored < NONE ? (Index)(stored - 1) : NONE;
}

static Index add(CollectiveRows *rows, Trace *trace, Collective call)
{
    if (!rows->earlier.count)
        rows->first = trace->collectives.count;
    ARRAY_ADD(trace->collectives, call);
    ARRAY_ADD(rows->earlier, NONE);
    return (Index)trace->collectives.count - 1;
}

static void put_in_node(CollectiveRows *rows, Trace *trace, Index call, uint64_t node)
{
    Index *last = map_slot(&rows->nodes, KEY(node));
    trace->collectives.items[call].node = node;
    rows->earlier.items[call - rows->first] = *last;
    *last = call;
}

void collective_rows_add(CollectiveRows *rows, Trace *trace, Index process, const uint64_t *row)
{
    uint64_t time = row[CCT_COLLECTIVE_TIME], kind = row[CCT_COLLECTIVE_KIND], number = row[CCT_COLLECTIVE_NUMBER];
    if (!time || time >= NEVER)
        return;
    Index *place = map_slot(&rows->calls, KEY(time, row[CCT_COLLECTIVE_THREAD], row[CCT_COLLECTIVE_COMMUNICATOR], kind,
                                              number, row[CCT_COLLECTIVE_PEER]));
    if (*place == NONE)
        *place = add(rows, trace,
                     (Collective){.issued = (Time)time,
                                  .process = process,
                                  .op = NONE,
                                  .communicator = row[CCT_COLLECTIVE_COMMUNICATOR],
                                  .number = number && number < NEVER ? number - 1 : NO_NUMBER,
                                  .bytes = row[CCT_COLLECTIVE_BYTES] < NEVER ? row[CCT_COLLECTIVE_BYTES] : 0,
                                  .rank = one_less(row[CCT_COLLECTIVE_RANK]),
                                  .size = one_less(row[CCT_COLLECTIVE_SIZE]),
                                  .peer = one_less(row[CCT_COLLECTIVE_PEER]),
                                  .kind = kind < CCT_COLLECTIVE_KINDS ? (CctCollectiveKind)kind : 0});
    Collective *call = &trace->collectives.items[*place];
    call->is_inferred |= row[CCT_COLLECTIVE_IS_GUESS] != 0;
    if (row[CCT_COLLECTIVE_CORRELATION])
        call->correlation = (uint32_t)row[CCT_COLLECTIVE_CORRELATION];
    if (row[CCT_COLLECTIVE_NODE] && !call->node)
        put_in_node(rows, trace, *place, row[CCT_COLLECTIVE_NODE]);
}

void collective_rows_clone(CollectiveRows *rows, Trace *trace, const GraphEdge *clone)
{
    if (!rows->nodes.entries || map_find(&rows->nodes, KEY((uint64_t)clone->node)) != NONE)
        return;
    for (Index call = map_find(&rows->nodes, KEY(clone->dependency));
         call != NONE && rows->earlier.count < MAX_CALLS_OF_CLONES; call = rows->earlier.items[call - rows->first])
        put_in_node(rows, trace, add(rows, trace, trace->collectives.items[call]), (uint64_t)clone->node);
}

void collective_rows_free(CollectiveRows *rows)
{
    map_free(&rows->calls);
    map_free(&rows->nodes);
    free(rows->earlier.items);
}
