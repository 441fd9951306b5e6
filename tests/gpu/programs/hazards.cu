// hazards NAME: launches 100 kernels, waits for them, and then does one of the things that break tracers.
#include "../../../samples/sample.cuh"

#include <csignal>
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <dlfcn.h>
#include <functional>
#include <map>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

constexpr int STATUS = 7, KERNELS = 100;
constexpr double FOR_EVER_US = 600e6;
static cudaStream_t stream, other;

__global__ void quick()
{
}
__global__ void endless(Job job)
{
    work(job);
}
__global__ void stray(int *nowhere)
{
    *nowhere = 1;
}

static void launch_and_wait(int count = KERNELS)
{
    for (int i = 0; i < count; i++)
        quick<<<1, 1, 0, stream>>>();
    CHECK(cudaStreamSynchronize(stream));
}

static void start()
{
    stream = Sample::stream(), other = Sample::stream();
    launch_and_wait();
}

static void fork_children()
{
    for (int way = 0; way < 3; way++) {
        fflush(stdout);
        if (fork() == 0) {
            if (way == 2)
                execlp("true", "true", nullptr);
            (way ? _exit : exit)(0);
        }
        int status = -1;
        wait(&status);
        printf("child %d\n", status);
    }
}

static void end_by(int signal_number)
{
    sleep(2);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static cudaGraphExec_t capture(cudaStream_t origin, const std::function<void()> &issue)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeThreadLocal));
    issue();
    CHECK(cudaStreamEndCapture(origin, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    return executable;
}

// Through the driver: calling the runtime while it is torn down crashes untraced too, in about 3 runs of 100.
static void exit_while_replaying()
{
    for (int i = 0; i < 4; i++) {
        cudaStream_t own = Sample::stream();
        cudaGraphExec_t graph = capture(own, [&] {
            for (int node = 0; node < 10; node++)
                quick<<<1, 1, 0, own>>>();
        });
        std::thread([=] {
            while (cuGraphLaunch(graph, own) == CUDA_SUCCESS && cuStreamSynchronize(own) == CUDA_SUCCESS)
                continue;
        }).detach();
    }
    usleep(20000);
}

// One kernel by each route: nine in all.
static void launch_every_way()
{
    CUfunction function;
    CHECK(cudaGetFuncBySymbol(&function, (void *)quick));
    cudaLaunchConfig_t config = {dim3(1), dim3(1), 0, stream};
    CUlaunchConfig driver_config = {1, 1, 1, 1, 1, 1, 0, stream};
    decltype(&cuLaunchKernel) per_thread = nullptr;
    cuGetProcAddress("cuLaunchKernel", (void **)&per_thread, 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM,
                     nullptr);
    CHECK(cudaLaunchKernel((void *)quick, 1, 1, nullptr, 0, stream));
    CHECK(cudaLaunchKernelEx(&config, quick));
    CHECK(cudaLaunchCooperativeKernel((void *)quick, 1, 1, nullptr, 0, stream));
    cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr);
    per_thread(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
    cuLaunchKernelEx(&driver_config, function, nullptr, nullptr);
    cuLaunchCooperativeKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr);
    cudaGraphExec_t graph = capture(stream, [] { quick<<<1, 1, 0, stream>>>(); });
    CHECK(cudaGraphLaunch(graph, stream));
    cuGraphLaunch(graph, stream);
    CHECK(cudaDeviceSynchronize());
}

static void fork_and_join_in_a_graph(Sample &sample)
{
    cudaEvent_t event = Sample::event();
    cudaGraphExec_t graph = capture(stream, [&] {
        for (int stage = 0; stage < 40; stage++) {
            CHECK(cudaEventRecord(event, stream));
            CHECK(cudaStreamWaitEvent(other, event));
            first<<<1, 32, 0, stream>>>(sample.job(200));
            second<<<1, 32, 0, other>>>(sample.job(100));
            CHECK(cudaEventRecord(event, other));
            CHECK(cudaStreamWaitEvent(stream, event));
        }
    });
    CHECK(cudaGraphLaunch(graph, stream));
    CHECK(cudaDeviceSynchronize());
}

static void print_resident_memory()
{
    long pages = 0;
    size_t free_bytes = 0, total = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    if (fscanf(file, "%*s %ld", &pages) == 1 && cudaMemGetInfo(&free_bytes, &total) == cudaSuccess)
        printf("memory %ld %zu\n", pages * sysconf(_SC_PAGESIZE), total - free_bytes);
    fclose(file);
}

// Each million kernels is 50,000 launches, and graphs with copy and set nodes for the rest.
static void flood(int millions)
{
    char *memory;
    CHECK(cudaMalloc(&memory, 2048));
    cudaGraphExec_t graph = capture(stream, [&] {
        for (int node = 0; node < 950; node++) {
            quick<<<1, 1, 0, stream>>>();
            if (node % 100 == 0) {
                CHECK(cudaMemsetAsync(memory, 0, 1024, stream));
                CHECK(cudaMemcpyAsync(memory + 1024, memory, 1024, cudaMemcpyDeviceToDevice, stream));
            }
        }
    });
    for (int round = 1; round <= 1000 * millions; round++) {
        CHECK(cudaGraphLaunch(graph, stream));
        for (int i = 0; i < 50; i++)
            quick<<<1, 1, 0, stream>>>();
        if (round % 10 == 0)
            CHECK(cudaStreamSynchronize(stream));
        if (round % 1000 == 0)
            print_resident_memory();
    }
}

// With few buffers on the device, a leak in CUPTI shows within a million records.
static void limit_device_buffers()
{
    constexpr int POOL_LIMIT = 2;
    size_t limit = 8, size = sizeof limit;
    cuInit(0);
    void *cupti = dlopen("libcupti.so.13", RTLD_NOW | RTLD_NOLOAD);
    if (cupti && ((int (*)(int, size_t *, void *))dlsym(cupti, "cuptiActivitySetAttribute"))(POOL_LIMIT, &size, &limit))
        exit(1);
}

int main(int argc, char **argv)
{
    Sample sample(1, argv);
    std::string name = argc > 1 ? argv[1] : "";
    setvbuf(stdout, nullptr, _IOLBF, 0);
    const std::map<std::string, std::function<void()>> hazards = {
        {"nothing", [] {}},
        {"fork", [] { fork_children(), launch_and_wait(); }},
        {"exec", [&] { sleep(2), execl(argv[0], argv[0], "nothing", nullptr); }},
        {"_exit", [] { cudaProfilerStop(), _exit(STATUS); }},
        {"reset", [] { cudaDeviceReset(), start(); }},
        {"fault", [] { sleep(2), stray<<<1, 1>>>(nullptr), puts(cudaGetErrorName(cudaDeviceSynchronize())); }},
        {"SIGINT", [] { end_by(SIGINT); }},
        {"SIGTERM", [] { end_by(SIGTERM); }},
        {"SIGSEGV", [] { end_by(SIGSEGV); }},
        {"SIGKILL", [] { end_by(SIGKILL); }},
        {"unfinished", [&] { endless<<<1, 1, 0, stream>>>(sample.job(3e6)); }},
        {"unfinished_killed", [&] { endless<<<1, 1, 0, stream>>>(sample.job(3e6)), end_by(SIGKILL); }},
        {"busy_killed",
         [] {
             std::thread(end_by, SIGKILL).detach();
             for (int done = 2 * KERNELS;; done += KERNELS)
                 launch_and_wait(), printf("done %d %lld\n", done,
                                           (long long)(std::chrono::steady_clock::now().time_since_epoch().count()));
         }},
        {"hang",
         [&] {
             sleep(1), alarm(4), endless<<<1, 1, 0, other>>>(sample.job(FOR_EVER_US)), cudaStreamSynchronize(other);
         }},
        {"replaying", exit_while_replaying},
        {"idle",
         [] {
             for (int i = 0; i < 3; i++)
                 sleep(15), launch_and_wait();
         }},
        {"routes", launch_every_way},
        {"stages", [&] { fork_and_join_in_a_graph(sample); }},
        {"windows",
         [] {
             for (int i = 0; i < 3; i++)
                 cudaProfilerStart(), launch_and_wait(10), cudaProfilerStop(), launch_and_wait(), usleep(200000);
         }},
        {"steady",
         [] {
             for (int i = 0; i < 300; i++)
                 launch_and_wait(), usleep(10000);
         }},
        {"small_pool", [] { flood(2); }},
        {"flood", [&] { flood(atoi(argv[2])); }},
    };
    if (name == "fork")
        fork_children();
    if (name == "small_pool")
        limit_device_buffers();
    start();
    puts("started");
    hazards.at(name)();
    puts("ended");
    return STATUS;
}
