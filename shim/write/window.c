#include "write/window.h"

#include "core/stretches.h"

static Stretch own;
static bool follows_stretches;
static uint64_t latest, duration;
static uint64_t last_call_start, launches_kept, kernels_kept, windows_encoded;

void window_follow_stretches(uint64_t opened, uint64_t length)
{
    follows_stretches = true;
    duration = length;
    latest = opened && length != UINT64_MAX ? opened + length : UINT64_MAX;
    last_call_start = launches_kept = kernels_kept = windows_encoded = 0;
}

void window_open_at(uint64_t opened)
{
    window_follow_stretches(0, UINT64_MAX);
    follows_stretches = false;
    own.opened = opened;
    own.closed = UINT64_MAX;
    own.last_correlation = 0;
}

static uint64_t window_count(void)
{
    return follows_stretches ? stretches_count() : 1;
}

static Stretch *window_at(uint64_t number)
{
    return follows_stretches ? stretches_at(number) : &own;
}

/* The newest window that had opened by `time`, or NULL. */
static Stretch *window_before(uint64_t time)
{
    uint64_t count = window_count();
    for (uint64_t number = count; number-- > 0 && count - number < STRETCHES_KEPT;)
        if (window_at(number)->opened <= time && window_at(number)->opened <= latest)
            return window_at(number);
    return NULL;
}

static Stretch *window_around(uint64_t time)
{
    Stretch *window = window_before(time);
    if (!window || time > window->closed)
        return NULL;
    if (latest == UINT64_MAX && duration != UINT64_MAX) /* it counts from the first cudaProfilerStart */
        latest = window->opened + duration;
    return time <= latest ? window : NULL;
}

bool window_covers(uint64_t time)
{
    return window_around(time) != NULL;
}

uint64_t window_opening(uint64_t time)
{
    const Stretch *window = window_around(time);
    return window ? window->opened : UINT64_MAX;
}

bool window_clip(uint64_t *start, uint64_t *end)
{
    const Stretch *window = window_around(*start);
    if (!window && !(window = window_before(*end)))
        return false;
    uint64_t closed = window->closed < latest ? window->closed : latest;
    *start = *start > window->opened ? *start : window->opened;
    *end = *end < closed ? *end : closed;
    return *start < *end;
}

bool window_opened_between(uint64_t from, uint64_t until)
{
    const Stretch *window = window_before(until);
    return window && window->opened > from;
}

static bool is_later(uint32_t correlation, uint32_t other)
{
    return (int32_t)(correlation - other) > 0;
}

static bool keeps_call(const uint64_t *call)
{
    uint64_t kind = call[CCT_CALL_KIND];
    Stretch *window = window_around(call[CCT_CALL_START]);
    if (!window) /* a capture that is open changes the meaning of later launches */
        return kind == CCT_CALL_CAPTURE_BEGIN || kind == CCT_CALL_CAPTURE_END;
    if (!window->last_correlation || is_later((uint32_t)call[CCT_CALL_CORRELATION], window->last_correlation))
        window->last_correlation = (uint32_t)call[CCT_CALL_CORRELATION];
    if (call[CCT_CALL_START] > last_call_start)
        last_call_start = call[CCT_CALL_START];
    launches_kept += kind == CCT_CALL_LAUNCH && !call[CCT_CALL_RESULT];
    return true;
}

/* What runs in a window, and what was launched in one, however late it runs. */
static bool keeps_work(const uint64_t *work)
{
    uint64_t start = work[CCT_WORK_START], end = start + work[CCT_WORK_DURATION];
    Stretch *window = window_before(start && end >= start ? end : UINT64_MAX);
    if (!window)
        return false;
    /* The body of a conditional node has no correlation id, and counts only by its time. */
    bool launched_in_it = window->last_correlation && work[CCT_WORK_CORRELATION] &&
                          !is_later((uint32_t)work[CCT_WORK_CORRELATION], window->last_correlation);
    if (!start)
        return launched_in_it || (window->closed == UINT64_MAX && latest == UINT64_MAX);
    return launched_in_it || (start <= window->closed && start <= latest);
}

bool window_keeps(unsigned table, const uint64_t *row)
{
    switch (table) {
    case CCT_CALL:
        return keeps_call(row);
    case CCT_KERNEL:
    case CCT_TRANSFER:
        if (!keeps_work(row))
            return false;
        kernels_kept += table == CCT_KERNEL && !row[CCT_WORK_GRAPH_NODE];
        return true;
    case CCT_OVERHEAD:
    case CCT_RANGE:
    case CCT_CALLER: /* all begin with their time */
        return window_around(row[0]) != NULL;
    case CCT_COLLECTIVE: /* a captured one belongs to its graph */
        return row[CCT_COLLECTIVE_NODE] || window_covers(row[CCT_COLLECTIVE_TIME]);
    case CCT_LOSS:
        return follows_stretches || row[CCT_LOSS_UNTIL] >= own.opened;
    default:
        return true;
    }
}

void window_close_at(uint64_t time)
{
    if (time < latest)
        latest = time;
}

void window_close(void)
{
    window_close_at(last_call_start);
}

uint64_t window_end(void)
{
    return latest;
}

bool window_has_its_kernels(void)
{
    return kernels_kept >= launches_kept;
}

void window_encode_pauses(Encoder *encoder)
{
    for (uint64_t count = window_count(); windows_encoded < count; windows_encoded++) {
        uint64_t from = windows_encoded ? window_at(windows_encoded - 1)->closed : 0;
        uint64_t until = window_at(windows_encoded)->opened;
        if (from < until && until <= latest)
            encoder_add(encoder, CCT_PAUSE, (uint64_t[CCT_PAUSE_WIDTH]){from, until});
    }
}

bool window_has_opened(uint64_t now)
{
    return last_call_start || window_before(now);
}
