/* Textures and surfaces, whose accesses no patch sees. Any kernel may use any that is alive. For any thread. */
#ifndef SHIM_DATA_TEXTURES_H
#define SHIM_DATA_TEXTURES_H

#include "data/footprint.h"
#include "data/nvidia.h"

void textures_add(CUtexObject texture, const CUDA_RESOURCE_DESC *resource);
void textures_remove(CUtexObject texture);

/* Surfaces come and go. A reference, of CUDA 11 and before, only comes. */
void textures_count_opaque(int change);

/* As a kernel is launched. */
void textures_suppose(Footprint *footprint);

#endif
