/* CUPTI has only ever appended to these records, so the structures of 11.8 read those of every later version.
 * Fields that came later are read by offset, and only where the loaded version has them. */
#include "write/activity_records.h"

#include "core/base.h"
#include "core/graph_detail.h"
#include "core/kernel_names.h"
#include "core/say.h"
#include "core/unseen.h"
#include "write/launch_names.h"
#include "write/rows.h"

#include <stdio.h>
#include <string.h>

enum {
    UUID_TEXT_SIZE = 33,
};

/* Not KERNEL, which serialises. Not the API and synchronisation kinds, which cost five times all of these.
 * For peer copies, see flushing.h. */
static const struct {
    CUpti_ActivityKind kind;
    CctUnseen unseen;
    uint32_t since_version;
    Level level;
} other_kinds[] = {
    {CUPTI_ACTIVITY_KIND_DEVICE, CCT_UNSEEN_DEVICES, CUPTI_11_8, LEVEL_WATCHING},
    {CUPTI_ACTIVITY_KIND_CONTEXT, CCT_UNSEEN_CONTEXTS, CUPTI_11_8, LEVEL_WATCHING},
    {(CUpti_ActivityKind)KIND_GREEN_CONTEXT, CCT_UNSEEN_GREEN_CONTEXTS, CUPTI_13_2, LEVEL_WATCHING},
    {CUPTI_ACTIVITY_KIND_STREAM, CCT_UNSEEN_STREAMS, CUPTI_11_8, LEVEL_WATCHING},
    {CUPTI_ACTIVITY_KIND_MEMCPY, CCT_UNSEEN_COPIES, CUPTI_11_8, LEVEL_FULL},
    {CUPTI_ACTIVITY_KIND_MEMSET, CCT_UNSEEN_SETS, CUPTI_11_8, LEVEL_FULL},
    {CUPTI_ACTIVITY_KIND_OVERHEAD, CCT_UNSEEN_OVERHEADS, CUPTI_11_8, LEVEL_FULL},
};

static CUptiResult switch_kind(CUpti_ActivityKind kind, Level level, Level from, Level to)
{
    if ((from >= level) == (to >= level))
        return CUPTI_SUCCESS;
    if (to < from) {
        cupti.cuptiActivityDisable(kind);
        return CUPTI_SUCCESS;
    }
    bool has_missed_some = level == LEVEL_WATCHING && phase_state.attached_at;
    return has_missed_some ? cupti.cuptiActivityEnableAndDump(kind) : cupti.cuptiActivityEnable(kind);
}

/* CUPTI 13.0 crashes in the launch of a graph that was instantiated while this kind was off, and 13.5 records nothing
 * of it. So the kind is on from CUDA's start, between windows too, or never. */
static void switch_whole_graphs(Level from, Level to)
{
    if (!graph_detail_is_whole())
        return;
    if (phase_state.attached_at && from == LEVEL_OFF)
        say("warning: graphs can be recorded whole only from CUDA's start, so their kernels are recorded.");
    else if (!phase_state.attached_at &&
             switch_kind(CUPTI_ACTIVITY_KIND_GRAPH_TRACE, LEVEL_WATCHING, from, to) != CUPTI_SUCCESS)
        say("warning: this CUPTI cannot record graphs whole, so their kernels are recorded.");
}

CUptiResult activity_records_change_level(Level from, Level to)
{
    switch_whole_graphs(from, to);
    CUptiResult result = switch_kind(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, LEVEL_FULL, from, to);
    for (size_t i = 0; result == CUPTI_SUCCESS && i < COUNT_OF(other_kinds); i++)
        if (cupti.version >= other_kinds[i].since_version &&
            switch_kind(other_kinds[i].kind, other_kinds[i].level, from, to) != CUPTI_SUCCESS)
            unseen_note(other_kinds[i].unseen, NULL);
    return result;
}

static void add_row(CctTable table, const uint64_t *row)
{
    rows_add(table, row, cct_schema(table)->width);
}

static uint64_t late_field(const void *record, size_t offset, size_t size, uint32_t since_version)
{
    uint64_t value = 0;
    if (cupti.version >= since_version)
        memcpy(&value, (const char *)record + offset, size);
    return value;
}

/* These fields have the same names, at different offsets, in every record of GPU work. */
#define WORK_COLUMNS(record)                                                                                    \
    (record)->start, (record)->end - (record)->start, (record)->correlationId, (record)->deviceId,              \
        (record)->contextId, (record)->streamId, (record)->channelID, (record)->channelType, (record)->graphId, \
        (record)->graphNodeId

/* Once code has been unloaded, a record can carry the name of another kernel. Its launch saw the right one. */
static const char *kernel_name(const CUpti_ActivityKernel8 *kernel)
{
    const char *launched =
        kernel_names_saw_an_unload() && !kernel->graphNodeId ? launch_names_find(kernel->correlationId) : NULL;
    return launched ? launched : kernel->name;
}

static void write_kernel(const CUpti_ActivityKernel8 *kernel)
{
    uint64_t row[CCT_KERNEL_WIDTH] = {
        WORK_COLUMNS(kernel),
        [CCT_KERNEL_NAME] = row_text(kernel_name(kernel)),
        [CCT_KERNEL_GRID_X] = (uint32_t)kernel->gridX,
        [CCT_KERNEL_GRID_Y] = (uint32_t)kernel->gridY,
        [CCT_KERNEL_GRID_Z] = (uint32_t)kernel->gridZ,
        [CCT_KERNEL_BLOCK_X] = (uint32_t)kernel->blockX,
        [CCT_KERNEL_BLOCK_Y] = (uint32_t)kernel->blockY,
        [CCT_KERNEL_BLOCK_Z] = (uint32_t)kernel->blockZ,
        [CCT_KERNEL_CLUSTER_X] = kernel->clusterX,
        [CCT_KERNEL_CLUSTER_Y] = kernel->clusterY,
        [CCT_KERNEL_CLUSTER_Z] = kernel->clusterZ,
        [CCT_KERNEL_MAX_ACTIVE_CLUSTERS] = late_field(kernel, KERNEL_MAX_ACTIVE_CLUSTERS, 4, CUPTI_12_2),
        [CCT_KERNEL_REGISTERS] = kernel->registersPerThread,
        [CCT_KERNEL_STATIC_SHARED] = (uint32_t)kernel->staticSharedMemory,
        [CCT_KERNEL_DYNAMIC_SHARED] = (uint32_t)kernel->dynamicSharedMemory,
        [CCT_KERNEL_EXECUTED_SHARED] = kernel->sharedMemoryExecuted,
        [CCT_KERNEL_CARVEOUT] =
            kernel->isSharedMemoryCarveoutRequested ? kernel->sharedMemoryCarveoutRequested + 1U : 0,
        [CCT_KERNEL_CACHE_CONFIG] = kernel->cacheConfig.both,
        [CCT_KERNEL_LOCAL_PER_THREAD] = kernel->localMemoryPerThread,
        [CCT_KERNEL_LOCAL_TOTAL] = kernel->localMemoryTotal_v2,
        [CCT_KERNEL_LAUNCH_TYPE] = kernel->launchType,
    };
    add_row(CCT_KERNEL, row);
}

static CctTransferKind transfer_kind(uint8_t copy_kind)
{
    static const CctTransferKind kinds[] = {
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOD] = CCT_TRANSFER_UPLOAD,
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOA] = CCT_TRANSFER_UPLOAD,
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOH] = CCT_TRANSFER_DOWNLOAD,
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOH] = CCT_TRANSFER_DOWNLOAD,
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOA] = CCT_TRANSFER_ON_DEVICE,
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOD] = CCT_TRANSFER_ON_DEVICE,
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOA] = CCT_TRANSFER_ON_DEVICE,
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOD] = CCT_TRANSFER_ON_DEVICE,
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOH] = CCT_TRANSFER_ON_HOST,
        [CUPTI_ACTIVITY_MEMCPY_KIND_PTOP] = CCT_TRANSFER_PEER,
    };
    return copy_kind < COUNT_OF(kinds) ? kinds[copy_kind] : CCT_TRANSFER_OTHER;
}

static void write_copy(const CUpti_ActivityMemcpy5 *copy)
{
    add_row(CCT_TRANSFER, (uint64_t[CCT_TRANSFER_WIDTH]){WORK_COLUMNS(copy), transfer_kind(copy->copyKind), copy->bytes,
                                                         copy->srcKind, copy->dstKind, copy->deviceId, copy->deviceId});
}

static void write_peer_copy(const CUpti_ActivityMemcpyPtoP4 *copy)
{
    add_row(CCT_TRANSFER,
            (uint64_t[CCT_TRANSFER_WIDTH]){WORK_COLUMNS(copy), CCT_TRANSFER_PEER, copy->bytes, copy->srcKind,
                                           copy->dstKind, copy->srcDeviceId, copy->dstDeviceId});
}

static void write_set(const CUpti_ActivityMemset4 *set)
{
    add_row(CCT_TRANSFER,
            (uint64_t[CCT_TRANSFER_WIDTH]){WORK_COLUMNS(set), CCT_TRANSFER_SET, set->bytes, CCT_MEMORY_UNKNOWN,
                                           set->memoryKind, set->deviceId, set->deviceId});
}

static void write_whole_graph(const CUpti_ActivityGraphTrace *launch)
{
    add_row(CCT_TRANSFER, (uint64_t[CCT_TRANSFER_WIDTH]){
                              [CCT_TRANSFER_START] = launch->start,
                              [CCT_TRANSFER_DURATION] = launch->end - launch->start,
                              [CCT_TRANSFER_CORRELATION] = launch->correlationId,
                              [CCT_TRANSFER_DEVICE] = launch->deviceId,
                              [CCT_TRANSFER_CONTEXT] = launch->contextId,
                              [CCT_TRANSFER_STREAM] = launch->streamId,
                              [CCT_TRANSFER_GRAPH] = launch->graphId,
                              [CCT_TRANSFER_KIND] = CCT_TRANSFER_WHOLE_GRAPH,
                          });
}

static const char *uuid_text(CUuuid uuid, char text[UUID_TEXT_SIZE])
{
    for (size_t i = 0; i < sizeof uuid.bytes; i++)
        snprintf(text + 2 * i, 3, "%02x", (uint8_t)uuid.bytes[i]);
    return text;
}

/* Some releases leave a device's name for us to free, and others share it. Kept, it is no leak to a sanitizer. */
static void keep_device_name(const char *name)
{
    static const char *volatile names[MAX_DEVICES];
    static size_t count;
    names[count++ % COUNT_OF(names)] = name;
}

static void write_device(const CUpti_ActivityDevice4 *device)
{
    keep_device_name(device->name);
    /* The ids of hidden devices would collide with those that kernels carry. */
    if (!device->isCudaVisible)
        return;
    char uuid[UUID_TEXT_SIZE], mig_uuid[UUID_TEXT_SIZE];
    uint64_t row[CCT_DEVICE_WIDTH] = {
        [CCT_DEVICE_ID] = device->id,
        [CCT_DEVICE_NAME] = row_text(device->name),
        [CCT_DEVICE_UUID] = row_text(uuid_text(device->uuid, uuid)),
        [CCT_DEVICE_MIG_UUID] = row_text(device->isMigEnabled ? uuid_text(device->migUuid, mig_uuid) : NULL),
        [CCT_DEVICE_MAJOR] = device->computeCapabilityMajor,
        [CCT_DEVICE_MINOR] = device->computeCapabilityMinor,
        [CCT_DEVICE_SMS] = device->numMultiprocessors,
        [CCT_DEVICE_WARPS_PER_SM] = device->maxWarpsPerMultiprocessor,
        [CCT_DEVICE_BLOCKS_PER_SM] = device->maxBlocksPerMultiprocessor,
        [CCT_DEVICE_REGISTERS_PER_SM] = device->maxRegistersPerMultiprocessor,
        [CCT_DEVICE_SHARED_PER_SM] = device->maxSharedMemoryPerMultiprocessor,
        [CCT_DEVICE_REGISTERS_PER_BLOCK] = device->maxRegistersPerBlock,
        [CCT_DEVICE_THREADS_PER_BLOCK] = device->maxThreadsPerBlock,
        [CCT_DEVICE_COPY_ENGINES] = device->numMemcpyEngines,
        [CCT_DEVICE_MEMORY_BYTES] = device->globalMemorySize,
        [CCT_DEVICE_MEMORY_KB_PER_S] = device->globalMemoryBandwidth,
        [CCT_DEVICE_CLOCK_KHZ] = device->coreClockRate,
    };
    add_row(CCT_DEVICE, row);
}

/* Asked here because a context proves that the driver is up, and no callback may call it. */
static void write_attributes(uint32_t device)
{
    static const int driver_attributes[] = {
        [CCT_ATTRIBUTE_MPS] = DEVICE_ATTRIBUTE_MPS_ENABLED,
        [CCT_ATTRIBUTE_RESERVED_SHARED] = CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK,
        [CCT_ATTRIBUTE_SHARED_PER_BLOCK] = CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
    };
    CUresult (*get_attribute)(int *, int, CUdevice) = libraries_driver_function("cuDeviceGetAttribute");
    for (size_t key = 0; get_attribute && key < COUNT_OF(driver_attributes); key++) {
        int value;
        if (get_attribute(&value, driver_attributes[key], (CUdevice)device) == CUDA_SUCCESS)
            add_row(CCT_ATTRIBUTE, (uint64_t[CCT_ATTRIBUTE_WIDTH]){device, key, (uint32_t)value});
    }
}

static void write_context(const CUpti_ActivityContext *context)
{
    uint64_t row[CCT_CONTEXT_WIDTH] = {context->contextId, context->deviceId, context->nullStreamId};
    if (late_field(context, CONTEXT_IS_GREEN, 1, CUPTI_12_4)) {
        row[CCT_CONTEXT_PARENT] = late_field(context, CONTEXT_PARENT, 4, CUPTI_12_4);
        row[CCT_CONTEXT_SMS] = late_field(context, CONTEXT_SMS, 2, CUPTI_12_5);
    }
    add_row(CCT_CONTEXT, row);
    write_attributes(context->deviceId);
}

/* From 13.2 a green context has this record in place of a context's. */
static void write_green_context(const CUpti_Activity *record)
{
    add_row(CCT_CONTEXT, (uint64_t[CCT_CONTEXT_WIDTH]){
                             [CCT_CONTEXT_ID] = late_field(record, GREEN_CONTEXT_ID, 4, CUPTI_13_2),
                             [CCT_CONTEXT_DEVICE] = late_field(record, GREEN_CONTEXT_DEVICE, 4, CUPTI_13_2),
                             [CCT_CONTEXT_PARENT] = late_field(record, GREEN_CONTEXT_PARENT, 4, CUPTI_13_2),
                             [CCT_CONTEXT_SMS] = late_field(record, GREEN_CONTEXT_SMS, 2, CUPTI_13_2),
                         });
}

static void write_stream(const CUpti_ActivityStream *stream)
{
    add_row(CCT_STREAM,
            (uint64_t[CCT_STREAM_WIDTH]){stream->streamId, stream->contextId, stream->flag, stream->priority});
}

static CctOverheadKind overhead_kind(uint32_t cupti_kind)
{
    /* CUPTI numbers its kinds n << 16; most are missing from the oldest headers. */
    static const CctOverheadKind kinds[] = {
        CCT_OVERHEAD_COMPILER,       CCT_OVERHEAD_CUPTI_FLUSH,    CCT_OVERHEAD_CUPTI_INSTRUMENTATION,
        CCT_OVERHEAD_CUPTI_RESOURCE, CCT_OVERHEAD_MODULE_LOADING, CCT_OVERHEAD_FUNCTION_LOADING,
        CCT_OVERHEAD_QUEUE_FULL,     CCT_OVERHEAD_CUPTI_BUFFER,
    };
    return cupti_kind && cupti_kind >> 16 < COUNT_OF(kinds) ? kinds[cupti_kind >> 16] : CCT_OVERHEAD_OTHER;
}

static void write_overhead(const CUpti_ActivityOverhead *overhead)
{
    free((void *)(uintptr_t)late_field(overhead, OVERHEAD_DATA, sizeof(void *), CUPTI_12_4)); /* ours to free */
    uint64_t thread = overhead->objectKind == CUPTI_ACTIVITY_OBJECT_THREAD ? overhead->objectId.pt.threadId : 0;
    CctOverheadKind kind = overhead_kind(overhead->overheadKind);
    if (kind == CCT_OVERHEAD_CUPTI_FLUSH && thread == own_thread_id())
        return; /* our own timer, which would keep an idle program's trace growing */
    add_row(CCT_OVERHEAD,
            (uint64_t[CCT_OVERHEAD_WIDTH]){overhead->start, overhead->end - overhead->start,
                                           late_field(overhead, OVERHEAD_CORRELATION, 4, CUPTI_12_3), thread, kind});
}

void activity_records_write(const CUpti_Activity *record)
{
    switch ((int)record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        write_kernel((const void *)record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        write_copy((const void *)record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        write_peer_copy((const void *)record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        write_set((const void *)record);
        break;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        write_whole_graph((const void *)record);
        break;
    case CUPTI_ACTIVITY_KIND_DEVICE:
        write_device((const void *)record);
        break;
    case CUPTI_ACTIVITY_KIND_CONTEXT:
        write_context((const void *)record);
        break;
    case KIND_GREEN_CONTEXT:
        write_green_context(record);
        break;
    case CUPTI_ACTIVITY_KIND_STREAM:
        write_stream((const void *)record);
        break;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        write_overhead((const void *)record);
        break;
    default:
        break;
    }
}
