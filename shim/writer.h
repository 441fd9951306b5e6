/* The background thread that drains every buffer, encodes, compresses and writes. */
#ifndef SHIM_WRITER_H
#define SHIM_WRITER_H

#include <stdbool.h>

/* Starts the thread. Returns 0 or an errno value. */
int writer_start(void);

/* Has it write what is left and the trailer, then names the trace. Gives up on a stalled writer. Safe to repeat. */
void writer_finish(void);

#endif
