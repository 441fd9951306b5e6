/* The entry point that the CUDA driver calls as it starts, and the order in which recording begins. */
#include "activity_buffers.h"
#include "activity_records.h"
#include "calls.h"
#include "flushing.h"
#include "graphs.h"
#include "kernel_names.h"
#include "launches.h"
#include "stacks.h"
#include "window.h"
#include "writer.h"

#include <errno.h>
#include <stdlib.h>

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)unused;
    static atomic_flag had_context = ATOMIC_FLAG_INIT;
    if (state_phase() != PHASE_RECORDING)
        return;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        launches_on_callback(id, data);
    } else if ((int)domain == DOMAIN_STATE) {
        state_count_loss(CCT_LOSS_CUPTI_FAILED, 1);
    } else if (id != CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
        graphs_on_callback(id, data);
    } else {
        flushing_note_context(((const CUpti_ResourceData *)data)->context);
        /* Exit handlers run newest first, and ours must run before those that CUDA has registered meanwhile. */
        if (!atomic_flag_test_and_set(&had_context))
            atexit(writer_finish);
    }
}

static bool succeeded(CUptiResult result, const char *step)
{
    if (result == CUPTI_SUCCESS)
        return true;
    const char *name = "unknown error";
    cupti.cuptiGetResultString(result, &name);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        state_say("not recording: another tool holds CUPTI. Run without the other profiler or debugger.");
    else
        state_say("not recording: CUPTI could not %s (%s, %d). Set CCSHIM_CUPTI to a libcupti.so that suits this "
                  "driver and GPU.",
                  step, name, result);
    return false;
}

static bool enable_cupti(CUpti_SubscriberHandle subscriber)
{
    cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
    if (!succeeded(activity_buffers_register(), "take our buffers") ||
        !succeeded(calls_enable(subscriber), "watch driver calls") ||
        !succeeded(activity_records_enable(), "trace GPU work"))
        return false;
    graphs_enable(subscriber);
    cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
    if (cupti.version >= CUPTI_12_2)
        cupti.cuptiEnableCallback(1, subscriber, (CUpti_CallbackDomain)DOMAIN_STATE, STATE_FATAL_ERROR);
    return true;
}

static bool start_recording(void)
{
    CUpti_SubscriberHandle subscriber;
    if (state_variable_is_on("CCSHIM_DISABLE") || !libraries_load_cupti() ||
        !succeeded(cupti.cuptiSubscribe(&subscriber, on_callback, NULL), "start"))
        return false;
    uint64_t cupti_time;
    if (cupti.cuptiGetTimestamp(&cupti_time) == CUPTI_SUCCESS)
        state_match_clock(cupti_time);
    flushing_configure();
    if (!window_configure(state_now()) || !writer_start()) {
        cupti.cuptiUnsubscribe(subscriber);
        return false;
    }
    if (!enable_cupti(subscriber)) {
        writer_abandon();
        return false;
    }
    thread_log_prepare();
    stacks_prepare();
    kernel_names_prepare();
    state_set_phase(PHASE_RECORDING);
    writer_begin();
    atexit(writer_finish);
    return true;
}

/* Always reports success: the program must run whether or not we can record it. */
SHIM_EXPORT int InitializeInjection(void);
int InitializeInjection(void)
{
    static atomic_flag called = ATOMIC_FLAG_INIT;
    int saved_errno = errno;
    if (!atomic_flag_test_and_set(&called) && !start_recording())
        state_set_phase(PHASE_STOPPED);
    errno = saved_errno;
    return 1;
}
