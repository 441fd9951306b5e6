#include "output.h"

#include "launches.h"
#include "pending.h"
#include "process.h"
#include "rivals.h"
#include "stacks.h"
#include "trace_file.h"
#include "window.h"

#include <errno.h>
#include <string.h>

enum {
    CHUNK_SIZE = 1 << 20,
    TRAILER_SIZE = 256,
    MAX_RESERVE = 1 << 20 /* under a size cap: for the work that is still queued when the window closes */
};

OutputCounts output_counts;
static Encoder *encoder;
static uint64_t written, rows_in_chunk, kernels_in_chunk;

/* Only this thread counts, so no locked instruction is needed. */
static void count(_Atomic uint64_t *counter, uint64_t more)
{
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + more, memory_order_relaxed);
}

static bool write_bytes(const void *bytes, size_t size)
{
    if (output_counts.failed)
        return false;
    output_counts.failed = !bytes || !trace_file_write(bytes, size);
    if (output_counts.failed)
        state_say("recording stopped: cannot write %s: %s. What was written still opens; set CCSHIM_OUTPUT to record "
                  "elsewhere.",
                  trace_file_path(), strerror(bytes ? errno : ENOMEM));
    written += size;
    return !output_counts.failed;
}

static void write_chunk(uint64_t spare)
{
    size_t size = 0;
    const uint8_t *chunk = encoder_close_chunk(encoder, state_now(), state_read_clock(CLOCK_MONOTONIC), &size);
    uint64_t cap = window_size_cap();
    bool fits = written + size + spare <= cap;
    if (fits && write_bytes(chunk, size))
        count(&output_counts.kernels, kernels_in_chunk);
    else
        count(&output_counts.lost, rows_in_chunk);
    rows_in_chunk = kernels_in_chunk = 0;
    if (!fits || cap - written < (cap / 4 < MAX_RESERVE ? cap / 4 : MAX_RESERVE))
        window_close();
}

bool output_prepare(void)
{
    encoder = encoder_new();
    if (encoder)
        process_encode(encoder);
    return encoder != NULL;
}

bool output_open(void)
{
    if (!trace_file_create())
        return false;
    uint8_t header[CCT_HEADER_SIZE];
    encoder_file_header(header);
    write_bytes(header, sizeof header);
    output_write();
    return true;
}

void output_add(unsigned table, const uint64_t *row, unsigned width)
{
    uint64_t call[LOG_CALL_WIDTH];
    if (table == LOG_LAUNCH) {
        launches_expand(row, call);
        row = call;
        table = CCT_CALL;
    }
    count(&output_counts.rows, 1);
    rivals_note_row(table, row);
    if (!window_keeps(table, row))
        return;
    if (table == LOG_RAW_STACK)
        stacks_encode(encoder, row, width);
    else
        encoder_add(encoder, (CctTable)table, row);
    if (table == CCT_CALL)
        pending_note_call(encoder, row);
    if (table == CCT_LOSS)
        count(&output_counts.lost, row[CCT_LOSS_COUNT]);
    rows_in_chunk++;
    kernels_in_chunk += table == CCT_KERNEL;
    size_t pending = encoder_pending(encoder);
    if (pending >= CHUNK_SIZE || pending >= window_size_cap() / 4)
        output_write();
}

void output_write(void)
{
    window_encode_pauses(encoder);
    if (encoder_pending(encoder))
        write_chunk(TRAILER_SIZE);
}

void output_close(void)
{
    output_write();
    encoder_add(encoder, CCT_END, (uint64_t[CCT_END_WIDTH]){state_now()});
    write_chunk(0);
}
