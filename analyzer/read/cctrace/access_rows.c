#include "read/cctrace/access_rows.h"

enum {
    MAX_GRANULE = 1 << 30 /* bytes: keeps sums of addresses from wrapping */
};

static Index note_of(AccessReader *reader, Accesses *all, Index process, uint64_t correlation, uint64_t node)
{
    if (!reader->note || reader->correlation != correlation || reader->node != node) {
        Index *note = map_slot(&all->note_ids, KEY(process, (uint32_t)correlation, node));
        if (*note == NONE) {
            *note = (Index)all->notes.count;
            ARRAY_ADD(all->notes, {0});
        }
        *reader = (AccessReader){reader->objects, correlation, node, *note + 1};
    }
    return reader->note - 1;
}

/* A chunk stores its objects after the accesses that name them. */
static Index object_of(AccessReader *reader, Accesses *all, uint64_t id)
{
    Index *object = id ? map_slot(&reader->objects, KEY(id)) : NULL;
    if (object && *object == NONE) {
        *object = (Index)all->object_kinds.count;
        ARRAY_ADD(all->object_kinds, OBJECT_NOT_KNOWN);
    }
    return object ? *object : NONE;
}

/* A mode or a basis of a later release orders the most, and proves nothing. */
static void add_access(AccessReader *reader, Accesses *all, Index process, const uint64_t *row)
{
    Index note = note_of(reader, all, process, row[CCT_ACCESS_CORRELATION], row[CCT_ACCESS_GRAPH_NODE]);
    Index object = object_of(reader, all, row[CCT_ACCESS_OBJECT]);
    bool is_known = row[CCT_ACCESS_MODE] <= CCT_ACCESS_ATOMIC && row[CCT_ACCESS_BASIS] <= CCT_BASIS_SUPPOSED;
    all->notes.items[note].rows++;
    ARRAY_ADD(all->rows, {row[CCT_ACCESS_ADDRESS], row[CCT_ACCESS_SIZE], row[CCT_ACCESS_COUNT], row[CCT_ACCESS_STRIDE],
                          note, object, is_known ? (uint8_t)row[CCT_ACCESS_MODE] : CCT_ACCESS_WRITE,
                          is_known ? (uint8_t)row[CCT_ACCESS_BASIS] : CCT_BASIS_SUPPOSED});
}

static void add_footprint(AccessReader *reader, Accesses *all, Index process, const uint64_t *row)
{
    Index index = note_of(reader, all, process, row[CCT_FOOTPRINT_CORRELATION], row[CCT_FOOTPRINT_GRAPH_NODE]);
    AccessNote *note = &all->notes.items[index];
    uint64_t hidden = row[CCT_FOOTPRINT_HIDDEN];
    note->hash = row[CCT_FOOTPRINT_HASH];
    note->promised += row[CCT_FOOTPRINT_ACCESSES];
    note->hidden |= (uint32_t)hidden | (hidden >> 32 ? 1U << 31 : 0);
    note->is_closed = true;
}

void access_rows_add(AccessReader *reader, Trace *trace, Index process, CctTable table, const uint64_t *row)
{
    Accesses *all = &trace->accesses;
    all->is_data_run = true;
    if (table == CCT_DATA) {
        uint64_t granule = row[CCT_DATA_GRANULE] < MAX_GRANULE ? row[CCT_DATA_GRANULE] : MAX_GRANULE;
        all->granule = granule > all->granule ? granule : all->granule;
    } else if (table == CCT_ACCESS) {
        add_access(reader, all, process, row);
    } else if (table == CCT_FOOTPRINT) {
        add_footprint(reader, all, process, row);
    } else if (row[CCT_OBJECT_ID] && row[CCT_OBJECT_KIND] <= CCT_OBJECT_WORKSPACE) {
        Index object = object_of(reader, all, row[CCT_OBJECT_ID]);
        all->object_kinds.items[object] = (uint8_t)row[CCT_OBJECT_KIND];
    }
}
