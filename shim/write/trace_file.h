/* The file that this process records to. */
#ifndef SHIM_WRITE_TRACE_FILE_H
#define SHIM_WRITE_TRACE_FILE_H

#include "core/plan.h"

#include <stddef.h>

/* In place of ".cctrace". */
void trace_file_use_extension(const char *other);

/* Creates it where the order says, replacing nothing, and notes its path there. Says why if it cannot. */
bool trace_file_create(Order *order);

/* False, with errno set, if not all was written. */
bool trace_file_write(const void *data, size_t size);

void trace_file_close(void);

/* Tells `ccshim run`, if that started us, where the trace is. */
void trace_file_announce(void);

/* The name that the user asked for, if another file had it; else NULL. */
const char *trace_file_name_taken(void);

/* As the user would type it from the current folder. */
const char *trace_file_path(void);

#endif
