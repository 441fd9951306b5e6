/* A thread that fetches from the tables what kernels touched, once they have ended. The program's streams get no work
 * of ours, and nothing waits for a kernel without a limit, so kernels may wait for each other or for the host. */
#ifndef SHIM_DATA_COLLECTOR_H
#define SHIM_DATA_COLLECTOR_H

#include "data/kernel.h"

/* Or says why it cannot. */
bool collector_start(void);

/* Before a launch: holds the program back while it is far ahead, and as long as kernels keep ending. */
void collector_pace(void);

/* Where the patches of one call count from. */
typedef struct {
    uint32_t slot;
    bool is_chosen;
} Origin;

/* The slot of the kernel with this id, or NO_SLOT if that is not free. A call's first kernel chooses the origin. */
uint32_t collector_take_slot(Context *context, Origin *origin, uint64_t grid_id, bool is_node);
void collector_return_slot(Context *context, uint32_t slot);

/* Takes over the kernels of one call, which all have slots. */
void collector_follow(Kernels kernels, uint32_t stream);

/* What was followed before `time` on this stream, or with 0 on any, has ended. */
void collector_note_wait(const Context *context, uint32_t stream, uint64_t time);

/* Waits as long as kernels keep ending. True if none is left. */
bool collector_flush(void);

/* Before a context goes, and with NULL before the process does. What is left of it stays unknown. */
void collector_abandon(Context *context);

#endif
