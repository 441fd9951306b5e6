#include "data/footprint.h"

#include "data/journal.h"
#include "data/table.h"

enum {
    MAX_RUNS = 1 << 20, /* 24 MiB for one operation; beyond them it is supposed to touch whole spans */
    MAX_ROWS = 1024     /* for one mode in one object, as of a random gather; one supposed range covers the rest */
};

void footprint_add(Footprint *footprint, uint64_t address, uint64_t size, CctAccessMode mode, CctBasis basis)
{
    Run *last = footprint->runs.count ? &footprint->runs.items[footprint->runs.count - 1] : NULL;
    if (last && last->address + last->size == address && last->mode == mode && last->basis == basis)
        last->size += size;
    else if (size && !LIST_ADD(footprint->runs, (Run){address, size, (uint8_t)mode, (uint8_t)basis}))
        footprint->hidden |= CCT_HIDDEN_OVERFLOW;
}

void footprint_add_page(Footprint *footprint, uint64_t address, const uint64_t *bits, CctAccessMode mode)
{
    if (!bits || footprint->runs.count > MAX_RUNS) {
        footprint_add(footprint, address, 1 << SPAN_BITS, mode, bits ? CCT_BASIS_SUPPOSED : CCT_BASIS_PATCH);
        return;
    }
    for (uint64_t i = 0; i < PAGE_WORDS / 2; i++)
        for (uint64_t word = bits[i]; word;) {
            uint64_t first = (uint64_t)__builtin_ctzll(word), carried = word + (word & -word);
            uint64_t end = carried ? (uint64_t)__builtin_ctzll(carried) : 64;
            footprint_add(footprint, address + ((64 * i + first) << GRANULE_BITS), (end - first) << GRANULE_BITS, mode,
                          CCT_BASIS_PATCH);
            word &= carried;
        }
}

bool footprint_touches(const Footprint *footprint, uint64_t address, uint64_t end)
{
    LIST_EACH (run, footprint->runs)
        if (run->address < end && address < run->address + run->size)
            return true;
    return false;
}

static int compare_runs(const void *one, const void *other)
{
    const Run *a = one, *b = other;
    if (a->mode != b->mode || a->basis != b->basis)
        return a->mode != b->mode ? a->mode - b->mode : a->basis - b->basis;
    return (a->address > b->address) - (a->address < b->address);
}

static void sort_and_join(Footprint *footprint)
{
    Run *runs = footprint->runs.items, *last = runs;
    if (!footprint->runs.count)
        return;
    qsort(runs, footprint->runs.count, sizeof *runs, compare_runs);
    for (const Run *run = runs + 1; run < runs + footprint->runs.count; run++) {
        if (run->mode != last->mode || run->basis != last->basis || run->address > last->address + last->size)
            *++last = *run;
        else if (run->address + run->size > last->address + last->size)
            last->size = run->address + run->size - last->address;
    }
    footprint->runs.count = (size_t)(last + 1 - runs);
}

typedef struct {
    uint64_t row[CCT_ACCESS_WIDTH]; /* not yet written; its COUNT is 0 for none */
    uint64_t written, in_object;
    Run kind; /* of the runs in hand */
} Rows;

static void write_row(Rows *rows)
{
    if (!rows->row[CCT_ACCESS_COUNT])
        return;
    journal_add(CCT_ACCESS, rows->row);
    rows->row[CCT_ACCESS_COUNT] = 0;
    rows->written++;
    rows->in_object++;
}

static void add_piece(Rows *rows, uint64_t address, uint64_t size)
{
    uint64_t *row = rows->row, count = row[CCT_ACCESS_COUNT], distance = address - row[CCT_ACCESS_ADDRESS];
    if (count && rows->in_object >= MAX_ROWS) {
        row[CCT_ACCESS_SIZE] = distance + size;
        row[CCT_ACCESS_BASIS] = CCT_BASIS_SUPPOSED;
    } else if (count && size == row[CCT_ACCESS_SIZE] && (count == 1 || distance == count * row[CCT_ACCESS_STRIDE])) {
        row[CCT_ACCESS_STRIDE] = distance / count;
        row[CCT_ACCESS_COUNT]++;
    } else {
        write_row(rows);
        row[CCT_ACCESS_ADDRESS] = address;
        row[CCT_ACCESS_SIZE] = size;
        row[CCT_ACCESS_COUNT] = 1;
        row[CCT_ACCESS_STRIDE] = 0;
        row[CCT_ACCESS_MODE] = rows->kind.mode;
        row[CCT_ACCESS_BASIS] = rows->kind.basis;
    }
}

void footprint_write(Footprint *footprint)
{
    sort_and_join(footprint);
    Rows rows = {.row = {footprint->correlation, footprint->node}};
    Object object = {0};
    LIST_EACH (run, footprint->runs) {
        if (run->mode != rows.kind.mode || run->basis != rows.kind.basis)
            object.end = 0;
        for (uint64_t address = run->address, end = address + run->size; address < end;) {
            if (address >= object.end) {
                write_row(&rows);
                object = objects_find(address, footprint->moment);
                objects_mention(&object);
                footprint->hidden |= object.is_alias ? CCT_HIDDEN_ALIAS : 0;
                rows.row[CCT_ACCESS_OBJECT] = object.id;
                rows.in_object = 0;
                rows.kind = *run;
            }
            uint64_t until = end < object.end ? end : object.end;
            add_piece(&rows, address, until - address);
            address = until;
        }
    }
    write_row(&rows);
    journal_add(CCT_FOOTPRINT, (uint64_t[CCT_FOOTPRINT_WIDTH]){footprint->correlation, footprint->node, rows.written,
                                                               footprint->hidden, footprint->hash});
    free(footprint->runs.items);
    *footprint = (Footprint){0};
}
