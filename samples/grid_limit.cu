// A GPU runs only so many kernels at once, however small. Cure: fewer launches, of more blocks each.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    constexpr int TASKS = 150;
    int batch = sample.fixed ? 10 : 1;
    cudaStream_t streams[TASKS];
    for (cudaStream_t &stream : streams)
        stream = sample.stream();

    for (int i = 0; i < TASKS; i += batch)
        (i < 130 ? first : second)<<<batch, 32, 0, streams[i]>>>(sample.job(5000));
    return sample.finish();
}
