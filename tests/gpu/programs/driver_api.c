/* Launches 100 kernels through the driver API alone, and destroys its context before it exits. The last, "waiter",
 * waits on another stream for an event after the rest. */
#include <cuda.h>

static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                          ".visible .entry pause() { nanosleep.u32 200000; ret; }\n"
                          ".visible .entry waiter() { ret; }\n";

int main(void)
{
    CUcontext context;
    CUmodule module;
    CUfunction pause, waiter;
    CUstream first, second;
    CUevent event;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
        cuModuleLoadData(&module, ptx) || cuModuleGetFunction(&pause, module, "pause") ||
        cuModuleGetFunction(&waiter, module, "waiter") || cuStreamCreate(&first, CU_STREAM_NON_BLOCKING) ||
        cuStreamCreate(&second, CU_STREAM_NON_BLOCKING) || cuEventCreate(&event, CU_EVENT_DISABLE_TIMING))
        return 1;
    for (int i = 0; i < 99; i++)
        if (cuLaunchKernel(pause, 1, 1, 1, 1, 1, 1, 0, first, NULL, NULL))
            return 1;
    return cuEventRecord(event, first) || cuStreamWaitEvent(second, event, 0) ||
           cuLaunchKernel(waiter, 3, 2, 1, 64, 1, 1, 512, second, NULL, NULL) || cuCtxSynchronize() ||
           cuDevicePrimaryCtxRelease(0);
}
