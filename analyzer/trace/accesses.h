/* What a data run holds beyond a trace: the rows that say which memory each operation touched. */
#ifndef TRACE_ACCESSES_H
#define TRACE_ACCESSES_H

#include "base/map.h"

#include <ccshim/format.h>

#define OBJECT_NOT_KNOWN UINT8_MAX /* in place of a kind */

typedef struct {
    uint64_t address, size, count, stride;
    Index note, object;  /* the latter may be NONE */
    uint8_t mode, basis; /* CctAccessMode, CctBasis */
} AccessRow;

/* Of one operation. */
typedef struct {
    uint64_t hash;
    uint64_t rows, promised; /* that were read, and that it has */
    uint32_t hidden;         /* CctHidden */
    bool is_closed;
} AccessNote;

typedef struct {
    bool is_data_run;
    uint64_t granule; /* bytes */
    ARRAY(AccessRow) rows;
    ARRAY(AccessNote) notes;
    ARRAY(uint8_t) object_kinds; /* CctObjectKind */
    Map note_ids;                /* from a process, a correlation id and a node */
} Accesses;

#endif
