#include "data/races.h"

#include "data/clocks.h"
#include "data/shadow.h"

typedef struct {
    const Effects *effects;
    const Graph *graph;
    Clocks *clocks;
    Shadow shadow;
    Races races;
    Map groups;
    Index op;           /* in hand */
    Index *compared_to; /* for each operation: the last that it was compared with */
    Indices kept;
} Search;

/* What two unordered operations share. */
typedef struct {
    const Search *search;
    Race race;
    bool is_sure, shares_little;
} Sharing;

/* Pageable memory has been read or written by the time that the call returns. */
static bool can_race(const Effects *effects, Index op, const Touch *touch)
{
    return touch->basis != CCT_BASIS_SUPPOSED &&
           !(touch->object == NONE && op_signature(effects->trace, trace_op(effects->trace, op))->is_pageable);
}

/* A loop around a compare-and-swap begins with a plain read. */
static bool is_atomic(const Effects *effects, Index op, const Touch *touch)
{
    enum {
        NEIGHBOURS = 4 /* touches to either side: they are sorted by start */
    };
    const Touch *all = effects->touches.items;
    int64_t own = touch - all;
    if (touch->mode != CCT_ACCESS_READ)
        return touch->mode == CCT_ACCESS_ATOMIC;
    for (int64_t i = max_of(effects->of_op[op].first, own - NEIGHBOURS);
         i < min_of(effects->of_op[op].end, own + NEIGHBOURS + 1); i++)
        if (all[i].mode == CCT_ACCESS_ATOMIC && all[i].start <= touch->start && all[i].end >= touch->end)
            return true;
    return false;
}

/* Kernels that split a buffer anywhere but at a granule's edge share that one granule. */
static bool is_sure_overlap(const Touch *first, const Touch *second, int64_t granule)
{
    int64_t start = max_of(first->start, second->start), end = min_of(first->end, second->end);
    int exact = (first->basis == CCT_BASIS_CALL) + (second->basis == CCT_BASIS_CALL);
    return exact == 2 || end / granule - (start + granule - 1) / granule >= 2 - exact;
}

static void weigh_overlap(void *context, const Touch *first, const Touch *second)
{
    Sharing *sharing = context;
    const Effects *effects = sharing->search->effects;
    Race *race = &sharing->race;
    Clash clash = effects_clash(effects, race->earlier, first, race->later, second);
    if (!clash.kind || !can_race(effects, race->earlier, first) || !can_race(effects, race->later, second))
        return;
    clash.is_reuse &= first->object != second->object;
    if (first->object != second->object && clocks_was_released(sharing->search->clocks, race->earlier) &&
        !effects_object_is(effects, second, CCT_OBJECT_PINNED))
        return;
    int64_t granule = max_of(1, (int64_t)effects->trace->accesses.granule);
    uint64_t bytes = (uint64_t)(min_of(first->end, second->end) - max_of(first->start, second->start));
    bool is_sure = is_sure_overlap(first, second, granule);
    sharing->shares_little |= !is_sure;
    if (is_atomic(effects, race->earlier, first) && is_atomic(effects, race->later, second))
        return;
    if (is_sure != sharing->is_sure ? is_sure : clash_outranks(clash, race->clash)) {
        race->clash = clash;
        race->bytes = bytes;
        race->is_of_tensor = effects_object_is(effects, first, CCT_OBJECT_TENSOR);
    }
    sharing->is_sure |= is_sure;
}

static Doubt doubt_of(const Search *search, const Sharing *sharing)
{
    const Trace *trace = search->effects->trace;
    const Race *race = &sharing->race;
    const Op *ops[] = {trace_op(trace, race->earlier), trace_op(trace, race->later)};
    bool may_be_ordered = clocks_may_precede(search->clocks, race->earlier), may_signal = sharing->shares_little;
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        may_be_ordered |= ops[i]->call == NONE ||
                          trace->streams.items[op_user_stream(trace, ops[i])].kind == CCT_STREAM_UNKNOWN ||
                          (ops[i]->node && race->clash.is_reuse); /* the driver orders graphs that share memory */
        may_signal |= op_signature(trace, ops[i])->is_communication;
    }
    may_be_ordered |= ops[0]->call == ops[1]->call && search->graph->marks[race->later] & MARK_OF_MISSED_GRAPH;
    if (!sharing->is_sure)
        return DOUBT_GRANULE;
    return may_be_ordered                                         ? DOUBT_ORDER
           : may_signal && ops[0]->is_kernel && ops[1]->is_kernel ? DOUBT_SIGNAL
                                                                  : DOUBT_NONE;
}

static uint64_t origin_of(const Trace *trace, Index index)
{
    const Op *op = trace_op(trace, index);
    Index site = op_site(trace, op);
    Site place = site == NONE ? (Site){0} : trace->sites.items[site];
    return ((uint64_t)op_signature(trace, op)->short_name << 32 | place.line) * 0x9E3779B97F4A7C15U + place.file;
}

static void note_race(Search *search, Race race)
{
    uint64_t a = origin_of(search->effects->trace, race.earlier), b = origin_of(search->effects->trace, race.later);
    Index *group = map_slot(&search->groups, KEY(a < b ? a : b, a < b ? b : a));
    if (*group == NONE) {
        *group = (Index)search->races.count;
        ARRAY_ADD(search->races, race);
    }
    Race *known = &search->races.items[*group];
    race.count = ++known->count;
    if (known->doubt && !race.doubt)
        *known = race;
}

static void suspect(Search *search, Index earlier)
{
    const Effects *effects = search->effects;
    if (search->compared_to[earlier] == search->op || clocks_follows(search->clocks, earlier))
        return;
    search->compared_to[earlier] = search->op;
    const Effect *first = &effects->of_op[earlier], *second = &effects->of_op[search->op];
    search->shadow.allowance -= first->end - first->first + second->end - second->first;
    Sharing sharing = {search, {.earlier = earlier, .later = search->op}, false, false};
    search->races.is_partial |= !effects_overlaps(effects, earlier, search->op, weigh_overlap, &sharing);
    if (!sharing.race.clash.kind)
        return;
    sharing.race.doubt = doubt_of(search, &sharing);
    note_race(search, sharing.race);
}

static bool step(Search *search)
{
    bool may = shadow_step(&search->shadow);
    search->races.is_partial |= !may;
    return may;
}

static void suspect_all(Search *search, Index list)
{
    for (; list != NONE && step(search); list = search->shadow.mentions.items[list].next)
        suspect(search, search->shadow.mentions.items[list].op);
}

static void look_back(Search *search, const Touch *touch)
{
    shadow_split(&search->shadow, touch);
    FOR_EACH_ZONE (zone, &search->shadow, touch) {
        if (!step(search))
            return;
        suspect_all(search, zone->writer);
        suspect_all(search, touch->mode == CCT_ACCESS_READ ? NONE : zone->readers);
        suspect_all(search, touch->mode == CCT_ACCESS_ATOMIC ? NONE : zone->atomics);
    }
}

/* Whatever races with one that the operation in hand follows races with that too. So it takes their place in a list,
 * which stays as short as there are streams. */
static Index put_in_front(Search *search, Index list, Mention own)
{
    Shadow *shadow = &search->shadow;
    size_t copied = 0; /* those in front of the last that is left out */
    search->kept.count = 0;
    own.next = list;
    for (; list != NONE && step(search); list = shadow->mentions.items[list].next) {
        if (clocks_follows(search->clocks, shadow->mentions.items[list].op)) {
            own.next = shadow->mentions.items[list].next;
            copied = search->kept.count;
        } else {
            ARRAY_ADD(search->kept, list);
        }
    }
    while (copied--) {
        Mention copy = shadow->mentions.items[search->kept.items[copied]];
        own.next = shadow_mention(shadow, (Mention){copy.op, copy.touch, own.next});
    }
    return shadow_mention(shadow, own);
}

static void leave_mark(Search *search, const Touch *touch)
{
    Shadow *shadow = &search->shadow;
    Mention own = {search->op, (Index)(touch - search->effects->touches.items), NONE};
    Index before = NONE, after = NONE;
    shadow_split(shadow, touch);
    if (touch->mode == CCT_ACCESS_WRITE) {
        shadow_write(shadow, touch, shadow_mention(shadow, own));
        return;
    }
    FOR_EACH_ZONE (zone, shadow, touch) {
        Index *list = touch->mode == CCT_ACCESS_READ ? &zone->readers : &zone->atomics;
        if (!step(search))
            return;
        if (after == NONE || *list != before)
            after = put_in_front(search, before = *list, own);
        *list = after;
    }
}

static int compare_races(const void *left, const void *right)
{
    const Race *a = left, *b = right;
    if (!a->doubt != !b->doubt)
        return a->doubt ? 1 : -1;
    return a->later != b->later ? compare(a->later, b->later) : compare(a->earlier, b->earlier);
}

Races races_find(const Effects *effects, const Graph *graph, const Needs *needs)
{
    Search search = {.effects = effects,
                     .graph = graph,
                     .clocks = clocks_new(effects->trace, graph, needs->hidden, (Dropped){0}),
                     .shadow = shadow_new(effects),
                     .compared_to = memory_new_indices(graph->op_count)};
    while ((search.op = clocks_next(search.clocks)) != NONE)
        for (int marks = 0; search.op < graph->op_count && marks < 2; marks++)
            FOR_EACH_TOUCH (touch, effects, search.op)
                if (can_race(effects, search.op, touch))
                    (marks ? leave_mark : look_back)(&search, touch);
    search.races.is_partial |= clocks_overflowed(search.clocks);
    if (search.races.count)
        qsort(search.races.items, search.races.count, sizeof(Race), compare_races);
    FOR_EACH (race, search.races)
        search.races.sure += !race->doubt;
    clocks_free(search.clocks);
    shadow_free(&search.shadow);
    map_free(&search.groups);
    free(search.compared_to);
    free(search.kept.items);
    return search.races;
}
