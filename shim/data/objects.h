/* The allocations and tensors that memory belongs to, now and while work in flight was launched. For any thread. */
#ifndef SHIM_DATA_OBJECTS_H
#define SHIM_DATA_OBJECTS_H

#include <ccshim/format.h>
#include <stdbool.h>

/* Counts births and deaths. */
typedef uint64_t Moment;

typedef struct {
    uint64_t address, end;
    uint64_t id; /* 0 for memory in no object, which then reaches to the next one */
    CctObjectKind kind;
    bool is_alias; /* its memory has another address too */
} Object;

void objects_add(uint64_t address, uint64_t size, CctObjectKind kind);
void objects_remove(uint64_t address, bool is_tensor);

/* For good: a mapping is reported as an allocation only later, and more than once. */
void objects_add_alias(uint64_t address, uint64_t size);

Moment objects_now(void);

/* A tensor before the allocation that it lies in. */
Object objects_find(uint64_t address, Moment moment);

/* Gives the object its row in the journal, the first time. */
void objects_mention(const Object *object);

#endif
