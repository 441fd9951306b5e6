#include "data/transfers.h"

#include "core/clock.h"
#include "core/own_memory.h"
#include "data/tensor_maps.h"

#include <cupti.h>
#include <pthread.h>

enum {
    MAX_ARRIVING = 256,     /* copies whose hashes wait for the host to wait; older ones get none */
    MAX_ROWS = 1 << 20,     /* of a pitched copy; a higher one is supposed to cover its gaps */
    MAX_SEARCHED = 1 << 18, /* bytes: thousands of maps; a larger upload is data */
    HASH_LANES = 4,
    HASH_PIECE = 1 << 18 /* bytes read at a time */
};

/* A copy to or from pinned memory, which happens after its call. */
typedef struct {
    Footprint footprint;
    const Context *context;
    uint64_t time, address, size;
    uint32_t stream;
    bool is_upload, is_spoiled;
} Arriving;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST(Arriving) arriving;

uint8_t transfers_stream_place(const char *name)
{
#define STREAM_OF(call) offsetof(call##_params, hStream) + 1
#define WORD(n) (8 * (n) + 1)
    static const struct {
        const char *prefix;
        uint8_t place;
    } calls[] = {
        {"cuMemcpyPeerAsync", STREAM_OF(cuMemcpyPeerAsync)},
        {"cuMemcpyHtoAAsync", STREAM_OF(cuMemcpyHtoAAsync_v2)},
        {"cuMemcpyAtoHAsync", STREAM_OF(cuMemcpyAtoHAsync_v2)},
        {"cuMemcpyBatchAsync_v2", WORD(7)},
        {"cuMemcpyBatchAsync", WORD(8)},
        {"cuMemcpy3DBatchAsync_v2", WORD(3)},
        {"cuMemcpy3DBatchAsync", WORD(4)},
        {"cuMemcpy3DWithAttributesAsync", WORD(2)},
        {"cuMemcpyWithAttributesAsync", WORD(4)},
        {"cuMemcpy2D", STREAM_OF(cuMemcpy2DAsync_v2)},
        {"cuMemcpy3D", STREAM_OF(cuMemcpy3DAsync_v2)},
        {"cuMemcpy", STREAM_OF(cuMemcpyAsync)},
        {"cuMemsetD2D", STREAM_OF(cuMemsetD2D8Async)},
        {"cuMemset", STREAM_OF(cuMemsetD8Async)},
    };
    for (size_t i = 0; i < COUNT_OF(calls) && strstr(name, "Async"); i++)
        if (strncmp(name, calls[i].prefix, strlen(calls[i].prefix)) == 0)
            return calls[i].place;
    return 0;
}

static Operation *operation_of(Call *call, CUgraphNode node)
{
    Operation *last = call->operations.count ? &call->operations.items[call->operations.count - 1] : NULL;
    if (last && last->table == CCT_TRANSFER && last->node == node)
        return last;
    if ((last = call_add_operation(call, CCT_TRANSFER)))
        last->node = node;
    return last;
}

typedef struct {
    uint64_t address, width, height, pitch; /* bytes, but for the height */
    bool is_on_host, is_deep;
} Side;

static CctMemory add_side(Footprint *footprint, Side side, CctAccessMode mode)
{
    Object object = objects_find(side.address, footprint->moment);
    /* No patch sees a kernel read __constant__ memory, which cannot be told from a module's other variables. */
    if (!side.address)
        footprint->hidden |= CCT_HIDDEN_ARRAY;
    else if (mode == CCT_ACCESS_WRITE && (object.id ? object.kind == CCT_OBJECT_STATIC : !side.is_on_host))
        footprint->hidden |= CCT_HIDDEN_SYMBOL;

    if (side.is_deep && !object.id)
        footprint->hidden |= CCT_HIDDEN_OVERFLOW;
    else if (side.is_deep) /* the distance between its slices is not reported */
        footprint_add(footprint, side.address, object.end - side.address, mode, CCT_BASIS_SUPPOSED);
    else if (side.height > MAX_ROWS && side.pitch != side.width)
        footprint_add(footprint, side.address, (side.height - 1) * side.pitch + side.width, mode, CCT_BASIS_SUPPOSED);
    else if (side.address && (side.height <= 1 || side.pitch == side.width))
        footprint_add(footprint, side.address, side.width * (side.height ? side.height : 1), mode, CCT_BASIS_CALL);
    else
        for (uint64_t row = 0; side.address && row < side.height; row++)
            footprint_add(footprint, side.address + row * side.pitch, side.width, mode, CCT_BASIS_CALL);

    if (!object.id)
        return side.is_on_host ? CCT_MEMORY_PAGEABLE : side.address ? CCT_MEMORY_DEVICE_STATIC : CCT_MEMORY_ARRAY;
    return object.kind == CCT_OBJECT_PINNED    ? CCT_MEMORY_PINNED
           : object.kind == CCT_OBJECT_MANAGED ? CCT_MEMORY_MANAGED
           : object.kind == CCT_OBJECT_STATIC  ? CCT_MEMORY_DEVICE_STATIC
                                               : CCT_MEMORY_DEVICE;
}

static void add_copy(Operation *operation, const Sanitizer_MemcpyData *copy)
{
    static const CctTransferKind kinds[] = {
        [SANITIZER_MEMCPY_DIRECTION_HOST_TO_HOST] = CCT_TRANSFER_ON_HOST,
        [SANITIZER_MEMCPY_DIRECTION_HOST_TO_DEVICE] = CCT_TRANSFER_UPLOAD,
        [SANITIZER_MEMCPY_DIRECTION_DEVICE_TO_HOST] = CCT_TRANSFER_DOWNLOAD,
        [SANITIZER_MEMCPY_DIRECTION_DEVICE_TO_DEVICE] = CCT_TRANSFER_ON_DEVICE,
    };
    uint64_t *row = operation->row;
    CctTransferKind kind = (size_t)copy->direction < COUNT_OF(kinds) ? kinds[copy->direction] : CCT_TRANSFER_OTHER;
    bool is_flat = copy->height <= 1 && copy->depth <= 1;
    Side source = {copy->srcAddress,
                   is_flat ? copy->size : copy->width,
                   copy->height,
                   copy->srcPitch,
                   kind == CCT_TRANSFER_UPLOAD || kind == CCT_TRANSFER_ON_HOST,
                   copy->depth > 1};
    Side destination = {copy->dstAddress,
                        source.width,
                        copy->height,
                        copy->dstPitch,
                        kind == CCT_TRANSFER_DOWNLOAD || kind == CCT_TRANSFER_ON_HOST,
                        copy->depth > 1};
    operation->host_address = !is_flat || row[CCT_TRANSFER_BYTES] ? 0
                              : kind == CCT_TRANSFER_UPLOAD       ? source.address
                              : kind == CCT_TRANSFER_DOWNLOAD     ? destination.address
                                                                  : 0;
    bool is_peer =
        kind == CCT_TRANSFER_ON_DEVICE && copy->srcContext && copy->dstContext && copy->srcContext != copy->dstContext;
    row[CCT_TRANSFER_KIND] = is_peer ? CCT_TRANSFER_PEER : kind;
    row[CCT_TRANSFER_BYTES] += copy->size;
    row[CCT_TRANSFER_SOURCE] = add_side(&operation->work.footprint, source, CCT_ACCESS_READ);
    row[CCT_TRANSFER_DESTINATION] = add_side(&operation->work.footprint, destination, CCT_ACCESS_WRITE);
}

void transfers_on_copy(Call *call, CUgraphNode node, const Sanitizer_MemcpyData *copy)
{
    Operation *operation = operation_of(call, node);
    if (operation && node && !copy->size)
        operation->work.footprint.hidden |= CCT_HIDDEN_GRAPH;
    else if (operation)
        add_copy(operation, copy);
}

/* 0 for an array. */
static uint64_t corner(CUmemorytype type, const void *host, CUdeviceptr device, uint64_t offset, bool *is_on_host)
{
    uint64_t address = type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device;
    Object object = objects_find(address, objects_now());
    *is_on_host = object.id ? object.kind == CCT_OBJECT_PINNED : type == CU_MEMORYTYPE_HOST;
    return type == CU_MEMORYTYPE_ARRAY ? 0 : address + offset;
}

void transfers_complete_node(Operation *operation, const CUDA_MEMCPY3D *node)
{
    bool from_host, to_host;
    Sanitizer_MemcpyData copy = {
        .srcAddress =
            corner(node->srcMemoryType, node->srcHost, node->srcDevice,
                   (node->srcZ * node->srcHeight + node->srcY) * node->srcPitch + node->srcXInBytes, &from_host),
        .dstAddress =
            corner(node->dstMemoryType, node->dstHost, node->dstDevice,
                   (node->dstZ * node->dstHeight + node->dstY) * node->dstPitch + node->dstXInBytes, &to_host),
        .size = node->WidthInBytes * node->Height * node->Depth,
        .width = node->WidthInBytes,
        .height = node->Height,
        .depth = node->Depth,
        .srcPitch = node->srcPitch,
        .dstPitch = node->dstPitch};
    copy.direction =
        from_host ? (to_host ? SANITIZER_MEMCPY_DIRECTION_HOST_TO_HOST : SANITIZER_MEMCPY_DIRECTION_HOST_TO_DEVICE)
                  : (to_host ? SANITIZER_MEMCPY_DIRECTION_DEVICE_TO_HOST : SANITIZER_MEMCPY_DIRECTION_DEVICE_TO_DEVICE);
    if (operation->row[CCT_TRANSFER_BYTES] || !copy.size)
        return;
    operation->work.footprint.hidden &= ~(uint32_t)CCT_HIDDEN_GRAPH;
    transfers_search(&copy);
    add_copy(operation, &copy);
    operation->host_address = 0; /* other nodes may write it at any time */
}

void transfers_on_set(Call *call, CUgraphNode node, const Sanitizer_MemsetData *set)
{
    Operation *operation = operation_of(call, node);
    if (!operation)
        return;
    Side side = {set->address, set->width * (set->elementSize ? set->elementSize : 1), set->height, set->pitch, false,
                 false};
    operation->row[CCT_TRANSFER_KIND] = CCT_TRANSFER_SET;
    operation->row[CCT_TRANSFER_BYTES] += side.width * (side.height ? side.height : 1);
    operation->row[CCT_TRANSFER_DESTINATION] = add_side(&operation->work.footprint, side, CCT_ACCESS_WRITE);
}

/* The Sanitizer reports no copy to or from an array. */
void transfers_add_unreported(Call *call, CUstream stream)
{
    const char *form = call->name + strlen("cuMemcpy");
    const void *pitched = *(const void *const *)call->parameters;
    CUmemorytype source = CU_MEMORYTYPE_DEVICE, destination = CU_MEMORYTYPE_DEVICE;
    uint64_t bytes = 0;
    bool is_batch = strstr(form, "Batch") || strstr(form, "WithAttributes");
    if (!is_batch && strncmp(form, "2D", 2) == 0) {
        const CUDA_MEMCPY2D *copy = pitched;
        source = copy->srcMemoryType, destination = copy->dstMemoryType, bytes = copy->WidthInBytes * copy->Height;
    } else if (!is_batch && strncmp(form, "3D", 2) == 0) { /* that between peers has these at the same places */
        const CUDA_MEMCPY3D *copy = pitched;
        source = copy->srcMemoryType, destination = copy->dstMemoryType,
        bytes = copy->WidthInBytes * copy->Height * copy->Depth;
    } else if (*form && strncmp(form + 1, "to", 2) == 0) {
        source = form[0] == 'A' ? CU_MEMORYTYPE_ARRAY : form[0] == 'H' ? CU_MEMORYTYPE_HOST : source;
        destination = form[3] == 'A' ? CU_MEMORYTYPE_ARRAY : form[3] == 'H' ? CU_MEMORYTYPE_HOST : destination;
        bytes = ((const uint64_t *)call->parameters)[2 + (form[0] == 'A') + (form[3] == 'A')];
    }
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (call->operations.count ||
        !(is_batch || (bytes && (source == CU_MEMORYTYPE_ARRAY || destination == CU_MEMORYTYPE_ARRAY))) ||
        (stream && (nvidia.cuStreamIsCapturing(stream, &status) || status != CU_STREAM_CAPTURE_STATUS_NONE)))
        return;
    Operation *operation = operation_of(call, NULL);
    if (!operation)
        return;
    operation->row[CCT_TRANSFER_KIND] = source == CU_MEMORYTYPE_HOST        ? CCT_TRANSFER_UPLOAD
                                        : destination == CU_MEMORYTYPE_HOST ? CCT_TRANSFER_DOWNLOAD
                                                                            : CCT_TRANSFER_ON_DEVICE;
    operation->row[CCT_TRANSFER_BYTES] = bytes;
    operation->work.footprint.hidden = is_batch ? CCT_HIDDEN_OVERFLOW : CCT_HIDDEN_ARRAY;
}

/* 0 if the bytes cannot be read: another thread may have freed them. */
static uint64_t hash_of(uint64_t address, uint64_t size)
{
    unsigned long long lanes[HASH_LANES] = {1, 2, 3, 4}, hash = size;
    const size_t round = sizeof lanes, room = size < HASH_PIECE ? (size + round - 1) / round * round : HASH_PIECE;
    uint64_t *piece = size ? malloc(room) : NULL, done = 0;
    for (size_t length = 0; piece && done < size; done += length) {
        length = size - done < room ? size - done : room;
        memset((char *)piece + length, 0, room - length);
        if (!own_memory_read(piece, address + done, length))
            break;
        for (size_t i = 0; i < (length + round - 1) / round * HASH_LANES; i++)
            lanes[i % HASH_LANES] = map_mix(lanes[i % HASH_LANES], piece[i]);
    }
    free(piece);
    for (size_t i = 0; i < HASH_LANES; i++)
        hash = map_mix(hash, lanes[i]);
    return size && done == size ? hash | 1 : 0;
}

void transfers_search(const Sanitizer_MemcpyData *copy)
{
    uint64_t *words = copy->direction == SANITIZER_MEMCPY_DIRECTION_HOST_TO_DEVICE &&
                              copy->size >= sizeof(CUtensorMap) && copy->size <= MAX_SEARCHED
                          ? malloc(copy->size)
                          : NULL;
    if (words && own_memory_read(words, copy->srcAddress, copy->size))
        tensor_maps_on_upload(words, copy->size / sizeof *words);
    free(words);
}

/* An upload's bytes are known only if they were the same before and after it. */
static void settle(Arriving *copy, bool has_arrived)
{
    uint64_t hash = has_arrived && !copy->is_spoiled ? hash_of(copy->address, copy->size) : 0;
    copy->footprint.hash = !copy->is_upload || hash == copy->footprint.hash ? hash : 0;
    footprint_write(&copy->footprint);
}

static void keep_until_arrival(Arriving copy)
{
    pthread_mutex_lock(&lock);
    LIST_EACH (earlier, arriving) {
        bool overlaps = earlier->address < copy.address + copy.size && copy.address < earlier->address + earlier->size;
        earlier->is_spoiled |= overlaps && !copy.is_upload;
    }
    if (arriving.count == MAX_ARRIVING) {
        settle(arriving.items, false);
        memmove(arriving.items, arriving.items + 1, --arriving.count * sizeof copy);
    }
    if (!LIST_ADD(arriving, copy))
        settle(&copy, false);
    pthread_mutex_unlock(&lock);
}

void transfers_finish(const Call *call, Operation *operation)
{
    Footprint *footprint = &operation->work.footprint;
    uint64_t address = operation->host_address, size = operation->row[CCT_TRANSFER_BYTES];
    bool is_upload = operation->row[CCT_TRANSFER_KIND] == CCT_TRANSFER_UPLOAD;
    uint64_t memory = operation->row[is_upload ? CCT_TRANSFER_SOURCE : CCT_TRANSFER_DESTINATION];
    bool is_done = call->kind->kind == CCT_CALL_COPY_BLOCKING || (memory == CCT_MEMORY_PAGEABLE && !operation->node);
    if (strstr(call->name, "Batch")) /* older Sanitizers report only some of its copies */
        footprint->hidden |= CCT_HIDDEN_OVERFLOW;
    if (memory != CCT_MEMORY_PAGEABLE && memory != CCT_MEMORY_PINNED)
        address = 0;
    if (address && (is_done || is_upload))
        footprint->hash = hash_of(address, size);
    if (address && !is_done)
        keep_until_arrival(
            (Arriving){*footprint, call->context, clock_now(), address, size, call->stream, is_upload, false});
    else
        footprint_write(footprint);
}

void transfers_note_wait(const Context *context, uint32_t stream, uint64_t time)
{
    pthread_mutex_lock(&lock);
    size_t kept = 0;
    LIST_EACH (copy, arriving) {
        bool has_arrived = copy->time < time && (stream ? copy->stream == stream : copy->context == context);
        if (has_arrived || !context)
            settle(copy, has_arrived);
        else
            arriving.items[kept++] = *copy;
    }
    arriving.count = kept;
    pthread_mutex_unlock(&lock);
}
