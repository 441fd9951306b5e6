// Kernels end faster than the host can launch them, however many streams there are. Cure: one graph.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();
    cudaEvent_t fork = sample.event(), join = sample.event();

    if (sample.fixed) {
        CHECK(cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal));
        CHECK(cudaEventRecord(fork, a));
        CHECK(cudaStreamWaitEvent(b, fork));
    }
    for (int i = 0; i < 200; i++) {
        first<<<1, 32, 0, a>>>(sample.job(0));
        second<<<1, 32, 0, b>>>(sample.job(0));
    }
    if (sample.fixed) {
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        CHECK(cudaEventRecord(join, b));
        CHECK(cudaStreamWaitEvent(a, join));
        CHECK(cudaStreamEndCapture(a, &graph));
        CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
        CHECK(cudaGraphLaunch(executable, a));
    }
    return sample.finish();
}
