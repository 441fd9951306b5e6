// What the Sanitizer has a kernel call before each access. Nothing here waits for another thread. For a launch
// that is not followed `origin` is null.
#include "data/table.h"

#include <ccshim/format.h>
#include <sanitizer_patching.h>

#define PATCH extern "C" __device__ __noinline__ SanitizerPatchResult

enum {
    MAX_PROBES = 64, // enough for a table that is nine tenths full
    BULK_UNIT = 16   // bytes
};

static __device__ __forceinline__ int own_lane()
{
    int lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

static __device__ __forceinline__ Slot *own_slot(Slot *origin)
{
    const uint64_t bank = sizeof(Slot[BANK_SLOTS]);
    uint64_t grid;
    asm("mov.u64 %0, %%gridid;" : "=l"(grid));
    return origin ? (Slot *)((uintptr_t)origin / bank * bank + (uintptr_t)(origin + grid) % bank) : nullptr;
}

static __device__ __forceinline__ void raise_flag(Slot *slot, uint32_t flag)
{
    if (slot && !(slot->flags & flag) && !(__ldcg(&slot->flags) & flag))
        atomicOr(&slot->flags, flag);
}

// Null if there is no room.
static __device__ __forceinline__ uint32_t *page_of(Slot *slot, uint64_t span, unsigned mode)
{
    Table *table = (Table *)((uintptr_t)slot & ~(sizeof table->slots - 1));
    unsigned long long key =
        (uint64_t)(slot - table->slots + 1) << KEY_SLOT_SHIFT | (uint64_t)mode << KEY_MODE_SHIFT | span;
    uint32_t hash = ((uint32_t)key ^ (uint32_t)(key >> 32) * 0x85ebca6bU) * 0x9e3779b1U;
    uint32_t place = hash >> 17;
#pragma unroll 1
    for (int probe = 0; probe < MAX_PROBES; probe++, place = (place + (hash | 1)) % TABLE_PAGES) {
        unsigned long long holder = __ldca(&table->keys[place]); // a stale key is never this launch's
        if (holder != key && !(holder = __ldcg(&table->keys[place])))
            holder = atomicCAS(&table->keys[place], 0, key);
        if (!holder || holder == key)
            return table->pages[place];
    }
    atomicOr(&slot->flags, SLOT_OVERFLOWED);
    return nullptr;
}

// Null if those bits are set already. Not through L1, which may hold what a page's last owner left.
static __device__ __forceinline__ uint32_t *word_lacking(Slot *slot, uint64_t granule, uint32_t bits, unsigned mode)
{
    if (slot->flags & SLOT_OVERFLOWED)
        return nullptr;
    uint32_t *page = page_of(slot, granule >> (SPAN_BITS - GRANULE_BITS), mode);
    uint32_t *word = page + granule / 32 % PAGE_WORDS;
    return page && (__ldcg(word) & bits) != bits ? word : nullptr;
}

// For an access that lies in one granule, as every aligned one does.
static __device__ __forceinline__ void note_access(Slot *slot, uint64_t address, unsigned mode)
{
    uint64_t granule = address >> GRANULE_BITS;
    uint32_t bits = 1U << granule % 32, *word = word_lacking(slot, granule, bits, mode);
    if (!word)
        return;
    // Neighbours mostly fill one word together. A patch may not use the instruction that would reduce them at once.
    if (__activemask() == ~0U && __all_sync(~0U, (uint64_t)word == __shfl_sync(~0U, (uint64_t)word, 0))) {
        for (int distance = 16; distance; distance /= 2)
            bits |= __shfl_xor_sync(~0U, bits, distance);
        if (own_lane())
            return;
    }
    atomicOr(word, bits);
}

// A whole warp calls this alike. `units` has flags in its upper half.
static __device__ __forceinline__ void note_bulk(Slot *slot, uint64_t address, uint32_t units, unsigned mode)
{
    uint64_t size = (units & 0xffff) * BULK_UNIT, last = (address + size - 1) >> GRANULE_BITS;
#pragma unroll 1
    for (uint64_t granule = address >> GRANULE_BITS; slot && size && granule <= last; granule = (granule | 31) + 1) {
        uint32_t bits = ~0U << granule % 32 & (granule / 32 == last / 32 ? ~0U >> (31 - last % 32) : ~0U);
        if (uint32_t *word = word_lacking(slot, granule, bits, mode))
            atomicOr(word, bits);
    }
}

PATCH ccshim_on_access(Slot *origin, uint64_t, void *address, uint32_t, uint32_t flags, const void *)
{
    Slot *slot = own_slot(origin);
    enum {
        ATOMIC_WRITE_ONLY = 1 << 8 // newer than the oldest headers that we build with
    };
    bool reads = flags & (SANITIZER_MEMORY_DEVICE_FLAG_READ | SANITIZER_MEMORY_DEVICE_FLAG_ATOMSYS | ATOMIC_WRITE_ONLY);
    bool writes = flags & SANITIZER_MEMORY_DEVICE_FLAG_WRITE;
    if (slot && !(flags & SANITIZER_MEMORY_DEVICE_FLAG_PREFETCH))
        note_access(slot, (uint64_t)address,
                    reads == writes ? CCT_ACCESS_ATOMIC
                    : writes        ? CCT_ACCESS_WRITE
                                    : CCT_ACCESS_READ);
    return SANITIZER_PATCH_SUCCESS;
}

PATCH ccshim_on_async_copy(Slot *origin, uint64_t, void *source, uint32_t, uint32_t size)
{
    Slot *slot = own_slot(origin);
    if (slot && source && size)
        note_access(slot, (uint64_t)source, CCT_ACCESS_READ);
    return SANITIZER_PATCH_SUCCESS;
}

PATCH ccshim_on_bulk_load(Slot *origin, uint64_t, uint64_t source, uint32_t, uint32_t, uint32_t units, uint32_t)
{
    Slot *slot = own_slot(origin);
    note_bulk(slot, source, units, CCT_ACCESS_READ);
    return SANITIZER_PATCH_SUCCESS;
}

PATCH ccshim_on_bulk_store(Slot *origin, uint64_t, uint64_t destination, uint32_t, uint32_t units)
{
    Slot *slot = own_slot(origin);
    raise_flag(slot, SLOT_STORED_IN_BULK);
    note_bulk(slot, destination, units, KEY_BULK_WRITE);
    return SANITIZER_PATCH_SUCCESS;
}

PATCH ccshim_on_bulk_reduction(Slot *origin, uint64_t, uint64_t destination, uint32_t, uint32_t units)
{
    Slot *slot = own_slot(origin);
    raise_flag(slot, SLOT_STORED_IN_BULK);
    note_bulk(slot, destination, units, CCT_ACCESS_ATOMIC);
    return SANITIZER_PATCH_SUCCESS;
}

// Ignores the parameters that follow the map.
PATCH ccshim_on_tensor_load(Slot *origin, uint64_t, const unsigned long long *map)
{
    Slot *slot = own_slot(origin);
    if (!slot)
        return SANITIZER_PATCH_SUCCESS;
    unsigned long long hash = 0;
    for (int i = 0; i < MAP_HEAD_WORDS; i++)
        hash = map_mix(hash, map[i]);
    unsigned long long use = map_use(hash, (uintptr_t)map);
#pragma unroll 1
    for (int i = 0; i < SLOT_MAPS; i++) {
        unsigned long long holder = __ldcg(&slot->maps[i]);
        if (!holder)
            holder = atomicCAS(&slot->maps[i], 0, use);
        if (!holder || holder == use)
            return SANITIZER_PATCH_SUCCESS;
    }
    atomicOr(&slot->flags, SLOT_OVERFLOWED);
    return SANITIZER_PATCH_SUCCESS;
}

PATCH ccshim_on_fence(Slot *origin, uint64_t)
{
    raise_flag(own_slot(origin), SLOT_FENCED);
    return SANITIZER_PATCH_SUCCESS;
}

PATCH ccshim_on_wait(Slot *origin, uint64_t)
{
    raise_flag(own_slot(origin), SLOT_WAITED);
    return SANITIZER_PATCH_SUCCESS;
}

PATCH ccshim_on_commit(Slot *origin, uint64_t)
{
    raise_flag(own_slot(origin), SLOT_COMMITTED);
    return SANITIZER_PATCH_SUCCESS;
}

// A slot that has counted all of its launch's threads is complete, and shows that the patches ran.
PATCH ccshim_on_exit(Slot *origin, uint64_t)
{
    Slot *slot = own_slot(origin);
    if (!slot)
        return SANITIZER_PATCH_SUCCESS;
    __threadfence();
    unsigned lanes = __activemask();
    if (own_lane() == __ffs(lanes) - 1)
        atomicAdd(&slot->exited, __popc(lanes));
    return SANITIZER_PATCH_SUCCESS;
}
