#include "data/journal.h"

#include "core/clock.h"
#include "core/losses.h"
#include "core/own_thread.h"
#include "core/thread_log.h"
#include "data/list.h"
#include "data/period.h"
#include "data/table.h"
#include "write/descriptors.h"
#include "write/open_ranges.h"
#include "write/process.h"
#include "write/stack_tree.h"
#include "write/trace_file.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>

enum {
    WRITE_EVERY_MS = 20,
    WAIT_LIMIT_MS = 10000,       /* for a file system that has stalled */
    MAX_WAITING_WORDS = 1 << 25, /* 256 MiB; beyond that rows are lost, and the file says so */
    ENTRY_WIDTH_SHIFT = 16
};

typedef LIST(uint64_t) Words;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Words waiting; /* entries: a table and a width in one word, and then a row */
static Bell asked;
static _Atomic uint64_t rounds, operations, unknowns;
static _Atomic bool is_open, is_closing, has_ended, has_failed;
static uint64_t start_time;
static Order order;
static Encoder *encoder;

/* With the lock held. */
static uint64_t *reserve(unsigned table, size_t width)
{
    if (waiting.count > MAX_WAITING_WORDS || !LIST_RESERVE(waiting, 1 + width)) {
        losses_count(CCT_LOSS_HOST_BUFFERS, 1);
        return NULL;
    }
    uint64_t *entry = waiting.items + waiting.count;
    waiting.count += 1 + width;
    *entry = width << ENTRY_WIDTH_SHIFT | table;
    return entry + 1;
}

void journal_add(CctTable table, const uint64_t *row)
{
    size_t width = cct_schema(table)->width;
    pthread_mutex_lock(&lock);
    uint64_t *entry = reserve(table, width);
    if (entry)
        memcpy(entry, row, width * sizeof *row);
    pthread_mutex_unlock(&lock);
}

void journal_add_caller(uint64_t call_start, uint64_t thread, StackView stack)
{
    pthread_mutex_lock(&lock);
    uint64_t *entry = reserve(LOG_CALLER, LOG_CALLER_STACK + stack_entry_words(stack));
    if (entry) {
        entry[CCT_CALLER_CALL_START] = call_start;
        entry[CCT_CALLER_THREAD] = thread;
        stack_entry_pack(entry + LOG_CALLER_STACK, stack);
    }
    pthread_mutex_unlock(&lock);
}

static void write_bytes(const void *bytes, size_t size)
{
    if (has_failed || (bytes && trace_file_write(bytes, size)))
        return;
    has_failed = true;
    say("recording stopped: cannot write %s: %s. What was written still opens.", trace_file_path(),
        strerror(bytes ? errno : ENOMEM));
}

static void write_chunk(void)
{
    size_t size = 0;
    const uint8_t *chunk = encoder_close_chunk(encoder, clock_now(), clock_read(CLOCK_MONOTONIC), &size);
    write_bytes(chunk, size);
}

static void encode(unsigned table, uint64_t *row)
{
    if (table == LOG_CALLER) {
        row[CCT_CALLER_STACK] = stack_tree_intern(stack_entry_view(row + LOG_CALLER_STACK));
        if (!row[CCT_CALLER_STACK])
            return;
        stack_tree_encode(encoder, row[CCT_CALLER_STACK]);
        table = CCT_CALLER;
    }
    operations += table == CCT_KERNEL || table == CCT_TRANSFER;
    unknowns += table == CCT_KERNEL || table == CCT_TRANSFER;
    unknowns -= table == CCT_FOOTPRINT && !row[CCT_FOOTPRINT_HIDDEN];
    encoder_add(encoder, (CctTable)table, row);
    if (encoder_pending(encoder) >= ENCODER_CHUNK_SIZE)
        write_chunk();
}

static void encode_earlier_range(const uint64_t *opening, const uint64_t *closing)
{
    uint64_t row[CCT_RANGE_WIDTH], opened = period_opening(closing ? closing[CCT_RANGE_TIME] : clock_now());
    memcpy(row, opening, sizeof row);
    if (!opened || period_opening(row[CCT_RANGE_TIME]))
        return;
    row[CCT_RANGE_TIME] = opened + (row[CCT_RANGE_ACTION] == CCT_RANGE_PUSH ? row[CCT_RANGE_KEY] : 0);
    encoder_add(encoder, CCT_RANGE, row);
}

static void encode_range(unsigned table, const uint64_t *row, unsigned width)
{
    (void)width;
    if (table != CCT_RANGE) /* NCCL's ranges also log its communicators and calls, which only a timed run needs */
        return;
    open_ranges_note(row, encode_earlier_range);
    if (period_opening(row[CCT_RANGE_TIME]))
        encoder_add(encoder, CCT_RANGE, row);
}

static void write_round(uint64_t since)
{
    pthread_mutex_lock(&lock);
    Words taken = waiting;
    waiting = (Words){0};
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < taken.count; i += 1 + (taken.items[i] >> ENTRY_WIDTH_SHIFT))
        encode((uint16_t)taken.items[i], taken.items + i + 1);
    free(taken.items);
    thread_log_drain(encode_range);
    for (CctLossReason reason = 0; reason < CCT_LOSS_REASON_COUNT; reason++) {
        uint64_t count = losses_take(reason);
        if (count)
            encoder_add(encoder, CCT_LOSS, (uint64_t[CCT_LOSS_WIDTH]){reason, count, since, clock_now()});
    }
    if (encoder_pending(encoder))
        write_chunk();
}

static void write_until_closed(void)
{
    uint8_t header[CCT_HEADER_SIZE];
    encoder_file_header(header);
    write_bytes(header, sizeof header);
    trace_file_announce();
    stack_tree_begin_trace();
    process_encode(encoder, start_time);
    encoder_add(encoder, CCT_DATA, (uint64_t[CCT_DATA_WIDTH]){1 << GRANULE_BITS});
    is_open = true;
    for (uint64_t since = start_time, is_last = false; !is_last; rounds++) {
        is_last = is_closing;
        uint64_t now = clock_now();
        write_round(since);
        since = now;
        if (!is_last)
            bell_wait_for(&asked, WRITE_EVERY_MS);
    }
    encoder_add(encoder, CCT_END, (uint64_t[CCT_END_WIDTH]){clock_now()});
    write_chunk();
    trace_file_close();
}

static void *run(void *unused)
{
    descriptors_start();
    if (!(encoder = encoder_new()))
        say("not recording: out of memory.");
    else if (trace_file_create(&order))
        write_until_closed();
    descriptors_stop();
    has_ended = true;
    return unused;
}

/* False if the time ran out. */
static bool wait_for_round(uint64_t round)
{
    for (int waited = 0; rounds < round && !has_ended; waited++, usleep(1000)) {
        if (waited == WAIT_LIMIT_MS)
            return false;
        bell_ring(&asked);
    }
    return true;
}

bool journal_open(uint64_t start)
{
    start_time = start;
    process_prepare();
    order_reset(&order, getenv("CCSHIM_OUTPUT"));
    trace_file_use_extension(".data");
    int error = own_thread_start(run);
    if (error)
        say("not recording: cannot start a thread: %s. Raise the limit on threads or memory.", strerror(error));
    else if (!wait_for_round(1))
        say("not recording: the file system does not answer.");
    return is_open;
}

void journal_flush(void)
{
    wait_for_round(rounds + 2);
}

void journal_close(void)
{
    is_closing = true;
    if (!wait_for_round(UINT64_MAX))
        say("gave up waiting for the file system. The end of the data is lost; what was written still opens.");
    else if (!period_has_opened())
        say("recorded nothing: the program ended before CCSHIM_DELAY, or never called cudaProfilerStart.");
    else if (!has_failed && !variable_is_on("CCSHIM_QUIET"))
        say("noted what %" PRIu64 " of %" PRIu64 " operations read and write, in %s", operations - unknowns,
            (uint64_t)operations, trace_file_path());
    if (trace_file_name_taken())
        say("warning: %s is there already, and is not this recording, which is in %s. Remove old files first, or put "
            "%%p in the name.",
            trace_file_name_taken(), trace_file_path());
}
