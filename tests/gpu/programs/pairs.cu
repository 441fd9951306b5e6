// pairs NAME before|after: a small program, without and with one change. tests/support/pairs.py names the changes.
// It runs twice, and the second run lies between cudaProfilerStart and cudaProfilerStop.
#include "../../../samples/sample.cuh"

#include <cublas_v2.h>
#include <cuda_profiler_api.h>
#include <functional>
#include <map>
#include <string>

constexpr size_t MB = 1 << 20, BUFFER_BYTES = 256 * MB;
constexpr int STREAMS = 12, BUFFERS = 4;
static bool after;
static cudaStream_t streams[STREAMS], blocking[2], urgent;
static cublasHandle_t handles[BUFFERS];
static float *buffers[BUFFERS], *pinned, *pageable;
static cudaEvent_t event;

__global__ void scale(float *values, size_t count)
{
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += size_t(gridDim.x) * blockDim.x)
        values[i] = values[i] * 0.5f + 1;
}

__global__ void iterate(float *values, size_t count, int steps)
{
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += size_t(gridDim.x) * blockDim.x) {
        float a = i, b = 1, c = 2, d = 3;
        for (int step = 0; step < steps; step++)
            a = a * 0.5f + 1, b = b * 0.5f + a, c = c * 0.25f + 1, d = d * 0.25f + c;
        values[i] = b + d;
    }
}

// One piece of work on a stream; the number picks its buffer.
using Work = std::function<void(cudaStream_t, int)>;

static Work memory_bound(size_t bytes, int blocks, int threads = 256)
{
    return [=](cudaStream_t stream, int i) { scale<<<blocks, threads, 0, stream>>>(buffers[i % BUFFERS], bytes / 4); };
}

static Work compute_bound(size_t items, int blocks, int steps = 20000, int shared = 0)
{
    return [=](cudaStream_t stream, int i) {
        iterate<<<blocks, 256, shared, stream>>>(buffers[i % BUFFERS], items, steps);
    };
}

static Work product(int n)
{
    return [=](cudaStream_t stream, int i) {
        float one = 1, zero = 0, *a = buffers[i % BUFFERS];
        cublasSetStream(handles[i % BUFFERS], stream);
        cublasSgemm(handles[i % BUFFERS], CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, a + n * n, n, &zero,
                    a + 2 * n * n, n);
    };
}

static void repeat(int count, const Work &work, int spread = 1)
{
    for (int i = 0; i < count; i++)
        work(streams[after ? i % spread : 0], i);
}

static void with_waits(int count, const Work &work, int host_us)
{
    for (int i = 0; i < count; i++) {
        host_work(host_us);
        work(streams[0], i);
        if (!after)
            CHECK(cudaStreamSynchronize(streams[0]));
    }
}

static void with_frees(int count, const Work &work)
{
    for (int i = 0; i < count; i++) {
        void *scratch;
        CHECK(after ? cudaMallocAsync(&scratch, 8 * MB, streams[0]) : cudaMalloc(&scratch, 8 * MB));
        work(streams[0], i);
        CHECK(after ? cudaFreeAsync(scratch, streams[0]) : cudaFree(scratch));
    }
}

static void with_copies(const Work &work, size_t bytes, cudaMemcpyKind kind)
{
    for (int i = 0; i < 10; i++) {
        float *host = after ? pinned : pageable;
        bool up = kind == cudaMemcpyHostToDevice;
        CHECK(cudaMemcpyAsync(up ? buffers[0] : host, up ? host : buffers[0], bytes, kind, streams[0]));
        work(streams[0], 0);
    }
}

static void in_a_pipeline(const Work &work, size_t bytes)
{
    cudaStream_t up = streams[after ? 1 : 0], down = streams[after ? 2 : 0];
    auto hand_over = [](cudaStream_t from, cudaStream_t to) {
        if (from != to)
            cudaEventRecord(event, from), cudaStreamWaitEvent(to, event);
    };
    for (int i = 0; i < 12; i++) {
        CHECK(cudaMemcpyAsync(buffers[i % BUFFERS], pinned, bytes, cudaMemcpyHostToDevice, up));
        hand_over(up, streams[0]);
        work(streams[0], i);
        hand_over(streams[0], down);
        CHECK(cudaMemcpyAsync(pinned + 8 * MB, buffers[i % BUFFERS], bytes / 4, cudaMemcpyDeviceToHost, down));
    }
}

static void as_graph(int count, const Work &work)
{
    static cudaGraphExec_t executable;
    cudaGraph_t graph;
    if (!executable)
        repeat(count, work);
    if (after && !executable) {
        CHECK(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeRelaxed));
        repeat(count, work);
        CHECK(cudaStreamEndCapture(streams[0], &graph));
        CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    }
    if (after)
        CHECK(cudaGraphLaunch(executable, streams[0]));
}

static void with_events(const Work &work)
{
    for (int i = 0; i < 20; i++) {
        if (!after && i)
            CHECK(cudaStreamWaitEvent(streams[i % 2], event));
        work(streams[i % 2], i);
        CHECK(cudaEventRecord(event, streams[i % 2]));
    }
}

static void around_the_default_stream(const Work &work)
{
    for (int i = 0; i < 20; i++) {
        work((after ? streams : blocking)[i % 2], i);
        memory_bound(4096, 1)(0, 3);
    }
}

static void stream_by_stream(int count)
{
    for (int i = 0; i < 4 * count; i++)
        compute_bound(8 * 256, 8, 100000)(streams[i / 4], i / 4);
}

static void beside_large_kernels()
{
    repeat(4, compute_bound(132 * 8 * 256 * 12, 132 * 8 * 12, 4000));
    for (int i = 0; i < 12; i++)
        compute_bound(256, 1, 60000)(after ? urgent : streams[1], 3);
}

static void with_host_calls(const Work &work, const std::function<void()> &hindrance)
{
    for (int i = 0; i < 10; i++) {
        work(streams[0], i);
        if (!after)
            hindrance();
    }
}

static void prepare()
{
    for (cudaStream_t &stream : streams)
        stream = Sample::stream();
    for (cudaStream_t &stream : blocking)
        stream = Sample::stream(cudaStreamDefault);
    urgent = Sample::stream(cudaStreamNonBlocking, -5);
    event = Sample::event();
    for (int i = 0; i < BUFFERS; i++) {
        CHECK(cudaMalloc(&buffers[i], BUFFER_BYTES));
        CHECK(cudaMemset(buffers[i], 0, BUFFER_BYTES));
        cublasCreate(&handles[i]);
    }
    CHECK(cudaMallocHost(&pinned, 64 * MB));
    pageable = (float *)memset(malloc(32 * MB), 1, 32 * MB);
    CHECK(cudaFuncSetAttribute(iterate, cudaFuncAttributeMaxDynamicSharedMemorySize, 200000));
    cudaMemPool_t pool;
    size_t keep = BUFFER_BYTES;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    std::string name = argv[1];
    after = strcmp(argv[2], "after") == 0;
    if (after && name.find("connections") != std::string::npos)
        setenv("CUDA_DEVICE_MAX_CONNECTIONS", name == "one_of_the_connections" ? "1" : "32", 1);
    const Work large_scale = memory_bound(BUFFER_BYTES, 8192), small_iterate = compute_bound(32 * 256, 32, 60000),
               large_iterate = compute_bound(4224 * 256, 4224, 4000);
    const std::map<std::string, std::function<void()>> pairs = {
        {"large_scale_on_two", [&] { repeat(40, large_scale, 2); }},
        {"small_scale_on_four", [] { repeat(40, memory_bound(16 * MB, 16), 4); }},
        {"middle_scale_on_two", [] { repeat(40, memory_bound(BUFFER_BYTES, 66, 1024), 2); }},
        {"large_iterate_on_two", [&] { repeat(20, large_iterate, 2); }},
        {"small_iterate_on_four", [&] { repeat(40, small_iterate, 4); }},
        {"middle_iterate_on_two", [] { repeat(40, compute_bound(100 * 256, 100, 60000), 2); }},
        {"large_product_on_two", [] { repeat(20, product(4096), 2); }},
        {"small_product_on_four", [] { repeat(200, product(512), 4); }},
        {"scale_without_waits", [] { with_waits(100, memory_bound(128 * MB, 8192), 60); }},
        {"large_product_without_waits", [] { with_waits(20, product(4096), 0); }},
        {"product_without_waits", [] { with_waits(100, product(1024), 40); }},
        {"iterate_without_waits", [&] { with_waits(30, small_iterate, 500); }},
        {"scale_with_a_pool", [&] { with_frees(30, large_scale); }},
        {"product_with_a_pool", [] { with_frees(30, product(2048)); }},
        {"pinned_uploads", [&] { with_copies(large_scale, 32 * MB, cudaMemcpyHostToDevice); }},
        {"pinned_downloads", [] { with_copies(product(2048), 16 * MB, cudaMemcpyDeviceToHost); }},
        {"scale_in_a_pipeline", [&] { in_a_pipeline(large_scale, 16 * MB); }},
        {"product_in_a_pipeline", [] { in_a_pipeline(product(2048), 16 * MB); }},
        {"tiny_scale_as_graph", [] { as_graph(1000, memory_bound(4096, 4)); }},
        {"large_product_as_graph", [] { as_graph(20, product(2048)); }},
        {"scale_as_graph", [] { as_graph(300, memory_bound(32 * MB, 8192)); }},
        {"tiny_product_as_graph", [] { as_graph(500, product(64)); }},
        {"iterate_without_events", [&] { with_events(small_iterate); }},
        {"large_scale_without_events", [&] { with_events(large_scale); }},
        {"iterate_without_barrier", [&] { around_the_default_stream(small_iterate); }},
        {"product_without_barrier", [] { around_the_default_stream(product(2048)); }},
        {"more_connections", [] { stream_by_stream(12); }},
        {"one_of_the_connections", [] { stream_by_stream(4); }},
        {"urgent_small_kernels", beside_large_kernels},
        {"iterate_on_more_blocks", [] { repeat(10, compute_bound(32 * 132 * 256, after ? 132 * 4 : 32, 1000)); }},
        {"iterate_on_fewer_blocks", [] { repeat(10, compute_bound(32 * 132 * 256, after ? 66 : 132 * 4, 1000)); }},
        {"scale_in_larger_blocks",
         [] { repeat(20, memory_bound(BUFFER_BYTES, after ? 8192 : 16384, after ? 256 : 128)); }},
        {"iterate_with_less_shared", [] { repeat(10, compute_bound(4224 * 256, 4224, 4000, after ? 0 : 150000)); }},
        {"iterate_twice_as_fast", [] { repeat(20, compute_bound(4224 * 256, 4224, after ? 2000 : 4000)); }},
        {"tiny_iterate_twice_as_fast",
         [] {
             for (int i = 0; i < 300; i++)
                 host_work(30), compute_bound(256, 1, after ? 1000 : 2000)(streams[0], 0);
         }},
        {"product_without_gaps", [] { with_host_calls(product(2048), [] { host_work(1500); }); }},
        {"scale_without_slow_calls",
         [&] {
             with_host_calls(large_scale, [] {
                 void *host;
                 CHECK(cudaMallocHost(&host, 4 * MB));
             });
         }},
    };
    prepare();
    pairs.at(name)();
    CHECK(cudaDeviceSynchronize());
    cudaProfilerStart();
    pairs.at(name)();
    CHECK(cudaDeviceSynchronize());
    cudaProfilerStop();
    return 0;
}
