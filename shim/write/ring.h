/* The latest rows, in memory as compressed chunks. A trace reads them as if they were only now coming. For the writer
 * thread. */
#ifndef SHIM_WRITE_RING_H
#define SHIM_WRITE_RING_H

#include "write/encoder.h"

/* It takes at most `size_cap` bytes. False when out of memory. */
bool ring_prepare(uint64_t size_cap);

void ring_add(CctTable table, const uint64_t *row);

/* A RangeSink. Both ends go into one chunk, so that a range that lasts longer than the ring keeps its name. */
void ring_add_range(const uint64_t *opening, const uint64_t *closing);

void ring_close_chunk(void);

/* Drops the chunks from before then, unless a trace has yet to read them. */
void ring_drop_before(uint64_t time);

/* It has every row from then on. */
uint64_t ring_whole_since(void);

/* Around a trace. */
void ring_begin_reading(void);
void ring_end_reading(void);

/* Gives the trace a little of what it has not read. True once that is all. */
bool ring_read_some(void);

#endif
