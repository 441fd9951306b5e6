/* When CUPTI may be asked for records that do not yet fill a buffer.
 *
 * With peer copies traced, a flush by CUPTI 13.0 can make a later graph launch fault. So they are traced only once the
 * process has contexts on two GPUs, and flushing then stops. */
#ifndef SHIM_WRITE_FLUSHING_H
#define SHIM_WRITE_FLUSHING_H

#include "core/libraries.h"

/* CCSHIM_FLUSH=1 flushes regardless, and 0 never. A recording that must flush to give a trace while the program runs
 * does so always, and goes without peer copies unless that is 1. */
void flushing_configure(bool must_flush);

void flushing_note_context(CUcontext context);
void flushing_note_device(uint32_t device);

bool flushing_is_safe(void);

/* Stops tracing peer copies. */
void flushing_end(void);

/* Flushes if that is safe. */
void flushing_fetch(void);

#endif
