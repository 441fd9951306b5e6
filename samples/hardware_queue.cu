// Twelve streams share eight hardware queues, and work issued stream by stream blocks the queue for the next.
// Cure: more connections.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", sample.fixed ? "32" : "8", 1);
    cudaStream_t streams[12];
    for (cudaStream_t &stream : streams)
        stream = sample.stream();

    for (int i = 0; i < 12; i++)
        for (int step = 0; step < 3; step++)
            (i < 8 ? first : second)<<<1, 32, 0, streams[i]>>>(sample.job(1000));
    return sample.finish();
}
