// A kernel's first launch loads its code, and that waits for the GPU to drain. Cure: load it at start-up.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    setenv("CUDA_MODULE_LOADING", "LAZY", 1);
    cudaStream_t a = sample.stream(), b = sample.stream();
    cudaFuncAttributes attributes;
    if (sample.fixed)
        CHECK(cudaFuncGetAttributes(&attributes, second));

    first<<<1, 32, 0, a>>>(sample.job(3000));
    second<<<1, 32, 0, b>>>(sample.job(3000));
    return sample.finish();
}
