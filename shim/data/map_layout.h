/* The first 64 bytes of a tensor map. NVIDIA does not document them; this is how the driver's maps are seen to look. */
#ifndef SHIM_DATA_MAP_LAYOUT_H
#define SHIM_DATA_MAP_LAYOUT_H

#include "data/nvidia.h"

/* With a context current: has the driver make maps of the memory at `address`, and sees whether they read back right.
 */
void map_layout_verify(uint64_t address);

/* False if the maps of some device did not. */
bool map_layout_is_known(void);

/* No map fails this, and little else passes. The first word is its tensor's address. */
bool map_layout_fits(const uint64_t *words);

/* The bytes from that address to the tensor's end; 0 if they cannot be told. */
uint64_t map_layout_extent(const uint64_t *words);

#endif
