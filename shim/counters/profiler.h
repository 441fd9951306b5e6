/* Loads the driver and a CUPTI that can sample, and puts their errors into words. */
#ifndef SHIM_COUNTERS_PROFILER_H
#define SHIM_COUNTERS_PROFILER_H

#include "counters/reading.h"

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>

#define PROFILER_FUNCTIONS(X)                    \
    X(cuptiPmSamplingEnable)                     \
    X(cuptiPmSamplingDisable)                    \
    X(cuptiPmSamplingGetCounterAvailability)     \
    X(cuptiPmSamplingSetConfig)                  \
    X(cuptiPmSamplingGetCounterDataSize)         \
    X(cuptiPmSamplingCounterDataImageInitialize) \
    X(cuptiPmSamplingStart)                      \
    X(cuptiPmSamplingStop)                       \
    X(cuptiPmSamplingDecodeData)                 \
    X(cuptiPmSamplingGetCounterDataInfo)         \
    X(cuptiPmSamplingCounterDataGetSampleInfo)   \
    X(cuptiProfilerInitialize)                   \
    X(cuptiDeviceGetChipName)                    \
    X(cuptiProfilerHostInitialize)               \
    X(cuptiProfilerHostDeinitialize)             \
    X(cuptiProfilerHostConfigAddMetrics)         \
    X(cuptiProfilerHostGetConfigImageSize)       \
    X(cuptiProfilerHostGetConfigImage)           \
    X(cuptiProfilerHostGetNumOfPasses)           \
    X(cuptiProfilerHostEvaluateToGpuValues)

#define PROFILER_FUNCTION_POINTER(name) __typeof__(name) *(name);
typedef struct {
    PROFILER_FUNCTIONS(PROFILER_FUNCTION_POINTER)
    uint32_t version;
} Profiler;

extern Profiler profiler;

/* Parameters whose size ends with the field `last`: newer headers add fields that an older CUPTI would refuse. */
#define PARAMETERS(type, name, last, ...) \
    type name = {.structSize = CUPTI_PROFILER_STRUCT_SIZE(type, last), __VA_ARGS__}

/* Returns how many GPUs this process may use; if none, `refusal` says why. `program` may be empty. */
int profiler_load(const char *program, Refusal *refusal);

void profiler_gpu_uuid(int gpu, char text[UUID_TEXT_SIZE]);

/* Both return false. */
bool profiler_refuse(Refusal *refusal, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool profiler_explain(Refusal *refusal, const char *function, CUptiResult error);

/* Whether the call succeeded. */
#define PROFILER_CALL(refusal, function, parameters) profiler_check(refusal, #function, profiler.function(parameters))
static inline bool profiler_check(Refusal *refusal, const char *function, CUptiResult result)
{
    return result == CUPTI_SUCCESS || profiler_explain(refusal, function, result);
}

#endif
