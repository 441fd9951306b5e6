/* Who last wrote each stretch of memory, and who has used it since. */
#ifndef DATA_SHADOW_H
#define DATA_SHADOW_H

#include "data/effects.h"

/* One touch by one operation, in a list whose tail other lists may share. The latest comes first. */
typedef struct {
    Index op, touch;
    Index next; /* or NONE */
} Mention;

typedef struct {
    Index end;                      /* a bound */
    Index writer, readers, atomics; /* mentions, or NONE */
} Zone;

enum {
    SHADOW_LEVELS = 6 /* of 64 bits each: enough for any Index */
};

typedef struct {
    Zone *zones;                     /* for each bound at which one starts */
    uint64_t *starts[SHADOW_LEVELS]; /* a bit for each such bound; and above, for each word that has any */
    ARRAY(Mention) mentions;
    int64_t allowance; /* of steps: what keeps the work linear in the number of touches */
} Shadow;

Shadow shadow_new(const Effects *effects);
void shadow_free(Shadow *shadow);

/* Makes zones start at both ends of the touch, and adds to the allowance. */
void shadow_split(Shadow *shadow, const Touch *touch);

/* Makes the split touch one zone, with this writer and no other use. */
void shadow_write(Shadow *shadow, const Touch *touch, Index mention);

Index shadow_mention(Shadow *shadow, Mention mention);

/* Takes one step from the allowance. False if none is left. */
static inline bool shadow_step(Shadow *shadow)
{
    return shadow->allowance > 0 && shadow->allowance--;
}

/* Over the zones of a touch that has been split. */
#define FOR_EACH_ZONE(zone, shadow, touch)                                                     \
    for (Zone *zone = &(shadow)->zones[(touch)->low]; zone != &(shadow)->zones[(touch)->high]; \
         zone = &(shadow)->zones[zone->end])

#endif
