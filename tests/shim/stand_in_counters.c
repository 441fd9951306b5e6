/* Stands in for the driver, NVML and CUPTI's PM sampling at once, as ccshim-counters sees them.
 *
 * STAND_IN_GPUS       how many there are; GPU n has the UUID of STAND_IN_SEED (4 bytes), zeros, and n
 * STAND_IN_FOLDER     holds a lock for each GPU's one session, and a log of sessions
 * STAND_IN_ERROR      what the availability call returns
 * STAND_IN_LACKS      metrics whose names contain this are unknown
 * STAND_IN_OVERFLOW   the first session overflows after this many samples
 * STAND_IN_PROCESSES  what NVML counts
 * STAND_IN_BUSY       a sample is always partly counted, and reads 0 if the image is cleared under it
 * STAND_IN_CRASH      a session crashes after this many samples */
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

struct CUpti_PmSampling_Object {
    int gpu, lock;
    uint64_t interval, next, given;
};

struct CUpti_Profiler_Host_Object {
    uint8_t passes;
};

typedef struct {
    size_t slots, completed;
    uint64_t gpu, times[][2];
} Image;

static int number(const char *variable, int otherwise)
{
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static int open_in_folder(const char *name, int gpu)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s%d", getenv("STAND_IN_FOLDER"), name, gpu);
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

static void note(int gpu, const char *event)
{
    int log = open_in_folder("log", gpu);
    dprintf(log, "%s\n", event);
    close(log);
}

CUresult cuInit(unsigned Flags)
{
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = number("STAND_IN_GPUS", 1);
    return CUDA_SUCCESS;
}

#undef cuDeviceGetUuid
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev)
{
    int seed = number("STAND_IN_SEED", 0);
    *uuid = (CUuuid){.bytes[15] = (char)dev};
    memcpy(uuid->bytes, &seed, sizeof seed);
    return CUDA_SUCCESS;
}

int nvmlInit_v2(void)
{
    return 0;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, void **device)
{
    *device = NULL;
    return strlen(uuid) != strlen("GPU-01234567-0123-0123-0123-0123456789ab");
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, void *processes)
{
    *count = (unsigned)number("STAND_IN_PROCESSES", 1);
    return 0;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = 130000;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *pParams)
{
    return CUPTI_SUCCESS;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params *pParams)
{
    pParams->pChipName = "GH100";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterAvailability(CUpti_PmSampling_GetCounterAvailability_Params *pParams)
{
    pParams->counterAvailabilityImageSize = 1;
    return (CUptiResult)number("STAND_IN_ERROR", CUPTI_SUCCESS);
}

CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params *pParams)
{
    pParams->pHostObject = calloc(1, sizeof *pParams->pHostObject);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostDeinitialize(CUpti_Profiler_Host_Deinitialize_Params *pParams)
{
    free(pParams->pHostObject);
    return CUPTI_SUCCESS;
}

/* As on a real chip, the usual name for FMA takes a second pass. */
CUptiResult cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params *pParams)
{
    const char *lacks = getenv("STAND_IN_LACKS");
    pParams->pHostObject->passes = 1;
    for (size_t i = 0; i < pParams->numMetrics; i++) {
        if (lacks && strstr(pParams->ppMetricNames[i], lacks))
            return CUPTI_ERROR_INVALID_PARAMETER;
        if (strstr(pParams->ppMetricNames[i], "sm__inst_executed_pipe_fma") == pParams->ppMetricNames[i])
            pParams->pHostObject->passes = 2;
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImageSize(CUpti_Profiler_Host_GetConfigImageSize_Params *pParams)
{
    pParams->configImageSize = 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params *pParams)
{
    *pParams->pConfigImage = pParams->pHostObject->passes;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetNumOfPasses(CUpti_Profiler_Host_GetNumOfPasses_Params *pParams)
{
    pParams->numOfPasses = *pParams->pConfigImage;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params *pParams)
{
    pParams->pPmSamplingObject = calloc(1, sizeof *pParams->pPmSamplingObject);
    pParams->pPmSamplingObject->gpu = (int)pParams->deviceIndex;
    pParams->pPmSamplingObject->lock = open_in_folder("lock", (int)pParams->deviceIndex);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingDisable(CUpti_PmSampling_Disable_Params *pParams)
{
    close(pParams->pPmSamplingObject->lock);
    free(pParams->pPmSamplingObject);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params *pParams)
{
    pParams->pPmSamplingObject->interval = pParams->samplingInterval;
    return *pParams->pConfig != 1                                       ? CUPTI_ERROR_NOT_SUPPORTED
           : flock(pParams->pPmSamplingObject->lock, LOCK_EX | LOCK_NB) ? CUPTI_ERROR_HARDWARE_BUSY
                                                                        : CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params *pParams)
{
    pParams->counterDataSize = sizeof(Image) + pParams->maxSamples * sizeof(uint64_t[2]);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataImageInitialize(CUpti_PmSampling_CounterDataImage_Initialize_Params *pParams)
{
    *(Image *)pParams->pCounterData = (Image){.slots = (pParams->counterDataSize - sizeof(Image)) / sizeof(uint64_t[2]),
                                              .gpu = (uint64_t)pParams->pPmSamplingObject->gpu};
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params *pParams)
{
    pParams->pPmSamplingObject->next = now();
    note(pParams->pPmSamplingObject->gpu, "start");
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params *pParams)
{
    note(pParams->pPmSamplingObject->gpu, "stop");
    return CUPTI_SUCCESS;
}

/* The first sample's start is false, as a real one's is. */
CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params *pParams)
{
    static _Atomic int has_overflowed;
    CUpti_PmSampling_Object *object = pParams->pPmSamplingObject;
    Image *image = (Image *)pParams->pCounterDataImage;
    if (object->given >= (uint64_t)number("STAND_IN_CRASH", INT_MAX))
        kill(getpid(), SIGKILL);
    if (object->given >= (uint64_t)number("STAND_IN_OVERFLOW", INT_MAX) && !has_overflowed++) {
        usleep(100000);
        return CUPTI_ERROR_OUT_OF_MEMORY;
    }
    for (uint64_t time = now(); object->next + object->interval <= time && image->completed < image->slots;) {
        image->times[image->completed][0] = object->next - (object->given++ ? 0 : object->interval);
        image->times[image->completed++][1] = object->next += object->interval;
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params *pParams)
{
    pParams->numCompletedSamples = ((const Image *)pParams->pCounterDataImage)->completed;
    pParams->numPopulatedSamples = pParams->numCompletedSamples + (size_t)number("STAND_IN_BUSY", 0);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(CUpti_PmSampling_CounterData_GetSampleInfo_Params *pParams)
{
    const Image *image = (const Image *)pParams->pCounterDataImage;
    pParams->startTimestamp = image->times[pParams->sampleIndex][0];
    pParams->endTimestamp = image->times[pParams->sampleIndex][1];
    return CUPTI_SUCCESS;
}

/* Each metric has a value of its own, to which the GPU's number is added. */
CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params *pParams)
{
    static const struct {
        const char *part;
        double value;
    } values[] = {{"sm__cycles", 90},
                  {"warps", 80},
                  {"executed_realtime", 70},
                  {"tensor", 60},
                  {"fma", 50},
                  {"fp64", 40},
                  {"l1tex", 30},
                  {"lts", 20},
                  {"read", 10},
                  {"write", 5.25},
                  {"pcie__read", 1072000},
                  {"pcie__write", 2384712}};
    for (size_t i = 0; i < pParams->numMetrics; i++)
        for (size_t j = 0; j < sizeof values / sizeof *values; j++)
            if (strstr(pParams->ppMetricNames[i], values[j].part))
                pParams->pMetricValues[i] = values[j].value + (double)((const Image *)pParams->pCounterDataImage)->gpu;
    if (number("STAND_IN_BUSY", 0) && !pParams->rangeIndex)
        memset(pParams->pMetricValues, 0, pParams->numMetrics * sizeof(double));
    return CUPTI_SUCCESS;
}
