// launch_worker REQUESTS ANSWERS: for each line read from the first pipe, writes a time in nanoseconds to the second.
//   launches N   an empty launch, while N threads make them      first   a new thread's first launch
#include <algorithm>
#include <chrono>
#include <fstream>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

constexpr int LAUNCHES = 16000, MAX_THREADS = 8;
static cudaStream_t streams[MAX_THREADS];

__global__ void empty()
{
}

static void time_launches(cudaStream_t stream, int count, double *ns_each)
{
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; i++)
        empty<<<1, 1, 0, stream>>>();
    *ns_each = std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / count;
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
    std::ifstream requests(argv[1]);
    std::ofstream answers(argv[2]);
    std::string request;
    for (int threads = 1; requests >> request;) {
        if (request == "launches" && requests >> threads)
            answers << from_new_threads(threads, LAUNCHES / threads) << std::endl;
        else
            answers << from_new_threads(1, 1) << std::endl;
    }
    return 0;
}
