// CUDA_LAUNCH_BLOCKING, left over from debugging, makes each launch wait for its kernel. Cure: unset it.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    setenv("CUDA_LAUNCH_BLOCKING", sample.fixed ? "0" : "1", 1);
    cudaStream_t a = sample.stream(), b = sample.stream();

    first<<<1, 32, 0, a>>>(sample.job(3000));
    second<<<1, 32, 0, b>>>(sample.job(3000));
    return sample.finish();
}
