#include "write/stalls.h"

#include <ccshim/format.h>
#include <stddef.h>

static uint64_t limit, last_launch, last_progress, dismissed_until;
static Stall first, next; /* the second: the latest, which may be later than the first one's trace */
static bool first_is_a_silence;

void stalls_configure(uint64_t nanoseconds)
{
    limit = nanoseconds;
}

static void note_stall(Stall stall, bool is_a_silence)
{
    if (stall.start <= dismissed_until)
        return;
    if (!first.start || (stall.start == first.start && stall.call == first.call)) {
        first = stall;
        first_is_a_silence = is_a_silence;
    } else if (stall.start > next.start && !is_a_silence) { /* a silence is noticed again while it lasts */
        next = stall;
    }
}

static void note_progress(uint64_t time)
{
    if (time <= last_progress)
        return;
    last_progress = time;
    if (first.start && first_is_a_silence && !first.is_over) {
        first.end = time;
        first.is_over = true;
    }
}

void stalls_note_row(unsigned table, const uint64_t *row)
{
    _Static_assert((int)CCT_CALL_START == CCT_WORK_START && (int)CCT_CALL_DURATION == CCT_WORK_DURATION, "read alike");
    bool is_call = table == CCT_CALL;
    if (!is_call && table != CCT_KERNEL && table != CCT_TRANSFER)
        return;
    uint64_t start = row[CCT_CALL_START], end = start + row[CCT_CALL_DURATION], kind = is_call ? row[CCT_CALL_KIND] : 0;
    if (!start || end < start)
        return;
    bool is_over = !is_call || !(row[CCT_CALL_FLAGS] & CCT_FLAG_UNFINISHED);
    bool launches = kind >= CCT_CALL_LAUNCH && kind <= CCT_CALL_SET;
    /* A program that is busy and healthy may query without a break. */
    bool is_query = kind == CCT_CALL_STREAM_QUERY || kind == CCT_CALL_EVENT_QUERY;
    if (limit && end - start > limit && last_launch && !is_query)
        note_stall((Stall){start, end, is_over, is_call ? (const char *)(uintptr_t)row[CCT_CALL_NAME] : NULL}, false);
    if (launches && start > last_launch)
        last_launch = start;
    if (is_over && (launches || !is_call))
        note_progress(end);
}

uint64_t stalls_last_launch(void)
{
    return last_launch;
}

bool stalls_suspect(uint64_t now)
{
    return limit && !first.start && last_progress > dismissed_until && now > last_progress + limit;
}

void stalls_check(uint64_t fetched_at)
{
    if (stalls_suspect(fetched_at))
        note_stall((Stall){last_progress, fetched_at, false, NULL}, true);
}

const Stall *stalls_first(void)
{
    return first.start ? &first : NULL;
}

void stalls_dismiss(uint64_t until)
{
    dismissed_until = until;
    first = next.start > until ? next : (Stall){0};
    first_is_a_silence = false;
    next = (Stall){0};
}
