/* Notices a profiler that starts inside the program, since only one of us can have CUPTI. */
#ifndef SHIM_CORE_RIVALS_H
#define SHIM_CORE_RIVALS_H

#include <stdint.h>

/* On an application thread: whether CUPTI has just turned another tool away there. */
void rivals_check_thread(void);

/* As a recording begins. */
void rivals_forget(void);

/* On the writer thread: takes every row. */
void rivals_note_row(unsigned table, const uint64_t *row);

#endif
