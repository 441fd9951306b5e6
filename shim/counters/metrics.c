#include "counters/metrics.h"

#include "core/base.h"

#define SHARE(name) name ".avg.pct_of_peak_sustained_elapsed"
#define TRIAGE(unit, name) unit ".TriageCompute." name

enum {
    HUNDREDTHS = 100,
    WHOLE = 100, /* percent; the edges of a sample can give a little more */
};

/* A column takes the first of its names that fits, and earlier columns have the first pick of the hardware. Names that
 * look like these can be wrong with no error: without its prefix, dramc__read_throughput reads 1% for 94%. */
static const struct {
    unsigned column;
    const char *name;
} candidates[] = {
    {CCT_COUNTER_SMS, SHARE(TRIAGE("TPC", "sm__cycles_active"))},
    {CCT_COUNTER_SMS, SHARE("sm__cycles_active")},
    {CCT_COUNTER_DRAM_READ, SHARE(TRIAGE("FBSP", "dramc__read_throughput"))},
    {CCT_COUNTER_DRAM_READ, SHARE("dram__bytes_read")},
    {CCT_COUNTER_DRAM_READ, SHARE("dram__bytes_op_read")},
    {CCT_COUNTER_DRAM_WRITE, SHARE(TRIAGE("FBSP", "dramc__write_throughput"))},
    {CCT_COUNTER_DRAM_WRITE, SHARE("dram__bytes_write")},
    {CCT_COUNTER_DRAM_WRITE, SHARE("dram__bytes_op_write")},
    {CCT_COUNTER_ISSUE, SHARE(TRIAGE("TPC", "sm__inst_executed_realtime"))},
    {CCT_COUNTER_ISSUE, SHARE("sm__inst_executed_realtime")},
    {CCT_COUNTER_TENSOR, SHARE(TRIAGE("TPC", "sm__pipe_tensor_cycles_active_realtime"))},
    {CCT_COUNTER_TENSOR, SHARE("sm__pipe_tensor_cycles_active_realtime")},
    {CCT_COUNTER_WARPS, SHARE("tpc__warps_active_shader_cs_realtime")},
    {CCT_COUNTER_L2, SHARE(TRIAGE("LTS", "lts__t_sector_throughput"))},
    {CCT_COUNTER_L2, SHARE("lts__t_sectors")},
    {CCT_COUNTER_L1, SHARE(TRIAGE("SM_A", "l1tex__data_pipe_lsu_wavefronts"))},
    {CCT_COUNTER_L1, SHARE("l1tex__data_pipe_lsu_wavefronts")},
    {CCT_COUNTER_FMA, SHARE(TRIAGE("TPC", "sm__inst_executed_pipe_fma_realtime"))},
    {CCT_COUNTER_FMA, SHARE("sm__inst_executed_pipe_fma_realtime")},
    {CCT_COUNTER_FP64, SHARE(TRIAGE("TPC", "sm__pipe_fp64_cycles_active_realtime"))},
    {CCT_COUNTER_PCIE_TO_DEVICE, TRIAGE("PCI", "pcie__read_bytes.sum")},
    {CCT_COUNTER_PCIE_TO_DEVICE, "pcie__read_bytes.sum"},
    {CCT_COUNTER_PCIE_TO_HOST, TRIAGE("PCI", "pcie__write_bytes.sum")},
    {CCT_COUNTER_PCIE_TO_HOST, "pcie__write_bytes.sum"},
};

void metrics_free(Metrics *metrics)
{
    PARAMETERS(CUpti_Profiler_Host_Deinitialize_Params, end, pHostObject, .pHostObject = metrics->host);
    if (metrics->host)
        profiler.cuptiProfilerHostDeinitialize(&end);
    free(metrics->config);
    metrics->host = NULL;
    metrics->config = NULL;
}

/* Makes the configuration anew, since a metric cannot be taken out of one. */
static bool fit_one_pass(Metrics *metrics, const char *chip, const uint8_t *available)
{
    metrics_free(metrics);
    PARAMETERS(CUpti_Profiler_Host_Initialize_Params, start, pHostObject,
               .profilerType = CUPTI_PROFILER_TYPE_PM_SAMPLING, .pChipName = chip,
               .pCounterAvailabilityImage = available);
    if (profiler.cuptiProfilerHostInitialize(&start))
        return false;
    metrics->host = start.pHostObject;
    PARAMETERS(CUpti_Profiler_Host_ConfigAddMetrics_Params, add, numMetrics, .pHostObject = metrics->host,
               .ppMetricNames = metrics->names, .numMetrics = metrics->count);
    PARAMETERS(CUpti_Profiler_Host_GetConfigImageSize_Params, size, configImageSize, .pHostObject = metrics->host);
    if (profiler.cuptiProfilerHostConfigAddMetrics(&add) || profiler.cuptiProfilerHostGetConfigImageSize(&size))
        return false;
    metrics->config_size = size.configImageSize;
    metrics->config = calloc(1, metrics->config_size);
    PARAMETERS(CUpti_Profiler_Host_GetConfigImage_Params, image, pConfigImage, .pHostObject = metrics->host,
               .configImageSize = metrics->config_size, .pConfigImage = metrics->config);
    PARAMETERS(CUpti_Profiler_Host_GetNumOfPasses_Params, passes, numOfPasses, .configImageSize = metrics->config_size,
               .pConfigImage = metrics->config);
    return metrics->config && !profiler.cuptiProfilerHostGetConfigImage(&image) &&
           !profiler.cuptiProfilerHostGetNumOfPasses(&passes) && passes.numOfPasses == 1;
}

bool metrics_choose(Metrics *metrics, const char *chip, const uint8_t *available, Refusal *refusal)
{
    *metrics = (Metrics){0};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        if (metrics->count && metrics->columns[metrics->count - 1] == candidates[i].column)
            continue;
        metrics->names[metrics->count] = candidates[i].name;
        metrics->columns[metrics->count++] = candidates[i].column;
        if (!fit_one_pass(metrics, chip, available))
            metrics->count--;
    }
    return (metrics->count && fit_one_pass(metrics, chip, available)) ||
           profiler_refuse(refusal,
                           "none of them is known on the chip %s. Set CCSHIM_CUPTI to a newer libcupti.so, or upgrade "
                           "ccshim.",
                           chip);
}

static uint64_t stored(unsigned column, double value)
{
    bool is_share = column < CCT_COUNTER_PCIE_TO_DEVICE;
    if (!(value >= 0 && value < (double)INT64_MAX))
        return 0;
    return 1 + (uint64_t)((is_share ? HUNDREDTHS * (value < WHOLE ? value : WHOLE) : value) + 0.5);
}

bool metrics_evaluate(Metrics *metrics, const uint8_t *image, size_t image_size, size_t index, Reading *reading)
{
    double values[METRIC_COUNT];
    PARAMETERS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, evaluate, pMetricValues, .pHostObject = metrics->host,
               .pCounterDataImage = image, .counterDataImageSize = image_size, .rangeIndex = index,
               .ppMetricNames = metrics->names, .numMetrics = metrics->count, .pMetricValues = values);
    if (profiler.cuptiProfilerHostEvaluateToGpuValues(&evaluate))
        return false;
    for (size_t i = 0; i < metrics->count; i++)
        reading->values[metrics->columns[i] - CCT_COUNTER_SMS] = stored(metrics->columns[i], values[i]);
    return true;
}
