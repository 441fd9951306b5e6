/* The user's copy of the Sanitizer, and the driver, found at run time. */
#ifndef SHIM_DATA_NVIDIA_H
#define SHIM_DATA_NVIDIA_H

#include <sanitizer_callbacks.h>
#include <stdbool.h>

#define SANITIZER_FUNCTIONS(X)    \
    X(sanitizerSubscribe)         \
    X(sanitizerEnableCallback)    \
    X(sanitizerEnableDomain)      \
    X(sanitizerAddPatches)        \
    X(sanitizerPatchInstructions) \
    X(sanitizerPatchModule)       \
    X(sanitizerUnpatchModule)     \
    X(sanitizerSetLaunchCallbackData)

/* cuda.h turns some of these names into those of later versions. */
#define DRIVER_FUNCTIONS(X)           \
    X(cuCtxGetDevice)                 \
    X(cuCtxSynchronize)               \
    X(cuStreamIsCapturing)            \
    X(cuCtxSetCurrent)                \
    X(cuCtxGetStreamPriorityRange)    \
    X(cuDeviceGetAttribute)           \
    X(cuDeviceGetName)                \
    X(cuFuncGetAttribute)             \
    X(cuFuncGetParamInfo)             \
    X(cuGraphGetNodes)                \
    X(cuGraphMemcpyNodeGetParams)     \
    X(cuGraphNodeGetType)             \
    X(cuGraphKernelNodeGetParams)     \
    X(cuGraphChildGraphNodeGetGraph)  \
    X(cuGraphEventRecordNodeGetEvent) \
    X(cuGraphEventWaitNodeGetEvent)   \
    X(cuLaunchKernel)                 \
    X(cuMemAlloc)                     \
    X(cuMemHostAlloc)                 \
    X(cuMemsetD8Async)                \
    X(cuModuleGetFunction)            \
    X(cuModuleLoadData)               \
    X(cuStreamCreateWithPriority)     \
    X(cuStreamSynchronize)            \
    X(cuTensorMapEncodeTiled)         \
    X(cuThreadExchangeStreamCaptureMode)

#define NVIDIA_POINTER(name) __typeof__(name) *(name);
typedef struct {
    SANITIZER_FUNCTIONS(NVIDIA_POINTER)
    DRIVER_FUNCTIONS(NVIDIA_POINTER)
    CUresult (*cuGraphNodeGetDependencies_v2)(CUgraphNode, CUgraphNode *, CUgraphEdgeData *, size_t *);
    CUresult (*cuGraphNodeGetDependentNodes_v2)(CUgraphNode, CUgraphNode *, CUgraphEdgeData *, size_t *);
    bool sees_tensor_loads, sees_fences;
} Nvidia;

extern Nvidia nvidia;

/* Set on a thread while the calls that it makes, and their callbacks, are ours. */
extern _Thread_local bool nvidia_is_own_call;

/* Fills `nvidia`, or says why it cannot. */
bool nvidia_load(void);

/* Sets what this Sanitizer sees. */
void nvidia_learn_version(Sanitizer_SubscriberHandle subscriber);

#endif
