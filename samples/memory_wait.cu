// A stream waits for a word that another stream writes too late. Cure: write it as soon as the data is ready.
#include "sample.cuh"

#include <cuda.h>

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();
    void *flag;
    CHECK(cudaMallocHost(&flag, sizeof(int)));
    *static_cast<int *>(flag) = 0;
    bool ok = true;

    if (sample.fixed)
        ok &= cuStreamWriteValue32(a, CUdeviceptr(flag), 1, 0) == CUDA_SUCCESS;
    first<<<1, 32, 0, a>>>(sample.job(3000));
    if (!sample.fixed)
        ok &= cuStreamWriteValue32(a, CUdeviceptr(flag), 1, 0) == CUDA_SUCCESS;
    ok &= cuStreamWaitValue32(b, CUdeviceptr(flag), 1, CU_STREAM_WAIT_VALUE_EQ) == CUDA_SUCCESS;
    second<<<1, 32, 0, b>>>(sample.job(3000));
    return sample.finish(ok);
}
