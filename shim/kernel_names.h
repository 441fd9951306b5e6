/* Copies of kernels' names, which outlive the modules that they came from. No lock and no allocation. */
#ifndef SHIM_KERNEL_NAMES_H
#define SHIM_KERNEL_NAMES_H

/* The copy kept for this function's handle, made from `name` on first sight. NULL once the store is full. */
const char *kernel_names_keep(const void *function, const char *name);

/* Call it when code is unloaded, since the handles may be used again. */
void kernel_names_forget(void);

#endif
