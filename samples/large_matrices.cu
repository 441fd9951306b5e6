// Two large matrix products each fill the GPU. --fixed gives them a stream each, and wins nothing.
#include "matrices.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    return sample.finish(multiply_twice(sample, 4096, 2048));
}
