// Four streams of many 32-thread blocks: occupancy is 25 to 50%, and yet the GPU is full, so they run in turn.
// Cure: larger blocks. More streams do not help.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    int threads = 6 * sample.wave(first, 32) * 32, block = sample.fixed ? 128 : 32;
    cudaStream_t streams[] = {sample.stream(), sample.stream(), sample.stream(), sample.stream()};

    for (cudaStream_t stream : streams)
        (stream == streams[0] ? first : second)<<<threads / block, block, 0, stream>>>(sample.job(300));
    return sample.finish();
}
