#include "write/dumps.h"

#include "core/base.h"
#include "core/clock.h"
#include "write/collect.h"
#include "write/open_ranges.h"
#include "write/output.h"
#include "write/ring.h"
#include "write/rows.h"
#include "write/settling.h"
#include "write/stalls.h"
#include "write/trace_file.h"
#include "write/window.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DEFAULT_RING_SIZE = 64000000, /* bytes: millions of launches */
    SLACK_MS = 1000,              /* by which a stall may be noticed late */
    AFTERMATH_MS = 500,           /* a stall's trace goes on for this long after it, so that it shows as a gap, */
    LONGEST_WAIT_MS = 5000,       /* unless it lasts this much longer: it may be a hang */
    STALL_PATIENCE_MS = 1000,     /* for the work that is left then */
    REQUEST_PATIENCE_MS = 10000
};

static Plan plan;
static Order *at_exit, of_stall, *current;
static _Atomic(Order *) asked;
static Settling settling;
static bool is_settling_fetch;
static uint64_t opened, fetched_at, stall_count;
static char **stall_paths; /* the latest plan.max_files */

bool dumps_prepare(const Plan *given, Order *own)
{
    plan = *given;
    at_exit = own;
    stalls_configure(plan.stall);
    stall_paths = calloc(plan.max_files, sizeof *stall_paths);
    return stall_paths && ring_prepare(plan.size_cap == NO_LIMIT ? DEFAULT_RING_SIZE : plan.size_cap);
}

bool dumps_ask(Order *order)
{
    Order *none = NULL;
    return atomic_compare_exchange_strong(&asked, &none, order);
}

static uint64_t before(uint64_t time, uint64_t length)
{
    return time > length ? time - length : 0;
}

/* The time kept counts back from the last launch, so that a program that hangs or idles keeps what came before. */
static uint64_t oldest_wanted(void)
{
    uint64_t until = stalls_last_launch();
    if (stalls_first() && stalls_first()->start < until)
        until = stalls_first()->start;
    return before(until, plan.keep_last);
}

static void release(Order *order)
{
    say_into(NULL);
    current = NULL;
    if (order->is_requested)
        asked = NULL;
    order_set_state(order, ORDER_DONE);
}

static bool begin(Order *order)
{
    opened = order->wants_past ? oldest_wanted() : order->asked_at;
    opened = opened > ring_whole_since() ? opened : ring_whole_since();
    say_into(order->is_requested ? order->message : NULL);
    window_open_at(opened);
    if (!output_open(order, opened > at_exit->asked_at ? opened : at_exit->asked_at)) {
        release(order);
        return false;
    }
    current = order;
    if (order->duration != NO_LIMIT)
        window_close_at(order->asked_at + order->duration);
    settling = (Settling){0};
    collect_thread_names();
    ring_begin_reading();
    order_set_state(order, ORDER_OPEN);
    return true;
}

static void end(bool gave_up)
{
    const Stall *stall = current == &of_stall ? stalls_first() : NULL;
    if (stall)
        output_add(CCT_STALL,
                   (uint64_t[CCT_STALL_WIDTH]){stall->start, (stall->is_over ? stall->end : clock_now()) - stall->start,
                                               row_text(stall->call)});
    open_ranges_list(output_add_earlier_range);
    output_supply_captures(opened);
    current->is_whole = output_close(gave_up);
    ring_end_reading();
    if (stall)
        stalls_dismiss(window_end());
    release(current);
}

static void add_open_range(const uint64_t *opening, const uint64_t *closing)
{
    (void)closing;
    output_add(CCT_RANGE, opening);
}

static void read_all_and_end(bool gave_up)
{
    while (!ring_read_some())
        rows_note_progress();
    open_ranges_list(add_open_range);
    end(gave_up);
}

static void begin_for_stall(const Stall *stall)
{
    order_reset(&of_stall, at_exit->output);
    snprintf(of_stall.tag, sizeof of_stall.tag, ".stall%" PRIu64, stall_count + 1);
    of_stall.wants_past = true;
    of_stall.asked_at = clock_now();
    of_stall.duration = LONGEST_WAIT_MS * MILLISECOND;
    char **place = &stall_paths[stall_count % plan.max_files];
    if (*place)
        unlink(*place);
    free(*place);
    *place = NULL;
    if (!begin(&of_stall)) {
        stalls_dismiss(clock_now());
        return;
    }
    stall_count++;
    *place = strdup(of_stall.path);
    say("%s stalled for over %" PRIu64 " ms. Writing the time around that to %s", stall->call ? stall->call : "the GPU",
        plan.stall / MILLISECOND, trace_file_path());
}

bool dumps_want_fetch(void)
{
    uint64_t now = fetched_at = clock_now();
    if (current) {
        window_close_at(output_counts.failed ? now : current->close_at);
        if (current == &of_stall && stalls_first()->is_over)
            window_close_at(stalls_first()->end + AFTERMATH_MS * MILLISECOND);
    }
    is_settling_fetch = current && now >= window_end() && settling_wants_fetch(&settling, window_end());
    return is_settling_fetch || stalls_suspect(now);
}

void dumps_note_fetch(void)
{
    if (is_settling_fetch)
        settling_judge(&settling, (current == &of_stall ? STALL_PATIENCE_MS : REQUEST_PATIENCE_MS) * MILLISECOND);
}

void dumps_advance(void)
{
    stalls_check(fetched_at);
    if (!current && asked)
        begin(asked);
    else if (!current && stalls_first())
        begin_for_stall(stalls_first());
    if (current && ring_read_some()) {
        output_write();
        if (settling.result != SETTLING_WAITS) {
            collect_all_and_write(0);
            read_all_and_end(settling.result == SETTLING_GAVE_UP);
        }
    }
    ring_drop_before(before(oldest_wanted(), plan.stall + SLACK_MS * MILLISECOND));
}

void dumps_finish(void)
{
    if (current)
        read_all_and_end(false);
    if (asked && begin(asked))
        read_all_and_end(false);
    at_exit->wants_past = true;
    if (begin(at_exit)) {
        trace_file_announce();
        read_all_and_end(false);
    }
}
