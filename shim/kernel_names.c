#include "kernel_names.h"

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

enum {
    SLOT_BITS = 13,
    MAX_PROBES = 8,
    STORE_SIZE = 2 << 20,
    MAX_NAME = 4096
};

typedef struct {
    const void *function;
    uint64_t generation;
    char name[];
} Entry;

static _Atomic(const Entry *) slots[1 << SLOT_BITS];
static _Alignas(Entry) char store[STORE_SIZE];
static _Atomic size_t store_used;
static _Atomic uint64_t generation;

static const Entry *add_entry(const void *function, const char *name)
{
    size_t length = strnlen(name, MAX_NAME), size = sizeof(Entry) + (length / 8 + 1) * 8;
    size_t offset = store_used + size <= STORE_SIZE ? atomic_fetch_add(&store_used, size) : STORE_SIZE;
    if (offset + size > STORE_SIZE)
        return NULL;
    Entry *entry = (Entry *)(store + offset);
    *entry = (Entry){function, generation};
    memcpy(entry->name, name, length);
    return entry;
}

const char *kernel_names_keep(const void *function, const char *name)
{
    size_t first = (uintptr_t)function * 0x9e3779b97f4a7c15U >> (64 - SLOT_BITS);
    for (size_t probe = 0; name && probe < MAX_PROBES; probe++) {
        _Atomic(const Entry *) *slot = &slots[(first + probe) % (1 << SLOT_BITS)];
        const Entry *entry = *slot;
        if (!entry || entry->generation != generation)
            *slot = entry = add_entry(function, name);
        if (!entry || entry->function == function)
            return entry ? entry->name : NULL;
    }
    return NULL;
}

void kernel_names_forget(void)
{
    generation++;
}
