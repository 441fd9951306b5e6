/* The trace that is being written: takes rows, keeps those in the window, and writes them in chunks within the size
 * cap. For the writer thread. */
#ifndef SHIM_WRITE_OUTPUT_H
#define SHIM_WRITE_OUTPUT_H

#include "core/plan.h"
#include "write/encoder.h"

typedef struct {
    _Atomic uint64_t kernels, lost;
    _Atomic bool failed; /* a write did, and what comes after is lost */
} OutputCounts;

extern OutputCounts output_counts;

/* Creates the file and writes its first chunk, or says why it cannot. */
bool output_open(Order *order, uint64_t start);

bool output_is_open(void);
bool output_is_capped(void);

/* False if the row is left out. */
bool output_add(CctTable table, const uint64_t *row);

/* A RangeSink: adds a range's opening if that lies outside the window that the range reaches into. */
void output_add_earlier_range(const uint64_t *opening, const uint64_t *closing);

/* Writes what has been added, if anything. */
void output_write(void);

/* For a window that opened on a running program, before it is closed. */
void output_supply_captures(uint64_t opened);

/* Writes the trailer too. `gave_up`: on work or calls that had not ended. False if the trace is not whole. */
bool output_close(bool gave_up);

/* Removes the file of a recording that could not start. */
void output_discard(void);

#endif
