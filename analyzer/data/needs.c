#include "data/needs.h"

#include "data/shadow.h"

typedef struct {
    const Effects *effects;
    const Twin *twins;
    Needs needs;
    Shadow shadow;
    Index *last_edges; /* for each operation: the latest edge from it, or NONE */
    Index horizon;     /* earlier mentions lie before a seam */
} Finder;

static Index twin_of(const Finder *finder, Index op)
{
    return finder->twins ? finder->twins[op].op : op;
}

static bool is_current(const Finder *finder, Index mention)
{
    return mention != NONE && mention >= finder->horizon;
}

static void add_need(Finder *finder, Index op, const Touch *touch, Mention earlier)
{
    Needs *needs = &finder->needs;
    Clash clash = effects_clash(finder->effects, twin_of(finder, earlier.op),
                                &finder->effects->touches.items[earlier.touch], twin_of(finder, op), touch);
    Index *edge = &finder->last_edges[earlier.op];
    if (*edge == NONE || *edge < needs->of_op[op].first_edge) {
        *edge = (Index)needs->edges.count;
        ARRAY_ADD(needs->edges, {earlier.op, clash});
        needs->of_op[op].edge_count++;
    } else if (clash_outranks(clash, needs->edges.items[*edge].clash)) {
        needs->edges.items[*edge].clash = clash;
    }
}

/* False if the allowance ran out. Atomics count as writes: their order can change a sum. */
static bool look_back(Finder *finder, Index op, const Touch *touch)
{
    Shadow *shadow = &finder->shadow;
    Index followed = NONE;
    shadow_split(shadow, touch);
    FOR_EACH_ZONE (zone, shadow, touch) {
        if (!shadow_step(shadow))
            return false;
        if (is_current(finder, zone->writer))
            add_need(finder, op, touch, shadow->mentions.items[zone->writer]);
        if (touch->mode == CCT_ACCESS_READ || zone->readers == followed)
            continue;
        followed = zone->readers;
        for (Index reader = followed; is_current(finder, reader); reader = shadow->mentions.items[reader].next) {
            if (!shadow_step(shadow))
                return false;
            add_need(finder, op, touch, shadow->mentions.items[reader]);
        }
    }
    return true;
}

static void leave_mark(Finder *finder, Index op, const Touch *touch)
{
    Shadow *shadow = &finder->shadow;
    Mention mention = {op, (Index)(touch - finder->effects->touches.items), NONE};
    shadow_split(shadow, touch);
    if (touch->mode != CCT_ACCESS_READ) {
        shadow_write(shadow, touch, shadow_mention(shadow, mention));
        return;
    }
    Index list = NONE;
    FOR_EACH_ZONE (zone, shadow, touch) {
        if (list == NONE || zone->readers != mention.next) {
            mention.next = zone->readers;
            list = shadow_mention(shadow, mention);
        }
        zone->readers = list;
    }
}

static void add_op(Finder *finder, Index op)
{
    const Effects *effects = finder->effects;
    Index twin = twin_of(finder, op);
    finder->needs.of_op[op].first_edge = (Index)finder->needs.edges.count;
    if (twin == NONE)
        return;
    if (finder->twins && finder->twins[op].is_seam)
        finder->horizon = (Index)finder->shadow.mentions.count;
    finder->needs.hidden[op] = effects->of_op[twin].hidden;
    FOR_EACH_TOUCH (touch, effects, twin) {
        if (!look_back(finder, op, touch)) {
            finder->needs.hidden[op] = HIDDEN_TANGLED;
            return;
        }
    }
    /* Reads first, so that what it also writes keeps it only as the writer. */
    for (int writes = 0; writes < 2; writes++)
        FOR_EACH_TOUCH (touch, effects, twin)
            if ((touch->mode != CCT_ACCESS_READ) == writes)
                leave_mark(finder, op, touch);
}

Needs needs_find(const Effects *effects, const Indices *order, size_t op_count, const Twin *twins)
{
    Finder finder = {effects,
                     twins,
                     {memory_new(op_count, sizeof(Node)), {memory_new(1, sizeof(Need)), 0, 1}, memory_new(op_count, 1)},
                     shadow_new(effects),
                     memory_new_indices(op_count),
                     0};
    memset(finder.needs.hidden, HIDDEN_UNJOINED, op_count);
    FOR_EACH (op, *order)
        add_op(&finder, *op);
    shadow_free(&finder.shadow);
    free(finder.last_edges);
    return finder.needs;
}

void needs_free(Needs *needs)
{
    free(needs->of_op);
    free(needs->edges.items);
    free(needs->hidden);
}
