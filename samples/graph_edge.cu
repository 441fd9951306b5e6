// Capture from one stream chains independent kernels. Cure: fork and join during the capture.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();
    cudaEvent_t fork = sample.event(), join = sample.event();
    cudaGraph_t graph;
    cudaGraphExec_t executable;

    CHECK(cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal));
    CHECK(cudaEventRecord(fork, a));
    CHECK(cudaStreamWaitEvent(b, fork));
    first<<<1, 32, 0, a>>>(sample.job(3000));
    second<<<1, 32, 0, sample.fixed ? b : a>>>(sample.job(3000));
    CHECK(cudaEventRecord(join, b));
    CHECK(cudaStreamWaitEvent(a, join));
    CHECK(cudaStreamEndCapture(a, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    CHECK(cudaGraphLaunch(executable, a));
    return sample.finish();
}
