#include "write/output.h"

#include "core/channels.h"
#include "core/clock.h"
#include "write/captures.h"
#include "write/facts.h"
#include "write/held.h"
#include "write/process.h"
#include "write/stack_tree.h"
#include "write/trace_file.h"
#include "write/window.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    TRAILER_SIZE = 256,   /* bytes that the last chunk may take */
    CAP_PARTS = 4,        /* under a size cap, a chunk and the reserve each take at most one of this many parts */
    MAX_RESERVE = 1 << 20 /* under a size cap: for the work that is still queued when the window closes */
};

OutputCounts output_counts;
static Encoder *encoder;
static Order *order;
static uint64_t written, rows_in_chunk, kernels_in_chunk;

static bool write_bytes(const void *bytes, size_t size)
{
    if (output_counts.failed)
        return false;
    output_counts.failed = !bytes || !trace_file_write(bytes, size);
    if (output_counts.failed)
        say("recording stopped: cannot write %s: %s. What was written still opens%s.",
            order->is_requested ? order->path : trace_file_path(), strerror(bytes ? errno : ENOMEM),
            order->is_requested ? "" : "; set CCSHIM_OUTPUT to record elsewhere");
    written += size;
    return !output_counts.failed;
}

static void write_chunk(uint64_t spare)
{
    size_t size = 0;
    const uint8_t *chunk = encoder_close_chunk(encoder, clock_now(), clock_read(CLOCK_MONOTONIC), &size);
    uint64_t cap = order->size_cap;
    bool fits = written + size + spare <= cap;
    if (fits && write_bytes(chunk, size))
        output_counts.kernels += kernels_in_chunk;
    else
        output_counts.lost += rows_in_chunk;
    if (!fits)
        stack_tree_begin_trace();
    rows_in_chunk = kernels_in_chunk = 0;
    if (!fits || cap - written < (cap / CAP_PARTS < MAX_RESERVE ? cap / CAP_PARTS : MAX_RESERVE))
        window_close();
}

static void release(void)
{
    encoder_free(encoder);
    encoder = NULL;
    captures_forget();
}

bool output_open(Order *ordered, uint64_t start)
{
    order = ordered;
    encoder = encoder_new();
    if (!encoder)
        say("not recording: out of memory.");
    if (!encoder || !trace_file_create(order)) {
        release();
        return false;
    }
    written = rows_in_chunk = kernels_in_chunk = 0;
    output_counts.kernels = 0;
    output_counts.lost = 0;
    output_counts.failed = false;
    facts_begin_trace();
    held_begin_trace(start);
    stack_tree_begin_trace();
    uint8_t header[CCT_HEADER_SIZE];
    encoder_file_header(header);
    write_bytes(header, sizeof header);
    process_encode(encoder, start);
    facts_encode(encoder);
    write_chunk(TRAILER_SIZE);
    if (output_counts.failed && order->is_requested) { /* not even its head: a file that would not open */
        say("not recording: cannot write %s: %s.", order->path, strerror(errno));
        output_discard();
    }
    return output_is_open();
}

bool output_is_open(void)
{
    return encoder != NULL;
}

bool output_is_capped(void)
{
    return encoder && order->size_cap != NO_LIMIT;
}

static void encode(CctTable table, const uint64_t *row)
{
    held_supply(encoder, table, row);
    encoder_add(encoder, table, row);
    if (table == CCT_LOSS)
        output_counts.lost += row[CCT_LOSS_COUNT];
    /* Only some calls have a stack, so one that is missing is no loss. */
    rows_in_chunk += table != CCT_CALLER && table != CCT_PENDING &&
                     (table != CCT_OVERHEAD || row[CCT_OVERHEAD_KIND] != CCT_OVERHEAD_SHIM_STACK);
    kernels_in_chunk += table == CCT_KERNEL;
    size_t pending = encoder_pending(encoder);
    if (pending >= ENCODER_CHUNK_SIZE || pending >= order->size_cap / CAP_PARTS)
        output_write();
}

static bool add_sample(const uint64_t *sample)
{
    uint64_t row[CCT_SAMPLE_WIDTH], end = sample[CCT_SAMPLE_START] + sample[CCT_SAMPLE_DURATION];
    memcpy(row, sample, sizeof row);
    if (!window_clip(&row[CCT_SAMPLE_START], &end))
        return false;
    row[CCT_SAMPLE_DURATION] = end - row[CCT_SAMPLE_START];
    stack_tree_encode(encoder, row[CCT_SAMPLE_STACK]);
    stack_tree_encode(encoder, row[CCT_SAMPLE_HOLDER_STACK]);
    encode(CCT_SAMPLE, row);
    return true;
}

bool output_add(CctTable table, const uint64_t *row)
{
    if (!encoder || !window_keeps(table, row))
        return false;
    if (table == CCT_SAMPLE)
        return add_sample(row);
    if (table == CCT_CALL)
        captures_note(row);
    if (table == CCT_CALL && (output_is_capped() || order->is_requested || order->wants_past) &&
        captures_hold(encoder, row))
        return false;
    if (table == CCT_CALLER)
        stack_tree_encode(encoder, row[CCT_CALLER_STACK]);
    encode(table, row);
    return true;
}

void output_add_earlier_range(const uint64_t *opening, const uint64_t *closing)
{
    uint64_t row[CCT_RANGE_WIDTH], end = closing ? closing[CCT_RANGE_TIME] : UINT64_MAX;
    memcpy(row, opening, sizeof row);
    if (!encoder || window_covers(row[CCT_RANGE_TIME]) || !window_clip(&row[CCT_RANGE_TIME], &end))
        return;
    if (row[CCT_RANGE_ACTION] == CCT_RANGE_PUSH) /* by its depth, so that the outer one still comes first */
        row[CCT_RANGE_TIME] += row[CCT_RANGE_KEY];
    if (row[CCT_RANGE_TIME] < end)
        encode(CCT_RANGE, row);
}

void output_write(void)
{
    if (!encoder)
        return;
    facts_encode(encoder);
    captures_settle(encoder);
    window_encode_pauses(encoder);
    if (encoder_pending(encoder))
        write_chunk(TRAILER_SIZE);
}

void output_supply_captures(uint64_t opened)
{
    captures_supply_beginnings(encoder, opened);
}

/* A hang may have begun before the window. */
static void add_collective_if_missed(const uint64_t *row, bool is_logged)
{
    if (row[CCT_COLLECTIVE_TIME] <= window_end() && !(is_logged && window_covers(row[CCT_COLLECTIVE_TIME])))
        encode(CCT_COLLECTIVE, row);
}

bool output_close(bool gave_up)
{
    channels_list(add_collective_if_missed);
    output_write();
    encoder_add(encoder, CCT_END, (uint64_t[CCT_END_WIDTH]){clock_now(), gave_up});
    write_chunk(0);
    trace_file_close();
    release();
    return !output_counts.failed;
}

void output_discard(void)
{
    unlink(order->path);
    order->has_path = false;
    trace_file_close();
    release();
}
