// Pinning memory waits for nothing, but takes longer than the kernel before it. Cure: allocate at start-up.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();
    void *pinned;

    if (sample.fixed)
        CHECK(cudaMallocHost(&pinned, 32 << 20));
    first<<<1, 32, 0, a>>>(sample.job(1000));
    if (!sample.fixed)
        CHECK(cudaMallocHost(&pinned, 32 << 20));
    second<<<1, 32, 0, b>>>(sample.job(1000));
    return sample.finish();
}
