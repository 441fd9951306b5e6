/* What the patches write in a device's memory, and what comes back from there. Both C and CUDA. */
#ifndef SHIM_DATA_TABLE_H
#define SHIM_DATA_TABLE_H

#include <stdint.h>

enum {
    GRANULE_BITS = 5, /* 32 bytes, the GPU's sector */
    SPAN_BITS = 21,   /* a page of the table has a bit for each granule of these 2 MiB */
    PAGE_WORDS = 1 << (SPAN_BITS - GRANULE_BITS - 5),
    TABLE_PAGES = 1 << 15, /* 256 MiB, for 64 GiB that are touched between two collections */
    BANK_SLOTS = 1 << 14,  /* kernels in flight. Those of graphs have the second bank */
    TABLE_SLOTS = 2 * BANK_SLOTS,
    SLOT_MAPS = 28,      /* tensor maps that one kernel loads through */
    MAP_HEAD_WORDS = 8,  /* the rest of a map's 128 bytes is unused, and cuBLAS leaves it out */
    STAGED_PAGES = 1024, /* that come back at a time */
    KEY_MODE_SHIFT = 64 - SPAN_BITS,
    KEY_SLOT_SHIFT = KEY_MODE_SHIFT + 2,
    KEY_BULK_WRITE = 3
};

enum {
    SLOT_OVERFLOWED = 1 << 0,
    SLOT_FENCED = 1 << 1,    /* it readied shared memory for TMA or the tensor cores */
    SLOT_WAITED = 1 << 2,    /* for a group of cp.async, or of stores by TMA */
    SLOT_COMMITTED = 1 << 3, /* a group of cp.async */
    SLOT_STORED_IN_BULK = 1 << 4
};

/* One launch. The Sanitizer gives all of a graph's nodes on one stream the same address, so a patch finds its slot by
 * counting on from that address, within its bank, by the id of its grid. */
typedef struct {
    unsigned long long exited; /* threads */
    uint32_t flags, unused[5];
    unsigned long long maps[SLOT_MAPS]; /* each a map_use, or 0 */
} Slot;

/* Lies at a multiple of the size of `slots`, so that a slot's address tells the table's. A key may have several pages.
 */
typedef struct {
    Slot slots[TABLE_SLOTS];
    unsigned long long
        keys[TABLE_PAGES]; /* 1 + the slot, a CctAccessMode or KEY_BULK_WRITE, and the span; 0 for a free page */
    uint32_t pages[TABLE_PAGES][PAGE_WORDS];
    uint32_t staged; /* pages that the latest collection wanted to send */
} Table;

/* In the host's pinned memory. */
typedef struct {
    uint32_t asked[TABLE_SLOTS]; /* slots to look at, or to clear */
    Slot seen[TABLE_SLOTS];      /* for each of those */
    uint8_t is_retired[TABLE_SLOTS];
    uint32_t staged;
    unsigned long long keys[STAGED_PAGES];
    uint32_t is_full[STAGED_PAGES]; /* and then its words are not sent */
    uint64_t pages[STAGED_PAGES][PAGE_WORDS / 2];
} Tray;

#ifdef __CUDACC__
#define TABLE_FUNCTION static __device__ __forceinline__
#else
#define TABLE_FUNCTION static inline
#endif

enum {
    MAP_PLACE_BITS = 16 /* of a map_use, for where the map lay: two with the same content stay two */
};

TABLE_FUNCTION unsigned long long map_mix(unsigned long long hash, unsigned long long word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 29;
}

/* Never 0. `hash` has had the map's head mixed in, from 0. */
TABLE_FUNCTION unsigned long long map_use(unsigned long long hash, unsigned long long address)
{
    return (hash | 1) << MAP_PLACE_BITS | (address / 64 & ((1 << MAP_PLACE_BITS) - 1));
}

#endif
