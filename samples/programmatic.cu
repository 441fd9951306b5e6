// A kernel's preamble needs nothing from the kernel before it. Cure: a programmatic dependent launch.
#include "sample.cuh"

__global__ void producer(Job job)
{
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    work(job);
}

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    sample.require_capability(9);
    cudaStream_t a = sample.stream();
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = sample.fixed;
    cudaLaunchConfig_t config = {1, 32, 0, a, &early, 1};

    producer<<<1, 32, 0, a>>>(sample.job(3000));
    CHECK(cudaLaunchKernelEx(&config, second, sample.job(3000)));
    return sample.finish();
}
