/* Other processes, as /proc shows them. */
#ifndef CLI_RUN_PROCESSES_H
#define CLI_RUN_PROCESSES_H

#include "cli/common/paths.h"

#include <sys/types.h>

typedef struct {
    pid_t pid, parent;
    pid_t own_pid; /* as it sees itself, in a container */
    uid_t user;    /* the effective one */
    bool has_ended;
} ProcessStatus;

typedef ARRAY(ProcessStatus) Processes;

/* That process, and then all that descend from it. Empty if there is none. */
Processes processes_of_family(pid_t pid);

/* The inode of its namespace of that kind, such as "pid". Ours if that cannot be read. */
uint64_t processes_namespace(pid_t pid, const char *kind);

/* Whether it has mapped a file whose path holds that text. */
bool processes_maps(pid_t pid, const char *text);

/* The first word of its command line, or NULL. The caller frees it. */
char *processes_program(pid_t pid);

/* Whether it was started with that variable set to anything but "" or "0". */
bool processes_has_variable(pid_t pid, const char *name);

#endif
