// Two kernels that each use all the memory bandwidth overlap, and each takes twice as long.
// Cure: none wins time; one stream is as fast and gives each result sooner.
#include "sample.cuh"

__global__ void __launch_bounds__(512) scale(Job job, float4 *data, size_t count)
{
    begin_block(job);
#pragma unroll 4
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        float4 v = data[i];
        data[i] = {v.x * 2, v.y * 2, v.z * 2, v.w * 2};
    }
    end_block(job);
}

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.fixed ? a : sample.stream();
    constexpr size_t COUNT = 32 << 20;
    int blocks = sample.wave(scale, 512) / 2;
    float4 *data;
    CHECK(cudaMalloc(&data, 2 * COUNT * sizeof *data));

    for (int i = 0; i < 3; i++)
        scale<<<blocks, 512, 0, a>>>(sample.job(), data, COUNT);
    CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < 8; i++) {
        scale<<<blocks, 512, 0, a>>>(sample.job(), data, COUNT);
        scale<<<blocks, 512, 0, b>>>(sample.job(), data + COUNT, COUNT);
    }
    return sample.finish();
}
