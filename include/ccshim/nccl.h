/* What NCCL's NVTX ranges say, for the shim and for the reader of Nsight's exports. */
#ifndef CCSHIM_NCCL_H
#define CCSHIM_NCCL_H

#include <ccshim/format.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* NVTX's nvtxPayloadData_t, which the oldest headers that we build with lack. */
typedef struct {
    uint64_t schema;
    size_t size;
    const void *data;
} CctNvtxPayload;

/* NCCL's schemas count from NVTX_PAYLOAD_ENTRY_TYPE_SCHEMA_ID_STATIC_START. */
enum {
    CCT_NCCL_FIRST_SCHEMA = 1 << 24,
    CCT_NCCL_INIT_RANK = 0,
    CCT_NCCL_INIT_ALL = 1,
    CCT_NCCL_INIT_CONFIG = 11,
    CCT_NCCL_INIT_SCALABLE = 12,
    CCT_NCCL_SPLIT = 13 /* NCCL 2.28 never sends it */
};

/* Laid out as the payload is, up to the peer. */
typedef struct {
    uint64_t communicator, bytes; /* the first is 0 before NCCL 2.25 */
    int32_t peer;                 /* or the root; else -1 */
    CctCollectiveKind kind;
} CctNcclCall;

/* The same, up to the rank. */
typedef struct {
    uint64_t communicator;
    int32_t size, rank; /* -1 if not known. A split gives only its key, as the rank */
    int32_t members;    /* how many of its ranks this call made */
} CctNcclCommunicator;

static inline bool cct_nccl_read_call(const CctNvtxPayload *payload, CctNcclCall *call)
{
    static const struct {
        CctCollectiveKind kind;
        uint8_t size; /* with the communicator */
        bool has_peer;
    } schemas[] = {
        [4] = {CCT_COLLECTIVE_ALL_GATHER, 16, false}, [5] = {CCT_COLLECTIVE_ALL_REDUCE, 24, false},
        [6] = {CCT_COLLECTIVE_BROADCAST, 24, true},   [7] = {CCT_COLLECTIVE_REDUCE_SCATTER, 24, false},
        [8] = {CCT_COLLECTIVE_REDUCE, 24, true},      [9] = {CCT_COLLECTIVE_SEND, 24, true},
        [10] = {CCT_COLLECTIVE_RECEIVE, 24, true},    [16] = {CCT_COLLECTIVE_ALL_TO_ALL, 16, false},
        [17] = {CCT_COLLECTIVE_GATHER, 24, true},     [18] = {CCT_COLLECTIVE_SCATTER, 24, true},
    };
    uint64_t schema = payload->schema - CCT_NCCL_FIRST_SCHEMA;
    if (schema >= sizeof schemas / sizeof *schemas || !schemas[schema].kind)
        return false;
    size_t size = schemas[schema].size, lacking = payload->size < size ? size - payload->size : 0;
    if (lacking && lacking != sizeof call->communicator)
        return false;
    *call = (CctNcclCall){0};
    memcpy((char *)call + lacking, payload->data, size - lacking);
    call->peer = schemas[schema].has_peer ? call->peer : -1;
    call->kind = schemas[schema].kind;
    return true;
}

/* From the end of a call that makes one. */
static inline bool cct_nccl_read_communicator(const CctNvtxPayload *payload, CctNcclCommunicator *made)
{
    struct {
        uint64_t communicator, parent;
        int32_t parents_size, parents_rank, device, color, key;
    } split;
    uint64_t schema = payload->schema - CCT_NCCL_FIRST_SCHEMA;
    if (schema == CCT_NCCL_SPLIT && payload->size >= sizeof split) {
        memcpy(&split, payload->data, sizeof split);
        *made = (CctNcclCommunicator){split.communicator, -1, split.key, 1};
        return true;
    }
    bool is_one = schema == CCT_NCCL_INIT_RANK || schema == CCT_NCCL_INIT_CONFIG || schema == CCT_NCCL_INIT_SCALABLE;
    if ((!is_one && schema != CCT_NCCL_INIT_ALL) || payload->size < offsetof(CctNcclCommunicator, members))
        return false;
    memcpy(made, payload->data, offsetof(CctNcclCommunicator, members));
    made->rank = is_one ? made->rank : -1;
    made->members = is_one ? 1 : made->size;
    return true;
}

/* Of a range's name. The launches of a group's calls lie in its outermost end. */
static inline bool cct_nccl_begins_group(const char *name)
{
    return strcmp(name, "ncclGroupStart") == 0;
}

static inline bool cct_nccl_ends_group(const char *name)
{
    return strcmp(name, "ncclGroupEnd") == 0 || strcmp(name, "ncclGroupSimulateEnd") == 0;
}

#endif
