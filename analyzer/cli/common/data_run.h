/* What a data run needs on this machine: its library, and the user's copy of the Compute Sanitizer. */
#ifndef CLI_COMMON_DATA_RUN_H
#define CLI_COMMON_DATA_RUN_H

#include <limits.h>

#define DATA_RUN_HELP \
    "  --data              a slow run that notes what each operation reads and writes, in place of times\n"

typedef struct {
    char library[PATH_MAX], sanitizer[PATH_MAX];
} DataRunFiles;

/* NULL, or what is lacking and how to get it. The caller frees that. */
char *data_run_find(DataRunFiles *files);

/* Sets the variables that a data run needs besides LD_PRELOAD, or says why there can be none. Returns an exit status.
 */
int data_run_prepare(char library[PATH_MAX]);

#endif
