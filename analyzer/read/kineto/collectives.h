/* What PyTorch says of the collective that a kernel serves. */
#ifndef READ_KINETO_COLLECTIVES_H
#define READ_KINETO_COLLECTIVES_H

#include "read/import.h"

/* -1 for a number that is not given. */
typedef struct {
    Time start;
    uint32_t correlation;
    Text name, type, group, ranks; /* "_allgather_base", "Float", "3", "[0, 2, 4]" */
    int64_t elements_in, elements_out, size, sequence;
    int64_t peer; /* in the job */
} KinetoCollective;

typedef ARRAY(KinetoCollective) KinetoCollectives;

/* Needs the process's rank, which may come last in the file. */
void kineto_collectives_import(const KinetoCollectives *collectives, Import *import);

#endif
