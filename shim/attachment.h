/* Takes CUPTI, sets how much it reports, and leaves it to other tools again. It is never finalized or unloaded. */
#ifndef SHIM_ATTACHMENT_H
#define SHIM_ATTACHMENT_H

#include "core/phase.h"

#include <stdbool.h>

/* Says why if it cannot. */
bool attachment_load(bool is_late);

/* As CUDA starts, when no thread can be in a call: subscribes for good, and has nothing reported yet. */
void attachment_reserve(void);

/* Once it is loaded: subscribes, or says why it cannot. `on_context` runs when the program has created one. */
bool attachment_open(void (*on_context)(void), bool stays_subscribed);

/* Then: has it report, or says why it cannot. */
bool attachment_enable(Level level);

/* To LEVEL_FULL. Returns since when that has been the level. */
uint64_t attachment_wake(void);

/* To LEVEL_WATCHING, unless a window is open. */
void attachment_rest(void);

/* Leaves CUPTI to other tools, unless it was to stay subscribed or a thread is calling CUDA. */
void attachment_close(void);

#endif
