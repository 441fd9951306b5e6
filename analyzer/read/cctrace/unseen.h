/* What a recording could not see: what CUPTI refused the shim, and what its release does not report. */
#ifndef READ_CCTRACE_UNSEEN_H
#define READ_CCTRACE_UNSEEN_H

#include "trace/trace.h"

typedef struct {
    uint32_t cupti_version; /* 0 if not recorded */
    uint64_t refused[CCT_UNSEEN_KINDS];
    bool has_unknown_refusal; /* of a later shim */
    Text first_refused_call;
    uint32_t whole_graphs; /* different graphs that were recorded without their kernels */
} Unseen;

/* Takes an UNSEEN row. */
void unseen_add(Unseen *unseen, const uint64_t *row);

/* Once the process's calls are in the trace. A refusal also makes the trace incomplete. */
void unseen_warn(const Unseen *unseen, Trace *trace, Index process);

#endif
