#include "data/contexts.h"

#include "core/say.h"
#include "data/images.h"
#include "data/journal.h"
#include "data/list.h"
#include "data/map_layout.h"

#include <pthread.h>

enum {
    DEVICE_NAME_SIZE = 128,
    PREPARE_LIMIT_MS = 5000 /* for another thread that is preparing the context */
};

typedef struct {
    uint64_t handle, context; /* the second only for default streams */
} StreamKey;

typedef struct {
    UT_hash_handle hh;
    StreamKey key;
    uint64_t row[CCT_STREAM_WIDTH];
    bool is_written;
} Stream;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Context *_Atomic contexts;
static Stream *streams;
static uint32_t stream_count;

Context *contexts_first(void)
{
    return contexts;
}

static Context *known(CUcontext handle)
{
    Context *context = contexts;
    while (context && (context->handle != handle || context->is_gone))
        context = context->next;
    return context;
}

Context *contexts_find(CUcontext handle)
{
    Context *context = known(handle);
    if (context || !handle)
        return context;
    pthread_mutex_lock(&lock);
    if (!(context = known(handle)) && (context = calloc(1, sizeof *context))) {
        context->next = contexts;
        context->handle = handle;
        context->id = context->next ? context->next->id + 1 : 1;
        contexts = context;
    }
    pthread_mutex_unlock(&lock);
    return context;
}

static uint64_t attribute(CUdevice device, CUdevice_attribute which)
{
    int value = 0;
    nvidia.cuDeviceGetAttribute(&value, which, device);
    return (uint64_t)value;
}

static void describe_device(CUdevice device)
{
    static char names[MAX_DEVICES][DEVICE_NAME_SIZE];
    static _Atomic bool is_described[MAX_DEVICES];
    if ((unsigned)device >= MAX_DEVICES || atomic_exchange(&is_described[device], true))
        return;
    nvidia.cuDeviceGetName(names[device], DEVICE_NAME_SIZE - 1, device);
    journal_add(CCT_DEVICE, (uint64_t[CCT_DEVICE_WIDTH]){
                                [CCT_DEVICE_ID] = (uint64_t)device,
                                [CCT_DEVICE_NAME] = row_text(names[device]),
                                [CCT_DEVICE_MAJOR] = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                                [CCT_DEVICE_MINOR] = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                                [CCT_DEVICE_SMS] = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                                [CCT_DEVICE_COPY_ENGINES] = attribute(device, CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT),
                            });
}

static CUresult make_table(Context *context)
{
    static const char *const names[SWEEP_KINDS] = {"ccshim_look", "ccshim_clear", "ccshim_send", "ccshim_count"};
    const size_t alignment = sizeof(Slot[TABLE_SLOTS]);
    int lowest = 0, highest = 0;
    CUmodule module = NULL;
    CUdeviceptr block = 0;
    nvidia.cuCtxGetStreamPriorityRange(&lowest, &highest);
    CUresult result = nvidia.cuModuleLoadData(&module, images_sweeps);
    for (Sweep sweep = 0; sweep < SWEEP_KINDS && !result; sweep++)
        result = nvidia.cuModuleGetFunction(&context->sweeps[sweep], module, names[sweep]);
    if (result || (result = nvidia.cuStreamCreateWithPriority(&context->stream, CU_STREAM_NON_BLOCKING, highest)) ||
        (result = nvidia.cuMemHostAlloc((void **)&context->tray, sizeof(Tray), CU_MEMHOSTALLOC_DEVICEMAP)) ||
        (result = nvidia.cuMemAlloc(&block, sizeof(Table) + alignment)))
        return result;
    memset(context->tray, 0, sizeof(Tray));
    CUdeviceptr table = (block + alignment - 1) / alignment * alignment;
    if ((result = nvidia.cuMemsetD8Async(table, 0, sizeof(Table), context->stream)) ||
        (result = nvidia.cuStreamSynchronize(context->stream)))
        return result;
    if (context_has_tma(context))
        map_layout_verify(table);
    context->table = table;
    return CUDA_SUCCESS;
}

static void describe(Context *context)
{
    CUdevice device = 0;
    if (context->is_described || nvidia.cuCtxGetDevice(&device) || atomic_exchange(&context->is_described, true))
        return;
    context->device = (uint32_t)device;
    context->major = (uint32_t)attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    describe_device(device);
    journal_add(CCT_CONTEXT, (uint64_t[CCT_CONTEXT_WIDTH]){context->id, context->device});
}

void contexts_prepare(Context *context)
{
    describe(context);
    if (!context->is_whole || context->is_prepared)
        return;
    if (atomic_exchange(&context->is_claimed, true)) {
        for (int waited = 0; !context->is_prepared && waited < PREPARE_LIMIT_MS; waited++)
            usleep(1000);
        return;
    }
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED; /* or the allocations would break a capture */
    nvidia.cuThreadExchangeStreamCaptureMode(&mode);
    CUresult result = make_table(context);
    nvidia.cuThreadExchangeStreamCaptureMode(&mode);
    if (result)
        say("warning: kernels on device %d stay unknown: %s (CUDA error %d).", (int)context->device,
            result == CUDA_ERROR_OUT_OF_MEMORY ? "a data run needs 290 MB of its memory"
                                               : "this build of ccshim cannot run on it",
            result);
    context->is_prepared = true;
}

/* With the lock held. A handle that is given out again names a new stream. */
static Stream *stream_of(const Context *context, uint64_t handle, bool is_new)
{
    bool is_legacy = handle == (uintptr_t)CU_STREAM_LEGACY, is_default = handle % 4 != 0;
    StreamKey key = {handle, is_default ? context->id : 0};
    unsigned hash = (unsigned)((key.handle ^ key.context << 48) * 0x9e3779b97f4a7c15U >> 32);
    Stream *stream;
    HASH_FIND_BYHASHVALUE(hh, streams, &key, sizeof key, hash, stream);
    if (stream && !is_new)
        return stream;
    if (!stream) {
        if (!(stream = calloc(1, sizeof *stream)))
            return NULL;
        stream->key = key;
        HASH_ADD_BYHASHVALUE(hh, streams, key, sizeof key, hash, stream);
        if (!stream->hh.tbl) {
            free(stream);
            return NULL;
        }
    }
    stream->is_written = false;
    stream->row[CCT_STREAM_ID] = ++stream_count;
    stream->row[CCT_STREAM_CONTEXT] = context->id;
    stream->row[CCT_STREAM_KIND] = is_legacy    ? CCT_STREAM_LEGACY
                                   : is_default ? CCT_STREAM_BLOCKING
                                                : CCT_STREAM_UNKNOWN;
    return stream;
}

uint32_t contexts_stream(const Context *context, uint64_t handle)
{
    pthread_mutex_lock(&lock);
    Stream *stream = stream_of(context, handle, false);
    uint32_t id = stream ? (uint32_t)stream->row[CCT_STREAM_ID] : 0;
    if (stream && !stream->is_written) {
        journal_add(CCT_STREAM, stream->row);
        stream->is_written = true;
    }
    pthread_mutex_unlock(&lock);
    return id;
}

void contexts_add_stream(const Context *context, CUstream handle, CctStreamKind kind, int priority)
{
    pthread_mutex_lock(&lock);
    Stream *stream = stream_of(context, (uintptr_t)handle, true);
    if (stream) {
        stream->row[CCT_STREAM_KIND] = kind;
        stream->row[CCT_STREAM_PRIORITY] = (uint32_t)priority;
    }
    pthread_mutex_unlock(&lock);
}
