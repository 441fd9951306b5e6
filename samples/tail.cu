// A grid is a few blocks more than one wave, and the second wave runs nearly empty. Cure: size it to whole waves.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    int wave = sample.wave(first, 512), tasks = wave + 4, blocks = sample.fixed ? wave : tasks;

    first<<<blocks, 512>>>(sample.job(3000.0 * tasks / blocks));
    return sample.finish();
}
