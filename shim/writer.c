#include "writer.h"

#include "activity_buffers.h"
#include "activity_records.h"
#include "process.h"
#include "stacks.h"
#include "trace_file.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    DRAIN_PERIOD_MS = 10,
    FLUSH_PERIOD_MS = 100,
    CHUNK_PERIOD_MS = 500,
    STALL_LIMIT_MS = 5000, /* how long an exit waits for a writer that makes no progress */
    CHUNK_SIZE = 1 << 20,
};

static Encoder *encoder;
static sem_t finish_requested, finished;
static pid_t owner;
/* Off unless asked for: with peer copies traced, a flush by CUPTI 13.0 can make a later graph launch fault. */
static bool flushes;
static _Atomic bool failed;
static _Atomic uint64_t progress, kernel_count, lost_count;

static void fail(int error)
{
    state_set_phase(PHASE_STOPPED);
    failed = true;
    state_say("recording stopped: cannot write %s: %s. What was written still opens; set CCSHIM_OUTPUT to record "
              "elsewhere.",
              trace_file_path(), strerror(error));
}

static void write_chunk(void)
{
    size_t size = 0;
    const uint8_t *chunk = encoder_close_chunk(encoder, state_now(), state_read_clock(CLOCK_MONOTONIC), &size);
    if (!failed && (!chunk || !trace_file_write(chunk, size)))
        fail(chunk ? errno : ENOMEM);
}

static void after_row(void)
{
    atomic_store_explicit(&progress, atomic_load_explicit(&progress, memory_order_relaxed) + 1, memory_order_relaxed);
    if (encoder_pending(encoder) >= CHUNK_SIZE)
        write_chunk();
}

static void add_host_row(unsigned table, const uint64_t *row, unsigned width)
{
    if (table == LOG_RAW_STACK)
        stacks_encode(encoder, row, width);
    else
        encoder_add(encoder, (CctTable)table, row);
    after_row();
}

static void add_activity(const CUpti_Activity *record)
{
    kernel_count += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    activity_records_encode(encoder, record);
    after_row();
}

static void add_losses(void)
{
    static uint64_t last_check;
    uint64_t now = state_now();
    for (CctLossReason reason = 0; reason < CCT_LOSS_REASON_COUNT; reason++) {
        uint64_t count = state_take_loss(reason);
        lost_count += count;
        if (count)
            encoder_add(encoder, CCT_LOSS, (uint64_t[CCT_LOSS_WIDTH]){reason, count, last_check, now});
    }
    last_check = now;
}

static void drain(void)
{
    thread_log_drain(add_host_row);
    activity_buffers_drain(add_activity);
    add_losses();
}

static void count_dropped(void)
{
    size_t dropped = 0;
    if (cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS)
        state_count_loss(CCT_LOSS_CUPTI, dropped);
}

static bool wait_for(sem_t *semaphore, uint64_t milliseconds)
{
    uint64_t deadline = state_read_clock(CLOCK_REALTIME) + milliseconds * MILLISECOND;
    struct timespec until = {(time_t)(deadline / SECOND), (long)(deadline % SECOND)};
    int result;
    while ((result = sem_timedwait(semaphore, &until)) != 0 && errno == EINTR)
        continue;
    return result == 0;
}

static bool is_due(uint64_t *last, uint64_t period_ms)
{
    uint64_t now = state_read_clock(CLOCK_MONOTONIC);
    if (now - *last < period_ms * MILLISECOND)
        return false;
    *last = now;
    return true;
}

static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), "ccshim");
    uint8_t header[CCT_HEADER_SIZE];
    encoder_file_header(header);
    if (!trace_file_write(header, sizeof header))
        fail(errno);
    write_chunk();

    uint64_t last_flush = state_read_clock(CLOCK_MONOTONIC), last_chunk = last_flush;
    while (!failed && !wait_for(&finish_requested, DRAIN_PERIOD_MS)) {
        if (is_due(&last_flush, FLUSH_PERIOD_MS)) {
            if (flushes)
                cupti.cuptiActivityFlushAll(0);
            count_dropped();
        }
        drain();
        if (is_due(&last_chunk, CHUNK_PERIOD_MS)) {
            thread_log_survey(add_host_row, FLUSH_PERIOD_MS * MILLISECOND);
            if (encoder_pending(encoder))
                write_chunk();
        }
    }
    if (!failed) {
        /* No synchronize first: a persistent or hung kernel would hang the exit. */
        drain();
        cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
        count_dropped();
        thread_log_survey(add_host_row, 0);
        drain();
        encoder_add(encoder, CCT_END, (uint64_t[CCT_END_WIDTH]){state_now()});
        write_chunk();
    }
    sem_post(&finished);
    return unused;
}

int writer_start(void)
{
    if (!(encoder = encoder_new()))
        return ENOMEM;
    flushes = state_variable_is_on("CCSHIM_FLUSH");
    process_encode(encoder);
    add_losses();
    sem_init(&finish_requested, 0, 0);
    sem_init(&finished, 0, 0);

    /* The application's signals must never be delivered to our thread. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (!error) {
        pthread_detach(thread);
        owner = getpid();
    }
    return error;
}

static bool await_writer(void)
{
    for (uint64_t seen = progress; !wait_for(&finished, STALL_LIMIT_MS); seen = progress)
        if (progress == seen)
            return false;
    return true;
}

static void name_trace(void)
{
    const char *path = trace_file_path();
    const char *quote = path[strcspn(path, " \t\"$&()*;<>?[]`|")] ? "'" : "";
    char lost[64] = "";
    if (lost_count)
        snprintf(lost, sizeof lost, " (%" PRIu64 " records lost)", (uint64_t)lost_count);
    state_say("recorded %" PRIu64 " kernel%s%s. Read the trace with: ccshim report %s%s%s", (uint64_t)kernel_count,
              kernel_count == 1 ? "" : "s", lost, quote, path, quote);
}

void writer_finish(void)
{
    static atomic_flag requested = ATOMIC_FLAG_INIT;
    if (getpid() != owner || atomic_flag_test_and_set(&requested))
        return;
    int saved_errno = errno;
    sem_post(&finish_requested);
    bool done = await_writer();
    state_set_phase(PHASE_STOPPED);
    if (!done)
        state_say("gave up waiting for the end of %s; what was written still opens.", trace_file_path());
    else if (!failed && !state_variable_is_on("CCSHIM_QUIET"))
        name_trace();
    errno = saved_errno;
}
