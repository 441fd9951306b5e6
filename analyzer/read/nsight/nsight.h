/* Reads an SQLite export of Nsight Systems. It never opens the tables that hold the host's environment. */
#ifndef READ_NSIGHT_NSIGHT_H
#define READ_NSIGHT_NSIGHT_H

#include "trace/trace.h"

extern const Tracer nsight_tracer;

/* `path` is the name to show, and `database` the file. Returns NULL, or why it is no use, which the caller frees. */
char *nsight_read(Trace *trace, const char *path, const char *database);

#endif
