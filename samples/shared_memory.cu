// Two kernels each ask for more than half of an SM's shared memory. Cure: smaller tiles.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();
    double share = sample.fixed ? 0.3 : 0.6;
    int bytes = sample.allow_shared(first, share);
    sample.allow_shared(second, share);

    first<<<sample.sms(), 128, bytes, a>>>(sample.job(3000));
    second<<<sample.sms(), 128, bytes, b>>>(sample.job(3000));
    return sample.finish();
}
