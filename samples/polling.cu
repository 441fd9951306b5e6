// A polling loop is a wait by another name. Cure: launch first, poll afterwards.
#include "sample.cuh"

static void poll(cudaStream_t stream)
{
    while (cudaStreamQuery(stream) == cudaErrorNotReady)
        continue;
}

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();

    first<<<1, 32, 0, a>>>(sample.job(3000));
    if (!sample.fixed)
        poll(a);
    second<<<1, 32, 0, b>>>(sample.job(3000));
    poll(a);
    return sample.finish();
}
