/* What the parts of ccshim-counters hand each other. */
#ifndef SHIM_COUNTERS_READING_H
#define SHIM_COUNTERS_READING_H

#include <ccshim/format.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    METRIC_COUNT = CCT_COUNTER_WIDTH - CCT_COUNTER_SMS,
    READINGS_AT_ONCE = 256,
    UUID_TEXT_SIZE = 33, /* hexadecimal, as a trace has it */
    REFUSAL_SIZE = 512,
};

/* One sample of one GPU. */
typedef struct {
    uint64_t start;
    uint32_t duration;
    uint32_t processes;            /* that had a context on the GPU; 0 if not known */
    uint64_t values[METRIC_COUNT]; /* as the COUNTER table stores them, from SMS on */
} Reading;

typedef struct {
    size_t count;
    Reading items[READINGS_AT_ONCE];
} Readings;

/* A reason and its remedy, in one line. Empty if there is none. */
typedef struct {
    char text[REFUSAL_SIZE];
} Refusal;

static inline uint64_t reading_end(const Reading *reading)
{
    return reading->start + reading->duration;
}

#endif
