#include "nccl.h"

#include "stand_in.h"

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif

enum {
    FIRST_SCHEMA = 1 << 24,
    MESSAGE_BYTES = 4096
};

typedef struct {
    uint64_t schema, size;
    const void *data;
} Payload;

static uint64_t communicator = 1, waiting; /* a bit for each communicator that has calls in the group */
static int size = 2, open_groups, block_ms, captured_graph = -1;

static nvtxDomainHandle_t domain(void)
{
    return nvtxDomainCreateA("NCCL");
}

static void push(const char *name, const Payload *payload)
{
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = sizeof event,
                                   .payloadType = payload ? (int32_t)0xDFBD0009 : 0,
                                   .payload.ullValue = (uintptr_t)payload,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                   .message.registered = nvtxDomainRegisterStringA(domain(), name)};
    nvtxDomainRangePushEx(domain(), &event);
}

static void make_communicator(const char *name, Payload payload)
{
    push(name, NULL);
#ifdef NVTX_EXT_PAYLOAD_MODULEID
    nvtxRangePopPayload(domain(), &(nvtxPayloadData_t){FIRST_SCHEMA + payload.schema, payload.size, payload.data}, 1);
#else
    (void)payload;
    nvtxDomainRangePop(domain());
#endif
}

static void launch_and_pop(void)
{
    usleep((unsigned)block_ms * 1000);
    for (block_ms = 0; !open_groups && waiting; waiting &= waiting - 1) {
        if (captured_graph < 0)
            stand_in_launch();
        else
            stand_in_capture_kernel(captured_graph);
    }
    nvtxDomainRangePop(domain());
}

static void call(const char *name, uint64_t schema, size_t words, int bytes, int peer)
{
    const uint64_t data[] = {communicator, (uint64_t)bytes, (uint32_t)peer};
    size_t first = !communicator;
    push(name, &(Payload){FIRST_SCHEMA + schema, (words - first) * sizeof *data, data + first});
    waiting |= 1ULL << communicator;
    launch_and_pop();
}

void nccl_use(int id)
{
    communicator = (uint64_t)id;
}

void nccl_set_size(int ranks)
{
    size = ranks;
}

void nccl_init(int rank)
{
    const int32_t data[6] = {(int32_t)communicator, 0, size, rank};
    make_communicator("ncclCommInitRankConfig", (Payload){11, sizeof data, data});
}

void nccl_init_all(int gpus)
{
    const int32_t data[4] = {(int32_t)communicator, 0, gpus};
    make_communicator("ncclCommInitAll", (Payload){1, sizeof data, data});
}

void nccl_split(int key)
{
    const int32_t data[10] = {(int32_t)communicator, 0, 1, 0, 8, 7, 0, 5, key};
    make_communicator("ncclCommSplit", (Payload){13, sizeof data, data});
}

void nccl_all_reduce(int bytes)
{
    call("ncclAllReduce", 5, 3, bytes, 0);
}

void nccl_all_gather(int bytes)
{
    call("ncclAllGather", 4, 2, bytes, 0);
}

void nccl_broadcast(int root)
{
    call("ncclBroadcast", 6, 3, MESSAGE_BYTES, root);
}

void nccl_send(int peer)
{
    call("ncclSend", 9, 3, MESSAGE_BYTES, peer);
}

void nccl_receive(int peer)
{
    call("ncclRecv", 10, 3, MESSAGE_BYTES, peer);
}

void nccl_group(int begins)
{
    push(begins ? "ncclGroupStart" : "ncclGroupEnd", NULL);
    open_groups += begins ? 1 : -1;
    launch_and_pop();
}

void nccl_capture(int graph)
{
    captured_graph = graph;
    nccl_all_reduce(MESSAGE_BYTES);
    captured_graph = -1;
}

void nccl_block(int milliseconds)
{
    block_ms = milliseconds;
}

void nccl_call_library(void)
{
    enum {
        FLOAT = 7,
        COUNT = 100
    };
    void *library = dlopen(getenv("NCCL_LIBRARY"), RTLD_NOW);
    if (!library)
        abort();
    int (*reduce)(void *, void *, size_t, int, int, void *, void *) = dlsym(library, "ncclAllReduce");
    int (*broadcast)(void *, void *, size_t, int, int, void *, void *) = dlsym(library, "ncclBroadcast");
    int (*scatter)(void *, void *, size_t, int, int, void *, void *) = dlsym(library, "ncclReduceScatter");
    int (*gather)(void *, void *, size_t, int, void *, void *) = dlsym(library, "ncclAllGather");
    int (*send)(void *, size_t, int, int, void *, void *) = dlsym(library, "ncclSend");
    int (*receive)(void *, size_t, int, int, void *, void *) = dlsym(library, "ncclRecv");
    reduce(NULL, NULL, COUNT, FLOAT, 0, NULL, NULL);
    broadcast(NULL, NULL, COUNT + 1, FLOAT, 3, NULL, NULL);
    scatter(NULL, NULL, COUNT + 2, FLOAT, 0, NULL, NULL);
    gather(NULL, NULL, COUNT + 3, FLOAT, NULL, NULL);
    send(NULL, COUNT + 4, FLOAT, 5, NULL, NULL);
    receive(NULL, COUNT + 5, FLOAT, 6, NULL, NULL);
}
