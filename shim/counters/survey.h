/* What a trace must tell before it can get counters: its GPUs, when they worked, and where it ends. */
#ifndef SHIM_COUNTERS_SURVEY_H
#define SHIM_COUNTERS_SURVEY_H

#include "core/base.h"
#include "counters/reading.h"

typedef struct {
    uint64_t from, until;
} Span;

typedef struct {
    char uuid[UUID_TEXT_SIZE];
    Span work; /* from the first start to the last end; zeros if it had none */
} SurveyedDevice;

typedef struct {
    SurveyedDevice devices[MAX_DEVICES]; /* by the trace's ids */
    Span *pauses;                        /* in order, and less the work that reaches into them */
    size_t pause_count;
    uint64_t last_chunk[CCT_CHUNK_WIDTH];
    off_t end; /* of the last whole chunk */
    pid_t pid;
    bool is_finished, has_counters;
} Survey;

/* False if the file is no trace, or is damaged in more than a last chunk that was cut. Free it either way. */
bool survey_take(Survey *survey, int file);
void survey_free(Survey *survey);

/* Whether the recording has finished. `seen` begins as 0, and keeps later calls from reading anything twice. */
bool survey_peek(int file, off_t *seen);

#endif
