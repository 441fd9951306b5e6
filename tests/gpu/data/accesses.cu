// Runs the program on standard input, one operation a line, and prints a sum of its memory. A region is an offset, a
// width, a count of rows and a pitch, in words.
//     kernel STREAM COUNT (r|w|a REGION)...     set STREAM REGION     copy STREAM TO FROM
//     upload STREAM TO                          download STREAM FROM
// The argument is `streams`, `serial` to put all on one, or `graph` to capture that and launch it twice.
#include "kernels.cuh"

#include <cuda_profiler_api.h>

#include <algorithm>
#include <iostream>
#include <string>

constexpr int MEMORY_WORDS = 1 << 24, MAX_REGIONS = 4, STREAMS = 4;

struct Region {
    int offset, width, rows, pitch;
    char mode;
};

struct Regions {
    Region at[MAX_REGIONS];
    int count;
};

__global__ void touch(int *memory, Regions regions)
{
    int sum = 0;
    for (int i = 0; i < regions.count; i++) {
        const Region &region = regions.at[i];
        for (int n = blockIdx.x * blockDim.x + threadIdx.x; n < region.width * region.rows;
             n += gridDim.x * blockDim.x) {
            volatile int *word = memory + region.offset + n / region.width * region.pitch + n % region.width;
            if (region.mode == 'r')
                sum += *word;
            else if (region.mode == 'w')
                *word = sum + n;
            else
                atomicAdd((int *)word, sum + 1);
        }
    }
}

static Region read_region(char mode = 0)
{
    Region region = {.mode = mode};
    std::cin >> region.offset >> region.width >> region.rows >> region.pitch;
    return region;
}

int main(int, char **argv)
{
    const std::string form = argv[1];
    int *memory, *host, number, line = 0;
    cudaStream_t streams[STREAMS];
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&memory, MEMORY_WORDS * sizeof(int)));
    CHECK(cudaMallocHost(&host, 2 * MEMORY_WORDS * sizeof(int)));
    CHECK(cudaMemset(memory, 0, MEMORY_WORDS * sizeof(int)));
    std::fill_n(host, MEMORY_WORDS, 1);
    CHECK(cudaProfilerStart());
    CHECK(form == "graph" ? cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal) : cudaSuccess);
    for (std::string verb; std::cin >> verb >> number; line++) {
        cudaStream_t stream = streams[form == "streams" ? number : 0];
        if (verb == "kernel") {
            Regions regions = {};
            std::cin >> regions.count;
            for (int i = 0; i < regions.count; i++) {
                char mode;
                std::cin >> mode;
                regions.at[i] = read_region(mode);
            }
            touch<<<1 + line % 40, 33 + line % 7 * 37, 0, stream>>>(memory, regions);
            continue;
        }
        Region first = read_region(), second = verb == "copy" ? read_region() : first;
        int *to = (verb == "download" ? host + MEMORY_WORDS : memory) + first.offset;
        const int *from = (verb == "upload" ? host : memory) + second.offset;
        if (verb == "set")
            CHECK(cudaMemset2DAsync(to, 4 * first.pitch, line, 4 * first.width, first.rows, stream));
        else if (first.rows == 1)
            CHECK(cudaMemcpyAsync(to, from, 4 * first.width, cudaMemcpyDefault, stream));
        else
            CHECK(cudaMemcpy2DAsync(to, 4 * first.pitch, from, 4 * second.pitch, 4 * first.width, first.rows,
                                    cudaMemcpyDefault, stream));
    }
    if (form == "graph") {
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        CHECK(cudaStreamEndCapture(streams[0], &graph));
        CHECK(cudaGraphInstantiate(&executable, graph));
        for (int launch = 0; launch < 2; launch++)
            CHECK(cudaGraphLaunch(executable, streams[0]));
    }
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaProfilerStop());
    CHECK(cudaMemcpy(host, memory, MEMORY_WORDS * sizeof(int), cudaMemcpyDeviceToHost));
    unsigned long long sum = 0;
    for (int i = 0; i < MEMORY_WORDS; i++)
        sum = sum * 31 + host[i];
    printf("sum %llu\n", sum);
}
