// Blocks of one warp take every block slot while half the warps stay free. Cure: the same threads in larger blocks.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();
    int threads = sample.wave(first, 32) * 32, block = sample.fixed ? 128 : 32;

    first<<<threads / block, block, 0, a>>>(sample.job(3000));
    second<<<1, 32, 0, b>>>(sample.job(3000));
    return sample.finish();
}
