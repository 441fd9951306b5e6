/* What a user cannot move by itself. */
#ifndef DATA_TIES_H
#define DATA_TIES_H

#include "data/needs.h"

typedef struct {
    bool *is_fixed; /* for each operation: it keeps its stream, and its place among all that stream's work */
    bool *is_tied;  /* the same: one call of a library may have launched both it and the one before it on its stream */
} Ties;

/* `data` is the data run, whose sites are those of the twins. */
Ties ties_find(const Trace *trace, const Graph *graph, const Trace *data, const Twin *twins, const Needs *needs);

#endif
