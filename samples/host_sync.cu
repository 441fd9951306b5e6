// The host waits for one kernel before it launches the next. Cure: wait after both launches.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();

    first<<<1, 32, 0, a>>>(sample.job(3000));
    if (!sample.fixed)
        CHECK(cudaStreamSynchronize(a));
    second<<<1, 32, 0, b>>>(sample.job(3000));
    return sample.finish();
}
