/* What a kernel may have touched through TMA, whose stores no patch sees. */
#ifndef SHIM_DATA_TENSOR_MAPS_H
#define SHIM_DATA_TENSOR_MAPS_H

#include "data/kernel.h"

/* The driver has written a map there. */
void tensor_maps_on_encode(const void *map);

/* Bytes that go to a device, where any kernel could use a map among them. */
void tensor_maps_on_upload(const uint64_t *words, size_t count);

/* Whether a map has come to lie in memory that any kernel can reach. */
bool tensor_maps_are_loose(void);

/* Adds to a kernel that has ended the most that its maps can have reached, or marks it as hidden. */
void tensor_maps_suppose(Kernel *kernel, const Slot *seen);

#endif
