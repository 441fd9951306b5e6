// A timed event holds its hardware queue until the kernel before it ends. Cure: record it after the other launch.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 1);
    cudaStream_t a = sample.stream(), b = sample.stream();
    cudaEvent_t done = sample.event(cudaEventDefault);

    first<<<1, 32, 0, a>>>(sample.job(3000));
    if (!sample.fixed)
        CHECK(cudaEventRecord(done, a));
    second<<<1, 32, 0, b>>>(sample.job(3000));
    if (sample.fixed)
        CHECK(cudaEventRecord(done, a));
    return sample.finish();
}
