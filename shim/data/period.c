#include "data/period.h"

#include "core/stretches.h"

static uint64_t start_time, duration;
static _Atomic uint64_t latest = NO_LIMIT, windows_entered;

void period_configure(const Plan *plan, uint64_t start)
{
    start_time = start;
    duration = plan->duration;
    stretches_configure(plan->follows_profiler, start + plan->delay);
}

void period_switch(bool on, uint64_t time)
{
    stretches_switch(on, time);
}

uint64_t period_opening(uint64_t time)
{
    uint64_t count = stretches_count();
    for (uint64_t number = count; time <= latest && number-- > 0 && count - number < STRETCHES_KEPT;)
        if (stretches_at(number)->opened <= time)
            return time <= stretches_at(number)->closed ? stretches_at(number)->opened : 0;
    return 0;
}

bool period_admits(uint64_t time, uint64_t pause[2])
{
    uint64_t opened = period_opening(time), count = stretches_count();
    if (!opened || windows_entered == count)
        return opened != 0;
    uint64_t before = atomic_exchange(&windows_entered, count);
    if (!before && duration != NO_LIMIT)
        latest = time + duration;
    if (before != count && opened > start_time) {
        pause[0] = before ? stretches_at(before - 1)->closed : 0;
        pause[1] = opened;
    }
    return true;
}

bool period_has_opened(void)
{
    return windows_entered != 0;
}

bool period_is_over(uint64_t time)
{
    return time > latest;
}

void period_extend(uint64_t nanoseconds)
{
    if (latest != NO_LIMIT)
        latest += nanoseconds;
}
