// The collector's own kernels, which bring the table's content to the host. Each block is one warp.
#include "data/table.h"

enum {
    WARP = 32,
    SLOT_WORDS = sizeof(Slot) / sizeof(uint64_t),
    PAGE_VECTORS = PAGE_WORDS / 4
};
static_assert(SLOT_WORDS == WARP, "a lane for each word");

// A block for each slot that is asked for.
extern "C" __global__ void ccshim_look(Table *table, Tray *tray)
{
    const uint64_t *slot = (const uint64_t *)&table->slots[tray->asked[blockIdx.x]];
    ((uint64_t *)&tray->seen[blockIdx.x])[threadIdx.x] = __ldcg(slot + threadIdx.x);
}

// The same. A slot is read again, since the count of its threads may have come before the rest.
extern "C" __global__ void ccshim_clear(Table *table, Tray *tray)
{
    uint64_t *word = (uint64_t *)&table->slots[tray->asked[blockIdx.x]] + threadIdx.x;
    ((uint64_t *)&tray->seen[blockIdx.x])[threadIdx.x] = __ldcg(word);
    *word = 0;
}

static __device__ void send_page(Table *table, Tray *tray, unsigned page, unsigned place)
{
    uint4 *words = (uint4 *)table->pages[page];
    uint32_t common = ~0U;
    for (unsigned i = threadIdx.x; i < PAGE_VECTORS; i += WARP) {
        uint4 four = __ldcg(words + i);
        common &= four.x & four.y & four.z & four.w;
    }
    bool is_full = __all_sync(~0U, common == ~0U);
    for (unsigned i = threadIdx.x; i < PAGE_VECTORS; i += WARP) {
        if (!is_full) {
            uint4 four = __ldcg(words + i);
            tray->pages[place][2 * i] = (uint64_t)four.y << 32 | four.x;
            tray->pages[place][2 * i + 1] = (uint64_t)four.w << 32 | four.z;
        }
        words[i] = uint4{};
    }
    __threadfence(); // a running kernel may take the page at once
    __syncwarp();
    if (threadIdx.x == 0) {
        tray->is_full[place] = is_full;
        tray->keys[place] = atomicExch(&table->keys[page], 0);
    }
}

// A thread for each page. Sends and frees those of retired slots, as far as the tray has room.
extern "C" __global__ void ccshim_send(Table *table, Tray *tray)
{
    unsigned first = blockIdx.x * WARP;
    unsigned long long key = __ldcg(&table->keys[first + threadIdx.x]);
    bool is_due = key && tray->is_retired[(key >> KEY_SLOT_SHIFT) - 1];
    unsigned place = is_due ? atomicAdd(&table->staged, 1) : STAGED_PAGES;
    for (unsigned lanes = __ballot_sync(~0U, place < STAGED_PAGES); lanes; lanes &= lanes - 1)
        send_page(table, tray, first + __ffs(lanes) - 1, __shfl_sync(~0U, place, __ffs(lanes) - 1));
}

extern "C" __global__ void ccshim_count(Table *table, Tray *tray)
{
    if (threadIdx.x == 0)
        tray->staged = atomicExch(&table->staged, 0);
}
