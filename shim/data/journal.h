/* The file of a data run. Any thread adds rows, and a thread of its own writes them. */
#ifndef SHIM_DATA_JOURNAL_H
#define SHIM_DATA_JOURNAL_H

#include "core/stack_entry.h"

#include <ccshim/format.h>
#include <stdbool.h>

/* Creates the file, or says why it cannot. */
bool journal_open(uint64_t start);

/* The row's texts must last for ever. */
void journal_add(CctTable table, const uint64_t *row);
void journal_add_caller(uint64_t call_start, uint64_t thread, StackView stack);

/* Waits, for a limited time, until what has been added is in the file. */
void journal_flush(void);

/* Writes the trailer, and tells the user. */
void journal_close(void);

#endif
