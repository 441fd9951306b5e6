// A long kernel has four blocks, so most SMs stay empty. Cure: the same work in more blocks.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    int blocks = sample.fixed ? sample.sms() : 4;

    first<<<blocks, 256>>>(sample.job(4 * 20000.0 / blocks));
    return sample.finish();
}
