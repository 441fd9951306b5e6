#include "write/collect.h"

#include "core/activity_buffers.h"
#include "core/clock.h"
#include "core/losses.h"
#include "core/thread_log.h"
#include "core/unseen.h"
#include "sample/blind_spots.h"
#include "sample/sampler.h"
#include "write/activity_records.h"
#include "write/output.h"
#include "write/process.h"
#include "write/rows.h"

static uint64_t losses_checked_at;

void collect_begin(void)
{
    for (CctLossReason reason = 0; reason < CCT_LOSS_REASON_COUNT; reason++)
        losses_take(reason);
    losses_checked_at = clock_now();
}

static void add_losses(void)
{
    uint64_t now = clock_now();
    for (CctLossReason reason = 0; reason < CCT_LOSS_REASON_COUNT; reason++) {
        uint64_t count = losses_take(reason);
        if (count)
            rows_add(CCT_LOSS, (uint64_t[CCT_LOSS_WIDTH]){reason, count, losses_checked_at, now}, CCT_LOSS_WIDTH);
    }
    losses_checked_at = now;
}

static void add_unseen(void)
{
    uint64_t row[CCT_UNSEEN_WIDTH];
    for (CctUnseen what = 0; what < CCT_UNSEEN_KINDS; what++)
        if (unseen_take(what, row))
            rows_add(CCT_UNSEEN, row, CCT_UNSEEN_WIDTH);
}

static void add_samples(void)
{
    sampler_drain(rows_add_sample);
    for (uint64_t row[CCT_BLIND_WIDTH]; blind_spots_take(row);)
        rows_add(CCT_BLIND, row, CCT_BLIND_WIDTH);
}

static void add_thread(uint32_t thread)
{
    char name[PROCESS_THREAD_NAME_SIZE];
    if (process_thread_name(thread, name))
        rows_add(CCT_THREAD, (uint64_t[CCT_THREAD_WIDTH]){thread, row_text(name)}, CCT_THREAD_WIDTH);
}

void collect_rows(void)
{
    /* Taken first and read last, so that every kernel comes after its launch and its graph. */
    struct ActivityBuffer *buffers = activity_buffers_take();
    thread_log_drain(rows_add);
    activity_buffers_read(buffers, activity_records_write);
    add_losses();
    add_unseen();
    add_samples();
}

void collect_all_and_write(uint64_t stuck_after)
{
    size_t dropped = 0;
    if (cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS)
        losses_count(CCT_LOSS_CUPTI, dropped);
    collect_rows();
    thread_log_survey(rows_add, add_thread, stuck_after);
    rows_write();
}

void collect_thread_names(void)
{
    char name[PROCESS_THREAD_NAME_SIZE];
    for (size_t number = 0; number < thread_log_count(); number++) {
        uint32_t thread = thread_log_at(number)->owner;
        if (thread && process_thread_name(thread, name))
            output_add(CCT_THREAD, (uint64_t[CCT_THREAD_WIDTH]){thread, row_text(name)});
    }
}

void collect_while_idle(void)
{
    thread_log_drain(rows_add_while_idle);
}
