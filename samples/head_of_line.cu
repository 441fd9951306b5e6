// A tiny kernel would fit, but waits until a large one has placed its last wave. Cure: launch the tiny one first.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();
    int bytes = sample.allow_shared(first, 0.6);
    CHECK(cudaFuncSetAttribute(second, cudaFuncAttributePreferredSharedMemoryCarveout, 100));

    if (sample.fixed)
        second<<<1, 32, 0, b>>>(sample.job(3000));
    first<<<3 * sample.sms(), 128, bytes, a>>>(sample.job(1000));
    if (!sample.fixed)
        second<<<1, 32, 0, b>>>(sample.job(3000));
    return sample.finish();
}
