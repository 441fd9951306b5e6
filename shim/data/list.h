/* Arrays that grow, and hash tables, neither of which ends the program when memory runs out. */
#ifndef SHIM_DATA_LIST_H
#define SHIM_DATA_LIST_H

#include "core/base.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#define LIST(type)              \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* `items` is the address of a list's pointer. */
static inline bool list_reserve(void *items, size_t *capacity, size_t wanted, size_t size)
{
    if (wanted <= *capacity)
        return true;
    void *block;
    memcpy(&block, items, sizeof block);
    if (!(block = realloc(block, 2 * wanted * size)))
        return false;
    memcpy(items, &block, sizeof block);
    *capacity = 2 * wanted;
    return true;
}

/* Both give false if there is no memory. */
#define LIST_RESERVE(list, more) \
    list_reserve(&(list).items, &(list).capacity, (list).count + (more), sizeof(__typeof__(*(list).items)))
#define LIST_ADD(list, ...) (LIST_RESERVE(list, 1) && ((list).items[(list).count++] = (__VA_ARGS__), true))

#define LIST_EACH(item, list) \
    for (__typeof__(*(list).items) *(item) = (list).items; (item) && (item) < (list).items + (list).count; (item)++)

#endif
