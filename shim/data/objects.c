#include "data/objects.h"

#include "data/journal.h"
#include "data/list.h"

#include <pthread.h>

enum {
    MAX_DEAD = 1 << 14 /* a kernel that outlasts half as many deaths may find no object, and then counts by address */
};

typedef struct {
    Object object; /* its id is the moment of its birth */
    Moment died;
    bool is_mentioned;
} Life;

typedef LIST(Life) Lives;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Lives allocations, tensors; /* by address */
static Lives dead;                 /* by their deaths */
static LIST(Object) aliases;
static _Atomic Moment now;

static bool is_tensor(CctObjectKind kind)
{
    return kind == CCT_OBJECT_TENSOR || kind == CCT_OBJECT_WORKSPACE;
}

static size_t first_ending_after(const Lives *lives, uint64_t address)
{
    size_t low = 0, high = lives->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (lives->items[middle].object.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void drop_first(Lives *lives, size_t first, size_t count)
{
    lives->count -= count;
    if (count)
        memmove(lives->items + first, lives->items + first + count, (lives->count - first) * sizeof(Life));
}

/* Returns where they were. */
static size_t end_lives(Lives *lives, uint64_t address, uint64_t end)
{
    size_t first = first_ending_after(lives, address), last = first;
    for (; last < lives->count && lives->items[last].object.address < end; last++) {
        if (dead.count == MAX_DEAD)
            drop_first(&dead, 0, MAX_DEAD / 2);
        lives->items[last].died = ++now;
        (void)LIST_ADD(dead, lives->items[last]);
    }
    drop_first(lives, first, last - first);
    return first;
}

void objects_add(uint64_t address, uint64_t size, CctObjectKind kind)
{
    Lives *lives = is_tensor(kind) ? &tensors : &allocations;
    if (address + size <= address)
        return;
    pthread_mutex_lock(&lock);
    size_t place = end_lives(lives, address, address + size);
    if (LIST_RESERVE(*lives, 1)) {
        memmove(lives->items + place + 1, lives->items + place, (lives->count++ - place) * sizeof(Life));
        lives->items[place] = (Life){.object = {address, address + size, ++now, kind, false}, .died = UINT64_MAX};
    }
    pthread_mutex_unlock(&lock);
}

void objects_remove(uint64_t address, bool of_tensor)
{
    pthread_mutex_lock(&lock);
    end_lives(of_tensor ? &tensors : &allocations, address, address + 1);
    pthread_mutex_unlock(&lock);
}

/* Whether any of it is, or with `wholly` all of it. */
static bool is_alias(uint64_t address, uint64_t end, bool wholly)
{
    LIST_EACH (alias, aliases)
        if (wholly ? alias->address <= address && end <= alias->end : alias->address < end && address < alias->end)
            return true;
    return false;
}

void objects_add_alias(uint64_t address, uint64_t size)
{
    pthread_mutex_lock(&lock);
    if (!is_alias(address, address + size, true))
        (void)LIST_ADD(aliases, (Object){.address = address, .end = address + size});
    pthread_mutex_unlock(&lock);
}

Moment objects_now(void)
{
    return now;
}

/* Makes it `found` if it held the address, and else lets what lies in no object end where it begins. */
static void consider(const Life *life, uint64_t address, Moment moment, Object *found)
{
    if (life->object.id > moment || life->object.end <= address || found->id)
        return;
    if (life->object.address <= address)
        *found = life->object;
    else if (life->object.address < found->end)
        found->end = life->object.address;
}

static Object find_in(const Lives *lives, uint64_t address, Moment moment)
{
    Object found = {.address = address, .end = UINT64_MAX};
    for (size_t i = first_ending_after(lives, address); i < lives->count && found.end == UINT64_MAX; i++)
        consider(&lives->items[i], address, moment, &found);
    for (size_t i = dead.count; i-- > 0 && dead.items[i].died > moment && !found.id;)
        if (is_tensor(dead.items[i].object.kind) == (lives == &tensors))
            consider(&dead.items[i], address, moment, &found);
    return found;
}

Object objects_find(uint64_t address, Moment moment)
{
    pthread_mutex_lock(&lock);
    Object tensor = find_in(&tensors, address, moment), allocation = find_in(&allocations, address, moment);
    allocation.end = allocation.end < tensor.end ? allocation.end : tensor.end;
    Object found = tensor.id ? tensor : allocation;
    found.is_alias = is_alias(address, found.id ? found.end : address + 1, false);
    pthread_mutex_unlock(&lock);
    return found;
}

static Life *life_of(const Object *object)
{
    Lives *lives = is_tensor(object->kind) ? &tensors : &allocations;
    size_t place = first_ending_after(lives, object->address);
    if (place < lives->count && lives->items[place].object.id == object->id)
        return &lives->items[place];
    for (size_t i = dead.count; i-- > 0;)
        if (dead.items[i].object.id == object->id)
            return &dead.items[i];
    return NULL;
}

void objects_mention(const Object *object)
{
    if (!object->id)
        return;
    pthread_mutex_lock(&lock);
    Life *life = life_of(object);
    const Object *whole = life ? &life->object : object;
    if (!life || !life->is_mentioned)
        journal_add(CCT_OBJECT,
                    (uint64_t[CCT_OBJECT_WIDTH]){whole->id, whole->address, whole->end - whole->address, whole->kind});
    if (life)
        life->is_mentioned = true;
    pthread_mutex_unlock(&lock);
}
