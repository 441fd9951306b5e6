#include "core/stretches.h"

static Stretch stretches[STRETCHES_KEPT];
static _Atomic uint64_t count;
static atomic_flag switching = ATOMIC_FLAG_INIT;
static _Atomic bool follows_profiler;
static uint64_t earliest_time;
static uint64_t (*wake)(void);

uint64_t stretches_count(void)
{
    return count;
}

Stretch *stretches_at(uint64_t number)
{
    return &stretches[number % STRETCHES_KEPT];
}

static void open_stretch(uint64_t time)
{
    stretches_at(count)->opened = time > earliest_time ? time : earliest_time;
    stretches_at(count)->closed = UINT64_MAX;
    stretches_at(count)->last_correlation = 0;
    count++;
}

static void open_when_awake(uint64_t time)
{
    uint64_t awake_since = wake ? wake() : 0;
    open_stretch(time > awake_since ? time : awake_since);
    if (wake) /* the writer may have put CUPTI to rest in between */
        wake();
}

void stretches_configure(bool follow_profiler, uint64_t earliest)
{
    count = 0;
    earliest_time = earliest;
    follows_profiler = follow_profiler;
    if (!follows_profiler)
        open_stretch(0);
}

void stretches_wake_with(uint64_t (*function)(void))
{
    wake = function;
}

bool stretches_is_open(void)
{
    uint64_t opened = count;
    return opened && stretches_at(opened - 1)->closed == UINT64_MAX;
}

void stretches_switch(bool on, uint64_t time)
{
    if (!follows_profiler || atomic_flag_test_and_set(&switching))
        return;
    bool is_open = stretches_is_open();
    if (on && !is_open)
        open_when_awake(time);
    else if (!on && is_open)
        stretches_at(count - 1)->closed = time;
    atomic_flag_clear(&switching);
}
