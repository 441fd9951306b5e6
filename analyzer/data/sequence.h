/* A process's work as a string, in which a stretch of another run's can be looked up. */
#ifndef DATA_SEQUENCE_H
#define DATA_SEQUENCE_H

#include "trace/trace.h"

/* One launch, copy, set or graph node. A copy may have several records. */
typedef struct {
    uint64_t token;       /* of its name and shape */
    Index op, next_alike; /* its first record; the next item with that token, or NONE */
    Index call, thread;
    Index stream; /* the program's */
    bool follows_wait, follows_mark;
    bool follows_break; /* a hole, or in a sequence by thread another thread's work */
} Item;

typedef struct {
    const Trace *trace;
    Item *items;
    size_t count, capacity;
    uint64_t *hashes, *powers; /* of each prefix; of the base */
    Index *pieces;             /* for each item: how many breaks lie up to it */
    Map firsts;                /* from a token to its first item */
    bool is_from_start, is_to_end;
} Sequence;

/* In the order of issue; or thread after thread. */
Sequence sequence_new(const Trace *trace, Index process, bool by_thread);
void sequence_free(Sequence *sequence);

static inline uint64_t sequence_hash(const Sequence *sequence, size_t first, size_t count)
{
    return sequence->hashes[first + count] - sequence->hashes[first] * sequence->powers[count];
}

/* NONE if no item has it. */
static inline Index sequence_first(const Sequence *sequence, uint64_t token)
{
    return map_find(&sequence->firsts, KEY(token));
}

static inline uint64_t sequence_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 29;
}

#endif
