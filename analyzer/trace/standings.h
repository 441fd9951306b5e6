/* How far each rank had got in its collectives when its trace ended, and what it was doing then. This is all that is
 * needed to explain a hang, and goes into a rank's summary. Zeroed, it is empty. */
#ifndef TRACE_STANDINGS_H
#define TRACE_STANDINGS_H

#include "base/map.h"
#include "trace/collectives.h"

/* A healthy collective takes less, and hosts' clocks differ by far less. */
#define HANG_AFTER (2 * SECOND)

typedef struct {
    uint64_t number; /* NO_NUMBER for a graph's replay */
    uint64_t bytes;
    Time age; /* at the trace's end */
    CctCollectiveKind kind;
    Index root; /* or NONE */
    bool is_unfinished;
} PastCall;

/* A rank's collectives on one communicator, or its messages to or from one peer. */
typedef struct {
    uint64_t communicator;
    Index standing;
    Index rank, size;           /* in the communicator; or NONE */
    Index peer;                 /* NONE for the collectives */
    Index first_call, end_call; /* its latest, at least one, in their order */
} Channel;

typedef struct {
    int64_t rank, pid; /* the rank in the job, or -1 */
    Text host;
    Text doing;    /* "sleeps at train.py:88" */
    Time end;      /* of its trace, by its host's clock */
    bool is_stuck; /* in a CUDA call */
} Standing;

typedef struct {
    Strings strings;
    ARRAY(Standing) ranks;
    ARRAY(Channel) channels; /* by their standing */
    ARRAY(PastCall) calls;
} Standings;

static inline void standings_free(Standings *standings)
{
    strings_free(&standings->strings);
    free(standings->ranks.items);
    free(standings->channels.items);
    free(standings->calls.items);
}

#endif
