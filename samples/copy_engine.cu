// A small upload queues behind a large one on another stream, and its kernel waits. Cure: the small one first.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();
    constexpr size_t LARGE = 128 << 20, SMALL = 1 << 20;
    char *host, *device;
    CHECK(cudaMallocHost(&host, LARGE + SMALL));
    CHECK(cudaMalloc(&device, LARGE + SMALL));

    if (!sample.fixed)
        CHECK(cudaMemcpyAsync(device, host, LARGE, cudaMemcpyHostToDevice, a));
    CHECK(cudaMemcpyAsync(device + LARGE, host + LARGE, SMALL, cudaMemcpyHostToDevice, b));
    if (sample.fixed)
        CHECK(cudaMemcpyAsync(device, host, LARGE, cudaMemcpyHostToDevice, a));
    first<<<1, 32, 0, a>>>(sample.job(500));
    second<<<1, 32, 0, b>>>(sample.job(3000));
    return sample.finish();
}
