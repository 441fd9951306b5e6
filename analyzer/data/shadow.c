#include "data/shadow.h"

/* Steps. A touch usually takes two or three; one of a buffer that many others filled takes one for each of them. */
enum {
    FIRST_ALLOWANCE = 1 << 24,
    ALLOWANCE_PER_TOUCH = 64
};

static void mark(Shadow *shadow, uint64_t bound)
{
    for (int level = 0; level < SHADOW_LEVELS; level++, bound /= 64)
        shadow->starts[level][bound / 64] |= (uint64_t)1 << bound % 64;
}

static void unmark(Shadow *shadow, uint64_t bound)
{
    for (int level = 0; level < SHADOW_LEVELS; level++, bound /= 64)
        if ((shadow->starts[level][bound / 64] &= ~((uint64_t)1 << bound % 64)))
            return;
}

/* The start of the zone that holds a bound. One starts at 0, so there is always one. */
static Index zone_at(const Shadow *shadow, uint64_t bound)
{
    int level = 0;
    uint64_t word = shadow->starts[0][bound / 64] & UINT64_MAX >> (63 - bound % 64);
    while (!word && level + 1 < SHADOW_LEVELS) {
        bound /= 64;
        word = shadow->starts[++level][bound / 64] & (((uint64_t)1 << bound % 64) - 1);
    }
    bound = bound / 64 * 64 + 63 - (uint64_t)__builtin_clzll(word);
    while (level-- > 0)
        bound = bound * 64 + 63 - (uint64_t)__builtin_clzll(shadow->starts[level][bound]);
    return (Index)bound;
}

Shadow shadow_new(const Effects *effects)
{
    Shadow shadow = {.zones = memory_new(effects->bounds + 1, sizeof(Zone)), .allowance = FIRST_ALLOWANCE};
    size_t words = effects->bounds;
    for (int level = 0; level < SHADOW_LEVELS; level++)
        shadow.starts[level] = memory_new((words /= 64) + 1, sizeof(uint64_t));
    shadow.zones[0] = (Zone){effects->bounds, NONE, NONE, NONE};
    mark(&shadow, 0);
    return shadow;
}

void shadow_free(Shadow *shadow)
{
    for (int level = 0; level < SHADOW_LEVELS; level++)
        free(shadow->starts[level]);
    free(shadow->zones);
    free(shadow->mentions.items);
}

static void split_at(Shadow *shadow, Index bound)
{
    Index start = zone_at(shadow, bound);
    if (start == bound)
        return;
    shadow->zones[bound] = shadow->zones[start];
    shadow->zones[start].end = bound;
    mark(shadow, bound);
}

void shadow_split(Shadow *shadow, const Touch *touch)
{
    split_at(shadow, touch->low);
    split_at(shadow, touch->high);
    shadow->allowance += ALLOWANCE_PER_TOUCH;
}

void shadow_write(Shadow *shadow, const Touch *touch, Index mention)
{
    for (Index start = shadow->zones[touch->low].end; start != touch->high; start = shadow->zones[start].end)
        unmark(shadow, start);
    shadow->zones[touch->low] = (Zone){touch->high, mention, NONE, NONE};
}

Index shadow_mention(Shadow *shadow, Mention mention)
{
    ARRAY_ADD(shadow->mentions, mention);
    return (Index)shadow->mentions.count - 1;
}
