// counted THREADS LAUNCHES: each thread launches that many empty kernels on its own stream, inside an NVTX range.
// Prints the host's time per launch in nanoseconds.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <nvtx3/nvToolsExt.h>
#include <thread>
#include <vector>

__global__ void empty()
{
}

static void launch_all(int launches, double *ns_per_launch)
{
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    empty<<<1, 1, 0, stream>>>();
    cudaStreamSynchronize(stream);

    nvtxRangePushA("counted");
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < launches; i++)
        empty<<<1, 1, 0, stream>>>();
    *ns_per_launch =
        std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / launches;
    nvtxRangePop();
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    std::vector<double> times(atoi(argv[1]));
    std::vector<std::thread> threads;
    for (double &time : times)
        threads.emplace_back(launch_all, atoi(argv[2]), &time);
    for (std::thread &thread : threads)
        thread.join();
    printf("%.0f\n", times[0]);
    return cudaDeviceSynchronize() != cudaSuccess;
}
