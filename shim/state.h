/* What every part of the shim shares: whether it records, its clock, its loss counters and its messages. */
#ifndef SHIM_STATE_H
#define SHIM_STATE_H

#include <ccshim/format.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

#define SHIM_EXPORT __attribute__((visibility("default")))
#define COUNT_OF(array) (sizeof(array) / sizeof(array)[0])

static const uint64_t MICROSECOND = 1000, MILLISECOND = 1000000, SECOND = 1000000000;

typedef enum {
    PHASE_WAITING, /* CUDA has not started; only NVTX ranges are kept, in memory */
    PHASE_RECORDING,
    PHASE_STOPPED, /* finished, failed, or a forked child of a recording process */
} Phase;

extern _Atomic Phase state_current_phase;

static inline Phase state_phase(void)
{
    return atomic_load_explicit(&state_current_phase, memory_order_acquire);
}

void state_set_phase(Phase phase);

extern _Atomic clockid_t state_trace_clock;

static inline uint64_t state_read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* Nanoseconds on the clock that CUPTI stamps GPU work with. */
static inline uint64_t state_now(void)
{
    return state_read_clock(atomic_load_explicit(&state_trace_clock, memory_order_relaxed));
}

/* Given CUPTI's current time, finds the system clock behind it, which is cheaper to read. */
void state_match_clock(uint64_t cupti_time);

uint32_t state_thread_id(void);

void state_count_loss(CctLossReason reason, uint64_t records);
uint64_t state_take_loss(CctLossReason reason);

/* True for a variable that is set to anything but "" or "0". */
bool state_variable_is_on(const char *name);

/* One line on standard error, in one write, without stdio's locks and without raising SIGPIPE. */
void state_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
