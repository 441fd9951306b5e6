// A tiny kernel would fit, but stands behind one that does not. Cure: launch it ahead of that one.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream(), c = sample.stream();
    int bytes = sample.allow_shared(first, 0.6);
    sample.allow_shared(third, 0.6);

    first<<<sample.sms(), 128, bytes, a>>>(sample.job(3000));
    if (sample.fixed)
        second<<<1, 32, 0, b>>>(sample.job(3000));
    third<<<sample.sms(), 128, bytes, c>>>(sample.job(1000));
    host_work(50);
    if (!sample.fixed)
        second<<<1, 32, 0, b>>>(sample.job(3000));
    return sample.finish();
}
