/* A driver call in progress, and the operations that the Sanitizer has reported within it. */
#ifndef SHIM_DATA_CALL_H
#define SHIM_DATA_CALL_H

#include "data/collector.h"

#include <ccshim/calls.h>

typedef struct {
    CctTable table; /* CCT_KERNEL or CCT_TRANSFER */
    uint64_t row[CCT_KERNEL_WIDTH];
    Kernel work; /* a transfer has only its footprint */
    CUfunction function;
    CUgraphNode node;
    uint64_t host_address; /* of a transfer whose host side is one run; else 0 */
} Operation;

typedef struct {
    const CudaCall *kind; /* NULL if it is not being recorded */
    const char *name;
    const void *parameters;
    Context *context, *kernels_context;
    uint64_t row[CCT_CALL_WIDTH];
    uint32_t stream; /* of its work */
    Origin origin;
    uint32_t hidden; /* once one of its kernels has no slot: why the rest get none */
    LIST(Operation) operations;
    bool lacks_operations; /* there was no memory for one */
} Call;

/* NULL if there is no memory. */
static inline Operation *call_add_operation(Call *call, CctTable table)
{
    Footprint footprint = {.correlation = call->row[CCT_CALL_CORRELATION], .moment = objects_now()};
    if (LIST_ADD(call->operations, (Operation){.table = table, .work = {.footprint = footprint, .slot = NO_SLOT}}))
        return &call->operations.items[call->operations.count - 1];
    call->lacks_operations = true;
    return NULL;
}

#endif
