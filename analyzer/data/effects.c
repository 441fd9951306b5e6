#include "data/effects.h"

#include "base/sort.h"

enum {
    ADDRESS_BITS = 52, /* more than any GPU or host maps; the process goes above them */
    MOST_PROCESSES = 1 << 10,
    SPARE_RUNS = 1 << 21,   /* of strided rows, in all: 64 MB. Further rows count as all that they span */
    MOST_OVERLAPS = 1 << 20 /* looked at for one pair of operations: a few milliseconds */
};
#define ADDRESS_END ((uint64_t)1 << ADDRESS_BITS)

Indices effects_order(const Trace *trace, const Graph *graph)
{
    Indices order = {0};
    FOR_EACH (node, graph->sequence)
        if (*node < graph->op_count && !op_is_migration(trace, trace_op(trace, *node)))
            ARRAY_ADD(order, *node);
    return order;
}

static Hidden hidden_by_note(const AccessNote *note)
{
    if (!note || !note->is_closed || note->rows != note->promised)
        return HIDDEN_LOST;
    return note->hidden ? (Hidden)min_of(HIDDEN_UNPATCHED + __builtin_ctz(note->hidden), HIDDEN_OTHER) : HIDDEN_NOT;
}

/* False for a row that no recorder can have meant. */
static bool add_row(Effects *effects, const AccessRow *row, Index process, uint64_t *spare_runs)
{
    uint64_t count = row->stride && row->count ? row->count : 1, span;
    if (__builtin_mul_overflow(count - 1, row->stride, &span) || span >= ADDRESS_END || row->size >= ADDRESS_END ||
        row->address >= ADDRESS_END || row->address + span + row->size >= ADDRESS_END || process >= MOST_PROCESSES)
        return false;
    int64_t start = (int64_t)((uint64_t)process << ADDRESS_BITS | row->address);
    Touch touch = {start, start + (int64_t)row->size, .object = row->object, .mode = row->mode, .basis = row->basis};
    if (touch.object != NONE && effects->trace->accesses.object_kinds.items[touch.object] == OBJECT_NOT_KNOWN)
        touch.object = NONE;
    bool has_gaps = row->stride > row->size;
    if (!has_gaps || count - 1 > *spare_runs) {
        touch.end += (int64_t)span;
        touch.basis = has_gaps ? CCT_BASIS_SUPPOSED : touch.basis;
        count = 1;
    }
    *spare_runs -= count - 1;
    for (uint64_t i = 0; row->size && i < count; i++) {
        ARRAY_ADD(effects->touches, touch);
        touch.start += i + 1 < count ? (int64_t)row->stride : 0;
        touch.end += i + 1 < count ? (int64_t)row->stride : 0;
    }
    return true;
}

static int compare_touches(const void *left, const void *right)
{
    const Touch *a = left, *b = right;
    return a->start != b->start ? compare(a->start, b->start) : compare(a->mode, b->mode);
}

/* Sorts those from `first` on, and joins like ones that meet. */
static void tidy_touches(Effects *effects, size_t first)
{
    Touch *touches = effects->touches.items, *last[CCT_ACCESS_ATOMIC + 1] = {0};
    qsort(touches + first, effects->touches.count - first, sizeof *touches, compare_touches);
    size_t kept = first;
    for (size_t i = first; i < effects->touches.count; i++) {
        Touch touch = touches[i], *like = last[touch.mode];
        if (like && like->end >= touch.start && like->object == touch.object && like->basis == touch.basis)
            like->end = max_of(like->end, touch.end);
        else
            *(last[touch.mode] = &touches[kept++]) = touch;
    }
    effects->touches.count = kept;
}

static void number_bounds(Effects *effects)
{
    size_t count = 2 * effects->touches.count;
    int64_t *bounds = memory_new(count, sizeof *bounds);
    for (size_t i = 0; i < count; i++)
        bounds[i] = i % 2 ? effects->touches.items[i / 2].end : effects->touches.items[i / 2].start;
    Index *order = sort_order(bounds, count, sizeof *bounds);
    for (size_t i = 0; i < count; i++) {
        Touch *touch = &effects->touches.items[order[i] / 2];
        effects->bounds += !i || bounds[order[i]] != bounds[order[i - 1]];
        *(order[i] % 2 ? &touch->high : &touch->low) = effects->bounds - 1;
    }
    free(order);
    free(bounds);
}

/* Each note's rows as a list. A note that two operations claim says nothing of either. */
typedef struct {
    Index *first_rows, *next_rows, *notes;
    uint8_t *claims;
} RowLists;

static RowLists list_rows(const Trace *trace)
{
    const Accesses *all = &trace->accesses;
    RowLists lists = {memory_new_indices(all->notes.count), memory_new_indices(all->rows.count),
                      memory_new_indices(trace->ops.count), memory_new(all->notes.count, 1)};
    for (Index i = (Index)all->rows.count; i-- > 0;) {
        lists.next_rows[i] = lists.first_rows[all->rows.items[i].note];
        lists.first_rows[all->rows.items[i].note] = i;
    }
    for (Index i = 0; i < trace->ops.count; i++) {
        const Op *op = trace_op(trace, i);
        Index note = lists.notes[i] =
            map_find(&all->note_ids, KEY(trace->streams.items[op->stream].process, op->correlation, op->node));
        if (note != NONE)
            lists.claims[note] = lists.claims[note] ? 2 : 1;
    }
    return lists;
}

Effects effects_new(const Trace *trace, const Graph *graph)
{
    const Accesses *all = &trace->accesses;
    Effects effects = {.trace = trace,
                       .of_op = memory_new(trace->ops.count, sizeof(Effect)),
                       .touches = {memory_new(1, sizeof(Touch)), 0, 1},
                       .order = effects_order(trace, graph),
                       .places = memory_new_indices(trace->ops.count),
                       .last_uses = memory_new(all->object_kinds.count, sizeof(Index))};
    RowLists lists = list_rows(trace);
    uint64_t spare_runs = SPARE_RUNS;
    for (Index place = 0; place < effects.order.count; place++) {
        Index op = effects.order.items[place], note = lists.notes[op];
        Index process = trace->streams.items[trace_op(trace, op)->stream].process;
        const AccessNote *own = note != NONE && lists.claims[note] == 1 ? &all->notes.items[note] : NULL;
        Effect *effect = &effects.of_op[op];
        *effect = (Effect){(Index)effects.touches.count, 0, own ? own->hash : 0, (uint8_t)hidden_by_note(own)};
        for (Index row = own ? lists.first_rows[note] : NONE; row != NONE; row = lists.next_rows[row])
            if (!add_row(&effects, &all->rows.items[row], process, &spare_runs))
                effect->hidden = HIDDEN_LOST;
        tidy_touches(&effects, effect->first);
        effect->end = (Index)effects.touches.count;
        effects.places[op] = place;
        FOR_EACH_TOUCH (touch, &effects, op)
            if (touch->object != NONE)
                effects.last_uses[touch->object] = place;
    }
    void *arrays[] = {lists.first_rows, lists.next_rows, lists.notes, lists.claims};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    number_bounds(&effects);
    return effects;
}

void effects_free(Effects *effects)
{
    void *arrays[] = {effects->of_op, effects->touches.items, effects->order.items, effects->places,
                      effects->last_uses};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

static bool is_tensor(const Effects *effects, const Touch *touch)
{
    return effects_object_is(effects, touch, CCT_OBJECT_TENSOR) ||
           effects_object_is(effects, touch, CCT_OBJECT_WORKSPACE);
}

/* One call of a library may pass data from launch to launch in its scratch, so reading it is a true need. A tensor
 * lies within an allocation, so those two are one memory. */
static bool is_reuse(const Effects *effects, Index earlier, const Touch *first, Index later, const Touch *second)
{
    if (first->object == NONE || second->object == NONE)
        return false;
    if (first->object == second->object)
        return effects_object_is(effects, first, CCT_OBJECT_WORKSPACE) && second->mode == CCT_ACCESS_WRITE &&
               trace_op(effects->trace, earlier)->is_kernel;
    return is_tensor(effects, first) == is_tensor(effects, second) &&
           effects->last_uses[first->object] < effects->places[later];
}

Clash effects_clash(const Effects *effects, Index earlier, const Touch *first, Index later, const Touch *second)
{
    if (first->mode == CCT_ACCESS_READ && second->mode == CCT_ACCESS_READ)
        return (Clash){CLASH_NONE, false, false};
    return (Clash){first->mode == CCT_ACCESS_READ     ? CLASH_OVERWRITES_READ
                   : second->mode == CCT_ACCESS_WRITE ? CLASH_OVERWRITES
                                                      : CLASH_READS,
                   first->basis == CCT_BASIS_SUPPOSED || second->basis == CCT_BASIS_SUPPOSED,
                   is_reuse(effects, earlier, first, later, second)};
}

bool clash_outranks(Clash a, Clash b)
{
    if (!a.kind || !b.kind)
        return a.kind;
    if (a.is_reuse != b.is_reuse)
        return b.is_reuse;
    return a.is_supposed != b.is_supposed ? b.is_supposed : a.kind > b.kind;
}

/* Whichever of two touches starts first meets those of the other side that start before its end. */
bool effects_overlaps(const Effects *effects, Index earlier, Index later, OverlapVisitor *visit, void *context)
{
    const Touch *touches = effects->touches.items;
    Index next[] = {effects->of_op[earlier].first, effects->of_op[later].first};
    const Index ends[] = {effects->of_op[earlier].end, effects->of_op[later].end};
    size_t left = MOST_OVERLAPS;
    while (next[0] < ends[0] && next[1] < ends[1]) {
        int side = touches[next[1]].start < touches[next[0]].start;
        const Touch *own = &touches[next[side]++];
        for (Index other = next[!side]; other < ends[!side] && touches[other].start < own->end; other++) {
            if (!left--)
                return false;
            visit(context, side ? &touches[other] : own, side ? own : &touches[other]);
        }
    }
    return true;
}

typedef struct {
    const Effects *effects;
    Index earlier, later;
    Clash best;
} Comparing;

static void keep_best(void *context, const Touch *first, const Touch *second)
{
    Comparing *comparing = context;
    Clash clash = effects_clash(comparing->effects, comparing->earlier, first, comparing->later, second);
    comparing->best = clash_outranks(clash, comparing->best) ? clash : comparing->best;
}

Clash effects_compare(const Effects *effects, Index earlier, Index later)
{
    Comparing comparing = {effects, earlier, later, {0}};
    const Clash unsure = {CLASH_OVERWRITES, true, false};
    bool is_whole = effects_overlaps(effects, earlier, later, keep_best, &comparing);
    return !is_whole && clash_outranks(unsure, comparing.best) ? unsure : comparing.best;
}
