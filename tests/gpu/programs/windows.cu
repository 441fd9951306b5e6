// A program to open windows on: `windows THREADS` or `windows scenes`. It works until its input ends, and answers each
// line of input with one line; see obey(). Its last line is "rounds N wrong N".
#include "../../../samples/sample.cuh"

#include <csignal>
#include <dlfcn.h>
#include <execinfo.h>
#include <iostream>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

#include <cuda_profiler_api.h>

constexpr int LAUNCHES = 4, REPLAYS = 2, STATUS_OF_EXIT = 7, MAX_THREADS = 8;
constexpr Nanoseconds HOLD_NS = 1000000; // long enough that what follows is issued meanwhile
static std::atomic<bool> finishing, exiting;
static std::atomic<long> rounds[MAX_THREADS], wrong;

// CUDA fails every call once the process has begun to exit.
#define CALL(call)                   \
    do {                             \
        cudaError_t result = (call); \
        while (exiting)              \
            pause();                 \
        CHECK(result);               \
    } while (0)

// The order of these steps shows in the result.
__host__ __device__ inline unsigned mixed(unsigned value, unsigned salt)
{
    return (value ^ value >> 7) * 2654435761U + salt;
}

#define MIXING_KERNEL(name)                              \
    __global__ void name(unsigned *value, unsigned salt) \
    {                                                    \
        *value = mixed(*value, salt);                    \
    }
MIXING_KERNEL(launched)
MIXING_KERNEL(in_old_graph)
MIXING_KERNEL(in_new_graph)

#define TIMED_KERNEL(name)                                                 \
    __global__ void name(Nanoseconds time)                                 \
    {                                                                      \
        for (Nanoseconds until = gpu_clock() + time; gpu_clock() < until;) \
            continue;                                                      \
    }
TIMED_KERNEL(stalling)
TIMED_KERNEL(holder)
TIMED_KERNEL(barrier)
TIMED_KERNEL(behind_barrier)
TIMED_KERNEL(beside_barrier)
TIMED_KERNEL(behind_event)
TIMED_KERNEL(root)
TIMED_KERNEL(long_branch)
TIMED_KERNEL(short_branch)
TIMED_KERNEL(joined)

struct Lanes {
    cudaStream_t main = Sample::stream(), side = Sample::stream();
    cudaEvent_t event = Sample::event();

    void order(cudaStream_t before, cudaStream_t after) const
    {
        CALL(cudaEventRecord(event, before));
        CALL(cudaStreamWaitEvent(after, event));
    }

    // launch(node, stream) is called for the root, the two branches and their join.
    template <class Launch> cudaGraphExec_t capture_diamond(Launch launch) const
    {
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        CALL(cudaStreamBeginCapture(main, cudaStreamCaptureModeThreadLocal));
        launch(0, main);
        order(main, side);
        launch(1, main);
        launch(2, side);
        order(side, main);
        launch(3, main);
        CALL(cudaStreamEndCapture(main, &graph));
        CALL(cudaGraphInstantiate(&executable, graph));
        CALL(cudaGraphDestroy(graph));
        return executable;
    }
};

// Each round launches, captures and replays, and compares the GPU's two values with the host's.
static void mix(int thread)
{
    Lanes lanes;
    unsigned *values, *seen, expected[2] = {};
    CALL(cudaMalloc(&values, sizeof expected));
    CALL(cudaMallocHost(&seen, sizeof expected));
    CALL(cudaMemsetAsync(values, 0, sizeof expected, lanes.main));
    auto capture = [&](auto kernel, unsigned salt) {
        return lanes.capture_diamond(
            [&](int node, cudaStream_t stream) { kernel<<<1, 1, 0, stream>>>(values + (node == 2), salt + node); });
    };
    auto replay = [&](cudaGraphExec_t graph, unsigned salt) {
        for (int i = 0; i < REPLAYS; i++) {
            CALL(cudaGraphLaunch(graph, lanes.main));
            for (int node = 0; node < 4; node++)
                expected[node == 2] = mixed(expected[node == 2], salt + node);
        }
    };
    cudaGraphExec_t old_graph = capture(in_old_graph, thread);
    for (unsigned round = 0; !finishing; round++) {
        for (int i = 0; i < LAUNCHES; i++) {
            launched<<<1, 1, 0, lanes.main>>>(values, round);
            expected[0] = mixed(expected[0], round);
        }
        replay(old_graph, thread);
        cudaGraphExec_t new_graph = capture(in_new_graph, round);
        replay(new_graph, round);
        CALL(cudaMemcpyAsync(seen, values, sizeof expected, cudaMemcpyDeviceToHost, lanes.main));
        CALL(cudaStreamSynchronize(lanes.main));
        CALL(cudaGraphExecDestroy(new_graph));
        CALL(cudaGetLastError());
        wrong += memcmp(seen, expected, sizeof expected) != 0;
        rounds[thread]++;
        usleep(3000);
    }
}

// Waits whose causes rest on what was made before any window: the flags of streams, and the edges of a graph.
static void play_scenes(int)
{
    Lanes lanes;
    cudaStream_t blocking = Sample::stream(cudaStreamDefault), also_blocking = Sample::stream(cudaStreamDefault);
    cudaGraphExec_t graph = lanes.capture_diamond([](int node, cudaStream_t stream) {
        void (*const kernels[])(Nanoseconds) = {root, long_branch, short_branch, joined};
        kernels[node]<<<1, 1, 0, stream>>>(node < 2 ? HOLD_NS / 2 : 0);
    });
    while (!finishing) {
        holder<<<1, 1, 0, blocking>>>(HOLD_NS);
        barrier<<<1, 1>>>(HOLD_NS / 4);
        behind_barrier<<<1, 1, 0, also_blocking>>>(0);
        beside_barrier<<<1, 1, 0, lanes.side>>>(0);
        CALL(cudaDeviceSynchronize());

        holder<<<1, 1, 0, lanes.main>>>(HOLD_NS / 2);
        lanes.order(lanes.main, lanes.side);
        behind_event<<<1, 1, 0, lanes.side>>>(0);
        CALL(cudaDeviceSynchronize());

        CALL(cudaGraphLaunch(graph, lanes.main));
        CALL(cudaDeviceSynchronize());
        rounds[0]++;
        usleep(20000);
    }
}

static void await_rounds(int threads, int count)
{
    std::vector<long> before(rounds, rounds + threads);
    for (int i = 0; i < threads; i++)
        while (rounds[i] < before[i] + count)
            usleep(200);
}

static std::string call_shim(const char *function, const std::string &argument)
{
    static void *shim = dlopen(getenv("WINDOWS_SHIM"), RTLD_NOW);
    if (!shim)
        return dlerror();
    bool failed = reinterpret_cast<int (*)(const char *)>(dlsym(shim, function))(argument.c_str());
    return failed ? reinterpret_cast<const char *(*)()>(dlsym(shim, "ccshim_record_error"))() : "ok";
}

// One child ends at once. The other lives as long as the program, with whatever it has inherited.
static std::string fork_twice()
{
    pid_t parent = getpid(), child = fork();
    if (!child)
        _exit(STATUS_OF_EXIT);
    if (!fork()) {
        close(STDOUT_FILENO);
        while (getppid() == parent)
            usleep(50000);
        _exit(0);
    }
    int status;
    return waitpid(child, &status, 0) == child && WEXITSTATUS(status) == STATUS_OF_EXIT ? "ok" : "the child failed";
}

static std::string obey(const std::string &verb, const std::string &argument, int threads)
{
    if (verb == "start" || verb == "stop")
        return call_shim(("ccshim_record_" + verb).c_str(), argument);
    if (verb == "fork")
        return fork_twice();
    if (verb == "rounds") {
        await_rounds(threads, std::stoi(argument));
    } else if (verb == "profiler") {
        CHECK(argument == "on" ? cudaProfilerStart() : cudaProfilerStop());
    } else if (verb == "stall") {
        static cudaStream_t stream = Sample::stream();
        stalling<<<1, 1, 0, stream>>>(std::stoull(argument) * 1000000);
        CHECK(cudaStreamSynchronize(stream));
    } else if (verb == "exit") {
        printf("rounds %ld wrong %ld\n", rounds[0].load(), wrong.load());
        exiting = true;
        exit(STATUS_OF_EXIT);
    } else {
        return "unknown";
    }
    return "ok";
}

static void show_crash(int number)
{
    void *frames[64];
    backtrace_symbols_fd(frames, backtrace(frames, std::size(frames)), STDERR_FILENO);
    signal(number, SIG_DFL);
    raise(number);
}

int main(int argc, char **argv)
{
    bool scenes = argc == 2 && !strcmp(argv[1], "scenes");
    int threads = scenes ? 1 : argc == 2 ? atoi(argv[1]) : 0;
    if (threads < 1 || threads > MAX_THREADS) {
        fprintf(stderr, "usage: %s THREADS|scenes\n", argv[0]);
        return 2;
    }
    signal(SIGSEGV, show_crash);
    setenv("CUDA_MODULE_LOADING", "EAGER", 1);
    CHECK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync)); // many copies run at once
    std::vector<std::thread> workers;
    for (int i = 0; i < threads; i++)
        workers.emplace_back(scenes ? play_scenes : mix, i);
    await_rounds(threads, 1);
    std::cout << "ready " << getpid() << std::endl;
    for (std::string line; std::getline(std::cin, line);) {
        size_t space = line.find(' ');
        std::cout << obey(line.substr(0, space), line.substr(space + 1), threads) << std::endl;
    }
    finishing = true;
    long total = 0;
    for (int i = 0; i < threads; i++) {
        workers[i].join();
        total += rounds[i];
    }
    printf("rounds %ld wrong %ld\n", total, wrong.load());
}
