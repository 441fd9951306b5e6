// A kernel takes every warp slot, and a small one waits. Cure: a grid that leaves room.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();
    int blocks = sample.wave(first, 512) - (sample.fixed ? 1 : 0);

    first<<<blocks, 512, 0, a>>>(sample.job(3000));
    second<<<1, 512, 0, b>>>(sample.job(3000));
    return sample.finish();
}
