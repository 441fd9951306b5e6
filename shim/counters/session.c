#include "counters/session.h"

#include "core/base.h"
#include "core/clock.h"
#include "counters/bus.h"
#include "counters/metrics.h"

#include <ccshim/cupti_releases.h>
#include <pthread.h>

enum {
    HARDWARE_BUFFER_SIZE = 64 << 20, /* bytes: 0.4 s of a busy H100, and 5,000 samples of an idle one */
    /* An image that fills loses samples, and takes as long to clear whether full or not. So it is cleared when half
     * full, and its other half holds this much time. A slot takes 48 KB. */
    BACKLOG_MS = 400,
    MIN_BACKLOG_SLOTS = 32,
    MAX_INTERVALS = 4, /* in one sample; a longer one spans a loss */
};

struct Session {
    CUpti_PmSampling_Object *object;
    Metrics metrics;
    uint8_t *image;
    size_t image_size;
    size_t backlog, completed, next; /* slots */
    uint64_t interval;
    bool is_started;
    bool has_partial_sample; /* after the completed ones */
    bool is_next_false;
};

/* CUPTI does not promise that sessions can begin and end side by side. */
static pthread_mutex_t setting_up = PTHREAD_MUTEX_INITIALIZER;

static bool run_out_of_memory(Refusal *refusal)
{
    return profiler_refuse(refusal, "the sampler ran out of memory. Try a longer --counters-interval.");
}

static bool choose_metrics(Session *session, int gpu, const char *chip, Refusal *refusal)
{
    PARAMETERS(CUpti_PmSampling_GetCounterAvailability_Params, available, pCounterAvailabilityImage,
               .deviceIndex = (size_t)gpu);
    if (!PROFILER_CALL(refusal, cuptiPmSamplingGetCounterAvailability, &available))
        return false;
    uint8_t *image = available.pCounterAvailabilityImage = calloc(1, available.counterAvailabilityImageSize);
    bool is_chosen = (image || run_out_of_memory(refusal)) &&
                     PROFILER_CALL(refusal, cuptiPmSamplingGetCounterAvailability, &available) &&
                     metrics_choose(&session->metrics, chip, image, refusal);
    free(image);
    return is_chosen;
}

static bool configure(Session *session, int gpu, const char *chip, Refusal *refusal)
{
    PARAMETERS(CUpti_PmSampling_Enable_Params, enable, pPmSamplingObject, .deviceIndex = (size_t)gpu);
    if (!PROFILER_CALL(refusal, cuptiPmSamplingEnable, &enable))
        return false;
    session->object = enable.pPmSamplingObject;
    /* These have no timer, and count cycles of about a nanosecond. */
    bool counts_cycles = strncmp(chip, "TU", 2) == 0 || strcmp(chip, "GA100") == 0;
    PARAMETERS(CUpti_PmSampling_SetConfig_Params, config, triggerMode, .pPmSamplingObject = session->object,
               .configSize = session->metrics.config_size, .pConfig = session->metrics.config,
               .hardwareBufferSize = HARDWARE_BUFFER_SIZE, .samplingInterval = session->interval,
               .triggerMode = counts_cycles ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL
                                            : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL);
    if (profiler.version >= CUPTI_12_8) /* with the append mode, whose 0 keeps the oldest records */
        config.structSize = CUpti_PmSampling_SetConfig_Params_STRUCT_SIZE;
    return PROFILER_CALL(refusal, cuptiPmSamplingSetConfig, &config);
}

static bool clear_image(Session *session, Refusal *refusal)
{
    PARAMETERS(CUpti_PmSampling_CounterDataImage_Initialize_Params, clear, pCounterData,
               .pPmSamplingObject = session->object, .counterDataSize = session->image_size,
               .pCounterData = session->image);
    session->completed = session->next = 0;
    return PROFILER_CALL(refusal, cuptiPmSamplingCounterDataImageInitialize, &clear);
}

static bool make_image(Session *session, Refusal *refusal)
{
    session->backlog = MIN_BACKLOG_SLOTS + BACKLOG_MS * MILLISECOND / session->interval;
    PARAMETERS(CUpti_PmSampling_GetCounterDataSize_Params, size, counterDataSize, .pPmSamplingObject = session->object,
               .pMetricNames = session->metrics.names, .numMetrics = session->metrics.count,
               .maxSamples = (uint32_t)(2 * session->backlog));
    if (!PROFILER_CALL(refusal, cuptiPmSamplingGetCounterDataSize, &size))
        return false;
    session->image_size = size.counterDataSize;
    session->image = calloc(1, session->image_size);
    return session->image ? clear_image(session, refusal) : run_out_of_memory(refusal);
}

static bool start(Session *session, int gpu, Refusal *refusal)
{
    PARAMETERS(CUpti_Device_GetChipName_Params, chip, pChipName, .deviceIndex = (size_t)gpu);
    if (!PROFILER_CALL(refusal, cuptiDeviceGetChipName, &chip) ||
        !choose_metrics(session, gpu, chip.pChipName, refusal) || !configure(session, gpu, chip.pChipName, refusal) ||
        !make_image(session, refusal))
        return false;
    PARAMETERS(CUpti_PmSampling_Start_Params, go, pPmSamplingObject, .pPmSamplingObject = session->object);
    session->is_started = PROFILER_CALL(refusal, cuptiPmSamplingStart, &go);
    return session->is_started;
}

Session *session_open(int gpu, uint64_t interval, Refusal *refusal)
{
    Session *session = calloc(1, sizeof *session);
    if (!session) {
        run_out_of_memory(refusal);
        return NULL;
    }
    session->interval = interval;
    session->is_next_false = true; /* the first sample's start is */
    pthread_mutex_lock(&setting_up);
    bool is_started = start(session, gpu, refusal);
    pthread_mutex_unlock(&setting_up);
    if (is_started)
        return session;
    session_close(session);
    return NULL;
}

void session_close(Session *session)
{
    PARAMETERS(CUpti_PmSampling_Stop_Params, stop, pPmSamplingObject, .pPmSamplingObject = session->object);
    PARAMETERS(CUpti_PmSampling_Disable_Params, disable, pPmSamplingObject, .pPmSamplingObject = session->object);
    pthread_mutex_lock(&setting_up);
    if (session->is_started)
        profiler.cuptiPmSamplingStop(&stop);
    if (session->object)
        profiler.cuptiPmSamplingDisable(&disable);
    metrics_free(&session->metrics);
    pthread_mutex_unlock(&setting_up);
    free(session->image);
    free(session);
}

static CUpti_PmSampling_CounterData_GetSampleInfo_Params times_of(const Session *session, size_t slot)
{
    PARAMETERS(CUpti_PmSampling_CounterData_GetSampleInfo_Params, times, endTimestamp,
               .pPmSamplingObject = session->object, .pCounterDataImage = session->image,
               .counterDataImageSize = session->image_size, .sampleIndex = slot);
    if (profiler.cuptiPmSamplingCounterDataGetSampleInfo(&times))
        times.startTimestamp = times.endTimestamp = 0;
    return times;
}

/* Clearing takes away what a partial sample has counted so far, so a moment without one is taken early. Under load
 * there is none, and one sample is lost. */
static bool make_room(Session *session)
{
    if (session->completed < (session->has_partial_sample ? session->backlog : session->backlog / 2))
        return true;
    session->is_next_false = session->has_partial_sample;
    return clear_image(session, &(Refusal){0});
}

static bool decode(Session *session)
{
    if (!make_room(session))
        return false;
    PARAMETERS(CUpti_PmSampling_DecodeData_Params, data, overflow, .pPmSamplingObject = session->object,
               .pCounterDataImage = session->image, .counterDataImageSize = session->image_size);
    PARAMETERS(CUpti_PmSampling_GetCounterDataInfo_Params, counts, numCompletedSamples,
               .pCounterDataImage = session->image, .counterDataImageSize = session->image_size);
    if (profiler.cuptiPmSamplingDecodeData(&data) || data.overflow ||
        profiler.cuptiPmSamplingGetCounterDataInfo(&counts))
        return false;
    session->completed = counts.numCompletedSamples;
    session->has_partial_sample = counts.numPopulatedSamples > counts.numCompletedSamples;
    return true;
}

/* Those around a loss have no times. */
static bool take(Session *session, size_t slot, Reading *reading)
{
    CUpti_PmSampling_CounterData_GetSampleInfo_Params times = times_of(session, slot);
    uint64_t start = times.startTimestamp, end = times.endTimestamp;
    bool is_false = session->is_next_false;
    session->is_next_false = false;
    if (is_false || !start || end <= start || end - start > MAX_INTERVALS * session->interval)
        return false;
    *reading = (Reading){.start = start, .duration = (uint32_t)(end - start)};
    if (!metrics_evaluate(&session->metrics, session->image, session->image_size, slot, reading))
        return false;
    bus_keep_payload(reading);
    return true;
}

bool session_read(Session *session, Readings *readings)
{
    readings->count = 0;
    if (session->next >= session->completed && !decode(session))
        return false;
    while (session->next < session->completed && readings->count < READINGS_AT_ONCE)
        readings->count += take(session, session->next++, &readings->items[readings->count]);
    return true;
}
