/* The stretches of the run that the user asked for. The program's threads open and close them, and the writer keeps
 * the rows inside: see write/window.h. */
#ifndef SHIM_CORE_STRETCHES_H
#define SHIM_CORE_STRETCHES_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    STRETCHES_KEPT = 1024 /* rows reach the writer long before this many more have opened */
};

typedef struct {
    _Atomic uint64_t opened, closed; /* `closed` is UINT64_MAX while it is open */
    uint32_t last_correlation;       /* of the calls kept in it, or 0; the writer's alone */
} Stretch;

/* None opens before `earliest`. Unless they follow the profiler's calls, there is just one, from then on. */
void stretches_configure(bool follow_profiler, uint64_t earliest);

/* `function` is to run before cudaProfilerStart opens one. It returns since when all has been recorded. */
void stretches_wake_with(uint64_t (*function)(void));

bool stretches_is_open(void);

/* On the thread that calls cudaProfilerStart or cudaProfilerStop. */
void stretches_switch(bool on, uint64_t time);

/* How many have opened. They are numbered from 0, and only the latest STRETCHES_KEPT are still there. */
uint64_t stretches_count(void);
Stretch *stretches_at(uint64_t number);

#endif
