// What the samples share: options, kernels that work for a set time and stamp the GPU's own clock, and the check.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#define CHECK(call)                                                                        \
    do {                                                                                   \
        cudaError_t error = (call);                                                        \
        if (error != cudaSuccess) {                                                        \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(error)); \
            exit(1);                                                                       \
        }                                                                                  \
    } while (0)

using Nanoseconds = unsigned long long;

// One launch, as its own blocks saw it. The start is inverted, so that zeroed memory and atomicMax find the earliest.
struct Stamp {
    Nanoseconds inverted_start, end;
    unsigned blocks_done, blocks_launched;
};

constexpr int MAX_JOBS = 8192;
__device__ Stamp stamps[MAX_JOBS];

struct Job {
    int id;
    Nanoseconds per_block;
};

__device__ inline Nanoseconds gpu_clock()
{
    Nanoseconds now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__device__ inline Nanoseconds begin_block(Job job)
{
    Nanoseconds now = gpu_clock();
    if (threadIdx.x + threadIdx.y == 0)
        atomicMax(&stamps[job.id].inverted_start, ~now);
    return now;
}

__device__ inline void end_block(Job job)
{
    __syncthreads();
    if (threadIdx.x + threadIdx.y == 0) {
        stamps[job.id].blocks_launched = gridDim.x * gridDim.y;
        atomicAdd(&stamps[job.id].blocks_done, 1);
        atomicMax(&stamps[job.id].end, gpu_clock());
    }
}

__device__ inline void work(Job job)
{
    Nanoseconds until = begin_block(job) + job.per_block;
    while (threadIdx.x == 0 && gpu_clock() < until)
        continue;
    end_block(job);
}

// The same, with VALUES numbers alive in each thread's registers.
template <int VALUES> __device__ inline void work_in_registers(Job job)
{
    Nanoseconds until = begin_block(job) + job.per_block;
    float values[VALUES];
#pragma unroll
    for (int i = 0; i < VALUES; i++)
        values[i] = threadIdx.x + i;
    while (gpu_clock() < until) {
#pragma unroll
        for (int i = 0; i < VALUES; i++)
            values[i] = values[i] * 0.5f + values[(i + 1) % VALUES] * 0.25f;
        __nanosleep(500);
    }
    if (values[0] < 0) // never, but the compiler cannot know
        stamps[job.id].blocks_done = 0;
    end_block(job);
}

__global__ void first(Job job)
{
    work(job);
}
__global__ void second(Job job)
{
    work(job);
}
__global__ void third(Job job)
{
    work(job);
}

inline void host_work(int microseconds)
{
    auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(microseconds);
    while (std::chrono::steady_clock::now() < until)
        continue;
}

class Sample
{
  public:
    bool fixed = false;

    Sample(int argc, char **argv)
    {
        for (int i = 1; i < argc; i++) {
            if (strcmp(argv[i], "--fixed") == 0) {
                fixed = true;
            } else if (strcmp(argv[i], "--stamps") == 0) {
                print_stamps = true;
            } else {
                fprintf(stderr, "usage: %s [--fixed] [--stamps]\n", argv[0]);
                exit(2);
            }
        }
        // Loading code on first use is a mistake of its own, with its own sample.
        setenv("CUDA_MODULE_LOADING", "EAGER", 1);
    }

    static int gpu(cudaDeviceAttr attribute)
    {
        int value;
        CHECK(cudaDeviceGetAttribute(&value, attribute, 0));
        return value;
    }
    static int sms()
    {
        return gpu(cudaDevAttrMultiProcessorCount);
    }

    // The blocks that the whole GPU holds at once.
    template <class Kernel> static int wave(Kernel kernel, int threads, int shared = 0)
    {
        int blocks;
        CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared));
        return blocks * sms();
    }

    // Lets a kernel take this share of an SM's shared memory, and returns it in bytes.
    template <class Kernel> static int allow_shared(Kernel kernel, double share)
    {
        int bytes = gpu(cudaDevAttrMaxSharedMemoryPerMultiprocessor) * share;
        CHECK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
        return bytes;
    }

    static void require_capability(int major)
    {
        if (gpu(cudaDevAttrComputeCapabilityMajor) < major) {
            fprintf(stderr, "This sample needs compute capability %d.0.\n", major);
            exit(77);
        }
    }

    static cudaStream_t stream(unsigned flags = cudaStreamNonBlocking, int priority = 0)
    {
        cudaStream_t created;
        CHECK(cudaStreamCreateWithPriority(&created, flags, priority));
        return created;
    }

    static cudaEvent_t event(unsigned flags = cudaEventDisableTiming)
    {
        cudaEvent_t created;
        CHECK(cudaEventCreateWithFlags(&created, flags));
        return created;
    }

    // The argument of one launch, each of whose blocks works for this long.
    Job job(double microseconds = 0)
    {
        return {jobs++, Nanoseconds(microseconds * 1000)};
    }

    // Waits, checks that every block ran once, and prints the true overlap. Returns the exit status.
    int finish(bool result_is_right = true)
    {
        CHECK(cudaGetLastError());
        CHECK(cudaDeviceSynchronize());
        std::vector<Stamp> done(jobs);
        CHECK(cudaMemcpyFromSymbol(done.data(), stamps, done.size() * sizeof(Stamp)));
        std::vector<std::pair<Nanoseconds, int>> edges;
        for (const Stamp &stamp : done) {
            result_is_right &= stamp.blocks_done > 0 && stamp.blocks_done == stamp.blocks_launched;
            edges.insert(edges.end(), {{~stamp.inverted_start, +1}, {stamp.end, -1}});
            if (print_stamps)
                printf("stamp %llu %llu\n", ~stamp.inverted_start, stamp.end);
        }
        std::sort(edges.begin(), edges.end());
        Nanoseconds overlap = 0, span = edges.back().first - edges.front().first;
        for (int i = 0, running = 0; i + 1 < int(edges.size()); i++)
            if ((running += edges[i].second) >= 2)
                overlap += edges[i + 1].first - edges[i].first;
        printf("%s: %zu kernels in %.0f us, overlapped for %.0f us by their own clock\n",
               result_is_right ? "correct" : "WRONG RESULT", done.size(), span / 1e3, overlap / 1e3);
        return !result_is_right;
    }

  private:
    bool print_stamps = false;
    std::atomic<int> jobs{0};
};
