/* The compiled patches.cu and sweeps.cu. */
#ifndef SHIM_DATA_IMAGES_H
#define SHIM_DATA_IMAGES_H

extern const char images_patches[], images_sweeps[];

#endif
