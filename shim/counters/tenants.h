/* Asks NVML how many processes compute on a GPU. It cannot say whose they are: in a container, its pids are the
 * host's. */
#ifndef SHIM_COUNTERS_TENANTS_H
#define SHIM_COUNTERS_TENANTS_H

#include <stdint.h>

/* 0 if that is not known. For one thread only. */
uint32_t tenants_count(const char *uuid);

#endif
