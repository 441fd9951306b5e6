#include "write/settling.h"

#include "core/activity_buffers.h"
#include "core/clock.h"
#include "core/phase.h"
#include "core/thread_log.h"
#include "write/flushing.h"
#include "write/window.h"

enum {
    EAGER_MS = 200,       /* for this long it fetches at every turn, */
    FETCH_PERIOD_MS = 50, /* and then this often */
    FETCHES = 2,          /* with nothing left running: the second brings copies and sets */
    BLIND_MS = 1000       /* where it may not fetch, it counts kernels from then on */
};

static uint64_t earlier_if_current(uint64_t start, uint64_t other)
{
    return start && start >= phase_state.attached_at && start < other ? start : other;
}

uint64_t settling_oldest_call(const char *prefix)
{
    uint64_t oldest = UINT64_MAX;
    for (size_t number = 0; number < thread_log_count(); number++) {
        const ThreadLog *log = thread_log_at(number);
        uint64_t start = log->snapshot[CCT_CALL_START], kind = log->snapshot[CCT_CALL_KIND];
        const char *name = (const char *)(uintptr_t)log->snapshot[CCT_CALL_NAME];
        /* A run of queries is shown until the thread's next call. */
        if (name && kind != CCT_CALL_STREAM_QUERY && kind != CCT_CALL_EVENT_QUERY &&
            strncmp(name, prefix, strlen(prefix)) == 0)
            oldest = earlier_if_current(start, oldest);
        if (!*prefix)
            oldest = earlier_if_current(log->launch_start, oldest);
    }
    return oldest;
}

bool settling_wants_fetch(Settling *settling, uint64_t closed)
{
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    if (closed != settling->closed || !settling->began)
        *settling = (Settling){.closed = closed, .began = now, .fetches_left = FETCHES};
    if (settling->result != SETTLING_WAITS ||
        (now - settling->began > EAGER_MS * MILLISECOND && now - settling->last_fetch < FETCH_PERIOD_MS * MILLISECOND))
        return false;
    settling->last_fetch = now;
    if (!settling->calls_have_returned && settling_oldest_call("") > closed) {
        settling->calls_have_returned = true;
        activity_buffers_mark();
    }
    return true;
}

void settling_judge(Settling *settling, uint64_t patience)
{
    uint64_t waited = clock_read(CLOCK_MONOTONIC) - settling->began;
    bool has_ended = flushing_is_safe() ? activity_buffers_marked_are_back()
                                        : waited > BLIND_MS * MILLISECOND && window_has_its_kernels();
    if (settling->calls_have_returned && has_ended && !--settling->fetches_left)
        settling->result = SETTLING_DONE;
    else if (waited > patience)
        settling->result = SETTLING_GAVE_UP;
}
