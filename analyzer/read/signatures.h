/* Makes the signatures of kernels and copies, and the names of calls, alike for every source. */
#ifndef READ_SIGNATURES_H
#define READ_SIGNATURES_H

#include "trace/trace.h"

/* `symbol` may be mangled, or demangled with its return type and parameters. */
Index signatures_add_kernel(Trace *trace, Text symbol, const Shape *shape, bool is_optix);

/* Of a graph's launches that were recorded without their kernels. */
Index signatures_add_whole_graph(Trace *trace, Text name);

/* Adds it unless `known` has it. */
Index signatures_find_transfer(Trace *trace, Map *known, CctTransferKind kind, bool is_pageable, uint64_t bytes);
Index signatures_find_migration(Trace *trace, Map *known, CctTransferKind direction, uint64_t bytes);

/* A call that has only its names, from a source's own name for it. */
Call signatures_new_call(Trace *trace, const char *name);

#endif
