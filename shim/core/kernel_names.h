/* Copies of kernels' names, which outlive the modules that they came from. No lock and no allocation. */
#ifndef SHIM_CORE_KERNEL_NAMES_H
#define SHIM_CORE_KERNEL_NAMES_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    KERNEL_NAME_SLOT_BITS = 12 /* 4,096 kernels: more than most programs launch */
};

typedef struct {
    _Atomic(const void *) function;
    _Atomic(const char *) name;
} KernelName;

extern KernelName kernel_names[1 << KERNEL_NAME_SLOT_BITS];

/* Touches the memory, so that no launch waits for a page fault: each takes 8 us in a virtual machine. */
void kernel_names_prepare(void);

const char *kernel_names_search(unsigned first_slot, const void *function, const char *name);

static inline unsigned kernel_names_slot(const void *function)
{
    return (unsigned)((uintptr_t)function * 0x9e3779b97f4a7c15U >> (64 - KERNEL_NAME_SLOT_BITS));
}

/* The copy kept for this function's handle, made from `name` on first sight. NULL once the store is full. */
static inline const char *kernel_names_keep(const void *function, const char *name)
{
    unsigned slot = kernel_names_slot(function);
    return kernel_names[slot].function == function ? kernel_names[slot].name
                                                   : kernel_names_search(slot, function, name);
}

/* A copy in half the bytes of its pointer, and back. */
uint32_t kernel_names_number(const char *copy);
const char *kernel_names_text(uint32_t number);

/* Call it when code is unloaded, since the handles may be used again. */
void kernel_names_forget(void);
bool kernel_names_saw_an_unload(void);

#endif
