#include "attachment.h"

#include "capture/dispatch.h"
#include "capture/gate.h"
#include "capture/graphs.h"
#include "capture/stacks.h"
#include "core/activity_buffers.h"
#include "core/chosen_records.h"
#include "core/clock.h"
#include "core/graph_detail.h"
#include "core/kernel_names.h"
#include "core/losses.h"
#include "core/modules.h"
#include "core/own_memory.h"
#include "core/python.h"
#include "core/say.h"
#include "core/stretches.h"
#include "sample/sampler.h"
#include "write/activity_records.h"
#include "write/flushing.h"

#include <pthread.h>

enum {
    MAX_CLOCK_DIFFERENCE_S = 60, /* between two readings of one clock, however loaded the machine */
    FIRST_RETRY_MS = 2,          /* the pause doubles, since each try holds the threads for a moment */
    LAST_RETRY_MS = 30000,
    LEAVE_LIMIT_MS = 300 /* how long the end of a recording keeps trying */
};

static CUpti_SubscriberHandle subscriber;
static void (*context_handler)(void);
static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;
static Level level;
static uint64_t awake_since;
static bool is_subscribed, must_stay;

/* While callbacks are on that the level does not need: when to try again to switch them off. */
static uint64_t retry_at, retry_pause;

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)unused;
    Phase phase = phase_now();
    if (phase != PHASE_RECORDING && (phase == PHASE_STOPPED || domain != CUPTI_CB_DOMAIN_DRIVER_API))
        return;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        dispatch_on_callback(id, data);
    } else if ((int)domain == DOMAIN_STATE) {
        losses_count(CCT_LOSS_CUPTI_FAILED, 1);
    } else if (id != CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
        graphs_on_callback(id, data);
    } else {
        flushing_note_context(((const CUpti_ResourceData *)data)->context);
        context_handler();
    }
}

static bool succeeded(CUptiResult result, const char *step)
{
    if (result == CUPTI_SUCCESS)
        return true;
    const char *name = "unknown error";
    cupti.cuptiGetResultString(result, &name);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        say("not recording: another tool holds CUPTI. Run without the other profiler or debugger.");
    else
        say("not recording: CUPTI could not %s (%s, %d). Set CCSHIM_CUPTI to a libcupti.so that suits this "
            "driver and GPU, such as that of pip's %s.",
            step, name, result, libraries_cupti_package());
    return false;
}

/* Another tool may have left CUPTI with a clock of its own. Only then does it get ours, which some releases mishandle.
 */
static void agree_on_the_clock(void)
{
    uint64_t cupti_time;
    if (cupti.cuptiGetTimestamp(&cupti_time) != CUPTI_SUCCESS)
        return;
    clock_match(cupti_time);
    if (clock_now() - cupti_time + SECOND > MAX_CLOCK_DIFFERENCE_S * SECOND)
        cupti.cuptiActivityRegisterTimestampCallback(clock_now);
}

static void prepare(void)
{
    activity_buffers_prepare();
    dispatch_prepare();
    thread_log_prepare();
    own_memory_prepare();
    python_prepare();
    modules_prepare();
    stacks_prepare();
    kernel_names_prepare();
    sampler_prepare();
}

bool attachment_load(void)
{
    static bool is_loaded;
    if (!is_loaded && libraries_load_cupti()) {
        chosen_records_adopt();
        is_loaded = true;
    }
    return is_loaded;
}

bool attachment_open(void (*on_context)(void))
{
    static bool is_prepared;
    if (!graph_detail_configure())
        return false;
    is_subscribed = is_subscribed || succeeded(cupti.cuptiSubscribe(&subscriber, on_callback, NULL), "start");
    if (!is_subscribed)
        return false;
    agree_on_the_clock();
    cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
    if (is_prepared) {
        stack_plan_prepare();
        kernel_names_forget(); /* code may have been unloaded unseen */
    } else {
        context_handler = on_context;
        prepare();
    }
    is_prepared = true;
    return true;
}

static void watch_resources(bool on)
{
    graphs_enable(subscriber, on);
    cupti.cuptiEnableCallback(on, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
    if (cupti.version >= CUPTI_12_2)
        cupti.cuptiEnableCallback(on, subscriber, (CUpti_CallbackDomain)DOMAIN_STATE, STATE_FATAL_ERROR);
}

static void note_level(Level to)
{
    cupti.cuptiGetLastError(); /* clears what was refused, which the program must not find */
    phase_state.epoch++;
    level = to;
}

static CUptiResult raise_level(Level to)
{
    CUptiResult result = activity_records_change_level(level, to);
    if (result != CUPTI_SUCCESS)
        return result;
    dispatch_raise_level(subscriber, to);
    if (level == LEVEL_OFF)
        watch_resources(true);
    note_level(to);
    awake_since = clock_now();
    retry_at = 0;
    return result;
}

static void unsubscribe(void)
{
    activity_buffers_release();
    cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT);
    cupti.cuptiUnsubscribe(subscriber);
    is_subscribed = false;
}

/* The kinds go first: CUPTI watches some calls for them, and must still see those return. */
static void lower_level(Level to)
{
    gate_shut();
    activity_records_change_level(level, to);
    if (to == LEVEL_OFF && level != LEVEL_OFF) {
        watch_resources(false);
        flushing_end();
        if (!must_stay)
            cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    }
    bool is_done = dispatch_lower_level(subscriber, to);
    if (is_done && to == LEVEL_OFF && !must_stay)
        unsubscribe();
    gate_open();
    retry_pause = to != level ? FIRST_RETRY_MS : 2 * retry_pause < LAST_RETRY_MS ? 2 * retry_pause : LAST_RETRY_MS;
    retry_at = is_done ? 0 : clock_read(CLOCK_MONOTONIC) + retry_pause * MILLISECOND;
    if (to != level)
        note_level(to);
}

static void retry_if_due(void)
{
    if (retry_at && clock_read(CLOCK_MONOTONIC) >= retry_at)
        lower_level(level);
}

bool attachment_enable(Level to)
{
    return succeeded(activity_buffers_register(), "take our buffers") && succeeded(raise_level(to), "trace GPU work");
}

uint64_t attachment_wake(void)
{
    pthread_mutex_lock(&changing);
    if (level == LEVEL_WATCHING && !succeeded(raise_level(LEVEL_FULL), "trace GPU work")) {
        losses_count(CCT_LOSS_CUPTI_FAILED, 1);
        level = LEVEL_FULL; /* so that it is said once */
    }
    uint64_t since = awake_since;
    pthread_mutex_unlock(&changing);
    return since;
}

void attachment_rest(void)
{
    pthread_mutex_lock(&changing);
    if (level == LEVEL_FULL && !stretches_is_open())
        lower_level(LEVEL_WATCHING);
    retry_if_due();
    pthread_mutex_unlock(&changing);
}

void attachment_close(void)
{
    pthread_mutex_lock(&changing);
    /* Without a flush CUPTI keeps buffers of ours, which it would hand to the next tool. */
    must_stay = level != LEVEL_OFF && !flushing_is_safe();
    phase_set(PHASE_IDLE);
    if (level != LEVEL_OFF)
        lower_level(LEVEL_OFF);
    else if (!retry_at)
        unsubscribe();
    for (uint64_t limit = clock_read(CLOCK_MONOTONIC) + LEAVE_LIMIT_MS * MILLISECOND; retry_at && retry_at < limit;) {
        usleep(1000 * FIRST_RETRY_MS);
        retry_if_due();
    }
    if (must_stay)
        phase_set(PHASE_STOPPED);
    pthread_mutex_unlock(&changing);
}

void attachment_keep_up(void)
{
    pthread_mutex_lock(&changing);
    if (!must_stay)
        retry_if_due();
    pthread_mutex_unlock(&changing);
}
