/* Launches 100 kernels through the driver API alone, and destroys its context before it exits. */
#include <cuda.h>

static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry empty() { ret; }\n";

int main(void)
{
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
        cuModuleLoadData(&module, ptx) || cuModuleGetFunction(&kernel, module, "empty"))
        return 1;
    for (int i = 0; i < 100; i++)
        if (cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL))
            return 1;
    return cuCtxSynchronize() || cuDevicePrimaryCtxRelease(0);
}
