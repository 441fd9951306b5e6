#include "sample/sampler.h"

#include "core/bell.h"
#include "core/clock.h"
#include "core/say.h"
#include "sample/blind_spots.h"
#include "sample/frame_rules.h"

#include <pthread.h>

enum {
    PERIOD_MS = 1,
    COST_RATIO = 70,        /* it takes one part in this many of a core, by looking less often, */
    LONGEST_PERIOD_MS = 25, /* but at least this often */
    IDLE_PERIOD_MS = 8,     /* while every thread has long lain still */
    CREDIT_MS = 500,        /* what it saved in this much time it may spend on a stall */
    QUEUE_LENGTH = 128,     /* samples: the writer drains them every 10 ms */
    STOP_LIMIT_MS = 200,    /* how long the end of a recording waits for the next of the last samples */
};

static const uint64_t NO_WINDOW = UINT64_MAX;

static bool is_wanted, has_thread;
static Bell woken, drained, progressed;
static _Atomic uint64_t window_opened = UINT64_MAX;
static _Atomic bool must_stop, has_stopped, is_abandoned;

static Sample queue[QUEUE_LENGTH];
static _Atomic uint64_t queued, taken;

/* By the number of the log. NULL until its thread has launched. */
static Watch **watches;
static size_t watch_count;
static uint64_t paid_until, spent_before;

void sampler_prepare(void)
{
    const char *setting = getenv("CCSHIM_SAMPLING");
    is_wanted = !setting || strcmp(setting, "0") != 0;
    if (is_wanted)
        frame_rules_prepare();
    else
        blind_spots_note(CCT_BLIND_SAMPLING_OFF, NULL);
}

/* Waits for room, which delays only the next look. */
static void enqueue(const Sample *sample)
{
    while (queued - taken == QUEUE_LENGTH) {
        if (is_abandoned)
            return;
        bell_ring(&progressed);
        bell_wait_for(&drained, LONGEST_PERIOD_MS);
    }
    queue[queued % QUEUE_LENGTH] = *sample;
    queued++;
}

static void make_room(size_t count)
{
    Watch **more = count > watch_count ? realloc(watches, count * sizeof(Watch *)) : NULL;
    if (!more)
        return;
    for (watches = more; watch_count < count; watch_count++)
        watches[watch_count] = NULL;
}

/* Returns how long no thread needs a look, in ms. */
static uint64_t visit_all(uint64_t earliest)
{
    make_room(thread_log_count());
    uint64_t now = clock_now(), due = now + IDLE_PERIOD_MS * MILLISECOND;
    for (size_t number = 0; number < watch_count; number++) {
        ThreadLog *log = thread_log_at(number);
        if (!watches[number] && log->quiet_since)
            watches[number] = calloc(1, sizeof(Watch));
        uint64_t next = watches[number] ? watch_visit(watches[number], log, now, earliest, enqueue) : due;
        due = next < due ? next : due;
    }
    return due > now ? (due - now) / MILLISECOND : 0;
}

static void leave_all(void)
{
    for (size_t number = 0; number < watch_count; number++)
        if (watches[number])
            watch_leave(watches[number], thread_log_at(number), enqueue);
}

/* In ms. It counts all that this thread spends, its waking too, which is most of it in a virtual machine. */
static uint64_t next_period(void)
{
    uint64_t now = clock_read(CLOCK_MONOTONIC), spent = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (paid_until + CREDIT_MS * MILLISECOND < now)
        paid_until = now - CREDIT_MS * MILLISECOND;
    paid_until += spent_before ? (spent - spent_before) * COST_RATIO : 0;
    spent_before = spent;
    uint64_t owed = paid_until > now ? (paid_until - now) / MILLISECOND : 0;
    return owed < PERIOD_MS ? PERIOD_MS : owed < LONGEST_PERIOD_MS ? owed : LONGEST_PERIOD_MS;
}

static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), "ccshim-sampler");
    look_prepare();
    for (uint64_t followed = NO_WINDOW; !must_stop;) {
        uint64_t opened = window_opened;
        if (opened != followed)
            leave_all();
        followed = opened;
        if (opened == NO_WINDOW) {
            bell_wait(&woken);
        } else {
            uint64_t needless = visit_all(opened), period = next_period();
            bell_wait_for(&woken, period > needless ? period : needless);
        }
    }
    leave_all();
    for (size_t number = 0; number < watch_count; number++) {
        if (watches[number])
            probe_close(&watches[number]->subject.probe);
        free(watches[number]);
    }
    free(watches);
    watches = NULL;
    watch_count = paid_until = spent_before = 0;
    has_stopped = true;
    bell_ring(&progressed);
    return unused;
}

/* It inherits the writer's mask, which blocks every signal. */
void sampler_start(void)
{
    pthread_t thread;
    if (!is_wanted || (has_thread && !has_stopped))
        return;
    must_stop = has_stopped = is_abandoned = false;
    window_opened = NO_WINDOW;
    taken = queued;
    bell_silence(&progressed);
    int error = pthread_create(&thread, NULL, run, NULL);
    has_thread = !error;
    if (has_thread)
        pthread_detach(thread);
    else
        say("warning: not sampling the host: cannot start a thread: %s.", strerror(error));
}

void sampler_follow(uint64_t opened)
{
    if (atomic_exchange(&window_opened, opened) != opened)
        bell_ring(&woken);
}

void sampler_drain(SampleSink *sink)
{
    uint64_t first = taken;
    for (uint64_t end = queued; taken < end; taken++)
        sink(&queue[taken % QUEUE_LENGTH]);
    if (queued - first >= QUEUE_LENGTH)
        bell_ring(&drained);
}

void sampler_stop(SampleSink *sink)
{
    must_stop = true;
    bell_ring(&woken);
    while (has_thread && !has_stopped && bell_wait_for(&progressed, STOP_LIMIT_MS))
        sampler_drain(sink);
    sampler_drain(sink);
    is_abandoned = true;
}
