/* The latest launches, by name and stream. A kernel that never ends leaves no record, so these say what a call that
 * hangs is waiting for. For the writer thread. */
#ifndef SHIM_WRITE_PENDING_H
#define SHIM_WRITE_PENDING_H

#include <ccshim/format.h>
#include <stdbool.h>

/* Takes every call, LOG_CALL_WIDTH wide. One that is still in progress adds the launches not yet in the trace. */
void pending_note_call(const uint64_t *call, bool (*add)(CctTable, const uint64_t *));

/* As a recording begins. */
void pending_forget(void);

#endif
