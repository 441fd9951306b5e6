// The same scenes, in windows that open on a program whose streams, events and first graph are older.
// late interface SHIM FOLDER: each through ccshim/record.h. late profiler: between cudaProfilerStart and Stop.
// late crowd SHIM FOLDER: many windows, beside threads that launch without a pause.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cuda_profiler_api.h>
#include <dlfcn.h>
#include <functional>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

#define CHECK(call)                                                    \
    if (cudaError_t error = (call)) {                                  \
        fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(error)); \
        exit(1);                                                       \
    }

__device__ unsigned long long gpu_time()
{
    unsigned long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

#define SPINNING_KERNEL(name)                                                   \
    __global__ void name(unsigned microseconds)                                 \
    {                                                                           \
        for (auto end = gpu_time() + 1000ULL * microseconds; gpu_time() < end;) \
            continue;                                                           \
    }
SPINNING_KERNEL(first)
SPINNING_KERNEL(left)
SPINNING_KERNEL(right)
SPINNING_KERNEL(last)

enum {
    BYTES = 1 << 20,
    LONG_US = 100000,
    THREADS = 8,
    WINDOWS = 40
};

static cudaStream_t plain, urgent, blocking;
static cudaEvent_t forked, joined;
static char *on_device, *on_host, *folder;
static void *shim;

static void diamond(unsigned microseconds)
{
    CHECK(cudaMemsetAsync(on_device, 0, BYTES, plain));
    first<<<1, 32, 0, plain>>>(microseconds);
    CHECK(cudaEventRecord(forked, plain));
    CHECK(cudaStreamWaitEvent(urgent, forked));
    left<<<1, 32, 0, plain>>>(microseconds);
    right<<<1, 32, 40000, urgent>>>(2 * microseconds);
    CHECK(cudaEventRecord(joined, urgent));
    CHECK(cudaStreamWaitEvent(plain, joined));
    last<<<1, 32, 0, plain>>>(microseconds);
    CHECK(cudaMemcpyAsync(on_host, on_device, BYTES, cudaMemcpyDeviceToHost, plain));
}

static void begin_capture(unsigned microseconds)
{
    CHECK(cudaStreamBeginCapture(plain, cudaStreamCaptureModeGlobal));
    diamond(microseconds);
}

static cudaGraphExec_t end_capture()
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamEndCapture(plain, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    return executable;
}

static void replay(cudaGraphExec_t graph)
{
    for (int i = 0; i < 3; i++) {
        CHECK(cudaGraphLaunch(graph, plain));
        CHECK(cudaStreamSynchronize(plain));
    }
}

static double milliseconds_of(const std::function<void()> &work)
{
    auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

static void call_shim(const char *name, const std::string &path)
{
    if (((int (*)(const char *))dlsym(shim, name))(path.c_str()))
        fprintf(stderr, "%s: %s\n", name, ((const char *(*)())dlsym(shim, "ccshim_record_error"))());
}

static void window(const char *name, const std::function<void()> &scene, bool then_waits = true)
{
    std::string path = shim ? std::string(folder) + "/" + name + ".cctrace" : "";
    double opening =
        milliseconds_of([&] { shim ? call_shim("ccshim_record_start", path) : (void)cudaProfilerStart(); });
    double inside = milliseconds_of(scene);
    double closing = milliseconds_of([&] { shim ? call_shim("ccshim_record_stop", "") : (void)cudaProfilerStop(); });
    printf("%s: %.2f ms to open, %.2f inside, %.2f to close\n", name, opening, inside, closing);
    if (then_waits)
        CHECK(cudaDeviceSynchronize());
}

static void steps()
{
    for (int i = 0; i < 3; i++) {
        diamond(200);
        CHECK(cudaStreamSynchronize(plain));
    }
    first<<<1, 32, 0, blocking>>>(200);
    last<<<1, 32>>>(200);
    CHECK(cudaDeviceSynchronize());
}

// The first thread is nearly always in a long wait, and the next two call only now and then.
static void launch_until(const std::atomic<bool> &is_over, int number, double *longest)
{
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    while (!is_over) {
        for (int i = 0; i < 10; i++)
            *longest = std::max(*longest, milliseconds_of([&] { left<<<1, 32, 0, stream>>>(number ? 0 : 500); }));
        CHECK(cudaStreamSynchronize(stream));
        if (number == 1 || number == 2)
            usleep(1500 * number);
    }
}

static void crowd()
{
    std::atomic<bool> is_over{false};
    std::vector<std::thread> threads;
    double longest[THREADS] = {};
    for (int i = 0; i < THREADS; i++)
        threads.emplace_back(launch_until, std::cref(is_over), i, &longest[i]);
    usleep(100000);
    for (int i = 0; i < WINDOWS; i++, usleep(2000))
        window(std::to_string(i).c_str(), [&] { usleep(i + 1 < WINDOWS ? 2000 : 200000); }, false);
    is_over = true;
    for (std::thread &thread : threads)
        thread.join();
    printf("longest_launch_ms %.2f\n", *std::max_element(longest, longest + THREADS));
}

int main(int argc, char **argv)
{
    CHECK(cudaStreamCreateWithFlags(&plain, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, -1));
    CHECK(cudaStreamCreate(&blocking));
    CHECK(cudaEventCreateWithFlags(&forked, cudaEventDisableTiming));
    CHECK(cudaEventCreateWithFlags(&joined, cudaEventDisableTiming));
    CHECK(cudaMalloc(&on_device, BYTES));
    CHECK(cudaMallocHost(&on_host, BYTES));
    begin_capture(200);
    cudaGraphExec_t old = end_capture(), inside;
    begin_capture(LONG_US / 4);
    cudaGraphExec_t slow = end_capture();
    steps();
    replay(old);
    if (argc == 4 && !(folder = argv[3], shim = dlopen(argv[2], RTLD_NOW)))
        return fprintf(stderr, "%s\n", dlerror());

    if (shim && std::string(argv[1]) == "crowd")
        return crowd(), 0;
    window("streams", steps);
    window("old_graph", [&] { replay(old); });
    window("new_graph", [&] { begin_capture(200), replay(inside = end_capture()); });
    window("remembered_graph", [&] { replay(inside); });
    window("running_kernels", [] { diamond(LONG_US / 4); });
    window("running_graph", [&] { CHECK(cudaGraphLaunch(slow, plain)); });
    window("running_copy", [] {
        first<<<1, 32, 0, plain>>>(LONG_US);
        CHECK(cudaMemcpyAsync(on_host, on_device, BYTES, cudaMemcpyDeviceToHost, plain));
    });
    usleep(shim ? 0 : 1300000); // for CUPTI to come to rest
    begin_capture(200);
    if (shim)
        window("open_capture", [&] { diamond(200), replay(end_capture()), steps(); });
    else
        inside = end_capture(), window("rested_graph", [&] { replay(inside); });
    first<<<1, 32, 0, plain>>>(LONG_US);
    window("queued", steps);
    first<<<1, 32, 0, plain>>>(LONG_US);
    window("queued_copy", [] { CHECK(cudaMemcpyAsync(on_host, on_device, BYTES, cudaMemcpyDeviceToHost, plain)); });
    window("streams_again", steps);
    return 0;
}
