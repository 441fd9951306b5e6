/* Asks running processes for traces: see ccshim/request.h. */
#ifndef CLI_RUN_REQUESTS_H
#define CLI_RUN_REQUESTS_H

#include "cli/common/paths.h"

#include <ccshim/request.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    int socket; /* -1 once it has given its last reply */
    char *path; /* of its trace, once that has begun */
    bool has_failed;
} Target;

typedef ARRAY(Target) Targets;

/* Adds those that listen, of that process and all that descend from it. Returns 0, or the exit status after saying why
 * there is none. */
int requests_find_targets(Targets *targets, pid_t pid);

/* Asks each, and waits until all are done. Ctrl-C ends the windows early. Says what goes wrong. */
void requests_make(Targets *targets, const Request *request);

void requests_free(Targets *targets);

#endif
