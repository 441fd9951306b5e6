/* Where the report goes that follows a recording. */
#ifndef CLI_RUN_DESTINATION_H
#define CLI_RUN_DESTINATION_H

#include "cli/common/paths.h"

typedef enum {
    TO_STDOUT,
    TO_STDERR,
    TO_NOWHERE,
    TO_FILE
} DestinationKind;

typedef struct {
    DestinationKind kind;
    const char *path;
} Destination;

/* Reads the value of --report, before the recording. Returns 0, or the exit status after saying what is wrong. */
int destination_read(const char *word, Destination *destination);

/* Returns the exit status. `follows_output`: of the program, from which a blank line sets it off. */
int destination_report(const Destination *destination, Paths *traces, bool follows_output);

/* That path from the root, to be freed. In a pattern, the folder's % signs are doubled. */
char *destination_anchor(const char *path, bool is_pattern);

#endif
