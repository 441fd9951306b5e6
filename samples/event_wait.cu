// A kernel waits for more than it needs, through a stream that only passes the wait on.
// Cure: record the event before the work that does not matter to it.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream(), relay = sample.stream();
    cudaEvent_t ready = sample.event(), relayed = sample.event();

    if (sample.fixed)
        CHECK(cudaEventRecord(ready, a));
    first<<<1, 32, 0, a>>>(sample.job(3000));
    if (!sample.fixed)
        CHECK(cudaEventRecord(ready, a));
    CHECK(cudaStreamWaitEvent(relay, ready));
    CHECK(cudaEventRecord(relayed, relay));
    CHECK(cudaStreamWaitEvent(b, relayed));
    second<<<1, 32, 0, b>>>(sample.job(3000));
    return sample.finish();
}
