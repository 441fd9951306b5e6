#include "state.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

_Atomic Phase state_current_phase;
_Atomic clockid_t state_trace_clock = CLOCK_REALTIME;
static _Atomic uint64_t losses[CCT_LOSS_REASON_COUNT];

void state_set_phase(Phase phase)
{
    atomic_store(&state_current_phase, phase);
}

void state_match_clock(uint64_t cupti_time)
{
    /* CUPTI uses the raw monotonic clock under WSL and on Tegra. */
    if (state_read_clock(CLOCK_MONOTONIC_RAW) - cupti_time < SECOND)
        state_trace_clock = CLOCK_MONOTONIC_RAW;
}

uint32_t state_thread_id(void)
{
    return (uint32_t)syscall(SYS_gettid);
}

void state_count_loss(CctLossReason reason, uint64_t records)
{
    atomic_fetch_add_explicit(&losses[reason], records, memory_order_relaxed);
}

uint64_t state_take_loss(CctLossReason reason)
{
    return atomic_exchange(&losses[reason], 0);
}

bool state_variable_is_on(const char *name)
{
    const char *value = getenv(name);
    return value && *value && strcmp(value, "0") != 0;
}

void state_say(const char *format, ...)
{
    int saved_errno = errno;
    char line[2 * PATH_MAX + 256] = "ccshim: ";
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    va_end(arguments);
    length = strlen(line);
    line[length++] = '\n';

    sigset_t broken_pipe, previous;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &previous);
    if (write(STDERR_FILENO, line, length) < 0 && errno == EPIPE)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    errno = saved_errno;
}
