#include "write/writer.h"

#include "core/base.h"
#include "core/clock.h"
#include "core/graph_detail.h"
#include "core/hurry.h"
#include "core/libraries.h"
#include "core/own_thread.h"
#include "core/phase.h"
#include "core/python.h"
#include "core/stretches.h"
#include "sample/sampler.h"
#include "write/collect.h"
#include "write/descriptors.h"
#include "write/dumps.h"
#include "write/flushing.h"
#include "write/held.h"
#include "write/open_ranges.h"
#include "write/output.h"
#include "write/process.h"
#include "write/rows.h"
#include "write/settling.h"
#include "write/trace_file.h"
#include "write/window.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

enum {
    DRAIN_PERIOD_MS = 10,  /* the pools hold far more than a program can log in this time */
    CHUNK_PERIOD_MS = 500, /* what a kill loses; shorter chunks compress worse */
    STUCK_MS = 250,        /* a call in progress for this long is written down */
    OPEN_LIMIT_MS = 1000,  /* this and the next: how long the program waits for a file system that has stalled */
    STALL_LIMIT_MS = 3000,
    PATIENCE_MS = 30000,         /* for the work of a window that has closed; few kernels run for longer */
    REQUEST_PATIENCE_MS = 10000, /* the same while someone waits */
    LEAD_MS = 2000,              /* CUPTI wakes this long before a delay ends, to see the work that is queued by then */
    LINGER_MS = 1000             /* and rests this long after cudaProfilerStop, so not between a loop's steps */
};

static Plan plan;
static Order *order;
static WriterSwitches switches;
static Bell opened, decided;
static _Atomic bool is_running, has_no_file, is_abandoned, must_finish, has_no_window;
static uint64_t opens_at;
static Settling settling;

bool writer_begins_at_rest(const Plan *given)
{
    return given->rests && (given->follows_profiler || given->delay > LEAD_MS * MILLISECOND);
}

/* When the window closed that the writer is to wait for the work of, or UINT64_MAX. */
static uint64_t closed_at(uint64_t now)
{
    if (order->is_requested)
        window_close_at(output_counts.failed ? now : order->close_at);
    if (now >= window_end())
        return window_end();
    uint64_t count = plan.rests ? stretches_count() : 0, closed = count ? stretches_at(count - 1)->closed : UINT64_MAX;
    return closed < now - LINGER_MS * MILLISECOND ? closed : UINT64_MAX;
}

static void collect(bool writes)
{
    if (writes)
        collect_all_and_write(STUCK_MS * MILLISECOND);
    else
        collect_rows();
}

/* True once the trace has all that it will get. */
static bool take_turn_for_file(bool writes)
{
    uint64_t now = clock_now(), closed = closed_at(now);
    if (plan.delay && !plan.follows_profiler && now + LEAD_MS * MILLISECOND >= opens_at)
        switches.wake();
    sampler_follow(window_opening(now));
    bool settles = closed != UINT64_MAX && settling_wants_fetch(&settling, closed);
    if (writes || settles)
        flushing_fetch();
    if (settles)
        settling_judge(&settling, (order->is_requested ? REQUEST_PATIENCE_MS : PATIENCE_MS) * MILLISECOND);
    collect(writes);
    if (closed == UINT64_MAX || settling.result == SETTLING_WAITS)
        return false;
    if (closed != window_end() && settling.result == SETTLING_DONE)
        switches.rest();
    return closed == window_end();
}

static void take_turn_for_ring(bool writes)
{
    sampler_follow(0);
    if (dumps_want_fetch() || writes) {
        flushing_fetch();
        dumps_note_fetch();
    }
    collect(writes);
    dumps_advance();
}

static void take_turns(void)
{
    sampler_follow(plan.keep_last ? 0 : window_opening(clock_now()));
    uint64_t last_chunk = clock_read(CLOCK_MONOTONIC);
    for (bool is_over = false; !must_finish && !is_over;) {
        Hurry hurry = hurry_sleep(DRAIN_PERIOD_MS);
        uint64_t now = clock_read(CLOCK_MONOTONIC);
        bool writes = (hurry != HURRY_NONE && !must_finish) || now - last_chunk >= CHUNK_PERIOD_MS * MILLISECOND;
        last_chunk = writes ? now : last_chunk;
        if (plan.keep_last)
            take_turn_for_ring(writes);
        else
            is_over = take_turn_for_file(writes);
        rows_note_progress();
        if (hurry == HURRY_AWAITED)
            hurry_answer();
    }
}

static void close_file(bool gave_up)
{
    open_ranges_list(output_add_earlier_range);
    if (plan.is_late)
        output_supply_captures(opens_at);
    has_no_window = !window_has_opened(clock_now());
    order->is_whole = output_close(gave_up);
}

static void leave_cupti(void)
{
    switches.detach();
    uint64_t since = settling_oldest_call("cuGraph");
    collect_rows(); /* which empties the buffers */
    if (since != UINT64_MAX)
        held_forget_graphs_since(since);
}

static void record(void)
{
    if (python_unknown_version())
        rows_add(CCT_BLIND, (uint64_t[CCT_BLIND_WIDTH]){CCT_BLIND_PYTHON_VERSION, row_text(python_unknown_version())},
                 CCT_BLIND_WIDTH);
    sampler_start();
    take_turns();
    sampler_stop(rows_add_sample);
    bool is_exiting = must_finish, gave_up = !is_exiting && settling.result == SETTLING_GAVE_UP;
    /* No synchronize first: a persistent or hung kernel would hang the exit. */
    if (is_exiting || (gave_up && flushing_is_safe())) {
        cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
        /* It may have been later work that held the buffers. The window's own now shows if it has no end. */
        gave_up &= !settling.calls_have_returned;
    }
    collect_all_and_write(0);
    if (plan.keep_last)
        dumps_finish();
    else
        close_file(gave_up);
    if (!must_finish)
        leave_cupti();
}

static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), "ccshim");
    say_into(order->is_requested ? order->message : NULL);
    descriptors_start();
    collect_begin();
    rows_begin_recording(&plan);
    has_no_file = !plan.keep_last && !output_open(order, clock_now());
    bell_ring(&opened);
    bell_wait(&decided);
    window_follow_stretches(plan.follows_profiler ? 0 : opens_at, plan.duration);
    if (!has_no_file && is_abandoned && !plan.keep_last) {
        output_discard();
    } else if (has_no_file && !is_abandoned) {
        leave_cupti();
    } else if (!is_abandoned) {
        if (plan.is_late)
            collect_thread_names();
        else if (!plan.keep_last)
            trace_file_announce();
        order_set_state(order, ORDER_OPEN);
        record();
    }
    descriptors_stop();
    Order *done = order; /* the next recording may begin at once */
    is_running = false;
    order_set_state(done, ORDER_DONE);
    return unused;
}

bool writer_start(const Plan *given, Order *ordered, WriterSwitches given_switches)
{
    plan = *given;
    order = ordered;
    switches = given_switches;
    settling = (Settling){0};
    has_no_file = is_abandoned = has_no_window = false;
    bell_silence(&opened);
    process_prepare();
    is_running = true;
    int error = plan.keep_last && !dumps_prepare(&plan, order) ? ENOMEM : own_thread_start(run);
    if (error) {
        is_running = false;
        say("not recording: cannot start a thread: %s. Raise the limit on threads or memory.", strerror(error));
        return false;
    }
    if (!bell_wait_for(&opened, OPEN_LIMIT_MS) || !has_no_file)
        return true;
    writer_abandon();
    return false;
}

void writer_begin(uint64_t start)
{
    opens_at = start + plan.delay;
    stretches_configure(plan.follows_profiler, plan.delay || plan.is_late ? opens_at : 0);
    bell_ring(&decided);
}

void writer_abandon(void)
{
    is_abandoned = true;
    bell_ring(&decided);
    writer_await(order, ORDER_DONE);
}

bool writer_is_running(void)
{
    return is_running;
}

bool writer_await(Order *awaited, OrderState state)
{
    uint64_t seen = rows_progress, seen_at = clock_read(CLOCK_MONOTONIC);
    while (awaited->state < state) {
        bell_wait_for(&awaited->changed, DRAIN_PERIOD_MS);
        uint64_t progress = rows_progress, now = clock_read(CLOCK_MONOTONIC);
        if (progress != seen)
            seen = progress, seen_at = now;
        else if (now - seen_at > STALL_LIMIT_MS * MILLISECOND)
            return awaited->state >= state;
    }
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
    say("recorded %" PRIu64 " kernel%s%s%s. Read the trace with: ccshim report %s%s%s", kernels,
        kernels == 1 ? "" : "s", graph_detail_is_whole() ? ", and graphs whole" : "", lost, quote, path, quote);
}

void writer_finish(void)
{
    if (atomic_exchange(&must_finish, true) || !order || is_abandoned)
        return;
    hurry_wake();
    bool done = writer_await(order, ORDER_DONE) || order->is_whole;
    if (order->is_requested || (done && !order->has_path))
        return;
    if (done && trace_file_name_taken())
        say("warning: %s is there already, and is not this recording, which is in %s. Remove old traces first, or put "
            "%%p in the name.",
            trace_file_name_taken(), trace_file_path());
    if (!done)
        say("gave up waiting for the file system. The end of the trace is lost; what was written still opens.");
    else if (has_no_window)
        say("recorded nothing: the program ended before CCSHIM_DELAY, or never called cudaProfilerStart.");
    else if (!variable_is_on("CCSHIM_QUIET"))
        name_trace();
}
