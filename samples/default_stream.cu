// A launch on the legacy default stream separates two blocking streams. Cure: non-blocking streams.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    unsigned flags = sample.fixed ? cudaStreamNonBlocking : cudaStreamDefault;
    cudaStream_t a = sample.stream(flags), b = sample.stream(flags);

    first<<<1, 32, 0, a>>>(sample.job(3000));
    third<<<1, 32>>>(sample.job(10));
    second<<<1, 32, 0, b>>>(sample.job(3000));
    return sample.finish();
}
