#include "write/rows.h"

#include "core/launch_entry.h"
#include "core/losses.h"
#include "core/phase.h"
#include "core/rivals.h"
#include "core/thread_log.h"
#include "write/facts.h"
#include "write/flushing.h"
#include "write/held.h"
#include "write/launch_names.h"
#include "write/open_ranges.h"
#include "write/output.h"
#include "write/pending.h"
#include "write/ring.h"
#include "write/stack_tree.h"
#include "write/stalls.h"
#include "write/window.h"

enum {
    THREADS_CHECKED = 256, /* more share their places */
    FROZEN_REPEATS = 3     /* launches in a row with the id of the one before */
};

_Atomic uint64_t rows_progress;
static bool has_ring, has_windows;

void rows_begin_recording(const Plan *plan)
{
    has_ring = plan->keep_last != 0;
    bool repeats = has_ring || plan->is_late;
    has_windows = repeats || plan->delay || plan->follows_profiler;
    held_begin_recording(repeats                                     ? HELD_FOR_MANY_TRACES
                         : has_windows || plan->size_cap != NO_LIMIT ? HELD_FOR_ONE_TRACE
                                                                     : HELD_NOTHING,
                         phase_state.attached_at);
    stack_tree_forget();
    pending_forget();
    rivals_forget();
}

/* False if the row is left out. */
static bool pass_on(CctTable table, const uint64_t *row)
{
    if (has_ring)
        ring_add(table, row);
    return has_ring || output_add(table, row);
}

static void add_range_end(const uint64_t *row)
{
    if (has_windows)
        open_ranges_note(row, has_ring ? ring_add_range : output_add_earlier_range);
    if (!has_ring)
        output_add(CCT_RANGE, row);
}

/* Frames take room in the tree, so only those of rows that may be kept go there. */
static void add_caller(const uint64_t *entry)
{
    if (!has_ring && !window_covers(entry[CCT_CALLER_CALL_START]))
        return;
    uint32_t stack = stack_tree_intern(stack_entry_view(entry + LOG_CALLER_STACK));
    if (stack)
        pass_on(CCT_CALLER,
                (uint64_t[CCT_CALLER_WIDTH]){entry[CCT_CALLER_CALL_START], entry[CCT_CALLER_THREAD], stack});
}

static void add_other(CctTable table, const uint64_t *row)
{
    bool is_deferred = !has_ring && output_is_capped();
    if (facts_take(table, row) || (held_note(table, row, !has_ring && !is_deferred) && is_deferred))
        return;
    if (pass_on(table, row) && table == CCT_CALL)
        pending_note_call(row, pass_on);
}

/* See dispatch_raise_level: another tool may have done that. No verdict may rest on launches that cannot be told apart.
 */
static void check_correlation(const uint64_t *launch)
{
    static struct {
        uint64_t correlation, repeats;
    } threads[THREADS_CHECKED];
    size_t place = launch[CCT_CALL_THREAD] % THREADS_CHECKED;
    if (launch[CCT_CALL_FLAGS] & CCT_FLAG_UNFINISHED)
        return;
    threads[place].repeats =
        threads[place].correlation == launch[CCT_CALL_CORRELATION] ? threads[place].repeats + 1 : 0;
    threads[place].correlation = launch[CCT_CALL_CORRELATION];
    if (threads[place].repeats >= FROZEN_REPEATS)
        losses_count(CCT_LOSS_CUPTI_FAILED, 1);
}

void rows_add(unsigned table, const uint64_t *row, unsigned width)
{
    (void)width;
    uint64_t call[LOG_CALL_WIDTH];
    if (table == LOG_LAUNCH) {
        launch_entry_expand(row, call);
        row = call;
        table = CCT_CALL;
        if (has_windows)
            check_correlation(row);
    }
    rows_note_progress();
    if (table == CCT_CALL && row[CCT_CALL_START] < phase_state.attached_at) /* left from the recording before */
        return;
    rivals_note_row(table, row);
    if (has_ring)
        stalls_note_row(table, row);
    if (table == CCT_CALL)
        launch_names_note(row);
    if (table == CCT_CONTEXT && phase_state.attached_at) /* it may be older than our callbacks */
        flushing_note_device((uint32_t)row[CCT_CONTEXT_DEVICE]);
    if (table == CCT_RANGE)
        add_range_end(row);
    else if (table == LOG_CALLER)
        add_caller(row);
    else
        add_other((CctTable)table, row);
}

void rows_add_sample(const Sample *sample)
{
    const PythonStack *holders = &sample->holders_python;
    StackView own = {sample->python.places, sample->native.addresses, sample->python.depth, sample->native.depth};
    uint32_t stack = stack_tree_intern(own);
    uint32_t holders_stack = stack_tree_intern((StackView){holders->places, NULL, holders->depth, 0});
    rows_add(CCT_SAMPLE,
             (uint64_t[CCT_SAMPLE_WIDTH]){sample->start, sample->end - sample->start, sample->thread, sample->state,
                                          stack, sample->holder, holders_stack},
             CCT_SAMPLE_WIDTH);
}

void rows_add_while_idle(unsigned table, const uint64_t *row, unsigned width)
{
    (void)width;
    if (table == CCT_RANGE)
        open_ranges_note(row, output_add_earlier_range);
    else if (table == CCT_NODE || table == CCT_EDGE || table == CCT_COLLECTIVE)
        held_note(table, row, false);
}

void rows_write(void)
{
    if (has_ring)
        ring_close_chunk();
    else
        output_write();
}
