// Programs that a data run must not hang, and must follow all the same. The argument names one.
#include "kernels.cuh"

#include <cuda_profiler_api.h>

#include <chrono>
#include <string>
#include <thread>
#include <vector>

static cudaStream_t one, other;
static int *buffer;

__global__ void wait_for(volatile int *flag, int value)
{
    while (*flag < value)
        continue;
}

// Two of these take turns.
__global__ void volley(volatile int *ball, int side, int rounds)
{
    for (int i = 0; i < rounds; i++) {
        while (*ball % 2 != side)
            continue;
        *ball = *ball + 1;
    }
}

__global__ void sweep(int4 *words, size_t count, size_t step)
{
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += (size_t)gridDim.x * blockDim.x)
        words[i * step].x++;
}

template <typename Work> static void timed(const char *label, Work work)
{
    auto start = std::chrono::steady_clock::now();
    work();
    CHECK(cudaDeviceSynchronize());
    printf("%s %.0f\n", label,
           std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
}

static void many(cudaStream_t stream, int count)
{
    for (int i = 0; i < count; i++)
        copy<<<1, THREADS, 0, stream>>>(buffer + 2 * WORDS, buffer + WORDS, THREADS);
}

int main(int, char **argv)
{
    std::string name = argv[1];
    int *flag;
    CHECK(cudaStreamCreateWithFlags(&one, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    CHECK(cudaMalloc(&buffer, 3 * BYTES));
    CHECK(cudaMemset(buffer, 0, 3 * BYTES));
    CHECK(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    cudaFuncAttributes unused; // loading a kernel waits for those that run, with or without a tool
    for (void *kernel : {(void *)wait_for, (void *)volley, (void *)copy, (void *)fill})
        CHECK(cudaFuncGetAttributes(&unused, kernel));
    CHECK(cudaDeviceSynchronize());

    if (name == "each_other") {
        volley<<<1, 1, 0, one>>>(buffer, 0, 100);
        volley<<<1, 1, 0, other>>>(buffer, 1, 100);
    } else if (name == "later_kernel") {
        wait_for<<<1, 1, 0, one>>>(buffer, 1);
        many(one, 300);
        many(other, 2000);
        fill<<<1, 1, 0, other>>>(buffer, 1, 1);
    } else if (name == "host" || name == "window") {
        wait_for<<<1, 1, 0, one>>>(flag, 1);
        CHECK(cudaProfilerStart());
        many(other, 100);
        CHECK(cudaProfilerStop());
        many(other, 100);
        *(volatile int *)flag = 1;
    } else if (name == "for_ever") {
        wait_for<<<1, 1, 0, one>>>(flag, 1);
        many(other, 10);
        return puts("result 0") < 0;
    } else if (name == "threads") {
        std::vector<std::thread> threads;
        for (int i = 0; i < 8; i++)
            threads.emplace_back([] { many(cudaStreamPerThread, 500); });
        for (std::thread &thread : threads)
            thread.join();
    } else if (name == "reset") {
        many(one, 10);
        CHECK(cudaDeviceReset());
        CHECK(cudaMalloc(&buffer, 3 * BYTES));
        CHECK(cudaMemset(buffer, 0, 3 * BYTES));
        many(nullptr, 10);
    } else if (name == "fault") {
        many(one, 10);
        CHECK(cudaProfilerStop()); // which collects: nothing can be fetched after a fault
        fill<<<1, 1, 0, one>>>(nullptr, 1, 1);
        return printf("result %d\n", cudaDeviceSynchronize()) < 0;
    } else if (name == "speed") {
        int4 *large;
        const size_t count = 1 << 26;
        CHECK(cudaMalloc(&large, count * sizeof *large));
        for (int phase = 0; phase < 6; phase++) { // the middle two are recorded
            CHECK(phase == 2 ? cudaProfilerStart() : phase == 4 ? cudaProfilerStop() : cudaSuccess);
            timed("launches_us", [] { many(one, 1000); });
            timed("sweep_us", [&] { sweep<<<2048, THREADS, 0, one>>>(large, count, 1); });
        }
    }
    int result;
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(&result, buffer, sizeof result, cudaMemcpyDeviceToHost));
    printf("result %d\n", result);
}
