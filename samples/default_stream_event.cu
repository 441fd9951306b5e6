// An event recorded on the legacy default stream is a barrier too. Cure: record it on the stream that it times.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(cudaStreamDefault), b = sample.stream(cudaStreamDefault);
    cudaEvent_t done = sample.event(cudaEventDefault);

    first<<<1, 32, 0, a>>>(sample.job(3000));
    CHECK(cudaEventRecord(done, sample.fixed ? a : cudaStreamLegacy));
    second<<<1, 32, 0, b>>>(sample.job(3000));
    return sample.finish();
}
