/* NCCL's calls, from the payloads of its NVTX ranges. An export has those only with --include-blobs. */
#ifndef READ_NSIGHT_NCCL_H
#define READ_NSIGHT_NCCL_H

#include "read/nsight/rows.h"

/* After the calls have been imported. */
void nsight_read_nccl(Reader *reader);

#endif
