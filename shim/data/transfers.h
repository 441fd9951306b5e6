/* Copies and sets: their ranges, and the hashes of what they move between host and device. */
#ifndef SHIM_DATA_TRANSFERS_H
#define SHIM_DATA_TRANSFERS_H

#include "data/call.h"

/* In the Sanitizer's callbacks. The pieces of one call, or of one node, make one operation. */
void transfers_on_copy(Call *call, CUgraphNode node, const Sanitizer_MemcpyData *copy);
void transfers_on_set(Call *call, CUgraphNode node, const Sanitizer_MemsetData *set);

/* The Sanitizer reports a node that copies to or from the host with all its fields 0. */
void transfers_complete_node(Operation *operation, const CUDA_MEMCPY3D *node);

/* 1 + the offset of the stream among the parameters of a copy or set; 0 if it has none. */
uint8_t transfers_stream_place(const char *call_name);

/* Searches an upload for tensor maps, also outside the window. */
void transfers_search(const Sanitizer_MemcpyData *copy);

/* As a copy's call returns. */
void transfers_add_unreported(Call *call, CUstream stream);

/* As its call returns. Writes its footprint, or keeps it until the bytes have arrived. */
void transfers_finish(const Call *call, Operation *operation);

/* The host has waited for what was issued before `time` on this stream, or with 0 on the whole context. With no context
 * it has waited for something else, and may now change bytes that have arrived: those get no hash. */
void transfers_note_wait(const Context *context, uint32_t stream, uint64_t time);

#endif
