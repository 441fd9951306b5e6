// Both kernels fit on paper, but an SM cannot give more to shared memory while a block runs on it.
// Cure: ask for the large carveout in the first kernel too.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();
    int bytes = sample.allow_shared(second, 0.45);
    if (sample.fixed)
        CHECK(cudaFuncSetAttribute(first, cudaFuncAttributePreferredSharedMemoryCarveout, 100));

    first<<<sample.sms(), 128, 0, a>>>(sample.job(3000));
    second<<<sample.sms(), 128, bytes, b>>>(sample.job(3000));
    return sample.finish();
}
