#include "capture/gate.h"

#include "core/clock.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>

enum {
    GATHER_US = 1000,        /* by then each thread that launches fast has come to the gate */
    HOLD_US = 2000,          /* how long the first to come waits for those that are in longer calls */
    LONGEST_WAIT_US = 50000, /* for a call to return, while no thread waits */
    LOOK_US = 100,
    HOLD_LIMIT_MS = 250 /* after this a thread goes on regardless: it may have a lock that CUPTI wants */
};

static _Atomic uint64_t first_held_at;

void gate_pass(GateState waits_from)
{
    int saved_errno = errno;
    uint64_t start = clock_read(CLOCK_MONOTONIC), limit = HOLD_LIMIT_MS * MILLISECOND;
    for (uint32_t state; (state = phase_state.gate) >= waits_from && clock_read(CLOCK_MONOTONIC) - start < limit;) {
        atomic_compare_exchange_strong(&first_held_at, &(uint64_t){0}, start);
        syscall(SYS_futex, &phase_state.gate, FUTEX_WAIT_PRIVATE, state, &(struct timespec){0, (long)limit}, NULL, 0);
    }
    errno = saved_errno;
}

/* 0 stands for any. */
bool gate_has_call(uint16_t id)
{
    for (size_t number = 0; number < thread_log_count(); number++) {
        const ThreadLog *log = thread_log_at(number);
        uint8_t depth = log->owner ? log->depth : 0;
        if (depth > 1 || (depth && (!id || log->outer_callback == id)))
            return true;
    }
    return false;
}

void gate_shut(void)
{
    first_held_at = 0;
    phase_state.gate = GATE_CLOSING;
    uint64_t start = clock_read(CLOCK_MONOTONIC);
    for (usleep(GATHER_US); gate_has_call(0); usleep(LOOK_US)) {
        uint64_t held_at = first_held_at, now = clock_read(CLOCK_MONOTONIC);
        if (held_at ? now - held_at > HOLD_US * MICROSECOND : now - start > LONGEST_WAIT_US * MICROSECOND)
            break;
    }
    phase_state.gate = GATE_SHUT;
}

void gate_open(void)
{
    phase_state.gate = GATE_OPEN;
    syscall(SYS_futex, &phase_state.gate, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}
