/* Kernels run at once, and write to the table as shim/data/patches.cu does. STAND_IN_FAILS names a function that fails.
 */
#include "stand_in_sanitizer.h"

#include "data/table.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CONTEXT ((CUcontext)0x1000)
#define MODULE ((CUmodule)0x2000)
#define FAILS fails(__func__)

enum {
    THREADS = 64,
    MAX_NODES = 8,
    MAX_CALLS = 64,
    CALLS_OF_13_5 = 873,
    PAGES_IN_USE = 2048 /* more than a tray holds, and few enough to search */
};

static Sanitizer_CallbackFunc subscriber;
static pthread_mutex_t device = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local const void *origin;
static _Atomic uint64_t last_grid;
static _Atomic unsigned patched_launches, held_kernels;
static _Atomic bool is_patched;
static Slot *held_slot;
static Behaviour nodes[MAX_NODES];
static unsigned node_count;

static bool fails(const char *function)
{
    const char *failing = getenv("STAND_IN_FAILS");
    return failing && strcmp(failing, function) == 0;
}

void stand_in_callback(Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id, const void *data)
{
    if (subscriber)
        subscriber(NULL, domain, id, data);
}

static void call(const char *name, const void *parameters, Sanitizer_ApiCallbackSite site)
{
    static const char *_Atomic names[MAX_CALLS];
    Sanitizer_CallbackId id = 1;
    for (const char *known = NULL;
         !atomic_compare_exchange_strong(&names[id], &known, name) && strcmp(known, name) != 0; id++)
        known = NULL;
    CUresult result = CUDA_SUCCESS;
    stand_in_callback(SANITIZER_CB_DOMAIN_DRIVER_API, id,
                      &(Sanitizer_CallbackData){site, name, parameters, &result, NULL, CONTEXT});
}

void stand_in_enter(const char *name, const void *parameters)
{
    call(name, parameters, SANITIZER_API_ENTER);
}

void stand_in_leave(const char *name, const void *parameters)
{
    call(name, parameters, SANITIZER_API_EXIT);
}

void stand_in_start(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    int (*start)(void) = path ? dlsym(dlopen(path, RTLD_NOW), "InitializeInjection") : NULL;
    if (start)
        start();
    uint64_t parameters[2] = {0};
    stand_in_enter("cuDevicePrimaryCtxRetain", parameters); /* with the context current already */
    stand_in_callback(SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_CONTEXT_CREATION_FINISHED,
                      &(Sanitizer_ResourceContextData){.context = CONTEXT});
    stand_in_leave("cuDevicePrimaryCtxRetain", parameters);
    stand_in_callback(SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_MODULE_LOADED,
                      &(Sanitizer_ResourceModuleData){.context = CONTEXT, .module = MODULE});
}

static void touch(Table *table, Slot *slot, uint64_t address, uint64_t size, uint64_t mode)
{
    uint32_t page = 0;
    for (uint64_t granule = address >> GRANULE_BITS; granule <= (address + size - 1) >> GRANULE_BITS; granule++) {
        uint64_t key = (uint64_t)(slot - table->slots + 1) << KEY_SLOT_SHIFT | mode << KEY_MODE_SHIFT |
                       granule >> (SPAN_BITS - GRANULE_BITS);
        while (page < PAGES_IN_USE && table->keys[page] && table->keys[page] != key)
            page++;
        if (page == PAGES_IN_USE) {
            slot->flags |= SLOT_OVERFLOWED;
            return;
        }
        table->keys[page] = key;
        table->pages[page][granule / 32 % PAGE_WORDS] |= 1U << granule % 32;
    }
}

static void run(const Behaviour *behaviour, uint64_t grid)
{
    patched_launches += is_patched;
    held_kernels += behaviour->is_held;
    if (!is_patched || !origin)
        return;
    Table *table = (Table *)((uintptr_t)origin / sizeof table->slots * sizeof table->slots);
    size_t first = (size_t)((const Slot *)origin - table->slots);
    Slot *slot = &table->slots[first / BANK_SLOTS * BANK_SLOTS + (first + grid) % BANK_SLOTS];
    pthread_mutex_lock(&device);
    for (unsigned i = 0; i < behaviour->touch_count; i++)
        for (uint64_t n = 0; n == 0 || n < behaviour->touches[i].count; n++)
            touch(table, slot, behaviour->touches[i].address + n * behaviour->touches[i].stride,
                  behaviour->touches[i].size, behaviour->touches[i].mode);
    unsigned long long hash = 0;
    for (int i = 0; i < MAP_HEAD_WORDS; i++)
        hash = map_mix(hash, behaviour->loaded_map[i]);
    slot->maps[0] = behaviour->loaded_map[0] ? map_use(hash, 0) : 0;
    slot->flags |= behaviour->flags;
    slot->exited += THREADS - behaviour->lost_threads - behaviour->is_held;
    held_slot = behaviour->is_held ? slot : held_slot;
    pthread_mutex_unlock(&device);
}

static Sanitizer_LaunchData launch_of(const Behaviour *behaviour, uint64_t grid)
{
    return (Sanitizer_LaunchData){.context = CONTEXT,
                                  .module = MODULE,
                                  .function = (CUfunction)behaviour,
                                  .functionName = getenv("STAND_IN_KERNEL") ? getenv("STAND_IN_KERNEL") : "work",
                                  .gridDim_x = 2,
                                  .gridDim_y = 1,
                                  .gridDim_z = 1,
                                  .blockDim_x = THREADS / 2,
                                  .blockDim_y = 1,
                                  .blockDim_z = 1,
                                  .gridId = grid};
}

void stand_in_launch(const Behaviour *behaviour)
{
    Sanitizer_LaunchData launch = launch_of(behaviour, ++last_grid);
    stand_in_callback(SANITIZER_CB_DOMAIN_LAUNCH, SANITIZER_CBID_LAUNCH_BEGIN, &launch);
    run(behaviour, launch.gridId);
}

void stand_in_add_node(const Behaviour *behaviour)
{
    nodes[node_count++] = *behaviour;
}

void stand_in_launch_nodes(CUgraphExec graph)
{
    const uint64_t first_grid = 5; /* the same in every launch, with gaps */
    for (unsigned i = 0; i < node_count; i++)
        stand_in_callback(SANITIZER_CB_DOMAIN_GRAPHS, SANITIZER_CBID_GRAPHS_NODE_LAUNCH_BEGIN,
                          &(Sanitizer_GraphNodeLaunchData){.graphExec = graph,
                                                           .node = (CUgraphNode)&nodes[i],
                                                           .launchData = launch_of(&nodes[i], first_grid + 2ULL * i)});
    for (unsigned i = 0; i < node_count; i++)
        run(&nodes[i], first_grid + 2ULL * i);
}

void stand_in_release(void)
{
    pthread_mutex_lock(&device);
    if (held_slot)
        held_slot->exited++;
    held_kernels = 0;
    pthread_mutex_unlock(&device);
}

unsigned stand_in_patched_launches(void)
{
    return patched_launches;
}

static void send_pages(Table *table, Tray *tray)
{
    for (uint32_t page = 0; page < PAGES_IN_USE; page++) {
        uint64_t key = table->keys[page];
        if (!key || !tray->is_retired[(key >> KEY_SLOT_SHIFT) - 1] || table->staged++ >= STAGED_PAGES)
            continue;
        tray->keys[table->staged - 1] = key;
        memcpy(tray->pages[table->staged - 1], table->pages[page], sizeof table->pages[page]);
        memset(table->pages[page], 0, sizeof table->pages[page]);
        table->keys[page] = 0;
    }
}

/* Only the collector's kernels come this way. A function is its name. */
CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ, unsigned blockDimX,
                        unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream,
                        void **kernelParams, void **extra)
{
    const char *name = (const char *)f;
    Table *table = *(Table **)kernelParams[0];
    Tray *tray = *(Tray **)kernelParams[1];
    if (FAILS)
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    pthread_mutex_lock(&device);
    if (strcmp(name, "ccshim_send") == 0) {
        send_pages(table, tray);
    } else if (strcmp(name, "ccshim_count") == 0) {
        tray->staged = table->staged;
        table->staged = 0;
    } else {
        for (unsigned i = 0; i < gridDimX; i++) {
            tray->seen[i] = table->slots[tray->asked[i]];
            if (strcmp(name, "ccshim_clear") == 0)
                table->slots[tray->asked[i]] = (Slot){0};
        }
    }
    pthread_mutex_unlock(&device);
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    while (held_kernels)
        usleep(1000);
    return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *tensorMap, CUtensorMapDataType tensorDataType, cuuint32_t tensorRank,
                                void *globalAddress, const cuuint64_t *globalDim, const cuuint64_t *globalStrides,
                                const cuuint32_t *boxDim, const cuuint32_t *elementStrides,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion l2Promotion, CUtensorMapFloatOOBfill oobFill)
{
    static const uint32_t formats[] = {0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 8, 7, 8};
    uint32_t words[sizeof *tensorMap / 4] = {
        [2] = formats[tensorDataType] << 7 | (tensorRank - 1) << 4, [13] = 15U << 24};
    memcpy(words, &globalAddress, sizeof globalAddress);
    for (uint32_t i = 0; i < tensorRank; i++) {
        words[8 + i] = (uint32_t)globalDim[i] - !FAILS;
        words[3 + i] |= i + 1 < tensorRank ? (uint32_t)(globalStrides[i] >> 4) : 0;
        words[7] |= i + 1 < tensorRank ? (uint32_t)(globalStrides[i] >> 36) << 4 * i : 0;
    }
    memcpy(tensorMap, words, sizeof words);
    return CUDA_SUCCESS;
}

static CUresult map_zeros(void *pointer, size_t size)
{
    void *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    memcpy(pointer, &block, sizeof block);
    return CUDA_SUCCESS;
}

static CUresult neighbour(CUgraphNode node, int step, CUgraphNode *found, size_t *count)
{
    long other = (Behaviour *)node - nodes + step;
    *count = other >= 0 && other < (long)node_count;
    if (found && *count)
        *found = (CUgraphNode)&nodes[other];
    return CUDA_SUCCESS;
}

static CUresult parameters_of(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *parameters)
{
    static void *values[1];
    values[0] = ((Behaviour *)node)->arguments;
    *parameters = (CUDA_KERNEL_NODE_PARAMS){
        .func = (CUfunction)node, .gridDimX = 2, .gridDimY = 1, .gridDimZ = 1, .kernelParams = values};
    return CUDA_SUCCESS;
}

/* Each does what is given, and then succeeds. They are known to the linker alone, which keeps cuda.h's names out. */
#define STUB(name, parameters, ...)            \
    int stub_##name parameters __asm__(#name); \
    int stub_##name parameters                 \
    {                                          \
        if (fails(#name))                      \
            return CUDA_ERROR_OUT_OF_MEMORY;   \
        __VA_ARGS__;                           \
        return 0;                              \
    }

STUB(sanitizerSubscribe, (void *handle, Sanitizer_CallbackFunc function), subscriber = function)
STUB(sanitizerSetLaunchCallbackData, (void *launch, void *function, void *stream, const void *data), origin = data)
STUB(sanitizerPatchModule, (void), cuCtxSynchronize(), is_patched = true)
STUB(sanitizerUnpatchModule, (void), cuCtxSynchronize(), is_patched = false)
STUB(sanitizerAddPatches, (void), (void)0)
STUB(sanitizerEnableDomain, (void), (void)0)
STUB(sanitizerEnableCallback, (int on, void *handle, int domain, unsigned id), if (id >= CALLS_OF_13_5) return 1)
STUB(sanitizerIsInsideRecursiveCallback, (void), (void)0)
STUB(sanitizerPatchInstructions, (void), (void)0)
STUB(cuCtxGetDevice, (CUdevice * number), *number = 0)
STUB(cuCtxGetStreamPriorityRange, (void), (void)0)
STUB(cuCtxSetCurrent, (void), (void)0)
STUB(cuDeviceGetAttribute, (int *value, int which),
     *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0)
STUB(cuDeviceGetName, (char *name), memcpy(name, "Stand-in", sizeof "Stand-in"))
STUB(cuDriverGetVersion, (int *version), *version = CUDA_VERSION)
STUB(cuFuncGetAttribute, (int *value, int which, const Behaviour *function), *value = (int)function->shared_bytes)
STUB(cuFuncGetParamInfo, (void *function, size_t index, size_t *offset, size_t *size), *offset = 0,
     *size = 8ULL * ARGUMENT_WORDS;
     if (index) return CUDA_ERROR_INVALID_VALUE)
STUB(cuGraphChildGraphNodeGetGraph, (void), (void)0)
STUB(cuGraphEventRecordNodeGetEvent, (void), (void)0)
STUB(cuGraphEventWaitNodeGetEvent, (void), (void)0)
STUB(cuGraphGetNodes, (void *graph, Behaviour **found, size_t *count), *count = node_count;
     for (unsigned i = 0; found && i < node_count; i++) found[i] = &nodes[i])
STUB(cuGraphMemcpyNodeGetParams, (void), (void)0)
STUB(cuGraphKernelNodeGetParams_v2, (CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *found), parameters_of(node, found))
STUB(cuGraphNodeGetDependencies_v2, (CUgraphNode node, CUgraphNode *found, void *kinds, size_t *count),
     neighbour(node, -1, found, count))
STUB(cuGraphNodeGetDependentNodes_v2, (CUgraphNode node, CUgraphNode *found, void *kinds, size_t *count),
     neighbour(node, 1, found, count))
STUB(cuGraphNodeGetType, (void *node, CUgraphNodeType *type), *type = CU_GRAPH_NODE_TYPE_KERNEL)
STUB(cuMemAlloc_v2, (void *pointer, size_t size), map_zeros(pointer, size))
STUB(cuMemHostAlloc, (void *pointer, size_t size), map_zeros(pointer, size))
STUB(cuMemsetD8Async, (void), (void)0)
STUB(cuModuleGetFunction, (const char **function, void *module, const char *name), *function = name)
STUB(cuModuleLoadData, (void), (void)0)
STUB(cuStreamCreateWithPriority, (void), (void)0)
STUB(cuStreamIsCapturing, (void), (void)0)
STUB(cuStreamSynchronize, (void), (void)0)
STUB(cuThreadExchangeStreamCaptureMode, (void), (void)0)
