/* Learns NCCL's calls from the NVTX ranges that it puts around them, and which launch serves each. */
#ifndef SHIM_CAPTURE_NCCL_H
#define SHIM_CAPTURE_NCCL_H

#include "core/thread_log.h"

/* NVTX's nvtxPayloadData_t, which the oldest headers that we build with lack. */
typedef struct {
    uint64_t schema;
    size_t size;
    const void *data;
} NvtxPayload;

/* For the ranges of the domain "NCCL". `name` and `payload` may be NULL. */
void nccl_on_push(ThreadLog *log, const char *name, const NvtxPayload *payload);
void nccl_on_pop(ThreadLog *log, const NvtxPayload *payload);

/* While `log->is_in_nccl`: a launch that the driver accepted, and a new graph node that may be a kernel. */
void nccl_on_launch(ThreadLog *log, uint32_t correlation);
void nccl_on_node(ThreadLog *log, uint64_t node);

#endif
