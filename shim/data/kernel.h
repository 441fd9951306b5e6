/* A kernel from its launch until its footprint is written. */
#ifndef SHIM_DATA_KERNEL_H
#define SHIM_DATA_KERNEL_H

#include "data/contexts.h"
#include "data/footprint.h"

enum {
    NO_SLOT = TABLE_SLOTS
};

/* The bytes of its parameters, each at its offset. */
typedef struct {
    LIST(uint64_t) words;
    uint64_t shared_bytes; /* static and dynamic */
    bool are_known;
} Arguments;

typedef struct {
    Footprint footprint;
    Context *context;
    const char *name;
    uint64_t threads;
    uint32_t slot;
    bool has_plain_write;
    bool follows_loose_maps; /* see tensor_maps_are_loose */
    Arguments arguments;
} Kernel;

typedef LIST(Kernel) Kernels;

#endif
