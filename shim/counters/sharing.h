/* Lets one user's recordings share a GPU's only session, as ranks on one host must. Whoever binds the GPU's name, an
 * abstract Unix socket, samples and passes the readings on. The name is free again as soon as its holder has ended. */
#ifndef SHIM_COUNTERS_SHARING_H
#define SHIM_COUNTERS_SHARING_H

#include "counters/reading.h"

enum {
    MAX_FOLLOWERS = 256 /* more ranks than a GPU can serve */
};

typedef struct {
    int socket; /* -1 if nothing can be shared */
    bool is_following;
    int followers[MAX_FOLLOWERS];
    size_t follower_count;
} Sharing;

/* Unless `is_following` is then set, the caller is to sample. */
void sharing_join(Sharing *sharing, const char *uuid);
void sharing_leave(Sharing *sharing);

/* Never waits: a follower that has fallen behind loses these. */
void sharing_send(Sharing *sharing, const Readings *readings);

/* Waits for some, but not for long. False once the holder has gone. */
bool sharing_receive(Sharing *sharing, Readings *readings);

#endif
