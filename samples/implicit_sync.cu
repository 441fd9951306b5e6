// cudaFree waits for the whole GPU. Cure: stream-ordered allocation.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();
    void *scratch;
    CHECK(sample.fixed ? cudaMallocAsync(&scratch, 1 << 20, a) : cudaMalloc(&scratch, 1 << 20));

    first<<<1, 32, 0, a>>>(sample.job(3000));
    CHECK(sample.fixed ? cudaFreeAsync(scratch, a) : cudaFree(scratch));
    second<<<1, 32, 0, b>>>(sample.job(3000));
    return sample.finish();
}
