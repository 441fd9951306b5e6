/* Gives each kernel a slot as it is launched. */
#ifndef SHIM_DATA_LAUNCHES_H
#define SHIM_DATA_LAUNCHES_H

#include "data/call.h"

/* In the Sanitizer's callback of a launch or a graph's node. NULL if there is no memory. */
Operation *launches_begin(Call *call, const Sanitizer_LaunchData *launch, uint32_t hidden);

/* For a launch that is not recorded, whose patches must note nothing. */
void launches_ignore(const Sanitizer_LaunchData *launch);

/* As a launch's call returns. Reads its arguments and attributes, and gives the stream that it named. */
CUstream launches_read_call(Call *call);

/* The program has loaded kernels that can launch others. */
void launches_note_children(void);

#endif
