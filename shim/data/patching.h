/* Puts the patches into the program's modules while a window is open. For any thread. */
#ifndef SHIM_DATA_PATCHING_H
#define SHIM_DATA_PATCHING_H

#include "data/nvidia.h"

void patching_on_load(CUcontext context, CUmodule module);
void patching_on_unload(CUmodule module);
void patching_on_context_end(CUcontext context);

/* Waits for the GPU. In the callback of a call, and never of a launch itself, where the Sanitizer hangs. */
void patching_switch(bool on);

bool patching_is_on(void);
bool patching_covers(CUmodule module);

#endif
