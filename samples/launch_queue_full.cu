// One stream's launches fill the queue and block the host, so the other stream's work is issued late.
// Cure: feed the other stream first.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();

    if (sample.fixed)
        second<<<1, 32, 0, b>>>(sample.job(50000));
    for (int i = 0; i < 1500; i++)
        first<<<1, 32, 0, a>>>(sample.job(200));
    if (!sample.fixed)
        second<<<1, 32, 0, b>>>(sample.job(50000));
    return sample.finish();
}
