/* Reads a kernel's parameters, in the callback of a call that has succeeded. */
#ifndef SHIM_DATA_ARGUMENTS_H
#define SHIM_DATA_ARGUMENTS_H

#include "data/kernel.h"

/* `values` and `extra` are cuLaunchKernel's. Only a kernel with shared memory can use TMA, so others get no words. */
Arguments arguments_read(CUfunction function, unsigned dynamic_shared, void *const *values, void *const *extra);

Arguments arguments_copy(const Arguments *arguments);

#endif
