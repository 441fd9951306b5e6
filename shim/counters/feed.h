/* A thread for one GPU, which fills its spool: from a session of its own, or from the recording that holds one. */
#ifndef SHIM_COUNTERS_FEED_H
#define SHIM_COUNTERS_FEED_H

#include "counters/spool.h"

#include <stdatomic.h>

typedef enum {
    FEED_STARTING, /* no reading has come yet */
    FEED_FLOWING,
    FEED_RESTING, /* the GPU is left alone */
    FEED_REFUSED, /* for good */
} FeedState;

typedef struct {
    uint64_t interval;
    pthread_t thread;
    Spool spool;
    int gpu;
    _Atomic FeedState state;
    _Atomic uint32_t processes;
    _Atomic bool is_wanted, must_end;
    bool has_thread;
    char uuid[UUID_TEXT_SIZE];
    Refusal refusal; /* may be read once the state says so */
} Feed;

typedef struct {
    Feed *items;
    size_t count;
    Refusal refusal; /* why there are none */
} Feeds;

/* One for every GPU that this process may use. Returns once each flows or is refused. `kept` is the time that a
 * spool must hold, or UINT64_MAX. */
void feeds_start(Feeds *feeds, const char *program, uint64_t interval, uint64_t kept);

/* Call every so often. While they are not wanted, they rest. */
void feeds_tend(Feeds *feeds, bool are_wanted);

void feeds_stop(Feeds *feeds);

/* Waits until the readings have reached that time, unless none are coming. */
void feed_await(Feed *feed, uint64_t time);

#endif
