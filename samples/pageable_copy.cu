// An asynchronous copy into pageable memory holds the host until its stream is done. Cure: pinned memory.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();
    char pageable[4096], *pinned, *device;
    CHECK(cudaMallocHost(&pinned, sizeof pageable));
    CHECK(cudaMalloc(&device, sizeof pageable));

    first<<<1, 32, 0, a>>>(sample.job(3000));
    CHECK(cudaMemcpyAsync(sample.fixed ? pinned : pageable, device, sizeof pageable, cudaMemcpyDeviceToHost, a));
    second<<<1, 32, 0, b>>>(sample.job(3000));
    return sample.finish();
}
