/* How `ccshim record` asks a process for a trace: one request and its replies, as packets on a local socket. */
#ifndef CCSHIM_REQUEST_H
#define CCSHIM_REQUEST_H

#include <inttypes.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

enum {
    REQUEST_VERSION = 1, /* of both structures */
    REPLY_TEXT_SIZE = 2 * PATH_MAX
};

#define REQUEST_DEFAULT UINT64_MAX

/* The window closes early when the requester shuts its end, or dies. */
typedef struct {
    uint64_t version;
    uint64_t duration, size_cap; /* nanoseconds and bytes, or REQUEST_DEFAULT */
    uint64_t is_default_output;  /* 1 if the process's own CCSHIM_OUTPUT comes first */
    char output[PATH_MAX];       /* as CCSHIM_OUTPUT, and absolute */
} Request;

typedef enum {
    REPLY_FAILED, /* text: why. What was begun still opens */
    REPLY_BEGUN,  /* text: the trace's path */
    REPLY_DONE,   /* text: a warning, or "" */
} ReplyKind;

typedef struct {
    uint32_t kind; /* ReplyKind */
    char text[REPLY_TEXT_SIZE];
} Reply;

/* An abstract name, which leaves no file behind. Containers that share a network may have the same pids, so it also
 * holds the inode of the pid's namespace. Returns its size. */
static inline socklen_t request_address(struct sockaddr_un *address, uint64_t pid_namespace, int pid)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length =
        snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "ccshim.%" PRIu64 ".%d", pid_namespace, pid);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

#endif
