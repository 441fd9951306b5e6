// Enough SMs are free, but a cluster needs them in one group. Cure: a smaller cluster.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    sample.require_capability(9);
    cudaStream_t a = sample.stream(), b = sample.stream();
    size_t bytes = sample.allow_shared(first, 0.6);
    sample.allow_shared(second, 0.6);
    cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
    cluster.val.clusterDim = {sample.fixed ? 1U : 8U, 1, 1};
    cudaLaunchConfig_t config = {8, 128, bytes, b, &cluster, 1};

    first<<<sample.sms() - 12, 128, bytes, a>>>(sample.job(3000));
    CHECK(cudaLaunchKernelEx(&config, second, sample.job(3000)));
    return sample.finish();
}
