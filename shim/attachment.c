#include "attachment.h"

#include "capture/dispatch.h"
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
    QUIET_MS = 10                /* without a callback for this long, no thread is likely to be in one */
};

static CUpti_SubscriberHandle subscriber;
static void (*context_handler)(void);
static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;
static Level level;
static uint64_t awake_since;
static bool is_subscribed, is_reserved, has_our_buffers, stays;
static _Atomic bool was_called; /* between recordings, since that was last looked at */

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)unused;
    if (phase_now() != PHASE_RECORDING) {
        if (!atomic_load_explicit(&was_called, memory_order_relaxed))
            was_called = true;
        return;
    }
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

bool attachment_load(bool is_late)
{
    static bool is_loaded;
    if (!is_loaded && libraries_load_cupti()) {
        if (!is_late) /* CUPTI refuses them once another tool has had whole records */
            chosen_records_adopt();
        is_loaded = true;
    }
    return is_loaded;
}

static bool subscribe(void)
{
    is_subscribed = is_subscribed || succeeded(cupti.cuptiSubscribe(&subscriber, on_callback, NULL), "start");
    return is_subscribed;
}

void attachment_reserve(void)
{
    is_reserved = attachment_load(true) && subscribe();
}

bool attachment_open(void (*on_context)(void), bool stays_subscribed)
{
    static bool is_prepared;
    if (!graph_detail_configure())
        return false;
    if (!subscribe())
        return false;
    stays = stays_subscribed || is_reserved;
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

static void watch_resources(void)
{
    graphs_enable(subscriber);
    cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
    if (cupti.version >= CUPTI_12_2)
        cupti.cuptiEnableCallback(1, subscriber, (CUpti_CallbackDomain)DOMAIN_STATE, STATE_FATAL_ERROR);
}

static void note_level(Level to)
{
    cupti.cuptiGetLastError(); /* clears what was refused, which the program must not find */
    phase_state.is_resting = to == LEVEL_WATCHING;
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
        watch_resources();
    note_level(to);
    awake_since = clock_now();
    return result;
}

static void lower_level(Level to)
{
    activity_records_change_level(level, to);
    note_level(to);
}

bool attachment_enable(Level to)
{
    has_our_buffers = has_our_buffers || succeeded(activity_buffers_register(), "take our buffers");
    return has_our_buffers && succeeded(raise_level(to), "trace GPU work");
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
    pthread_mutex_unlock(&changing);
}

/* Subscribing and unsubscribing can each crash a thread that is in a call, so they are done as seldom as may be. */
static bool may_unsubscribe(bool was_on)
{
    if (stays || phase_now() != PHASE_IDLE)
        return false;
    was_called = false;
    if (was_on)
        usleep(1000 * QUIET_MS);
    return !was_called;
}

static void unsubscribe(void)
{
    activity_buffers_release();
    cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT);
    cupti.cuptiUnsubscribe(subscriber);
    is_subscribed = has_our_buffers = false;
}

void attachment_close(void)
{
    pthread_mutex_lock(&changing);
    bool was_on = level != LEVEL_OFF, can_leave = !was_on || flushing_is_safe();
    /* Without a flush CUPTI keeps buffers of ours, which it would hand to the next tool. */
    phase_set(can_leave ? PHASE_IDLE : PHASE_STOPPED);
    if (was_on) {
        lower_level(LEVEL_OFF);
        flushing_end();
    }
    if (was_on && can_leave)
        cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (may_unsubscribe(was_on))
        unsubscribe();
    pthread_mutex_unlock(&changing);
}
