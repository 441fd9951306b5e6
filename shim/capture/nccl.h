/* Learns NCCL's calls from the NVTX ranges that it puts around them, and which launch serves each. */
#ifndef SHIM_CAPTURE_NCCL_H
#define SHIM_CAPTURE_NCCL_H

#include "core/thread_log.h"

#include <ccshim/nccl.h>

/* For the ranges of the domain "NCCL". `name` and `payload` may be NULL. */
void nccl_on_push(ThreadLog *log, const char *name, const CctNvtxPayload *payload);
void nccl_on_pop(ThreadLog *log, const CctNvtxPayload *payload);

/* While `log->is_in_nccl`: a launch that the driver accepted, and a new graph node that may be a kernel. */
void nccl_on_launch(ThreadLog *log, uint32_t correlation);
void nccl_on_node(ThreadLog *log, uint64_t node);

#endif
