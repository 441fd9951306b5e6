#include "recording.h"

#include "attachment.h"
#include "core/activity_buffers.h"
#include "core/base.h"
#include "core/clock.h"
#include "core/stretches.h"
#include "rescue.h"
#include "write/collect.h"
#include "write/dumps.h"
#include "write/flushing.h"
#include "write/writer.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

enum {
    BACKLOG_BYTES = 1 << 30,       /* in CUPTI's buffers: 5 million kernels, more than any queue holds */
    RING_BACKLOG_BYTES = 64 << 20, /* 300,000 kernels: a ring is left on for hours */
    START_LIMIT_MS = 3000,         /* how long an exit waits for a recording that is starting, */
    TELL_LIMIT_MS = 100            /* and for its requester to be told of the trace */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t owner;
static _Atomic bool is_exiting, is_finished;
static Order *latest;
static bool has_ring, is_on_request;

bool recording_is_in_child(void)
{
    return owner && owner != getpid();
}

static bool lock_within(unsigned milliseconds)
{
    for (; pthread_mutex_trylock(&lock) != 0; usleep(1000))
        if (!milliseconds--)
            return false;
    return true;
}

static void finish(void)
{
    if (recording_is_in_child() || atomic_exchange(&is_finished, true))
        return;
    is_exiting = true;
    int saved_errno = errno;
    if (lock_within(START_LIMIT_MS)) {
        writer_finish();
        for (int waited = 0; latest && latest->has_listener && waited < TELL_LIMIT_MS; waited++)
            usleep(1000);
        pthread_mutex_unlock(&lock);
    }
    phase_set(PHASE_STOPPED);
    errno = saved_errno;
}

static void stop_starting(void *unused)
{
    (void)unused;
    is_exiting = true;
    if (!recording_is_in_child() && lock_within(START_LIMIT_MS))
        pthread_mutex_unlock(&lock);
}

/* A CUPTI that is being loaded registers destructors, which no exit handler can come before. The main thread's own
 * destructors do. */
void recording_watch_for_exit(void)
{
    static int (*at_thread_exit)(void (*)(void *), void *, void *);
    if (!at_thread_exit && own_thread_id() == (uint32_t)getpid() &&
        (at_thread_exit = dlsym(RTLD_DEFAULT, "__cxa_thread_atexit_impl")))
        at_thread_exit(stop_starting, NULL, &lock);
}

bool recording_is_exiting(void)
{
    return is_exiting;
}

/* Exit handlers run newest first, and ours must run before those that CUDA and CUPTI have registered meanwhile. */
static void finish_first(atomic_flag *is_registered)
{
    if (!atomic_flag_test_and_set(is_registered))
        atexit(finish);
}

static void on_context(void)
{
    static atomic_flag had_context = ATOMIC_FLAG_INIT;
    finish_first(&had_context);
}

static bool attach(const Plan *plan, const Order *order)
{
    static atomic_flag loading = ATOMIC_FLAG_INIT, loaded = ATOMIC_FLAG_INIT;
    finish_first(&loading);
    if (!attachment_load(plan->is_late))
        return false;
    finish_first(&loaded);
    owner = getpid();
    return attachment_open(on_context, order->has_listener); /* the next request may find the program busy */
}

static bool start(const Plan *plan, Order *order)
{
    static atomic_flag started = ATOMIC_FLAG_INIT;
    rescue_allow(order);
    bool is_attached = attach(plan, order), is_answered = rescue_forbid();
    if (is_attached && is_answered)
        attachment_close();
    if (!is_attached || is_answered)
        return false;
    order->asked_at = clock_now();
    phase_state.attached_at = plan->is_late ? order->asked_at : 0;
    flushing_configure(plan->is_late || plan->keep_last);
    activity_buffers_limit(plan->keep_last ? RING_BACKLOG_BYTES : BACKLOG_BYTES);
    stretches_wake_with(attachment_wake);
    if (!writer_start(plan, order, (WriterSwitches){attachment_wake, attachment_rest, attachment_close})) {
        attachment_close();
        return false;
    }
    rescue_allow(order);
    bool is_enabled = attachment_enable(writer_begins_at_rest(plan) ? LEVEL_WATCHING : LEVEL_FULL);
    is_answered = rescue_forbid();
    if (!is_enabled || is_answered) {
        attachment_close(); /* so that another profiler can have it */
        if (!is_answered)
            writer_abandon();
        return false;
    }
    phase_set(PHASE_RECORDING);
    writer_begin(plan->is_late ? clock_now() : order->asked_at);
    finish_first(&started);
    has_ring = plan->keep_last != 0;
    is_on_request = plan->is_late;
    return true;
}

void recording_start_with_cuda(const Plan *plan)
{
    static Order own;
    if (recording_is_in_child() || pthread_mutex_trylock(&lock) != 0) /* the C interface is starting CUDA itself */
        return;
    owner = getpid();
    if (plan->stands_by) {
        recording_watch_for_exit();
        atexit(finish);
    }
    if (!writer_is_running()) {
        order_reset(&own, getenv("CCSHIM_OUTPUT"));
        own.size_cap = plan->keep_last ? NO_LIMIT : plan->size_cap;
        if (plan->stands_by_attached && !plan->keep_last)
            attachment_reserve();
        if ((plan->stands_by && !plan->keep_last) || !start(plan, &own))
            phase_set(PHASE_IDLE);
    }
    pthread_mutex_unlock(&lock);
}

static bool start_on_request(Order *order)
{
    if (is_exiting || phase_now() == PHASE_STOPPED) {
        say("not recording: the process is exiting, or its recording has ended for good.");
    } else if (variable_is_on("CCSHIM_DISABLE")) {
        say("not recording: CCSHIM_DISABLE is set.");
    } else if (has_ring ? !dumps_ask(order) : writer_is_running()) {
        say(has_ring || is_on_request
                ? "not recording: the process is busy with another request. Ask again when that has ended."
                : "not recording: the whole run is being recorded. Start it with --standby to record parts.");
    } else if (!has_ring) {
        dlopen("libcuda.so.1", RTLD_LAZY); /* CUPTI needs it, and the program may load it only later */
        collect_while_idle();
        Plan plan = {.duration = order->duration, .size_cap = order->size_cap, .is_late = true};
        return start(&plan, order);
    } else {
        return true;
    }
    return false;
}

bool recording_take(Order *order)
{
    order->is_requested = true;
    order->asked_at = clock_now();
    say_into(order->message);
    pthread_mutex_lock(&lock);
    bool is_taken = start_on_request(order);
    latest = is_taken ? order : latest;
    pthread_mutex_unlock(&lock);
    say_into(NULL);
    if (!is_taken)
        order_set_state(order, ORDER_DONE);
    return is_taken;
}

void recording_keep_up(void)
{
    pthread_mutex_lock(&lock);
    if (!writer_is_running() && !is_exiting)
        collect_while_idle();
    pthread_mutex_unlock(&lock);
}
