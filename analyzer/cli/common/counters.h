/* Runs ccshim-counters beside a recording. Whatever goes wrong is said in one line, and the recording goes on. */
#ifndef CLI_COMMON_COUNTERS_H
#define CLI_COMMON_COUNTERS_H

#include "cli/common/paths.h"

#include <limits.h>
#include <sys/types.h>

#define COUNTERS_HELP                                                                    \
    "  --counters          measure what kernels use, from the GPU's hardware counters\n" \
    "  --counters-interval TIME  the same, with a sample this often; 1ms by default\n"

#define NO_COUNTERS_PROGRAM \
    "ccshim-counters is not in ../libexec from this program. It is built where the CUDA toolkit is 12.6 or later."

/* Zeroed, it samples nothing. */
typedef struct {
    uint64_t interval; /* nanoseconds */
    pid_t sampler;
    int socket;
    char *list_path;
} Counters;

/* For --counters, with NULL, and for --counters-interval. Returns 0, or the exit status after saying what is wrong. */
int counters_ask(Counters *counters, const char *interval);

/* Both return once the GPUs are sampled. `program` is the one to be recorded, and may be NULL. The first is for one
 * that we then start, and whose traces get their counters as they finish. */
void counters_start_for_child(Counters *counters, const char *program);
void counters_start(Counters *counters, const char *program);

/* Returns once the child's traces have their counters, and so do those in `more`, which may be NULL. */
void counters_finish(Counters *counters, const Paths *more);

/* Waits for the `ccshim run --counters` that started their processes to serve those traces. */
void counters_await(const Paths *traces);

/* Tries every GPU, and gives `tell` a line about each. */
void counters_check(void (*tell)(bool works, const char *line));

#endif
