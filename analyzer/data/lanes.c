#include "data/lanes.h"

typedef struct {
    const Regions *regions;
    Lanes lanes;
    size_t most, width;
    Time crossing;
    Index *lasts;  /* for each slot: the last that is tied to it, after which an event can be recorded */
    Time *ends;    /* for each slot */
    Time *free_at; /* for each lane */
    Index *tails;  /* the same: its last slot, or NONE */
    Index *latest; /* the same: the last that the slot in hand needs, or NONE */
    Index *known;  /* for each pair of lanes: the last slot of the second that the first has waited for, or NONE */
} Planner;

static bool is_new_to(const Planner *planner, size_t lane, size_t other, Index slot)
{
    Index known = planner->known[lane * planner->most + other];
    return slot != NONE && lane != other && (known == NONE || known < slot);
}

static Time start_on(const Planner *planner, size_t lane)
{
    Time start = lane < planner->width ? planner->free_at[lane] : planner->crossing, cost = 0;
    for (size_t other = 0; other < planner->width; other++) {
        if (is_new_to(planner, lane, other, planner->latest[other])) {
            start = max_of(start, planner->ends[planner->latest[other]]);
            cost = planner->crossing;
        }
    }
    return start + cost;
}

/* Where it starts soonest; and of two such lanes the first, which needs no join, or else the one idle for less. */
static size_t choose_lane(const Planner *planner)
{
    size_t best = 0;
    Time soonest = start_on(planner, 0);
    for (size_t lane = 1; lane <= planner->width && lane < planner->most; lane++) {
        Time start = start_on(planner, lane);
        bool is_open = lane < planner->width;
        if (is_open ? start < soonest || (start == soonest && best && planner->free_at[lane] > planner->free_at[best])
                    : start + planner->crossing < soonest) {
            best = lane;
            soonest = start;
        }
    }
    return best;
}

static void open_lane(Planner *planner)
{
    size_t lane = planner->width++;
    planner->free_at[lane] = lane ? planner->crossing : 0;
    planner->tails[lane] = planner->latest[lane] = NONE;
    for (size_t other = 0; other < planner->most; other++)
        planner->known[lane * planner->most + other] = NONE;
}

/* Places the slots from `index` to `last`, which are tied. */
static void place(Planner *planner, const Form *form, Index index, Index last, const bool *may_move)
{
    Lanes *lanes = &planner->lanes;
    Time duration = 0;
    bool moves = false;
    for (size_t lane = 0; lane < planner->width; lane++)
        planner->latest[lane] = NONE;
    for (Index slot = index; slot <= last; slot++) {
        const Slot *own = &planner->regions->slots.items[slot];
        time_add(&duration, own->total / form->count);
        moves |= may_move[slot];
        planner->lasts[slot] = last;
        FOR_EACH (need, own->needs) {
            Index *latest = &planner->latest[lanes->of_slot[*need].lane];
            if (*need < index && (*latest == NONE || *latest < *need))
                *latest = planner->lasts[*need];
        }
    }
    size_t lane = moves ? choose_lane(planner) : 0;
    if (lane == planner->width)
        open_lane(planner);
    planner->free_at[lane] = planner->ends[last] = min_of(start_on(planner, lane) + duration, NEVER);
    planner->tails[lane] = last;
    Placing *placing = &lanes->of_slot[index];
    for (Index slot = index; slot <= last; slot++)
        lanes->of_slot[slot] = (Placing){.first_wait = (Index)lanes->waits.count, .lane = (uint8_t)lane};
    for (size_t other = 0; other < planner->width; other++) {
        Index need = planner->latest[other];
        if (!is_new_to(planner, lane, other, need))
            continue;
        ARRAY_ADD(lanes->waits, need);
        placing->wait_count++;
        lanes->of_slot[need].is_awaited = true;
        planner->known[lane * planner->most + other] = need;
    }
}

Lanes lanes_plan(const Regions *regions, const bool *may_move, size_t most, Time crossing)
{
    Planner planner = {
        .regions = regions,
        .lanes = {memory_new(regions->slots.count, sizeof(Placing)), {0}, memory_new(regions->forms.count, 1)},
        .most = most,
        .crossing = crossing,
        .lasts = memory_new_indices(regions->slots.count),
        .ends = memory_new(regions->slots.count, sizeof(Time)),
        .free_at = memory_new(most, sizeof(Time)),
        .tails = memory_new_indices(most),
        .latest = memory_new_indices(most),
        .known = memory_new_indices(most * most)};
    FOR_EACH (form, regions->forms) {
        planner.width = 0;
        open_lane(&planner);
        for (Index slot = form->first_slot, end = slot + form->size, last; slot < end; slot = last + 1) {
            for (last = slot; last + 1 < end && regions->slots.items[last + 1].is_tied;)
                last++;
            place(&planner, form, slot, last, may_move);
        }
        for (size_t lane = 1; lane < planner.width; lane++) {
            Placing *last = &planner.lanes.of_slot[planner.tails[lane]];
            last->is_joined = is_new_to(&planner, 0, lane, planner.tails[lane]);
            last->is_awaited |= last->is_joined;
        }
        planner.lanes.widths[form - regions->forms.items] = (uint8_t)planner.width;
    }
    void *arrays[] = {planner.lasts, planner.ends, planner.free_at, planner.tails, planner.latest, planner.known};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    return planner.lanes;
}

void lanes_free(Lanes *lanes)
{
    free(lanes->of_slot);
    free(lanes->waits.items);
    free(lanes->widths);
}
