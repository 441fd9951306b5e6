#include "write/captures.h"

#include "core/base.h"
#include "core/clock.h"
#include "write/held.h"
#include "write/window.h"

enum {
    MAX_CAPTURES = 4096, /* calls; they are settled whenever this many have come */
    MAX_STREAMS = 256    /* a capture that was open ends among those of the first streams to be seen */
};

static uint64_t captures[MAX_CAPTURES][CCT_CALL_WIDTH], earliest[MAX_STREAMS][CCT_CALL_WIDTH];
static size_t capture_count, stream_count;

static bool is_capture(const uint64_t *call)
{
    return call[CCT_CALL_KIND] == CCT_CALL_CAPTURE_BEGIN || call[CCT_CALL_KIND] == CCT_CALL_CAPTURE_END;
}

bool captures_hold(Encoder *encoder, const uint64_t *call)
{
    if (!is_capture(call) || window_covers(call[CCT_CALL_START]))
        return false;
    if (call[CCT_CALL_FLAGS] & CCT_FLAG_UNFINISHED) /* it comes again, and would then lack its other half */
        return true;
    if (capture_count == MAX_CAPTURES)
        captures_settle(encoder);
    if (capture_count == MAX_CAPTURES)
        return false;
    memcpy(captures[capture_count++], call, sizeof *captures);
    return true;
}

static int compare_captures(const void *left, const void *right)
{
    const uint64_t *a = left, *b = right;
    unsigned column = a[CCT_CALL_STREAM] != b[CCT_CALL_STREAM] ? CCT_CALL_STREAM : CCT_CALL_START;
    return (a[column] > b[column]) - (a[column] < b[column]);
}

/* Only one thread's rows come in order, so between two threads' calls there may be others still to come. */
static bool is_whole_between_windows(const uint64_t *begin, const uint64_t *end)
{
    return begin[CCT_CALL_KIND] == CCT_CALL_CAPTURE_BEGIN && end[CCT_CALL_KIND] == CCT_CALL_CAPTURE_END &&
           begin[CCT_CALL_STREAM] == end[CCT_CALL_STREAM] && begin[CCT_CALL_THREAD] == end[CCT_CALL_THREAD] &&
           !window_opened_between(begin[CCT_CALL_START], end[CCT_CALL_START]);
}

void captures_settle(Encoder *encoder)
{
    qsort(captures, capture_count, sizeof *captures, compare_captures);
    size_t kept = 0;
    for (size_t i = 0; i < capture_count; i++) {
        const uint64_t *call = captures[i];
        if (i + 1 < capture_count && is_whole_between_windows(call, captures[i + 1])) {
            i++;
        } else if (call[CCT_CALL_KIND] == CCT_CALL_CAPTURE_BEGIN &&
                   !window_opened_between(call[CCT_CALL_START], clock_now())) {
            memmove(captures[kept++], call, sizeof *captures);
        } else {
            encoder_add(encoder, CCT_CALL, call);
            held_supply(encoder, CCT_CALL, call);
        }
    }
    capture_count = kept;
}

void captures_note(const uint64_t *call)
{
    if (!is_capture(call) || call[CCT_CALL_RESULT])
        return;
    size_t i = 0;
    while (i < stream_count && earliest[i][CCT_CALL_STREAM] != call[CCT_CALL_STREAM])
        i++;
    if (i == MAX_STREAMS || (i < stream_count && earliest[i][CCT_CALL_START] < call[CCT_CALL_START]))
        return;
    memcpy(earliest[i], call, sizeof *earliest);
    stream_count += i == stream_count;
}

void captures_supply_beginnings(Encoder *encoder, uint64_t opened)
{
    for (size_t i = 0; i < stream_count; i++) {
        const uint64_t *end = earliest[i];
        if (end[CCT_CALL_KIND] == CCT_CALL_CAPTURE_END && end[CCT_CALL_START] >= opened)
            encoder_add(encoder, CCT_CALL,
                        (uint64_t[CCT_CALL_WIDTH]){[CCT_CALL_START] = opened - 1,
                                                   [CCT_CALL_DURATION] = 1,
                                                   [CCT_CALL_THREAD] = end[CCT_CALL_THREAD],
                                                   [CCT_CALL_NAME] = row_text("cuStreamBeginCapture"),
                                                   [CCT_CALL_KIND] = CCT_CALL_CAPTURE_BEGIN,
                                                   [CCT_CALL_CONTEXT] = end[CCT_CALL_CONTEXT],
                                                   [CCT_CALL_STREAM] = end[CCT_CALL_STREAM]});
    }
}

void captures_forget(void)
{
    capture_count = stream_count = 0;
}
