/* The few rows that every trace of the process has: its devices and contexts, and what cannot be seen. For the writer
 * thread. */
#ifndef SHIM_WRITE_FACTS_H
#define SHIM_WRITE_FACTS_H

#include "write/encoder.h"

/* Takes every row. True if it is now one of them. */
bool facts_take(unsigned table, const uint64_t *row);

void facts_begin_trace(void);

/* Adds those that the trace lacks. */
void facts_encode(Encoder *encoder);

#endif
