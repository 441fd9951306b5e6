// A launch that needs a deeper stack waits while the driver drains the GPU to grow it. Cure: set the limit at start-up.
#include "sample.cuh"

constexpr int STACK_BYTES = 16384;

__global__ void deep(Job job)
{
    volatile char stack[STACK_BYTES];
    stack[job.id] = 0;
    job.id += stack[job.id];
    work(job);
}

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();
    if (sample.fixed)
        CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 2 * STACK_BYTES));

    first<<<1, 32, 0, a>>>(sample.job(10000));
    deep<<<1, 32, 0, b>>>(sample.job(10000));
    return sample.finish();
}
