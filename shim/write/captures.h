/* Captures that reach into a window from outside. Their launches run nothing, so the trace must tell of them. For the
 * writer thread. */
#ifndef SHIM_WRITE_CAPTURES_H
#define SHIM_WRITE_CAPTURES_H

#include "write/encoder.h"

/* Takes each call that the window keeps. True if it lies outside, and now waits for captures_settle. */
bool captures_hold(Encoder *encoder, const uint64_t *call);

/* Before a chunk closes: forgets captures that lay wholly outside the windows, and encodes those that reach into one.
 */
void captures_settle(Encoder *encoder);

/* For a trace whose window opened on a running program. The first takes each call that the window keeps. The second
 * gives each capture that was seen only to end a beginning, just before the window. */
void captures_note(const uint64_t *call);
void captures_supply_beginnings(Encoder *encoder, uint64_t opened);

/* As a trace ends. */
void captures_forget(void);

#endif
