// A kernel takes every register. Cure: keep fewer values alive.
#include "sample.cuh"

template <int VALUES> __global__ void __launch_bounds__(256) hungry(Job job)
{
    work_in_registers<VALUES>(job);
}

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();
    int blocks = sample.wave(hungry<118>, 256);

    (sample.fixed ? hungry<48> : hungry<118>)<<<blocks, 256, 0, a>>>(sample.job(3000));
    second<<<1, 256, 0, b>>>(sample.job(3000));
    return sample.finish();
}
