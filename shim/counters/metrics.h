/* Chooses the metrics that a chip can count in one pass, and turns a sample into their values. */
#ifndef SHIM_COUNTERS_METRICS_H
#define SHIM_COUNTERS_METRICS_H

#include "counters/profiler.h"

typedef struct {
    const char *names[METRIC_COUNT];
    unsigned columns[METRIC_COUNT]; /* of the COUNTER table */
    size_t count;
    CUpti_Profiler_Host_Object *host;
    uint8_t *config;
    size_t config_size;
} Metrics;

/* `available` is CUPTI's image of the counters that the GPU has. Free `metrics` even if this fails. */
bool metrics_choose(Metrics *metrics, const char *chip, const uint8_t *available, Refusal *refusal);
void metrics_free(Metrics *metrics);

/* Sets the values of `reading` from one sample of the image. */
bool metrics_evaluate(Metrics *metrics, const uint8_t *image, size_t image_size, size_t index, Reading *reading);

#endif
