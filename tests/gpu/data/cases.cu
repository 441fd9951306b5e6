// Pairs of operations whose relation is hard to see. Each pair lies in an NVTX range named "NAME: conflict" or
// "NAME: independent". The arguments name groups of them. Prints a sum of every buffer.
#include "kernels.cuh"

#include <nvtx3/nvToolsExt.h>

#include <cstring>
#include <functional>
#include <string>
#include <vector>

using Work = std::function<void()>;

static cudaStream_t stream;
static int *a, *b, *c, *pinned; // the first three lie side by side
static unsigned long long sum;

#define RUN(kernel, ...) kernel<<<1, THREADS, 0, stream>>>(__VA_ARGS__)
#define DO(...) [&] { __VA_ARGS__; }

static void pair(const std::string &name, bool conflicts, const Work &first, const Work &second = [] {})
{
    nvtxRangePushA((name + (conflicts ? ": conflict" : ": independent")).c_str());
    first();
    second();
    nvtxRangePop();
    CHECK(cudaDeviceSynchronize());
    std::vector<int> words(3 * WORDS);
    CHECK(cudaMemcpy(words.data(), a, 3 * BYTES, cudaMemcpyDeviceToHost));
    for (int word : words)
        sum = sum * 31 + word;
}

// `write` fills `a`, and must conflict with a reader of that, in either order, and with no reader of another buffer.
static void writer(const std::string &name, const Work &write)
{
    pair(name + ", then a reader", true, write, DO(RUN(copy, c, a, WORDS)));
    pair(name + ", after a reader", true, DO(RUN(copy, c, a, WORDS)), write);
    pair(name + ", then a stranger", false, write, DO(RUN(copy, c, b, WORDS)));
}

// `read` reads `a` into `c`.
static void reader(const std::string &name, const Work &read)
{
    pair(name + ", then a writer", true, read, DO(RUN(fill, a, WORDS, 2)));
    pair(name + ", after a writer", true, DO(RUN(fill, a, WORDS, 3)), read);
    pair(name + ", then a stranger", false, read, DO(RUN(fill, b, WORDS, 4)));
    pair(name + ", then a reader", false, read, DO(RUN(copy, b, a, WORDS)));
}

template <typename T> static T *on_device(const T &value)
{
    T *copy;
    CHECK(cudaMalloc(&copy, sizeof value));
    CHECK(cudaMemcpy(copy, &value, sizeof value, cudaMemcpyHostToDevice));
    return copy;
}

static void pointers()
{
    int **table = on_device(a);
    CHECK(cudaMemcpyToSymbol(constant_pointer, &a, sizeof a));
    writer("a pointer table", DO(RUN(fill_through_table, table, 0)));
    writer("a pointer in constant memory", DO(RUN(fill_through_constant)));
    writer("a pointer to the end", DO(RUN(fill_from_end, a + WORDS)));
    writer("a packed struct", DO(RUN(fill_packed, Packed{0, a})));
    writer("const_cast", DO(RUN(fill_const, a)));
    writer("an unused argument", DO(RUN(fill_unless, a, b, false)));
    writer("an atomic sum", DO(RUN(add_atomically, a)));
    writer("an atomic exchange", DO(RUN(exchange, a)));
    writer("one byte", DO(RUN(fill_one_byte, (char *)a + BYTES - 1)));
    writer("a generic address", DO(RUN(fill_generically, a, true)));
    writer("the last thread", DO(fill_in_last_thread<<<5000, 33, 0, stream>>>(a)));
    reader("cp.async", DO(RUN(copy_asynchronously, c, a)));
    pair("a __device__ array", true, DO(RUN(fill_variable)), DO(RUN(read_variable, c)));
    pair("a __device__ array and a stranger", false, DO(RUN(fill_variable)), DO(RUN(copy, c, b, WORDS)));
    Work set_constant =
        DO(CHECK(cudaMemcpyToSymbolAsync(constant_value, pinned, sizeof(int), 0, cudaMemcpyHostToDevice, stream)));
    pair("a constant, then its reader", true, set_constant, DO(RUN(read_constant, c)));
    pair("a constant, after its reader", true, DO(RUN(read_constant, c)), set_constant);
    pair("halves", false, DO(RUN(fill, a, WORDS / 2, 0)), DO(RUN(fill, a + WORDS / 2, WORDS / 2, 0)));
    pair("halves that share a word", true, DO(RUN(fill, a, WORDS / 2 + 1, 0)),
         DO(RUN(fill, a + WORDS / 2, WORDS / 2, 0)));
    pair("columns", false, DO(RUN(fill_columns, a, 0, 16)), DO(RUN(fill_columns, a, 16, 16)));
    pair("columns that overlap", true, DO(RUN(fill_columns, a, 0, 17)), DO(RUN(fill_columns, a, 16, 16)));
    pair("a shared input", false, DO(RUN(copy, b, a, WORDS)), DO(RUN(copy, c, a, WORDS)));
}

static void transfers()
{
    const size_t pitch = SIDE * sizeof(int);
    static int pageable[WORDS];
    writer("an upload", DO(CHECK(cudaMemcpyAsync(a, pinned, BYTES, cudaMemcpyDefault, stream))));
    writer("a pageable upload", DO(CHECK(cudaMemcpyAsync(a, pageable, BYTES, cudaMemcpyHostToDevice, stream))));
    writer("a small upload", DO(CHECK(cudaMemcpyAsync(a + 9, pageable, 4, cudaMemcpyHostToDevice, stream))));
    writer("a set", DO(CHECK(cudaMemsetAsync(a, 1, BYTES, stream))));
    reader("a copy", DO(CHECK(cudaMemcpyAsync(c, a, BYTES, cudaMemcpyDeviceToDevice, stream))));
    reader("a download", DO(CHECK(cudaMemcpyAsync(pinned, a, BYTES, cudaMemcpyDeviceToHost, stream))));
    Work last_word = DO(RUN(fill, a + WORDS - 1, 1, 0));
    pair("a set of words", true, DO(CHECK(cuMemsetD32Async((CUdeviceptr)a, 7, WORDS, stream))), last_word);
    pair("a set of words and the next buffer", false, DO(CHECK(cuMemsetD32Async((CUdeviceptr)a, 7, WORDS, stream))),
         DO(RUN(fill, b, 1, 0)));
    pair("a pitched set of words", true,
         DO(CHECK(cuMemsetD2D32Async((CUdeviceptr)(a + SIDE - 16), pitch, 7, 16, SIDE, stream))), last_word);
    pair("a pitched set and other columns", false, DO(CHECK(cudaMemset2DAsync(a, pitch, 1, 64, SIDE, stream))),
         DO(RUN(fill_columns, a, 16, 16)));
    CUDA_MEMCPY2D flat = {};
    flat.srcMemoryType = flat.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    flat.srcDevice = (CUdeviceptr)b, flat.dstDevice = (CUdeviceptr)a, flat.srcPitch = flat.dstPitch = pitch;
    flat.dstXInBytes = pitch - 64, flat.dstY = SIDE - 8, flat.WidthInBytes = 64, flat.Height = 8;
    pair("a pitched copy", true, DO(CHECK(cuMemcpy2DAsync(&flat, stream))), last_word);
    pair("a pitched copy and other columns", false, DO(CHECK(cuMemcpy2DAsync(&flat, stream))),
         DO(RUN(fill_columns, a, 0, 16)));
    cudaMemcpy3DParms deep = {};
    deep.srcPtr = {b, pitch, pitch, 16}, deep.dstPtr = {a, pitch, pitch, 16}, deep.kind = cudaMemcpyDeviceToDevice;
    deep.dstPos = {pitch - 64, 14, 1}, deep.extent = {64, 2, 3};
    pair("a copy of slices", true, DO(CHECK(cudaMemcpy3DAsync(&deep, stream))), last_word);
    pair("a download and an upload", true, DO(CHECK(cudaMemcpyAsync(pinned, a, BYTES, cudaMemcpyDefault, stream))),
         DO(CHECK(cudaMemcpyAsync(b, pinned, BYTES, cudaMemcpyDefault, stream))));
    pair("mapped memory", true, DO(RUN(fill, pinned, WORDS, 5)),
         DO(CHECK(cudaMemcpyAsync(b, pinned, BYTES, cudaMemcpyDefault, stream))));
    int *managed, *pooled;
    CHECK(cudaMallocManaged(&managed, BYTES));
    CHECK(cudaMallocAsync(&pooled, BYTES, stream));
    for (int *other : {managed, pooled}) {
        std::string name = other == managed ? "managed memory" : "a pool's memory";
        pair(name, true, DO(RUN(fill, other, WORDS, 6)),
             DO(CHECK(cudaMemcpyAsync(b, other, BYTES, cudaMemcpyDefault, stream))));
        pair(name + " and a stranger", false, DO(RUN(fill, a, WORDS, 6)),
             DO(CHECK(cudaMemcpyAsync(b, other, BYTES, cudaMemcpyDefault, stream))));
    }
}

static void textures()
{
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {a, cudaCreateChannelDesc<int>(), BYTES};
    cudaTextureDesc plain = {};
    cudaTextureObject_t texture;
    CHECK(cudaCreateTextureObject(&texture, &resource, &plain, nullptr));
    reader("a texture", DO(RUN(read_texture, c, texture)));
    CHECK(cudaDestroyTextureObject(texture));

    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    resource = {cudaResourceTypeArray};
    CHECK(cudaMallocArray(&resource.res.array.array, &format, SIDE, SIDE, cudaArraySurfaceLoadStore));
    Work to_array = DO(CHECK(cudaMemcpy2DToArrayAsync(resource.res.array.array, 0, 0, a, 4 * SIDE, 4 * SIDE, SIDE,
                                                      cudaMemcpyDeviceToDevice, stream)));
    pair("an array", true, to_array,
         DO(CHECK(cudaMemcpy2DFromArrayAsync(b, 4 * SIDE, resource.res.array.array, 0, 0, 4 * SIDE, SIDE,
                                             cudaMemcpyDeviceToDevice, stream))));
    CHECK(cudaCreateTextureObject(&texture, &resource, &plain, nullptr));
    pair("a texture over an array", true, to_array, DO(RUN(read_array, c, texture)));
    cudaSurfaceObject_t surface;
    CHECK(cudaCreateSurfaceObject(&surface, &resource));
    pair("a surface", true, DO(RUN(fill_surface, surface)), DO(RUN(read_surface, c, surface)));
    CHECK(cudaDestroySurfaceObject(surface));
    writer("no more surface", DO(RUN(fill, a, WORDS, 7)));
}

static void aliases()
{
    const size_t size = 2 << 20;
    CUmemAllocationProp kind = {
        CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle memory;
    CUdeviceptr base;
    CHECK(cuMemCreate(&memory, size, &kind, 0));
    CHECK(cuMemAddressReserve(&base, 2 * size, 0, 0, 0));
    CHECK(cuMemMap(base, size, 0, memory, 0));
    CHECK(cuMemSetAccess(base, size, &access, 1));
    pair("mapped once", false, DO(RUN(fill, (int *)base, WORDS, 8)), DO(RUN(copy, c, b, WORDS)));
    CHECK(cuMemMap(base + size, size, 0, memory, 0));
    CHECK(cuMemSetAccess(base + size, size, &access, 1));
    pair("mapped twice", true, DO(RUN(fill, (int *)base, WORDS, 8)), DO(RUN(copy, c, (int *)(base + size), WORDS)));
}

static CUtensorMap map_of(int *buffer)
{
    CUtensorMap map;
    cuuint64_t sizes[] = {SIDE, SIDE}, strides[] = {SIDE * sizeof(int)};
    cuuint32_t box[] = {SIDE, SIDE}, steps[] = {1, 1};
    CHECK(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, buffer, sizes, strides, box, steps,
                                 CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
                                 CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    return map;
}

static void tma()
{
    reader("a bulk load", DO(RUN(relay, BULK, a, PLAIN, c)));
    writer("a bulk store", DO(RUN(relay, NONE, nullptr, BULK, a)));
    writer("a bulk reduction", DO(RUN(relay, NONE, nullptr, REDUCE, a)));
    reader("a tensor load", DO(RUN(load_by_map, c, map_of(a))));
    writer("a tensor store", DO(RUN(store_by_map, map_of(a))));
    writer("an update in place", DO(RUN(update_by_map, map_of(a))));
    pair("a copy through two maps", true, DO(RUN(copy_by_maps, map_of(b), map_of(a))), DO(RUN(copy, c, b, WORDS)));
    CUtensorMap *scratch;
    CHECK(cudaMalloc(&scratch, sizeof *scratch));
    pair("a map that the kernel changes", true, DO(RUN(store_by_changed_map, map_of(b), scratch, a)),
         DO(RUN(copy, c, a, WORDS)));
    CUtensorMap *loose = on_device(map_of(a));
    writer("a store through a map in device memory", DO(RUN(relay, NONE, nullptr, MAP, loose)));
    pair("a load through a map in device memory", true, DO(RUN(relay, MAP, loose, PLAIN, c)),
         DO(RUN(fill, a, WORDS, 9)));
}

static cudaGraph_t captured(const Work &work)
{
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static Work launcher(cudaGraph_t graph, cudaGraphExec_t *kept = nullptr)
{
    cudaGraphExec_t executable;
    CHECK(cudaGraphInstantiate(&executable, graph));
    CHECK(cudaGraphDestroy(graph));
    if (kept)
        *kept = executable;
    return [=] { CHECK(cudaGraphLaunch(executable, stream)); };
}

static void graphs()
{
    Work chain = launcher(captured(DO(RUN(copy, b, a, WORDS), RUN(copy, c, b, WORDS))));
    Work fork = launcher(captured(DO(RUN(copy, b, a, WORDS), RUN(copy, c, a, WORDS))));
    for (std::string round : {"first", "second", "third"}) {
        pair("nodes of one function, " + round, true, chain);
        pair("nodes of one function with a shared input, " + round, false, fork);
    }
    writer("a graph", launcher(captured(DO(RUN(fill, a, WORDS, 10)))));
    writer("a set node", launcher(captured(DO(CHECK(cudaMemsetAsync(a, 2, BYTES, stream))))));
    reader("a copy node", launcher(captured(DO(CHECK(cudaMemcpyAsync(c, a, BYTES, cudaMemcpyDefault, stream))))));
    pair("a set node of words", true, launcher(captured(DO(CHECK(cuMemsetD32Async((CUdeviceptr)a, 7, WORDS, stream))))),
         DO(RUN(fill, a + WORDS - 1, 1, 0)));
    pair("two graphs of one function", false, launcher(captured(DO(RUN(fill, a, WORDS, 1)))),
         launcher(captured(DO(RUN(fill, b, WORDS, 1)))));

    int **table = on_device(a);
    Work indirect = launcher(captured(DO(RUN(fill_through_table, table, 0))));
    pair("one graph twice", true, indirect, indirect);
    CHECK(cudaMemcpy(table, &b, sizeof b, cudaMemcpyHostToDevice));
    pair("a graph whose table has changed", true, indirect, DO(RUN(copy, c, b, WORDS)));
    pair("a graph that has left a buffer", false, indirect, DO(RUN(copy, c, a, WORDS)));

    cudaGraphExec_t executable;
    cudaGraphExecUpdateResultInfo result;
    Work updated = launcher(captured(DO(RUN(fill, b, WORDS, 11))), &executable);
    updated();
    CHECK(cudaGraphExecUpdate(executable, captured(DO(RUN(fill, a, WORDS, 12))), &result));
    writer("an updated graph", updated);

    cudaGraph_t parent;
    cudaGraphNode_t node;
    CHECK(cudaGraphCreate(&parent, 0));
    CHECK(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, captured(DO(RUN(fill, a, WORDS, 13)))));
    writer("a child graph", launcher(parent));

    // Made in an order that it cannot run in, and joined by a node that does nothing.
    cudaGraphNode_t nodes[3];
    CHECK(cudaGraphCreate(&parent, 0));
    CHECK(cudaGraphAddMemcpyNode1D(&nodes[2], parent, nullptr, 0, c, a, BYTES, cudaMemcpyDefault));
    CHECK(cudaGraphAddEmptyNode(&nodes[1], parent, nullptr, 0));
    CHECK(cudaGraphAddMemcpyNode1D(&nodes[0], parent, nullptr, 0, a, b, BYTES, cudaMemcpyDefault));
    CHECK(cudaGraphAddDependencies(parent, nodes, nodes + 1, nullptr, 2));
    pair("a graph made backwards", true, launcher(parent));

    cudaStream_t side;
    cudaEvent_t event;
    CHECK(cudaStreamCreate(&side));
    CHECK(cudaEventCreate(&event));
    Work branches = [&] {
        CHECK(cudaEventRecord(event, stream) || cudaStreamWaitEvent(side, event));
        fill<<<3, 64, 0, side>>>(a, WORDS, 14);
        RUN(fill, b, WORDS, 15);
        CHECK(cudaEventRecord(event, side) || cudaStreamWaitEvent(stream, event));
    };
    pair("branches of a graph", false, launcher(captured(branches)));
}

static void tma_graphs()
{
    writer("a tensor store in a graph", launcher(captured(DO(RUN(store_by_map, map_of(a))))));
    cudaStream_t side;
    cudaEvent_t event;
    CHECK(cudaStreamCreate(&side));
    CHECK(cudaEventCreate(&event));
    // Two branches begin alike, so that only their order tells which has which map. The second then reads its buffer.
    Work twins = launcher(captured([&] {
        CHECK(cudaEventRecord(event, stream) || cudaStreamWaitEvent(side, event));
        RUN(store_by_map, map_of(b));
        store_by_map<<<1, THREADS, 0, side>>>(map_of(a));
        copy<<<1, THREADS, 0, side>>>(c, a, WORDS);
        CHECK(cudaEventRecord(event, side) || cudaStreamWaitEvent(stream, event));
    }));
    nvtxRangePushA("twins");
    twins();
    nvtxRangePop();

    cudaGraphExec_t executable;
    cudaGraphExecUpdateResultInfo result;
    Work updated = launcher(captured(DO(RUN(store_by_map, map_of(b)))), &executable);
    CHECK(cudaGraphExecUpdate(executable, captured(DO(RUN(store_by_map, map_of(a)))), &result));
    pair("a tensor store in an updated graph", true, updated, DO(RUN(copy, c, a, WORDS)));
}

int main(int argc, char **argv)
{
    const std::pair<const char *, void (*)()> groups[] = {
        {"pointers", pointers}, {"transfers", transfers}, {"textures", textures},    {"aliases", aliases},
        {"tma", tma},           {"graphs", graphs},       {"tma_graphs", tma_graphs}};
    int major;
    CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaMalloc(&a, 3 * BYTES));
    b = a + WORDS, c = b + WORDS;
    CHECK(cudaMemsetAsync(a, 0, 3 * BYTES, stream));
    CHECK(cudaMallocHost(&pinned, BYTES));
    memset(pinned, 0, BYTES);
    for (int i = 1; i < argc; i++)
        for (auto [name, run] : groups)
            if (strcmp(argv[i], name) == 0 && (major >= 9 || strncmp(name, "tma", 3) != 0))
                run();
    printf("sum %llu\n", sum);
}
