// Launches of 90 and 85 blocks with about 106 registers per thread. The registers look guilty, and are not:
// the two overlap, so --fixed has nothing to change.
#include "sample.cuh"

__global__ void __launch_bounds__(64) trace_rays(Job job)
{
    work_in_registers<96>(job);
}

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();

    trace_rays<<<90, 64, 0, a>>>(sample.job(3000));
    trace_rays<<<85, 64, 0, b>>>(sample.job(3000));
    return sample.finish();
}
