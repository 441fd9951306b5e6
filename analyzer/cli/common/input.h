/* What the verbs that read traces share: the options that narrow them, and loading. */
#ifndef CLI_COMMON_INPUT_H
#define CLI_COMMON_INPUT_H

#include "cli/common/cli.h"
#include "cli/common/paths.h"

#include <getopt.h>

enum {
    OPTION_FROM = 256,
    OPTION_TO,
    OPTION_RANGE,
    OPTION_DEVICE,
    OPTION_STEP,
    OPTION_FIRST_FREE
};

/* Ends a verb's table of options. */
// clang-format off
#define INPUT_OPTIONS                                                                                \
    {"from", required_argument, NULL, OPTION_FROM}, {"to", required_argument, NULL, OPTION_TO},       \
    {"range", required_argument, NULL, OPTION_RANGE}, {"device", required_argument, NULL, OPTION_DEVICE}, \
    {"step", required_argument, NULL, OPTION_STEP}, {"help", no_argument, NULL, 'h'}, {0}
// clang-format on

#define INPUT_HELP                                                                         \
    "  --from TIME     only from this time after the trace began, such as 1.5s or 200ms\n" \
    "  --to TIME       only until this time\n"                                             \
    "  --range NAME    only work issued inside NVTX ranges of this name\n"                 \
    "  --step N        only this step, counted from 1\n"                                   \
    "  --device N      only this GPU\n"

typedef struct {
    Trace trace, data_trace; /* either may be empty */
    DataRun *data;           /* or NULL */
    Report report;
} Input;

/* Handles an option that the verb does not know itself. Returns 0, or the exit status after saying what is wrong. */
int input_option(int option, char **argv, Selection *selection);

/* Reads and analyses. Returns NULL, or what is wrong, which the caller frees. `input` needs input_free either way. */
char *input_read(Input *input, const Paths *paths, const Selection *selection);

/* The same, but prints warnings and errors, and returns 0 or the exit status. */
int input_load_paths(Input *input, const Paths *paths, const Selection *selection);

/* The same for arguments, which may be folders or archives. */
int input_load(Input *input, char *const *arguments, size_t count, const Selection *selection);
void input_free(Input *input);

#endif
