/* Takes every row, notes what later windows need of it, and passes it to the ring or to the trace. For the writer
 * thread; between recordings, for whoever may start one. */
#ifndef SHIM_WRITE_ROWS_H
#define SHIM_WRITE_ROWS_H

#include "core/plan.h"
#include "sample/sample.h"
#include "write/encoder.h"

/* Grows while the writer gets on. */
extern _Atomic uint64_t rows_progress;

/* Only one thread counts at a time, so no locked instruction is needed. */
static inline void rows_note_progress(void)
{
    atomic_store_explicit(&rows_progress, atomic_load_explicit(&rows_progress, memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

void rows_begin_recording(const Plan *plan);

/* `table` may also be LOG_CALLER or LOG_LAUNCH. */
void rows_add(unsigned table, const uint64_t *row, unsigned width);

void rows_add_sample(const Sample *sample);

/* Between recordings, only what later ones need is kept. */
void rows_add_while_idle(unsigned table, const uint64_t *row, unsigned width);

/* Closes the chunk, of the ring or of the trace. */
void rows_write(void);

#endif
