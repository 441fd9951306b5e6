/* Does what its arguments say, against the stand-in for the Sanitizer. Each is a word, or WORD=NUMBER,NUMBER... */
#include "stand_in_sanitizer.h"

#include "data/table.h"

#include <ccshim/nccl.h>
#include <cupti.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define IS(text) (strcmp(word, text) == 0)
#define GRAPH ((CUgraphExec)0x3000)

enum {
    STATUS = 7,
    HOST_SIZE = 4096,
    THREADS = 4
};

static Behaviour next;
static unsigned map_count;
static CUstream stream;
static bool stalls_at_exit;
static _Alignas(128) uint8_t pageable[HOST_SIZE], pinned[HOST_SIZE];

static void call(const char *name, const void *parameters, Sanitizer_CallbackDomain domain, const void *data)
{
    static const uint64_t none[8];
    stand_in_enter(name, parameters ? parameters : none);
    if (data)
        stand_in_callback(domain, 1, data);
    stand_in_leave(name, parameters ? parameters : none);
}

static void launch(const Behaviour *behaviour)
{
    void *values[] = {(void *)behaviour->arguments};
    cuLaunchKernel_params parameters = {.hStream = stream, .kernelParams = values};
    stand_in_enter("cuLaunchKernel", &parameters);
    stand_in_launch(behaviour);
    stand_in_leave("cuLaunchKernel", &parameters);
}

static void *launch_many(void *count)
{
    for (uint64_t i = 0; i < *(const uint64_t *)count; i++)
        launch(&next);
    return NULL;
}

static void copy(uint64_t to, uint64_t from, uint64_t size, Sanitizer_MemcpyDirection direction)
{
    call("cuMemcpyAsync", &(cuMemcpyAsync_params){to, from, size, stream}, SANITIZER_CB_DOMAIN_MEMCPY,
         &(Sanitizer_MemcpyData){.srcAddress = from,
                                 .dstAddress = to,
                                 .size = size,
                                 .width = size,
                                 .height = 1,
                                 .depth = 1,
                                 .direction = direction});
}

static void encode(void *place, uint64_t address, cuuint64_t size)
{
    CUtensorMap map;
    cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_UINT8, 1, (void *)address, &size, NULL, NULL, NULL, 0, 0, 0,
                           0);
    memcpy(place, &map, sizeof map);
}

static void report_tensor(uint64_t address, int64_t size)
{
    void (*report)(uint64_t, int64_t, size_t, size_t, uint16_t) =
        dlsym(RTLD_DEFAULT, "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");
    report(address, size, 0, 0, 1);
}

/* What the next kernel will do. */
static bool describe(const char *word, const uint64_t *n)
{
    static const char modes[] = "rwab";
    if (!word[1] && strchr(modes, *word))
        next.touches[next.touch_count++] =
            (__typeof__(next.touches[0])){n[0], n[1], n[2], n[3], (unsigned)(strchr(modes, *word) - modes)};
    else if (IS("map") && (next.shared_bytes = 1024))
        encode(next.arguments + FIRST_MAP_WORD + 16ULL * map_count++, n[0], n[1]);
    else if (IS("load"))
        encode(next.loaded_map, n[0], n[1]);
    else if (IS("pointer"))
        next.arguments[0] = n[0];
    else if (IS("store"))
        next.flags |= SLOT_FENCED | SLOT_WAITED;
    else if (IS("lose"))
        next.lost_threads = 1;
    else if (IS("hold"))
        next.is_held = true;
    else
        return false;
    return true;
}

static bool issue_kernels(const char *word, uint64_t *n)
{
    pthread_t threads[THREADS];
    if (IS("launch")) {
        launch_many(n[0] ? n : &(uint64_t){1});
    } else if (IS("threads")) {
        for (int i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, launch_many, n);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    } else if (IS("node")) {
        stand_in_add_node(&next);
    } else {
        return false;
    }
    next = (Behaviour){0};
    map_count = 0;
    return true;
}

static bool transfer(const char *word, const uint64_t *n)
{
    uint8_t *host = n[2] ? pinned : pageable;
    if (IS("fill"))
        memset(pageable, (int)n[0], HOST_SIZE), memset(pinned, (int)n[0], HOST_SIZE);
    else if (IS("fill_with_map"))
        encode(pageable, n[0], n[1]);
    else if (IS("upload"))
        copy(n[0], (uintptr_t)host, n[1], SANITIZER_MEMCPY_DIRECTION_HOST_TO_DEVICE);
    else if (IS("download"))
        copy((uintptr_t)host, n[0], n[1], SANITIZER_MEMCPY_DIRECTION_DEVICE_TO_HOST);
    else if (IS("set_words"))
        call("cuMemsetD2D32Async", NULL, SANITIZER_CB_DOMAIN_MEMSET,
             &(Sanitizer_MemsetData){.address = n[0], .width = n[1], .height = n[2], .pitch = n[3], .elementSize = 4});
    else if (IS("to_array"))
        call("cuMemcpyHtoA_v2", &(cuMemcpyHtoA_v2_params){.ByteCount = n[0]}, 0, NULL);
    else
        return false;
    return true;
}

static void allocate(Sanitizer_CallbackId id, uint64_t address, uint64_t size)
{
    stand_in_callback(SANITIZER_CB_DOMAIN_RESOURCE, id,
                      &(Sanitizer_ResourceMemoryData){.address = address, .size = size});
}

static bool manage(const char *word, const uint64_t *n)
{
    CUgraphExec executable = GRAPH;
    if (IS("allocate"))
        allocate(SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_ALLOC, n[0], n[1]);
    else if (IS("tensor") || IS("drop"))
        report_tensor(n[0], IS("drop") ? -1 : (int64_t)n[1]);
    else if (IS("mapping"))
        call("cuMemMap", &(cuMemMap_params){n[0], n[1], 0, n[2], 0}, 0, NULL);
    else if (IS("stream") && (stream = (CUstream)(n[0] << 12)))
        call("cuStreamCreate", &(cuStreamCreate_params){&stream, CU_STREAM_NON_BLOCKING}, 0, NULL);
    else if (IS("texture"))
        call("cuTexObjectCreate",
             &(cuTexObjectCreate_params){
                 &(CUtexObject){0},
                 &(CUDA_RESOURCE_DESC){CU_RESOURCE_TYPE_LINEAR, .res.linear = {n[0], .sizeInBytes = n[1]}}, NULL, NULL},
             0, NULL);
    else if (IS("instantiate"))
        call("cuGraphInstantiateWithFlags", &(cuGraphInstantiateWithFlags_params){&executable, NULL, 0}, 0, NULL);
    else if (IS("update"))
        call("cuGraphExecUpdate_v2", &executable, 0, NULL);
    else
        return false;
    return true;
}

/* A launch within the range and payload that NCCL gives its call. */
static void all_reduce(void)
{
    enum {
        SCHEMA = CCT_NCCL_FIRST_SCHEMA + 5
    };
    const uint64_t data[3] = {7, 64};
    nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
    nvtxDomainRangePushEx(
        domain, &(nvtxEventAttributes_t){.payloadType = (int32_t)0xDFBD0009,
                                         .payload.ullValue = (uintptr_t) & (CctNvtxPayload){SCHEMA, sizeof data, data},
                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message.ascii = "ncclAllReduce"});
    launch(&next);
    nvtxDomainRangePop(domain);
}

static void act(const char *word, uint64_t *n)
{
    if (describe(word, n) || issue_kernels(word, n) || transfer(word, n) || manage(word, n))
        return;
    if (IS("replay")) {
        stand_in_enter("cuGraphLaunch", &(cuGraphLaunch_params){GRAPH, stream});
        stand_in_launch_nodes(GRAPH);
        stand_in_leave("cuGraphLaunch", &(cuGraphLaunch_params){GRAPH, stream});
    } else if (IS("all_reduce")) {
        all_reduce();
    } else if (IS("release")) {
        stand_in_release();
    } else if (IS("count")) {
        printf("patched %u\n", stand_in_patched_launches());
    } else if (IS("fork")) {
        if (fork() == 0)
            exit((launch(&next), 0));
        wait(NULL);
    } else if (IS("stall_at_exit")) {
        stalls_at_exit = true;
    } else if (IS("leave")) {
        fflush(stdout);
        _exit(STATUS);
    } else { /* a driver call whose parameters are all 0 */
        call(word, NULL, 0, NULL);
    }
}

static void tear_down(void)
{
    if (stalls_at_exit)
        cuCtxSynchronize();
}

int main(int argc, char **argv)
{
    atexit(tear_down);
    stand_in_start();
    allocate(SANITIZER_CBID_RESOURCE_HOST_MEMORY_ALLOC, (uintptr_t)pinned, HOST_SIZE);
    for (int i = 1; i < argc; i++) {
        uint64_t numbers[4] = {0};
        char *rest = argv[i], *word = strsep(&rest, "=");
        for (int n = 0; rest && n < 4; n++)
            numbers[n] = strtoull(strsep(&rest, ","), NULL, 0);
        act(word, numbers);
    }
    return STATUS;
}
