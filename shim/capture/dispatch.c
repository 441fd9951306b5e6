#include "capture/dispatch.h"

#include "capture/calls.h"
#include "capture/launches.h"
#include "capture/watched_calls.h"
#include "core/launch_entry.h"
#include "core/thread_log.h"
#include "core/unseen.h"

enum {
    CALLBACK_ID_LIMIT = 2048 /* CUDA 13 has about 850 */
};

static Callback callbacks[CALLBACK_ID_LIMIT];
static CUpti_CallbackId launch_ids[LAUNCH_FORM_COUNT]; /* apart, so that a launch reads one cache line */

void dispatch_prepare(void)
{
    calls_prepare();
    for (CUpti_CallbackId id = 1; id < CALLBACK_ID_LIMIT; id++) {
        const char *name = NULL;
        if (cupti.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS || !name)
            continue;
        callbacks[id] = (Callback){watched_call_find(name), name, watched_call_is_per_thread(name)};
        if (!callbacks[id].call)
            continue;
        unsigned form = launch_entry_form(name);
        if (form < LAUNCH_FORM_COUNT)
            launch_ids[form] = id;
    }
}

/* Work, and waits for it, matter only in a window. */
static Level level_of(const CudaCall *call)
{
    bool is_work = call->kind >= CCT_CALL_LAUNCH && call->kind <= CCT_CALL_SET;
    bool is_wait = call->kind >= CCT_CALL_DEVICE_SYNC && call->kind <= CCT_CALL_EVENT_QUERY;
    return is_work || is_wait ? LEVEL_FULL : LEVEL_WATCHING;
}

void dispatch_raise_level(CUpti_SubscriberHandle subscriber, Level to)
{
    for (CUpti_CallbackId id = 1; id < CALLBACK_ID_LIMIT; id++) {
        if (!callbacks[id].call || to < level_of(callbacks[id].call))
            continue;
        bool is_on = cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id) == CUPTI_SUCCESS;
        /* A newer CUPTI names calls that this driver lacks. No program can make those, so nothing is missed. */
        if (!is_on && libraries_driver_function(callbacks[id].name))
            unseen_note(CCT_UNSEEN_CALLS, callbacks[id].name);
    }
}

__attribute__((cold, noinline)) static void enter_epoch(ThreadLog *log, const CUpti_CallbackData *data)
{
    log->epoch = phase_epoch();
    bool ends_the_call = data->callbackSite == CUPTI_API_EXIT && log->nesting == 1 && !log->launch_start &&
                         log->calls[0][CCT_CALL_CORRELATION] == data->correlationId;
    if (!ends_the_call)
        thread_log_forget_calls(log);
}

void dispatch_on_callback(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    unsigned form = 0;
    while (form < LAUNCH_FORM_COUNT && launch_ids[form] != id)
        form++;
    bool is_launch = form < LAUNCH_FORM_COUNT;
    if (!is_launch && (id >= CALLBACK_ID_LIMIT || !callbacks[id].call))
        return;
    if (atomic_load_explicit(&phase_state.is_resting, memory_order_relaxed) &&
        (is_launch || level_of(callbacks[id].call) == LEVEL_FULL))
        return;
    ThreadLog *log = thread_log_mine();
    if (log && log->epoch != phase_epoch())
        enter_epoch(log, data);
    if (log && is_launch)
        launches_on_callback(log, form, data);
    else if (log)
        calls_on_callback(log, &callbacks[id], data);
}
