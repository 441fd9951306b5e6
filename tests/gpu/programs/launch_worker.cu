// launch_worker REQUESTS ANSWERS: for each line read from the first pipe, writes a time in nanoseconds to the second.
//   launches N   an empty launch, while N threads make them      first   a new thread's first launch
//   graph        a launch of a graph of small kernels, and the wait for it
//   flood N      not a time, but the kernels that N threads have run, as fast as they can
#include <algorithm>
#include <chrono>
#include <fstream>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

constexpr int LAUNCHES = 4000, MAX_THREADS = 8, NODES = 400, REPLAYS = 25;
static cudaStream_t streams[MAX_THREADS];
static cudaGraphExec_t graphs[MAX_THREADS];

__global__ void empty()
{
}

__global__ void add(float *values)
{
    values[threadIdx.x] += 1;
}

static double since(std::chrono::steady_clock::time_point start)
{
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

static cudaGraphExec_t chain_on(cudaStream_t stream)
{
    float *values;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaMalloc(&values, 128 * sizeof *values);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    for (int i = 0; i < NODES; i++)
        add<<<1, 128, 0, stream>>>(values);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiateWithFlags(&executable, graph, 0);
    return executable;
}

// The median, without the first: that one waits for the GPU to turn from another process.
static double time_replays()
{
    std::vector<double> times;
    for (int i = 0; i <= REPLAYS; i++) {
        auto start = std::chrono::steady_clock::now();
        if (cudaGraphLaunch(graphs[0], streams[0]) || cudaStreamSynchronize(streams[0]))
            exit(1);
        times.push_back(since(start));
    }
    std::sort(times.begin() + 1, times.end());
    return times[1 + REPLAYS / 2];
}

static int flood(int count)
{
    constexpr int ROUNDS = 50, PLAIN = 10;
    std::vector<std::thread> threads;
    for (int i = 0; i < count; i++)
        graphs[i] = graphs[i] ? graphs[i] : chain_on(streams[i]);
    for (int i = 0; i < count; i++)
        threads.emplace_back([i] {
            for (int round = 0; round < ROUNDS; round++) {
                for (int launch = 0; launch < PLAIN; launch++)
                    empty<<<1, 1, 0, streams[i]>>>();
                if (cudaGraphLaunch(graphs[i], streams[i]))
                    exit(1);
            }
        });
    for (std::thread &thread : threads)
        thread.join();
    return cudaDeviceSynchronize() == cudaSuccess ? count * ROUNDS * (PLAIN + NODES) : -1;
}

static void time_launches(cudaStream_t stream, int count, double *ns_each)
{
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; i++)
        empty<<<1, 1, 0, stream>>>();
    *ns_each = since(start) / count;
}

static double from_new_threads(int count, int launches_each)
{
    std::vector<double> times(count);
    std::vector<std::thread> threads;
    for (int i = 0; i < count; i++)
        threads.emplace_back(time_launches, streams[i], launches_each, &times[i]);
    for (std::thread &thread : threads)
        thread.join();
    return cudaDeviceSynchronize() == cudaSuccess ? std::accumulate(times.begin(), times.end(), 0.0) / count : -1;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    for (cudaStream_t &stream : streams)
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    from_new_threads(MAX_THREADS, 100);
    graphs[0] = chain_on(streams[0]);
    std::ifstream requests(argv[1]);
    std::ofstream answers(argv[2]);
    std::string request;
    for (int threads = 1; requests >> request;) {
        if (request == "launches" && requests >> threads)
            answers << from_new_threads(threads, LAUNCHES / threads) << std::endl;
        else if (request == "graph")
            answers << time_replays() << std::endl;
        else if (request == "flood" && requests >> threads)
            answers << flood(threads) << std::endl;
        else
            answers << from_new_threads(1, 1) << std::endl;
    }
    return 0;
}
