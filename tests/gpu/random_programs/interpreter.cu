// Runs the programs of generate.py from standard input. For each it prints when every step began and returned on the
// host, and when each kernel's first and last blocks started and it ended, by its own clock.
#include "../../../samples/sample.cuh"

#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <utility>

constexpr int MAX_TASKS = 40, BUFFER_BYTES = 8 << 20;

__device__ Nanoseconds last_block_starts[MAX_JOBS];

// ID puts the task's number in the kernel's name, which is how records are matched with steps.
template <int ID, bool HUNGRY> __global__ void __launch_bounds__(HUNGRY ? 256 : 512) task(Job job)
{
    if (threadIdx.x == 0)
        atomicMax(&last_block_starts[job.id], gpu_clock());
    if constexpr (HUNGRY)
        work_in_registers<112>(job);
    else
        work(job);
}

static void (*kernels[2][MAX_TASKS])(Job);

template <int... ID> static void list_kernels(std::integer_sequence<int, ID...>)
{
    ((kernels[0][ID] = task<ID, false>, kernels[1][ID] = task<ID, true>), ...);
}

static long long host_clock()
{
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

struct Step {
    std::string verb;
    long stream, values[6];
    long long began, returned;
};

class Interpreter
{
  public:
    Interpreter()
    {
        list_kernels(std::make_integer_sequence<int, MAX_TASKS>());
        for (auto &family : kernels)
            for (auto kernel : family)
                Sample::allow_shared(kernel, 0.65);
        CHECK(cudaMalloc(&device, BUFFER_BYTES));
        CHECK(cudaMallocHost(&pinned, BUFFER_BYTES));
    }

    void run(std::vector<Step> &steps)
    {
        for (const Step &step : steps)
            prepare(step);
        for (Step &step : steps) {
            step.began = host_clock();
            issue(step);
            step.returned = host_clock();
        }
        CHECK(cudaDeviceSynchronize());
        for (auto [number, stream] : std::exchange(streams, {}))
            if (number)
                CHECK(cudaStreamDestroy(stream));
        for (auto [number, event] : std::exchange(events, {}))
            CHECK(cudaEventDestroy(event));
    }

    void print_stamps()
    {
        std::vector<Stamp> done(MAX_JOBS);
        std::vector<Nanoseconds> last_starts(MAX_JOBS);
        CHECK(cudaMemcpyFromSymbol(done.data(), stamps, sizeof stamps));
        CHECK(cudaMemcpyFromSymbol(last_starts.data(), last_block_starts, sizeof last_block_starts));
        for (int i = 0; i < jobs; i++)
            printf("stamp %llu %llu %llu\n", ~done[i].inverted_start, last_starts[i], done[i].end);
    }

  private:
    std::map<long, cudaStream_t> streams;
    std::map<long, cudaEvent_t> events;
    std::map<long, cudaGraphNode_t> nodes;
    std::vector<void *> allocations;
    std::vector<char> pageable = std::vector<char>(BUFFER_BYTES);
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    char *device, *pinned;
    int jobs = 0;

    void prepare(const Step &step)
    {
        if (step.verb == "stream")
            streams[step.stream] = Sample::stream(step.values[0], step.values[1]);
        else if (step.verb == "record")
            events[step.values[0]] = Sample::event(step.values[1] ? cudaEventDefault : cudaEventDisableTiming);
        else if (step.verb == "free")
            CHECK(cudaMalloc(&allocations.emplace_back(), 4 << 20));
    }

    void add_task(const Step &step, cudaStream_t stream)
    {
        auto [id, grid, block, shared, hungry, microseconds] = step.values;
        Job job = {jobs++, Nanoseconds(microseconds) * 1000};
        void *arguments[] = {&job}, *kernel = reinterpret_cast<void *>(kernels[hungry][id]);
        cudaKernelNodeParams node = {kernel, dim3(grid), dim3(block), unsigned(shared), arguments};
        CHECK(step.verb == "node" ? cudaGraphAddKernelNode(&nodes[id], graph, nullptr, 0, &node)
                                  : cudaLaunchKernel(kernel, grid, block, arguments, shared, stream));
    }

    void issue(const Step &step)
    {
        const std::string &verb = step.verb;
        const long *values = step.values;
        cudaStream_t stream = streams[step.stream];
        if (verb == "kernel" || verb == "node") {
            add_task(step, stream);
        } else if (verb == "copy") {
            char *host = values[2] ? pinned : pageable.data();
            CHECK(cudaMemcpyAsync(values[1] ? host : device, values[1] ? device : host, values[0], cudaMemcpyDefault,
                                  stream));
        } else if (verb == "set") {
            CHECK(cudaMemsetAsync(device, 0, values[0], stream));
        } else if (verb == "record") {
            CHECK(cudaEventRecord(events[values[0]], stream));
        } else if (verb == "wait") {
            CHECK(cudaStreamWaitEvent(stream, events[values[0]]));
        } else if (verb == "sync_stream") {
            CHECK(cudaStreamSynchronize(stream));
        } else if (verb == "sync_event") {
            CHECK(cudaEventSynchronize(events[values[0]]));
        } else if (verb == "sync_device") {
            CHECK(cudaDeviceSynchronize());
        } else if (verb == "poll") {
            while (cudaStreamQuery(stream) == cudaErrorNotReady)
                continue;
        } else if (verb == "free") {
            CHECK(cudaFree(allocations.back()));
            allocations.pop_back();
        } else if (verb == "sleep") {
            host_work(values[0]);
        } else if (verb == "callback") {
            CHECK(cudaLaunchHostFunc(stream, [](void *us) { host_work(long(us)); }, (void *)values[0]));
        } else if (verb == "graph") {
            CHECK(cudaGraphCreate(&graph, 0));
        } else if (verb == "edge") {
            CHECK(cudaGraphAddDependencies(graph, &nodes[values[1]], &nodes[values[0]],
#if CUDART_VERSION >= 13000
                                           nullptr,
#endif
                                           1));
        } else if (verb == "launch_graph") {
            CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
            CHECK(cudaGraphLaunch(executable, stream));
        }
    }
};

int main()
{
    setenv("CUDA_MODULE_LOADING", "EAGER", 1);
    Interpreter interpreter;
    std::vector<Step> steps;
    for (std::string line; std::getline(std::cin, line);) {
        Step step = {};
        std::istringstream words(line);
        words >> step.verb >> step.stream;
        for (long &value : step.values)
            words >> value;
        if (step.verb != "end") {
            steps.push_back(step);
            continue;
        }
        interpreter.run(steps);
        for (const Step &done : std::exchange(steps, {}))
            printf("step %lld %lld\n", done.began, done.returned);
    }
    interpreter.print_stamps();
}
