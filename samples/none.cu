// Two small kernels on two streams. They overlap, so --fixed has nothing to change.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();

    first<<<1, 32, 0, a>>>(sample.job(3000));
    second<<<1, 32, 0, b>>>(sample.job(3000));
    return sample.finish();
}
