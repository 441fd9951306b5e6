#include "gpu/floor.h"

#include "base/heap.h"

#include <math.h>

#define NOTHING_LEFT 0.01 /* ns of a block's work */
#define IN_STEP 0.1       /* of a block's time: blocks that are so nearly as far on are followed as one */
#define MOST_FACTOR 8.0   /* on a block time at once: beyond it, rounding would decide */
#define NOMINAL_TIME 1e6  /* ns: long, so that rounding is lost in it */
enum {
    STAGGERED_PARTS = 4, /* more would cost events, and change little */
    MANY_BAYS = 12, /* beyond these, SMs with the same blocks count as one however far on each is: it bounds the work */
    FLOWING_WAVES = 3 /* to come: with more, the ends of a kernel's blocks change nothing, and are no events */
};

Floor floor_new(const GpuLimits *gpu)
{
    Floor floor = {.gpu = *gpu, .released = NONE};
    ARRAY_ADD(floor.bays, {.group.sms = gpu->sms});
    return floor;
}

void floor_free(Floor *floor)
{
    void *arrays[] = {floor->bays.items, floor->occupants.items, floor->running.items, floor->vacant.items,
                      floor->line.items, floor->started.items,   floor->ended.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

static Occupant *occupant_of(const Floor *floor, const Tenant *tenant)
{
    return &floor->occupants.items[tenant->occupant];
}

/* The driver sets an empty SM's carveout generously, but lets a kernel join any that its full occupancy would fit. */
static Carveout carveout_of(const Footprint *footprint)
{
    const Occupancy *occupancy = &footprint->occupancy;
    int64_t filled = (int64_t)occupancy->blocks_per_sm * occupancy->per_block[RESOURCE_SHARED_MEMORY];
    return (Carveout){footprint->carveout.sets, (uint32_t)min_of(footprint->carveout.needs, filled)};
}

/* A kernel's first blocks come as several tenants, with as much work in all, if they are known to end one by one. */
static void move_in(Floor *floor, Bay *bay, Index place, uint32_t blocks)
{
    Occupant *occupant = &floor->occupants.items[place];
    const Job *job = &occupant->job;
    if (!blocks)
        return;
    placement_fill(&bay->group, &job->footprint->occupancy, job->footprint->carveout, blocks);
    bool is_staggered = !occupant->has_started && job->demand->stagger > 0;
    uint32_t parts = is_staggered ? (uint32_t)min_of(min_of(blocks, STAGGERED_PARTS), MOST_TENANTS - bay->count) : 1;
    for (uint32_t part = 0; part < parts; part++) {
        uint32_t first = blocks * part / parts, end = blocks * (part + 1) / parts;
        double work = 1 + job->demand->stagger * ((double)(first + end) / blocks - 1);
        bay->tenants[bay->count++] = (Tenant){place, end - first, work * job->block_time, 1};
    }
    bay->has_changed = true;
    bay->fits -= blocks;
    occupant->unplaced -= (uint64_t)blocks * bay->group.sms;
    occupant->resident += (uint64_t)blocks * bay->group.sms;
}

/* The same on only so many of the bay's SMs. The others become a new bay, the last. */
static void move_into_some(Floor *floor, size_t number, uint32_t sms, Index place, uint32_t blocks)
{
    if (sms && sms < floor->bays.items[number].group.sms) {
        ARRAY_ADD(floor->bays, floor->bays.items[number]);
        ARRAY_LAST(floor->bays)->group.sms -= sms;
        floor->bays.items[number].group.sms = sms;
    }
    if (sms)
        move_in(floor, &floor->bays.items[number], place, blocks);
}

static void move_out(Floor *floor, Bay *bay, Tenant *tenant)
{
    Occupant *occupant = occupant_of(floor, tenant);
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        bay->group.used[resource] -= tenant->blocks * occupant->job.footprint->occupancy.per_block[resource];
    occupant->resident -= (uint64_t)tenant->blocks * bay->group.sms;
    floor->released = occupant->job.op;
    floor->leaver = occupant->job;
    memmove(tenant, tenant + 1, (size_t)(bay->tenants + --bay->count - tenant) * sizeof *tenant);
    bay->group.carveout = bay->count ? bay->group.carveout : 0;
    bay->has_changed = true;
}

/* The blocks that bring every SM down to room for `level` more. */
static uint64_t blocks_above(const Floor *floor, uint32_t level)
{
    uint64_t blocks = 0;
    FOR_EACH (bay, floor->bays)
        blocks += bay->fits > level ? (uint64_t)bay->group.sms * (bay->fits - level) : 0;
    return blocks;
}

/* Each block goes to the SM with room for most of its kind. `level` is the most that any has room for. */
static void spread(Floor *floor, Index place, uint64_t blocks, uint32_t level)
{
    while (level && blocks_above(floor, level - 1) <= blocks)
        level--;
    uint64_t spare = blocks - blocks_above(floor, level);
    for (size_t i = 0; i < floor->bays.count; i++) {
        const Bay *bay = &floor->bays.items[i];
        if (bay->fits < level || bay->count == MOST_TENANTS)
            continue;
        uint32_t sms = spare ? (uint32_t)min_of((int64_t)spare, bay->group.sms) : bay->group.sms;
        move_into_some(floor, i, sms, place, bay->fits - level + (spare > 0));
        spare -= spare ? sms : 0;
    }
}

/* SMs come free one after another, and each takes up to `most` of the blocks that wait before the next gets any. */
static void pile_up(Floor *floor, Index place, uint64_t blocks, uint32_t most)
{
    for (size_t i = 0; i < floor->bays.count && blocks; i++) {
        const Bay *bay = &floor->bays.items[i];
        uint32_t each = (uint32_t)min_of(min_of(bay->fits, most), (int64_t)blocks);
        uint32_t sms = each ? (uint32_t)min_of((int64_t)(blocks / each), bay->group.sms) : 0;
        move_into_some(floor, i, sms, place, each);
        blocks -= (uint64_t)sms * each;
    }
}

/* How many blocks an SM takes at once. One that had to be empty for them takes all that it can. */
static uint32_t pile_height(const Floor *floor, const Occupant *occupant, uint32_t most)
{
    const Footprint *own = occupant->job.footprint, *leaver = floor->leaver.footprint;
    if (occupant->arrival >= floor->settled || !leaver || floor->released == occupant->job.op)
        return 0;
    SmGroup with_one = {.sms = 1};
    placement_fill(&with_one, &leaver->occupancy, leaver->carveout, 1);
    bool needed_it_empty = !placement_blocks_that_fit(&floor->gpu, &with_one, &own->occupancy, carveout_of(own));
    return needed_it_empty ? most : (uint32_t)lround((double)floor->leaver.demand->piling * most);
}

static void place_blocks(Floor *floor, Index place, bool is_forced)
{
    Occupant *occupant = &floor->occupants.items[place];
    const Footprint *footprint = occupant->job.footprint;
    uint32_t most = 0, extra = is_forced ? footprint->occupancy.blocks_per_sm : 0;
    FOR_EACH (bay, floor->bays) {
        bay->fits = bay->count == MOST_TENANTS
                        ? 0
                        : extra + placement_blocks_that_fit(&floor->gpu, &bay->group, &footprint->occupancy,
                                                            carveout_of(footprint));
        most = (uint32_t)max_of(most, bay->fits);
    }
    uint64_t blocks =
        (uint64_t)min_of((int64_t)blocks_above(floor, 0), (int64_t)(footprint->resident - occupant->resident));
    if (blocks >= occupant->unplaced)
        blocks = occupant->unplaced;
    else if (floor->running.count && footprint->cluster_blocks > 1)
        blocks -= blocks % footprint->cluster_blocks;
    bool must_wait = !occupant->has_started && floor->running.count && !is_forced &&
                     (floor->running.count >= floor->gpu.resident_grids ||
                      (footprint->is_cooperative && blocks < footprint->resident));
    if (!blocks || must_wait)
        return;
    uint32_t height = pile_height(floor, occupant, most);
    if (blocks < blocks_above(floor, most - height))
        pile_up(floor, place, blocks, height);
    else
        spread(floor, place, blocks, most);
    if (!occupant->has_started) {
        ARRAY_ADD(floor->started, occupant->job.op);
        ARRAY_ADD(floor->running, place);
    }
    occupant->has_started = true;
}

void floor_add(Floor *floor, const Job *job)
{
    if (!floor->vacant.count) {
        ARRAY_ADD(floor->vacant, (Index)floor->occupants.count);
        ARRAY_ADD(floor->occupants, {0});
    }
    Index place = floor->vacant.items[--floor->vacant.count];
    Occupant *occupant = &floor->occupants.items[place];
    *occupant = (Occupant){.job = *job,
                           .arrival = floor->arrivals++,
                           .unplaced = (uint64_t)lesser((double)job->footprint->occupancy.blocks, (double)NEVER)};
    occupant->job.block_time = greater(job->block_time, 1 / (double)NEVER);
    if (job->ignores_room)
        place_blocks(floor, place, true);
    if (occupant->unplaced)
        heap_push(&floor->line, (Keyed){job->priority * ((int64_t)1 << 31) + occupant->arrival, place});
}

static void vacate(Floor *floor, Index place)
{
    floor->occupants.items[place].job.op = NONE;
    ARRAY_ADD(floor->vacant, place);
    size_t kept = 0;
    FOR_EACH (other, floor->running)
        if (*other != place)
            floor->running.items[kept++] = *other;
    floor->running.count = kept;
}

/* The head of the line, if it has so many blocks to come that each one that ends makes way for one of its own. */
static Occupant *find_flowing(const Floor *floor)
{
    Occupant *head = floor->line.count ? &floor->occupants.items[floor->line.items[0].index] : NULL;
    return head && head->resident && head->unplaced / FLOWING_WAVES >= head->resident ? head : NULL;
}

static void work(Floor *floor, double time)
{
    const Occupant *flowing = find_flowing(floor);
    FOR_EACH (place, floor->running) {
        Occupant *occupant = &floor->occupants.items[*place];
        occupant->progress += occupant->slowest * time;
        occupant->age += time;
        occupant->most_left = -INFINITY;
    }
    FOR_EACH (bay, floor->bays) {
        for (Tenant *tenant = bay->tenants; tenant < bay->tenants + bay->count; tenant++) {
            Occupant *occupant = occupant_of(floor, tenant);
            tenant->left -= tenant->speed * time;
            if (occupant == flowing && tenant->left < 0) {
                uint64_t blocks = (uint64_t)tenant->blocks * bay->group.sms;
                uint64_t affordable = (occupant->unplaced - 1) / blocks; /* so that it stays in the line */
                double waves = lesser(ceil(-tenant->left / occupant->job.block_time), (double)affordable);
                tenant->left += waves * occupant->job.block_time;
                occupant->unplaced -= (uint64_t)min_of((int64_t)waves, (int64_t)affordable) * blocks;
            }
            occupant->most_left = greater(occupant->most_left, tenant->left);
        }
    }
}

static bool is_overdue(const Occupant *occupant)
{
    return occupant->job.is_held && !occupant->unplaced && occupant->most_left < NOTHING_LEFT;
}

void floor_advance(Floor *floor, double time)
{
    work(floor, time);
    FOR_EACH (bay, floor->bays) {
        for (uint32_t i = bay->count; i-- > 0;) {
            Index place = bay->tenants[i].occupant;
            const Occupant *occupant = &floor->occupants.items[place];
            if (bay->tenants[i].left >= NOTHING_LEFT || is_overdue(occupant))
                continue;
            move_out(floor, bay, &bay->tenants[i]);
            if (!occupant->resident && !occupant->unplaced) {
                ARRAY_ADD(floor->ended, occupant->job.op);
                vacate(floor, place);
            }
        }
    }
}

/* By its work, which is right for one wave at any speeds, or by its time, which is right for any waves that are alone.
 * The nearer to 1 does not overshoot. */
static double factor_to_end_now(const Occupant *occupant)
{
    double waves = ceil((double)occupant->unplaced / (double)max_of(1, (int64_t)occupant->resident));
    double left = occupant->most_left + waves * occupant->job.block_time;
    if (occupant->progress <= 0)
        return 0;
    double by_work = left / occupant->progress, by_time = left / occupant->slowest / occupant->age;
    return 1 / greater(1 + (fabs(by_work) < fabs(by_time) ? by_work : by_time), 1 / MOST_FACTOR);
}

double floor_evict(Floor *floor, Index op)
{
    Index place = 0;
    while (floor->occupants.items[place].job.op != op)
        place++;
    double factor = factor_to_end_now(&floor->occupants.items[place]);
    FOR_EACH (bay, floor->bays)
        for (uint32_t i = bay->count; i-- > 0;)
            if (bay->tenants[i].occupant == place)
                move_out(floor, bay, &bay->tenants[i]);
    KeyedArray line = floor->line;
    floor->line.count = 0;
    FOR_EACH (waiting, line) /* a push writes no further than the item that is being read */
        if (waiting->index != place)
            heap_push(&floor->line, *waiting);
    vacate(floor, place);
    return factor;
}

static bool are_in_step(const Floor *floor, const Tenant *a, const Tenant *b)
{
    return a->occupant == b->occupant && (floor->bays.count > MANY_BAYS ||
                                          fabs(a->left - b->left) <= IN_STEP * occupant_of(floor, a)->job.block_time);
}

/* The last blocks end when the later of the two would. Before that, no work is won or lost. */
static void join_tenants(const Floor *floor, Tenant *kept, double weight, const Tenant *other, double other_weight)
{
    kept->left = occupant_of(floor, kept)->unplaced
                     ? (kept->left * weight + other->left * other_weight) / (weight + other_weight)
                     : greater(kept->left, other->left);
}

static void tidy_tenants(const Floor *floor, Bay *bay)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < bay->count; i++) {
        Tenant tenant = bay->tenants[i], *twin = bay->tenants, *end = bay->tenants + kept;
        while (twin < end && twin->occupant <= tenant.occupant && !are_in_step(floor, twin, &tenant))
            twin++;
        if (twin < end && twin->occupant == tenant.occupant) {
            join_tenants(floor, twin, twin->blocks, &tenant, tenant.blocks);
            twin->blocks += tenant.blocks;
        } else {
            memmove(twin + 1, twin, (size_t)(end - twin) * sizeof *twin);
            *twin = tenant;
            kept++;
        }
    }
    bay->count = kept;
}

static bool are_alike(const Floor *floor, const Bay *a, const Bay *b)
{
    bool is_alike = a != b && a->count == b->count && a->group.carveout == b->group.carveout;
    for (uint32_t i = 0; is_alike && i < a->count; i++)
        is_alike = a->tenants[i].blocks == b->tenants[i].blocks && are_in_step(floor, &a->tenants[i], &b->tenants[i]);
    return is_alike;
}

static void join_bays(Floor *floor)
{
    for (size_t i = floor->bays.count; i-- > 0;) {
        Bay *bay = &floor->bays.items[i], *twin = floor->bays.items, *end = twin + floor->bays.count;
        if (!bay->has_changed)
            continue;
        bay->has_changed = false;
        tidy_tenants(floor, bay);
        while (twin < end && !are_alike(floor, bay, twin))
            twin++;
        if (twin == end)
            continue;
        for (uint32_t each = 0; each < bay->count; each++)
            join_tenants(floor, &twin->tenants[each], twin->group.sms, &bay->tenants[each], bay->group.sms);
        twin->group.sms += bay->group.sms;
        *bay = floor->bays.items[--floor->bays.count];
    }
}

/* The blocks of a kernel with more to come are always new. */
static int64_t birth_of(const Floor *floor, const Tenant *tenant)
{
    const Occupant *occupant = occupant_of(floor, tenant);
    return occupant->unplaced ? INT64_MAX : occupant->arrival;
}

static double speed_of(const Floor *floor, const Bay *bay, const Tenant *tenant, Pressure pressure)
{
    for (const Tenant *other = bay->tenants; other < bay->tenants + bay->count; other++)
        demand_press_sm(&pressure, occupant_of(floor, other)->job.demand, other->blocks,
                        compare(birth_of(floor, tenant), birth_of(floor, other)));
    return demand_speed(occupant_of(floor, tenant)->job.demand, &pressure);
}

static void set_speeds(Floor *floor)
{
    Pressure whole = {0};
    FOR_EACH (place, floor->running) {
        Occupant *occupant = &floor->occupants.items[*place];
        demand_press_gpu(&whole, occupant->job.demand, (double)occupant->resident);
        occupant->throughput = 0;
        occupant->slowest = INFINITY;
    }
    FOR_EACH (bay, floor->bays) {
        for (Tenant *tenant = bay->tenants; tenant < bay->tenants + bay->count; tenant++) {
            Occupant *occupant = occupant_of(floor, tenant);
            bool is_like_the_last = tenant > bay->tenants && tenant[-1].occupant == tenant->occupant;
            tenant->speed = is_like_the_last ? tenant[-1].speed : speed_of(floor, bay, tenant, whole);
            occupant->throughput += tenant->speed * tenant->blocks * bay->group.sms / occupant->job.block_time;
            occupant->slowest = lesser(occupant->slowest, tenant->speed);
        }
    }
}

double floor_settle(Floor *floor)
{
    while (floor->line.count) {
        const Occupant *head = &floor->occupants.items[floor->line.items[0].index];
        place_blocks(floor, floor->line.items[0].index, false);
        if (head->unplaced)
            break;
        heap_pop(&floor->line);
    }
    floor->settled = floor->arrivals;
    join_bays(floor);
    set_speeds(floor);
    const Occupant *flowing = find_flowing(floor);
    double next = flowing ? (double)(flowing->unplaced - 2 * flowing->resident) / flowing->throughput : INFINITY;
    FOR_EACH (bay, floor->bays)
        for (const Tenant *tenant = bay->tenants; tenant < bay->tenants + bay->count; tenant++)
            if (occupant_of(floor, tenant) != flowing && tenant->left > 0)
                next = lesser(next, tenant->left / tenant->speed);
    return next;
}

double floor_time_together(const Job *jobs, size_t count)
{
    Floor floor = floor_new(&jobs->footprint->gpu);
    double time = 0;
    for (size_t i = 0; i < count; i++)
        floor_add(&floor, &jobs[i]);
    while (floor.ended.count < count) {
        double step = floor_settle(&floor);
        floor_advance(&floor, step);
        time += step;
    }
    floor_free(&floor);
    return time;
}

double floor_block_share(const Footprint *footprint, const Demand *demand)
{
    Job job = {.footprint = footprint, .demand = demand, .block_time = NOMINAL_TIME};
    return NOMINAL_TIME / floor_time_together(&job, 1);
}
