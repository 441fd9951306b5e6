/* Whether the GPUs have run out of work. Changing a module waits for that, which a kernel that waits for the program
 * would turn into a hang. For one thread at a time, while no launch can begin. */
#ifndef SHIM_DATA_IDLE_H
#define SHIM_DATA_IDLE_H

#include <stdbool.h>

/* Gives up after a while, and then says no at once until that work has ended. */
bool idle_await(void);

#endif
