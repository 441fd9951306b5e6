/* Stands in for the Compute Sanitizer and the driver together. Device addresses are only numbers. */
#ifndef STAND_IN_SANITIZER_H
#define STAND_IN_SANITIZER_H

#include <sanitizer_callbacks.h>
#include <stdbool.h>

enum {
    MAX_TOUCHES = 16,
    ARGUMENT_WORDS = 64,
    FIRST_MAP_WORD = 6 /* where Hopper's alignment lets a map lie */
};

/* What a kernel will do. */
typedef struct {
    struct {
        uint64_t address, size, count, stride;
        unsigned mode;
    } touches[MAX_TOUCHES];
    unsigned touch_count, flags, shared_bytes;
    uint64_t arguments[ARGUMENT_WORDS];
    uint64_t loaded_map[16]; /* if its first word is set */
    unsigned lost_threads;
    bool is_held; /* until stand_in_release */
} Behaviour;

void stand_in_callback(Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id, const void *data);

/* Both ends of a driver call. */
void stand_in_enter(const char *name, const void *parameters);
void stand_in_leave(const char *name, const void *parameters);

/* As a program starts CUDA and loads its module. */
void stand_in_start(void);

/* Within a call. The second runs its kernels as a chain, all with the address that the last one was given. */
void stand_in_launch(const Behaviour *behaviour);
void stand_in_launch_nodes(CUgraphExec graph);

void stand_in_add_node(const Behaviour *behaviour);

void stand_in_release(void);

/* Kernels that have run with patches in them. */
unsigned stand_in_patched_launches(void);

#endif
