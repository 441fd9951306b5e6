// Two independent kernels share one stream. Cure: a stream each.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();

    first<<<1, 32, 0, a>>>(sample.job(3000));
    second<<<1, 32, 0, sample.fixed ? b : a>>>(sample.job(3000));
    return sample.finish();
}
