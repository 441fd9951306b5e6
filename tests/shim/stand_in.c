/* Stands in for CUPTI, the driver and a failing file system, to reach the shim's failure paths. It proves nothing about
 * a GPU. STAND_IN_SUBSCRIBE and STAND_IN_ENABLE are results to return, STAND_IN_DROPPED a count of dropped records and
 * STAND_IN_VERSION an API version, or -1 for none. STAND_IN_REFUSED_CALL and STAND_IN_REFUSED_KIND are numbers that it
 * will not enable. With STAND_IN_LOG it reports the calls that tests ask about, with STAND_IN_PER_THREAD each thread
 * fills a buffer of its own, STAND_IN_LEAKS is how many blocks it leaks as it starts, and STAND_IN_CLOCK_AHEAD is how
 * many seconds the wall clock is about to step back. */
#include "stand_in.h"

#include <cupti.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    LAUNCH = 1,
    FREE,
    QUERY,
    RETAIN,
    RELEASE,
    SYNCHRONIZE,
    PROFILER_START,
    PROFILER_STOP,
    UNLOAD,
    BEGIN_CAPTURE,
    END_CAPTURE,
    GRAPH_LAUNCH,
    NEWER_THAN_THE_DRIVER,
    SYNCHRONIZE_DEVICE,
    CREATE_EVENT,
    RECORD_EVENT,
    INSTANTIATE,
    CALL_COUNT
};
enum {
    MAX_BUFFERS = 4096,
    KIND_GREEN_CONTEXT = 59,
    OWN_STREAM = 13,
    EVENT = 0xe0,
    STREAM_OF_ANOTHER_CONTEXT = 40
};
typedef CUpti_ActivityKernel9 Kernel;

static _Atomic(CUpti_CallbackFunc) subscriber;
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static _Atomic bool enabled[CALL_COUNT], was_disabled[CALL_COUNT], traces_kernels, traces_streams, traces_whole_graphs,
    tells_of_resources, is_subscribed;
static atomic_uint correlation;
static _Atomic uint64_t busy_until;
_Atomic int stand_in_disk, stand_in_withholds_kernels;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool traces_green_contexts, is_per_thread;
static char kernel_name[64] = "_Z5emptyv"; /* each module that is loaded puts its own in the same place */

typedef struct {
    uint8_t *records;
    size_t size, used;
} Buffer;
static Buffer buffers[MAX_BUFFERS];
static unsigned buffer_count = 1;

static int setting(const char *name)
{
    const char *value = getenv(name);
    return value ? (int)strtol(value, NULL, 10) : 0;
}

static void note(const char *what, unsigned number)
{
    if (setting("STAND_IN_LOG"))
        fprintf(stderr, "%s %u\n", what, number);
}

/* As CUPTI does: every function takes the lock that is held while a buffer is requested. */
static void pass_the_lock(void)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
}

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void hand_over(Buffer *buffer)
{
    if (buffer->records)
        complete_buffer(NULL, 0, buffer->records, buffer->size, buffer->used);
    *buffer = (Buffer){0};
}

/* Every record takes the room of a kernel's. */
static void add_record(const void *record, size_t size)
{
    static _Thread_local unsigned own;
    pthread_mutex_lock(&lock);
    if (is_per_thread && !own && buffer_count < MAX_BUFFERS)
        own = buffer_count++;
    Buffer *buffer = &buffers[own];
    size_t max_records;
    if (buffer->used + sizeof(Kernel) > buffer->size) {
        hand_over(buffer);
        request_buffer(&buffer->records, &buffer->size, &max_records);
        if (!buffer->records)
            abort(); /* as CUPTI before 12.9 does */
    }
    memcpy(buffer->records + buffer->used, record, size);
    buffer->used += sizeof(Kernel);
    pthread_mutex_unlock(&lock);
}

/* A GPU has the work before the callback at the call's end runs. */
static _Thread_local uint64_t issued_at;

/* As CUPTI does to a thread whose callback was disabled in the middle of a call. */
static _Thread_local uint32_t frozen_id;

void stand_in_freeze(void)
{
    frozen_id = ++correlation;
}

static uint32_t make_call_with(uint64_t first, uint64_t second, CUpti_CallbackId id, unsigned microseconds,
                               CUresult result)
{
    const uint64_t handles[16] = {first, second};
    CUpti_CallbackData data = {.callbackSite = CUPTI_API_ENTER,
                               .functionParams = handles,
                               .context = (CUcontext)&lock,
                               .contextUid = 1,
                               .symbolName = kernel_name,
                               .correlationId = frozen_id ? frozen_id : ++correlation};
    bool is_entered = enabled[id];
    if (is_entered)
        subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
    if (microseconds)
        usleep(microseconds);
    issued_at = now();
    data.callbackSite = CUPTI_API_EXIT;
    data.functionReturnValue = &result;
    if (is_entered && enabled[id])
        subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
    else if (is_entered && was_disabled[id])
        stand_in_freeze();
    return data.correlationId;
}

static uint32_t make_call(CUpti_CallbackId id, unsigned microseconds, CUresult result)
{
    return make_call_with(1, 1, id, microseconds, result);
}

void stand_in_initialise(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialise)(void) = tool ? dlsym(tool, "InitializeInjection") : NULL;
    if (initialise)
        initialise();
}

static void run_kernel(uint32_t id, uint64_t node)
{
    if (!traces_kernels || stand_in_withholds_kernels)
        return;
    uint64_t start = node ? now() : issued_at;
    Kernel kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                     .name = kernel_name,
                     .start = start,
                     .end = start + 10,
                     .correlationId = id,
                     .contextId = 1,
                     .streamId = OWN_STREAM,
                     .graphNodeId = node,
                     .gridX = 3,
                     .gridY = 2,
                     .gridZ = 1,
                     .blockX = 64,
                     .blockY = 1,
                     .blockZ = 1,
                     .registersPerThread = 24,
                     .dynamicSharedMemory = 512};
    add_record(&kernel, sizeof kernel);
}

void stand_in_launch(void)
{
    run_kernel(make_call(LAUNCH, 0, CUDA_SUCCESS), 0);
}

/* Until it ends, only a forced flush hands over any buffer. */
void stand_in_run_long_kernel(int milliseconds)
{
    busy_until = now() + (uint64_t)milliseconds * 1000000;
    stand_in_launch();
}

void stand_in_create_event(int flags)
{
    const uint64_t event = EVENT;
    make_call_with((uintptr_t)&event, (uint64_t)flags, CREATE_EVENT, 0, CUDA_SUCCESS);
}

void stand_in_record_event(void)
{
    make_call_with(EVENT, 1, RECORD_EVENT, 0, CUDA_SUCCESS);
}

void stand_in_replace_module(int number)
{
    make_call(UNLOAD, 0, CUDA_SUCCESS);
    snprintf(kernel_name, sizeof kernel_name, "compiled_%d", number);
}

static void tell_of_node(CUpti_CallbackId id, uint64_t node, uint64_t other)
{
    CUpti_GraphData graph = {.node = (CUgraphNode)node,
                             .originalNode = (CUgraphNode)other,
                             .dependency = (CUgraphNode)other,
                             .nodeType = CU_GRAPH_NODE_TYPE_EMPTY};
    if (tells_of_resources)
        subscriber(NULL, CUPTI_CB_DOMAIN_RESOURCE, id, &(CUpti_ResourceData){.resourceDescriptor = &graph});
}

/* Of the executable graph, or of the one that it was made from. Scattered, so that the ids do not compress. */
static uint64_t node_of(int graph, bool is_executable, int node)
{
    uint32_t scattered = (uint32_t)(graph * STAND_IN_GRAPH_NODES + node) * 2654435761U;
    return (uint64_t)(2 * graph + 1 + is_executable) << 32 | (uint32_t)((scattered ^ scattered >> 15) * 2246822519U);
}

void stand_in_capture(int begins)
{
    make_call(begins ? BEGIN_CAPTURE : END_CAPTURE, 0, CUDA_SUCCESS);
}

void stand_in_capture_kernel(int graph)
{
    CUpti_GraphData node = {.node = (CUgraphNode)node_of(graph, false, 0), .nodeType = CU_GRAPH_NODE_TYPE_KERNEL};
    if (tells_of_resources)
        subscriber(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
                   &(CUpti_ResourceData){.resourceDescriptor = &node});
}

void stand_in_build_graph(int graph)
{
    stand_in_capture(1);
    for (int i = 0; i < STAND_IN_GRAPH_NODES; i++)
        tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, node_of(graph, false, i), 0);
    stand_in_capture(0);
    make_call(INSTANTIATE, 0, CUDA_SUCCESS);
    for (int i = 0; i < STAND_IN_GRAPH_NODES; i++)
        tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, node_of(graph, true, i), node_of(graph, false, i));
    for (int i = 1; i < STAND_IN_GRAPH_NODES; i++)
        tell_of_node(CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED, node_of(graph, true, i),
                     node_of(graph, true, i - 1));
    CUpti_ActivityStream stream = {.kind = CUPTI_ACTIVITY_KIND_STREAM, .contextId = 1, .streamId = OWN_STREAM + graph};
    if (traces_streams)
        add_record(&stream, sizeof stream);
}

void stand_in_launch_graph(int graph)
{
    uint32_t id = make_call(GRAPH_LAUNCH, 0, CUDA_SUCCESS);
    CUpti_ActivityGraphTrace whole = {.kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE,
                                      .correlationId = id,
                                      .start = issued_at,
                                      .end = issued_at + 10,
                                      .graphId = (uint32_t)(node_of(graph, true, 0) >> 32),
                                      .contextId = 1,
                                      .streamId = OWN_STREAM};
    if (traces_whole_graphs)
        add_record(&whole, sizeof whole);
    for (int i = 0; !traces_whole_graphs && i < STAND_IN_GRAPH_NODES; i++)
        run_kernel(id, node_of(graph, true, i));
}

void stand_in_create_green_context(int sms)
{
    const uint32_t record[] = {KIND_GREEN_CONTEXT, 2, 1, 0, (uint32_t)sms / 2, 0xff0000 | (uint32_t)sms};
    if (traces_green_contexts)
        add_record(record, sizeof record);
}

void stand_in_describe_device(void)
{
    CUpti_ActivityDevice4 device = {.kind = CUPTI_ACTIVITY_KIND_DEVICE, .name = strdup("stand-in"), .isCudaVisible = 1};
    add_record(&device, sizeof device);
}

void stand_in_synchronize_elsewhere(void)
{
    make_call_with(STREAM_OF_ANOTHER_CONTEXT, 1, SYNCHRONIZE, 0, CUDA_SUCCESS);
}

void stand_in_free(unsigned microseconds)
{
    make_call(FREE, microseconds, CUDA_SUCCESS);
}

void stand_in_poll(int queries)
{
    while (queries--)
        make_call(QUERY, 0, queries ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS);
}

void stand_in_retain(void)
{
    make_call(RETAIN, 0, CUDA_SUCCESS);
}

void stand_in_release(void)
{
    make_call(RELEASE, 0, CUDA_SUCCESS);
}

void stand_in_synchronize(unsigned microseconds)
{
    make_call(SYNCHRONIZE, microseconds, CUDA_SUCCESS);
}

void stand_in_synchronize_device(void)
{
    make_call(SYNCHRONIZE_DEVICE, 0, CUDA_SUCCESS);
}

void stand_in_profile(int on)
{
    make_call(on ? PROFILER_START : PROFILER_STOP, 0, CUDA_SUCCESS);
}

void stand_in_create_context(int device)
{
    CUpti_ResourceData data = {.context = (CUcontext)(uintptr_t)(device + 1)};
    if (tells_of_resources)
        subscriber(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED, &data);
}

/* Whether the disk is full for the shim's thread, once it has stopped stalling. */
static bool disk_is_full(void)
{
    char thread[16] = "";
    prctl(PR_GET_NAME, thread);
    while (!strcmp(thread, "ccshim") && stand_in_disk == DISK_STALLED)
        usleep(1000);
    errno = ENOSPC;
    return !strcmp(thread, "ccshim") && stand_in_disk == DISK_FULL;
}

ssize_t write(int fd, const void *buf, size_t n)
{
    return fd > STDERR_FILENO && disk_is_full() ? -1 : syscall(SYS_write, fd, buf, n);
}

int open(const char *file, int oflag, ...)
{
    return oflag & O_EXCL && disk_is_full() ? -1 : (int)syscall(SYS_openat, AT_FDCWD, file, oflag, 0666);
}

static int (*system_clock_gettime)(clockid_t, struct timespec *);
static int clock_ahead;

__attribute__((constructor)) static void prepare_clock(void)
{
    clock_ahead = setting("STAND_IN_CLOCK_AHEAD");
    system_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int result =
        system_clock_gettime ? system_clock_gettime(clock_id, tp) : (int)syscall(SYS_clock_gettime, clock_id, tp);
    tp->tv_sec += clock_id == CLOCK_REALTIME ? clock_ahead : 0;
    return result;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *deviceId)
{
    *deviceId = (uint32_t)(uintptr_t)context - 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetLastError(void)
{
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    note("unsubscribe", 0);
    is_subscribed = false;
    tells_of_resources = false;
    for (int id = 0; id < CALL_COUNT; id++)
        enabled[id] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void)
{
    note("finalize", 0);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    note("clock", 0);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
    static const char *const names[CALL_COUNT] = {NULL,
                                                  "cuLaunchKernel",
                                                  "cuMemFree_v2",
                                                  "cuStreamQuery",
                                                  "cuDevicePrimaryCtxRetain",
                                                  "cuDevicePrimaryCtxRelease_v2",
                                                  "cuStreamSynchronize",
                                                  "cuProfilerStart",
                                                  "cuProfilerStop",
                                                  "cuModuleUnload",
                                                  "cuStreamBeginCapture_v2",
                                                  "cuStreamEndCapture",
                                                  "cuGraphLaunch",
                                                  "cuLaunchHostFunc_v2",
                                                  "cuCtxSynchronize",
                                                  "cuEventCreate",
                                                  "cuEventRecord",
                                                  "cuGraphInstantiateWithFlags"};
    *name = cbid < CALL_COUNT ? names[cbid] : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

static void wait_for_the_gpu_if(const char *variable)
{
    while (setting(variable) && now() < busy_until)
        usleep(1000);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *userdata)
{
    static _Atomic(void *) leaked;
    wait_for_the_gpu_if("STAND_IN_SUBSCRIBE_WAITS");
    for (int i = 0; i < setting("STAND_IN_LEAKS"); i++)
        leaked = malloc(72);
    (void)leaked;
    if (atomic_exchange(&is_subscribed, true))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    subscriber = callback;
    return (CUptiResult)setting("STAND_IN_SUBSCRIBE");
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId cbid)
{
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        tells_of_resources = enable;
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API)
        return CUPTI_SUCCESS;
    if (cbid == NEWER_THAN_THE_DRIVER || (int)cbid == setting("STAND_IN_REFUSED_CALL"))
        return CUPTI_ERROR_INVALID_PARAMETER;
    was_disabled[cbid] = !enable;
    enabled[cbid] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete)
{
    pthread_mutex_lock(&lock);
    is_per_thread = setting("STAND_IN_PER_THREAD");
    request_buffer = request;
    complete_buffer = complete;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    note("enable", kind);
    wait_for_the_gpu_if("STAND_IN_ENABLE_WAITS");
    if ((int)kind == setting("STAND_IN_REFUSED_KIND"))
        return CUPTI_ERROR_NOT_COMPATIBLE;
    traces_green_contexts |= (int)kind == KIND_GREEN_CONTEXT;
    traces_kernels |= kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    traces_whole_graphs |= kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE;
    traces_streams |= kind == CUPTI_ACTIVITY_KIND_STREAM;
    return (CUptiResult)setting("STAND_IN_ENABLE");
}

/* What a program has that started CUDA some time ago. */
CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind)
{
    if (kind == CUPTI_ACTIVITY_KIND_DEVICE)
        stand_in_describe_device();
    if (kind == CUPTI_ACTIVITY_KIND_CONTEXT)
        add_record(&(CUpti_ActivityContext){.kind = kind, .contextId = 1}, sizeof(CUpti_ActivityContext));
    CUpti_ActivityStream stream = {
        .kind = kind, .contextId = 1, .streamId = OWN_STREAM, .flag = CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NON_BLOCKING};
    if (kind == CUPTI_ACTIVITY_KIND_STREAM)
        add_record(&stream, sizeof stream);
    return cuptiActivityEnable(kind);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    note("disable", kind);
    traces_kernels &= kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    traces_whole_graphs &= kind != CUPTI_ACTIVITY_KIND_GRAPH_TRACE;
    traces_streams &= kind != CUPTI_ACTIVITY_KIND_STREAM;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    note("flush", flag);
    if (!flag && now() < busy_until)
        return CUPTI_SUCCESS;
    pthread_mutex_lock(&lock);
    for (unsigned i = 0; i < buffer_count; i++)
        hand_over(&buffers[i]);
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *records, size_t size, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(Kernel) : records;
    *record = (CUpti_Activity *)next;
    return next < records + size ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *dropped)
{
    pass_the_lock();
    static atomic_flag told = ATOMIC_FLAG_INIT;
    *dropped = atomic_flag_test_and_set(&told) ? 0 : (size_t)setting("STAND_IN_DROPPED");
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    if (setting("STAND_IN_VERSION") < 0)
        return CUPTI_ERROR_NOT_INITIALIZED;
    *version = setting("STAND_IN_VERSION") ? (uint32_t)setting("STAND_IN_VERSION") : CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    *timestamp = now();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    *str = "STAND_IN_ERROR";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t perThreadStream, uint32_t *streamId)
{
    pass_the_lock();
    bool is_elsewhere = (uintptr_t)stream == STREAM_OF_ANOTHER_CONTEXT;
    *streamId = is_elsewhere ? STREAM_OF_ANOTHER_CONTEXT : OWN_STREAM;
    return is_elsewhere == (context == NULL) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_STREAM;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *nodeId)
{
    *nodeId = (uintptr_t)node;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attr, size_t *valueSize, void *value)
{
    return CUPTI_SUCCESS;
}
