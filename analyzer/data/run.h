/* All that a data run shows by itself. */
#ifndef DATA_RUN_H
#define DATA_RUN_H

#include "data/races.h"
#include "data/repeats.h"
#include "data/waits.h"

typedef struct {
    const Trace *trace;
    Effects effects;
    Needs needs;
    Races races;
    DataWaits waits;
    Repeats repeats;
    uint64_t unknown[HIDDEN_COUNT]; /* operations, by why */
    uint64_t all_unknown;
} DataRun;

/* The trace must be linked, and outlive the result. */
DataRun *data_run_new(const Trace *trace);

/* `run` may be NULL. */
void data_run_free(DataRun *run);

#endif
