// The host computes between two launches. Cure: launch both, then compute.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();

    first<<<1, 32, 0, a>>>(sample.job(3000));
    if (!sample.fixed)
        host_work(5000);
    second<<<1, 32, 0, b>>>(sample.job(3000));
    if (sample.fixed)
        host_work(5000);
    return sample.finish();
}
