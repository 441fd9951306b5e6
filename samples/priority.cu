// An urgent kernel waits for all the waves of a large one. Cure: a stream of higher priority, which gets the first free
// slot.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream(cudaStreamNonBlocking, sample.fixed ? -1 : 0);

    first<<<5 * sample.wave(first, 512), 512, 0, a>>>(sample.job(600));
    host_work(50);
    second<<<1, 32, 0, b>>>(sample.job(1000));
    return sample.finish();
}
