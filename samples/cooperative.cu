// A cooperative grid starts only when all its blocks fit. Cure: a grid that leaves room for its neighbour.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();
    int blocks = sample.wave(second, 512) / (sample.fixed ? 2 : 1);

    first<<<1, 32, 0, a>>>(sample.job(3000));
    Job job = sample.job(3000);
    void *arguments[] = {&job};
    CHECK(cudaLaunchCooperativeKernel(reinterpret_cast<void *>(second), blocks, 512, arguments, 0, b));
    return sample.finish();
}
