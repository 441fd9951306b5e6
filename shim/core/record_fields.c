#include "core/record_fields.h"

#include "core/base.h"
#include "core/cupti_layout.h"

#include <cupti.h>

/* `name` is NVIDIA's for `id`, and `make test-versions` holds the two together. */
// clang-format off
#define FIELD(name, id, type, member) {id, offsetof(CUpti_Activity##type, member), sizeof((CUpti_Activity##type *)0)->member}
#define LATE_FIELD(name, id, offset, size) {id, offset, size}
// clang-format on

static const RecordField kernel[] = {
    /* CUPTI fills the two halves of this byte the other way round from what its header says. */
    LATE_FIELD(KERNEL_FIELD_CACHE_CONFIG_REQUESTED, 1, RECORD_SPARE_BYTE, 1),
    FIELD(KERNEL_FIELD_CACHE_CONFIG_EXECUTED, 2, Kernel8, cacheConfig.both),
    FIELD(KERNEL_FIELD_REGISTERS_PER_THREAD, 4, Kernel8, registersPerThread),
    FIELD(KERNEL_FIELD_START, 7, Kernel8, start),
    FIELD(KERNEL_FIELD_END, 8, Kernel8, end),
    FIELD(KERNEL_FIELD_DEVICE_ID, 10, Kernel8, deviceId),
    FIELD(KERNEL_FIELD_CONTEXT_ID, 11, Kernel8, contextId),
    FIELD(KERNEL_FIELD_STREAM_ID, 12, Kernel8, streamId),
    FIELD(KERNEL_FIELD_GRID_X, 13, Kernel8, gridX),
    FIELD(KERNEL_FIELD_GRID_Y, 14, Kernel8, gridY),
    FIELD(KERNEL_FIELD_GRID_Z, 15, Kernel8, gridZ),
    FIELD(KERNEL_FIELD_BLOCK_X, 16, Kernel8, blockX),
    FIELD(KERNEL_FIELD_BLOCK_Y, 17, Kernel8, blockY),
    FIELD(KERNEL_FIELD_BLOCK_Z, 18, Kernel8, blockZ),
    FIELD(KERNEL_FIELD_STATIC_SHARED_MEMORY, 19, Kernel8, staticSharedMemory),
    FIELD(KERNEL_FIELD_DYNAMIC_SHARED_MEMORY, 20, Kernel8, dynamicSharedMemory),
    FIELD(KERNEL_FIELD_LOCAL_MEMORY_PER_THREAD, 21, Kernel8, localMemoryPerThread),
    FIELD(KERNEL_FIELD_CORRELATION_ID, 22, Kernel8, correlationId),
    FIELD(KERNEL_FIELD_NAME, 24, Kernel8, name),
    FIELD(KERNEL_FIELD_LAUNCH_TYPE, 27, Kernel8, launchType),
    FIELD(KERNEL_FIELD_IS_SHARED_MEMORY_CARVEOUT_REQUESTED, 28, Kernel8, isSharedMemoryCarveoutRequested),
    FIELD(KERNEL_FIELD_SHARED_MEMORY_CARVEOUT_REQUESTED, 29, Kernel8, sharedMemoryCarveoutRequested),
    FIELD(KERNEL_FIELD_SHARED_MEMORY_EXECUTED, 30, Kernel8, sharedMemoryExecuted),
    FIELD(KERNEL_FIELD_GRAPH_NODE_ID, 31, Kernel8, graphNodeId),
    FIELD(KERNEL_FIELD_GRAPH_ID, 33, Kernel8, graphId),
    FIELD(KERNEL_FIELD_CHANNEL_ID, 35, Kernel8, channelID),
    FIELD(KERNEL_FIELD_CHANNEL_TYPE, 36, Kernel8, channelType),
    FIELD(KERNEL_FIELD_CLUSTER_X, 37, Kernel8, clusterX),
    FIELD(KERNEL_FIELD_CLUSTER_Y, 38, Kernel8, clusterY),
    FIELD(KERNEL_FIELD_CLUSTER_Z, 39, Kernel8, clusterZ),
    FIELD(KERNEL_FIELD_LOCAL_MEMORY_TOTAL, 41, Kernel8, localMemoryTotal_v2),
    LATE_FIELD(KERNEL_FIELD_MAX_ACTIVE_CLUSTERS, 43, KERNEL_MAX_ACTIVE_CLUSTERS, 4),
};

static const RecordField copy[] = {
    FIELD(MEMCPY_FIELD_COPY_KIND, 1, Memcpy5, copyKind),
    FIELD(MEMCPY_FIELD_SRC_KIND, 2, Memcpy5, srcKind),
    FIELD(MEMCPY_FIELD_DST_KIND, 3, Memcpy5, dstKind),
    FIELD(MEMCPY_FIELD_BYTES, 5, Memcpy5, bytes),
    FIELD(MEMCPY_FIELD_START, 6, Memcpy5, start),
    FIELD(MEMCPY_FIELD_END, 7, Memcpy5, end),
    FIELD(MEMCPY_FIELD_DEVICE_ID, 8, Memcpy5, deviceId),
    FIELD(MEMCPY_FIELD_CONTEXT_ID, 9, Memcpy5, contextId),
    FIELD(MEMCPY_FIELD_STREAM_ID, 10, Memcpy5, streamId),
    FIELD(MEMCPY_FIELD_CORRELATION_ID, 11, Memcpy5, correlationId),
    FIELD(MEMCPY_FIELD_GRAPH_NODE_ID, 12, Memcpy5, graphNodeId),
    FIELD(MEMCPY_FIELD_GRAPH_ID, 13, Memcpy5, graphId),
    FIELD(MEMCPY_FIELD_CHANNEL_ID, 14, Memcpy5, channelID),
    FIELD(MEMCPY_FIELD_CHANNEL_TYPE, 15, Memcpy5, channelType),
};

static const RecordField peer_copy[] = {
    FIELD(MEMCPY2_FIELD_SRC_KIND, 2, MemcpyPtoP4, srcKind),
    FIELD(MEMCPY2_FIELD_DST_KIND, 3, MemcpyPtoP4, dstKind),
    FIELD(MEMCPY2_FIELD_BYTES, 5, MemcpyPtoP4, bytes),
    FIELD(MEMCPY2_FIELD_START, 6, MemcpyPtoP4, start),
    FIELD(MEMCPY2_FIELD_END, 7, MemcpyPtoP4, end),
    FIELD(MEMCPY2_FIELD_DEVICE_ID, 8, MemcpyPtoP4, deviceId),
    FIELD(MEMCPY2_FIELD_CONTEXT_ID, 9, MemcpyPtoP4, contextId),
    FIELD(MEMCPY2_FIELD_STREAM_ID, 10, MemcpyPtoP4, streamId),
    FIELD(MEMCPY2_FIELD_SRC_DEVICE_ID, 11, MemcpyPtoP4, srcDeviceId),
    FIELD(MEMCPY2_FIELD_DST_DEVICE_ID, 13, MemcpyPtoP4, dstDeviceId),
    FIELD(MEMCPY2_FIELD_CORRELATION_ID, 15, MemcpyPtoP4, correlationId),
    FIELD(MEMCPY2_FIELD_GRAPH_NODE_ID, 16, MemcpyPtoP4, graphNodeId),
    FIELD(MEMCPY2_FIELD_GRAPH_ID, 17, MemcpyPtoP4, graphId),
    FIELD(MEMCPY2_FIELD_CHANNEL_ID, 18, MemcpyPtoP4, channelID),
    FIELD(MEMCPY2_FIELD_CHANNEL_TYPE, 19, MemcpyPtoP4, channelType),
};

static const RecordField set[] = {
    FIELD(MEMSET_FIELD_BYTES, 2, Memset4, bytes),
    FIELD(MEMSET_FIELD_START, 3, Memset4, start),
    FIELD(MEMSET_FIELD_END, 4, Memset4, end),
    FIELD(MEMSET_FIELD_DEVICE_ID, 5, Memset4, deviceId),
    FIELD(MEMSET_FIELD_CONTEXT_ID, 6, Memset4, contextId),
    FIELD(MEMSET_FIELD_STREAM_ID, 7, Memset4, streamId),
    FIELD(MEMSET_FIELD_CORRELATION_ID, 8, Memset4, correlationId),
    FIELD(MEMSET_FIELD_MEMORY_KIND, 10, Memset4, memoryKind),
    FIELD(MEMSET_FIELD_GRAPH_NODE_ID, 11, Memset4, graphNodeId),
    FIELD(MEMSET_FIELD_GRAPH_ID, 12, Memset4, graphId),
    FIELD(MEMSET_FIELD_CHANNEL_ID, 13, Memset4, channelID),
    FIELD(MEMSET_FIELD_CHANNEL_TYPE, 14, Memset4, channelType),
};

static const RecordField graph[] = {
    FIELD(GRAPH_TRACE_FIELD_CORRELATION_ID, 1, GraphTrace, correlationId),
    FIELD(GRAPH_TRACE_FIELD_START, 2, GraphTrace, start),
    FIELD(GRAPH_TRACE_FIELD_END, 3, GraphTrace, end),
    FIELD(GRAPH_TRACE_FIELD_DEVICE_ID, 4, GraphTrace, deviceId),
    FIELD(GRAPH_TRACE_FIELD_GRAPH_ID, 5, GraphTrace, graphId),
    FIELD(GRAPH_TRACE_FIELD_CONTEXT_ID, 6, GraphTrace, contextId),
    FIELD(GRAPH_TRACE_FIELD_STREAM_ID, 7, GraphTrace, streamId),
};

static const RecordField device[] = {
    FIELD(DEVICE_FIELD_GLOBAL_MEMORY_BANDWIDTH, 2, Device4, globalMemoryBandwidth),
    FIELD(DEVICE_FIELD_GLOBAL_MEMORY_SIZE, 3, Device4, globalMemorySize),
    FIELD(DEVICE_FIELD_CORE_CLOCK_RATE, 7, Device4, coreClockRate),
    FIELD(DEVICE_FIELD_NUM_MEMCPY_ENGINES, 8, Device4, numMemcpyEngines),
    FIELD(DEVICE_FIELD_NUM_MULTIPROCESSORS, 9, Device4, numMultiprocessors),
    FIELD(DEVICE_FIELD_MAX_WARPS_PER_MULTIPROCESSOR, 11, Device4, maxWarpsPerMultiprocessor),
    FIELD(DEVICE_FIELD_MAX_BLOCKS_PER_MULTIPROCESSOR, 12, Device4, maxBlocksPerMultiprocessor),
    FIELD(DEVICE_FIELD_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 13, Device4, maxSharedMemoryPerMultiprocessor),
    FIELD(DEVICE_FIELD_MAX_REGISTERS_PER_MULTIPROCESSOR, 14, Device4, maxRegistersPerMultiprocessor),
    FIELD(DEVICE_FIELD_MAX_REGISTERS_PER_BLOCK, 15, Device4, maxRegistersPerBlock),
    FIELD(DEVICE_FIELD_MAX_THREADS_PER_BLOCK, 17, Device4, maxThreadsPerBlock),
    FIELD(DEVICE_FIELD_COMPUTE_CAPABILITY_MAJOR, 24, Device4, computeCapabilityMajor),
    FIELD(DEVICE_FIELD_COMPUTE_CAPABILITY_MINOR, 25, Device4, computeCapabilityMinor),
    FIELD(DEVICE_FIELD_ID, 26, Device4, id),
    FIELD(DEVICE_FIELD_UUID, 28, Device4, uuid),
    FIELD(DEVICE_FIELD_NAME, 29, Device4, name),
    FIELD(DEVICE_FIELD_IS_CUDA_VISIBLE, 30, Device4, isCudaVisible),
    FIELD(DEVICE_FIELD_IS_MIG_ENABLED, 31, Device4, isMigEnabled),
    FIELD(DEVICE_FIELD_MIG_UUID, 34, Device4, migUuid),
};

static const RecordField context[] = {
    FIELD(CONTEXT_FIELD_CONTEXT_ID, 1, Context, contextId),
    FIELD(CONTEXT_FIELD_DEVICE_ID, 2, Context, deviceId),
    FIELD(CONTEXT_FIELD_NULL_STREAM_ID, 4, Context, nullStreamId),
    LATE_FIELD(CONTEXT_FIELD_PARENT_CONTEXT_ID, 5, CONTEXT_PARENT, 4),
    LATE_FIELD(CONTEXT_FIELD_IS_GREEN_CONTEXT, 6, CONTEXT_IS_GREEN, 1),
    LATE_FIELD(CONTEXT_FIELD_NUM_MULTIPROCESSORS, 7, CONTEXT_SMS, 2),
};

static const RecordField green_context[] = {
    LATE_FIELD(GREEN_CONTEXT_FIELD_CONTEXT_ID, 1, GREEN_CONTEXT_ID, 4),
    LATE_FIELD(GREEN_CONTEXT_FIELD_PARENT_CONTEXT_ID, 2, GREEN_CONTEXT_PARENT, 4),
    LATE_FIELD(GREEN_CONTEXT_FIELD_DEVICE_ID, 3, GREEN_CONTEXT_DEVICE, 4),
    LATE_FIELD(GREEN_CONTEXT_FIELD_NUM_MULTIPROCESSORS, 4, GREEN_CONTEXT_SMS, 2),
};

static const RecordField stream[] = {
    FIELD(STREAM_FIELD_CONTEXT_ID, 1, Stream, contextId),
    FIELD(STREAM_FIELD_STREAM_ID, 2, Stream, streamId),
    FIELD(STREAM_FIELD_PRIORITY, 3, Stream, priority),
    FIELD(STREAM_FIELD_FLAG, 4, Stream, flag),
};

static const RecordField overhead[] = {
    FIELD(OVERHEAD_FIELD_OVERHEAD_KIND, 1, Overhead, overheadKind),
    FIELD(OVERHEAD_FIELD_THREAD_ID, 3, Overhead, objectId.pt.threadId),
    FIELD(OVERHEAD_FIELD_START, 4, Overhead, start),
    FIELD(OVERHEAD_FIELD_END, 5, Overhead, end),
    LATE_FIELD(OVERHEAD_FIELD_CORRELATION_ID, 6, OVERHEAD_CORRELATION, 4),
    LATE_FIELD(OVERHEAD_FIELD_OVERHEAD_DATA, 7, OVERHEAD_DATA, sizeof(void *)),
};

RecordFields record_fields_of(unsigned kind)
{
    static const RecordFields kinds[RECORD_KIND_LIMIT] = {
        [CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] = {kernel, COUNT_OF(kernel)},
        [CUPTI_ACTIVITY_KIND_MEMCPY] = {copy, COUNT_OF(copy)},
        [CUPTI_ACTIVITY_KIND_MEMCPY2] = {peer_copy, COUNT_OF(peer_copy)},
        [CUPTI_ACTIVITY_KIND_MEMSET] = {set, COUNT_OF(set)},
        [CUPTI_ACTIVITY_KIND_GRAPH_TRACE] = {graph, COUNT_OF(graph)},
        [CUPTI_ACTIVITY_KIND_DEVICE] = {device, COUNT_OF(device)},
        [CUPTI_ACTIVITY_KIND_CONTEXT] = {context, COUNT_OF(context)},
        [KIND_GREEN_CONTEXT] = {green_context, COUNT_OF(green_context)},
        [CUPTI_ACTIVITY_KIND_STREAM] = {stream, COUNT_OF(stream)},
        [CUPTI_ACTIVITY_KIND_OVERHEAD] = {overhead, COUNT_OF(overhead)},
    };
    return kind < RECORD_KIND_LIMIT ? kinds[kind] : (RecordFields){0};
}
