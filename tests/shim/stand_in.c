/* Stands in for CUPTI, the driver and a failing file system, to reach the shim's failure paths. It proves nothing about
 * a GPU. STAND_IN_SUBSCRIBE and STAND_IN_ENABLE are results to return, STAND_IN_DROPPED a count of dropped records and
 * STAND_IN_VERSION an API version. With STAND_IN_LOG it reports the calls that tests ask about. */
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
    CALL_COUNT
};
typedef CUpti_ActivityKernel9 Kernel;

static CUpti_CallbackFunc subscriber;
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static bool enabled[CALL_COUNT], traces_kernels;
static atomic_uint correlation;
_Atomic int stand_in_disk, stand_in_withholds_kernels;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint8_t *buffer;
static size_t buffer_size, buffer_used;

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

static void hand_over(void)
{
    if (buffer)
        complete_buffer(NULL, 0, buffer, buffer_size, buffer_used);
    buffer = NULL;
    buffer_size = buffer_used = 0;
}

static uint32_t make_call(CUpti_CallbackId id, unsigned microseconds, CUresult result)
{
    static const uint64_t handles[16] = {1, 1};
    CUpti_CallbackData data = {.callbackSite = CUPTI_API_ENTER,
                               .functionParams = handles,
                               .context = (CUcontext)&lock,
                               .contextUid = 1,
                               .symbolName = "_Z5emptyv",
                               .correlationId = ++correlation};
    if (enabled[id])
        subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
    if (microseconds)
        usleep(microseconds);
    data.callbackSite = CUPTI_API_EXIT;
    data.functionReturnValue = &result;
    if (enabled[id])
        subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
    return data.correlationId;
}

void stand_in_initialise(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialise)(void) = tool ? dlsym(tool, "InitializeInjection") : NULL;
    if (initialise)
        initialise();
}

void stand_in_launch(void)
{
    uint32_t id = make_call(LAUNCH, 0, CUDA_SUCCESS);
    if (!traces_kernels || stand_in_withholds_kernels)
        return;
    pthread_mutex_lock(&lock);
    size_t max_records;
    if (buffer_used + sizeof(Kernel) > buffer_size) {
        hand_over();
        request_buffer(&buffer, &buffer_size, &max_records);
        if (!buffer)
            abort(); /* as CUPTI before 12.9 does */
    }
    uint64_t start = now();
    *(Kernel *)(buffer + buffer_used) = (Kernel){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                                 .name = "_Z5emptyv",
                                                 .start = start,
                                                 .end = start + 10,
                                                 .correlationId = id,
                                                 .contextId = 1,
                                                 .streamId = 13,
                                                 .gridX = 3,
                                                 .gridY = 2,
                                                 .gridZ = 1,
                                                 .blockX = 64,
                                                 .blockY = 1,
                                                 .blockZ = 1,
                                                 .registersPerThread = 24,
                                                 .dynamicSharedMemory = 512};
    buffer_used += sizeof(Kernel);
    pthread_mutex_unlock(&lock);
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

void stand_in_profile(int on)
{
    make_call(on ? PROFILER_START : PROFILER_STOP, 0, CUDA_SUCCESS);
}

void stand_in_create_context(int device)
{
    CUpti_ResourceData data = {.context = (CUcontext)(uintptr_t)(device + 1)};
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
                                                  "cuProfilerStop"};
    *name = cbid < CALL_COUNT ? names[cbid] : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *userdata)
{
    subscriber = callback;
    return (CUptiResult)setting("STAND_IN_SUBSCRIBE");
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId cbid)
{
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        enabled[cbid] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete)
{
    request_buffer = request;
    complete_buffer = complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    note("enable", kind);
    traces_kernels |= kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    return (CUptiResult)setting("STAND_IN_ENABLE");
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    note("flush", flag);
    pthread_mutex_lock(&lock);
    hand_over();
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
    *streamId = 13;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *nodeId)
{
    return CUPTI_ERROR_NOT_SUPPORTED;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attr, size_t *valueSize, void *value)
{
    return CUPTI_SUCCESS;
}
