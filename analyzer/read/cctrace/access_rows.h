/* The rows that only a data run has. */
#ifndef READ_CCTRACE_ACCESS_ROWS_H
#define READ_CCTRACE_ACCESS_ROWS_H

#include "trace/trace.h"

/* Of one file. Zeroed, it has read none. */
typedef struct {
    Map objects;
    uint64_t correlation, node; /* of the last row */
    Index note;                 /* 1 + that row's */
} AccessReader;

/* `table` is DATA, FOOTPRINT, ACCESS or OBJECT. */
void access_rows_add(AccessReader *reader, Trace *trace, Index process, CctTable table, const uint64_t *row);

#endif
