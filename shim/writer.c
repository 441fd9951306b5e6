#include "writer.h"

#include "activity_buffers.h"
#include "activity_records.h"
#include "flushing.h"
#include "output.h"
#include "thread_log.h"
#include "trace_file.h"
#include "window.h"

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
    CHUNK_PERIOD_MS = 500,
    STUCK_MS = 250,       /* a call in progress for this long is written down */
    OPEN_LIMIT_MS = 1000, /* this and the next two: how long the program waits for a file system that has stalled */
    HURRY_LIMIT_MS = 200,
    STALL_LIMIT_MS = 3000,
};

static sem_t wake, opened, decided, hurried, finished;
static _Atomic bool has_no_file, is_abandoned, must_finish, has_no_window;
static pid_t owner;

static void add_losses(void)
{
    static uint64_t last_check;
    uint64_t now = state_now();
    for (CctLossReason reason = 0; reason < CCT_LOSS_REASON_COUNT; reason++) {
        uint64_t count = state_take_loss(reason);
        if (count)
            output_add(CCT_LOSS, (uint64_t[CCT_LOSS_WIDTH]){reason, count, last_check, now}, CCT_LOSS_WIDTH);
    }
    last_check = now;
}

static void drain(void)
{
    thread_log_drain(output_add);
    activity_buffers_drain(activity_records_write);
    add_losses();
}

static void write_all_there_is(uint64_t stuck_after)
{
    size_t dropped = 0;
    if (cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS)
        state_count_loss(CCT_LOSS_CUPTI, dropped);
    drain();
    thread_log_survey(output_add, stuck_after);
    output_write();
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

static void record(void)
{
    uint64_t last_chunk = state_read_clock(CLOCK_MONOTONIC);
    while (!must_finish && !window_is_over(state_now())) {
        bool in_a_hurry = wait_for(&wake, DRAIN_PERIOD_MS) && !must_finish;
        drain();
        uint64_t now = state_read_clock(CLOCK_MONOTONIC);
        if (in_a_hurry || now - last_chunk >= CHUNK_PERIOD_MS * MILLISECOND) {
            last_chunk = now;
            flushing_fetch();
            write_all_there_is(STUCK_MS * MILLISECOND);
        }
        if (in_a_hurry)
            sem_post(&hurried);
    }
    if (must_finish) /* no synchronize first: a persistent or hung kernel would hang the exit */
        cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    else
        flushing_fetch();
    write_all_there_is(0);
    has_no_window = !window_has_opened(state_now());
    output_close();
    state_set_phase(PHASE_STOPPED);
}

static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), "ccshim");
    add_losses();
    has_no_file = !output_open();
    sem_post(&opened);
    while (sem_wait(&decided) != 0)
        continue;
    if (has_no_file) {
        state_set_phase(PHASE_STOPPED);
    } else if (is_abandoned) {
        trace_file_discard();
    } else {
        trace_file_announce();
        record();
    }
    sem_post(&finished);
    return unused;
}

bool writer_start(void)
{
    sem_t *semaphores[] = {&wake, &opened, &decided, &hurried, &finished};
    for (size_t i = 0; i < COUNT_OF(semaphores); i++)
        sem_init(semaphores[i], 0, 0);

    /* The application's signals must never be delivered to our thread. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    int error = output_prepare() ? pthread_create(&thread, NULL, run, NULL) : ENOMEM;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error) {
        state_say("not recording: cannot start a thread: %s. Raise the limit on threads or memory.", strerror(error));
        return false;
    }
    pthread_detach(thread);
    if (!wait_for(&opened, OPEN_LIMIT_MS) || !has_no_file)
        return true;
    sem_post(&decided);
    return false;
}

void writer_begin(void)
{
    owner = getpid();
    sem_post(&decided);
}

void writer_abandon(void)
{
    is_abandoned = true;
    sem_post(&decided);
    wait_for(&finished, OPEN_LIMIT_MS);
}

void writer_hurry(void)
{
    int saved_errno = errno;
    while (sem_trywait(&hurried) == 0) /* answers that came too late */
        continue;
    sem_post(&wake);
    wait_for(&hurried, HURRY_LIMIT_MS);
    errno = saved_errno;
}

static bool await_writer(void)
{
    for (uint64_t seen = output_counts.rows; !wait_for(&finished, STALL_LIMIT_MS); seen = output_counts.rows)
        if (output_counts.rows == seen)
            return false;
    return true;
}

static void name_trace(void)
{
    const char *path = trace_file_path();
    const char *quote = path[strcspn(path, " \t\"$&()*;<>?[]`|")] ? "'" : "";
    uint64_t kernels = output_counts.kernels;
    char lost[64] = "";
    if (output_counts.lost)
        snprintf(lost, sizeof lost, " (%" PRIu64 " records lost)", (uint64_t)output_counts.lost);
    state_say("recorded %" PRIu64 " kernel%s%s. Read the trace with: ccshim report %s%s%s", kernels,
              kernels == 1 ? "" : "s", lost, quote, path, quote);
}

void writer_finish(void)
{
    if (getpid() != owner || atomic_exchange(&must_finish, true))
        return;
    int saved_errno = errno;
    sem_post(&wake);
    bool done = await_writer();
    state_set_phase(PHASE_STOPPED);
    if (!done)
        state_say("gave up waiting for the file system. The end of the trace is lost; what was written still opens.");
    else if (has_no_window)
        state_say("recorded nothing: the program ended before CCSHIM_DELAY, or never called cudaProfilerStart.");
    else if (!has_no_file && !state_variable_is_on("CCSHIM_QUIET"))
        name_trace();
    errno = saved_errno;
}
