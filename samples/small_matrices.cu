// Two small matrix products leave most SMs empty. Cure: a stream each, which nearly halves the time.
#include "matrices.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    return sample.finish(multiply_twice(sample, 32, 65536));
}
