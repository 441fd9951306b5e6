#include "capture/launches.h"

#include "capture/calls.h"
#include "capture/nccl.h"
#include "capture/stacks.h"
#include "core/base.h"
#include "core/clock.h"
#include "core/kernel_names.h"
#include "core/launch_entry.h"

#include <string.h>

/* For a launch that failed, or has attributes that need more than a flag. */
__attribute__((cold, noinline)) static void log_in_full(ThreadLog *log, const uint64_t *entry, CUresult result,
                                                        const CUlaunchConfig *config)
{
    uint64_t row[LOG_CALL_WIDTH];
    launch_entry_expand(entry, row);
    row[CCT_CALL_RESULT] = result;
    for (unsigned i = 0; config && config->attrs && i < config->numAttrs; i++)
        calls_read_attribute(config->attrs[i].id, &config->attrs[i].value, row);
    thread_log_append(log, CCT_CALL, row);
    stacks_on_row(log, row);
}

static CUfunction function_of(unsigned form, const CUpti_CallbackData *data)
{
    return form & LAUNCH_FORM_WITH_CONFIG ? ((const cuLaunchKernelEx_params *)data->functionParams)->f
                                          : ((const cuLaunchKernel_params *)data->functionParams)->f;
}

/* These would miss the cache at the launch's end. Now they come while the driver works. */
static void fetch_ahead(const ThreadLog *log, unsigned form, const CUpti_CallbackData *data)
{
    __builtin_prefetch(&kernel_names[kernel_names_slot(function_of(form, data))]);
    if (log->cursor.block) {
        __builtin_prefetch(log->cursor.block, 1);
        __builtin_prefetch(log->cursor.words + log->cursor.used, 1);
    }
    stack_plan_expect_work(log);
}

static void leave(ThreadLog *log, unsigned form, const CUpti_CallbackData *data)
{
    uint64_t start = atomic_load_explicit(&log->launch_start, memory_order_relaxed), now = clock_now();
    atomic_store_explicit(&log->launch_start, 0, memory_order_relaxed);
    thread_log_begin_gap(log, now, true);
    CUresult result = data->functionReturnValue ? *(const CUresult *)data->functionReturnValue : CUDA_SUCCESS;
    const cuLaunchKernel_params *plain = data->functionParams;
    const cuLaunchKernelEx_params *extended = form & LAUNCH_FORM_WITH_CONFIG ? data->functionParams : NULL;
    const CUlaunchConfig *config = extended && !result ? extended->config : NULL; /* only once the driver accepts it */

    uint64_t attributes[LOG_CALL_WIDTH];
    attributes[CCT_CALL_FLAGS] = 0;
    for (unsigned i = 0; config && config->attrs && i < config->numAttrs; i++)
        calls_read_attribute(config->attrs[i].id, &config->attrs[i].value, attributes);
    uint64_t flags = attributes[CCT_CALL_FLAGS];
    CUstream stream = config ? config->hStream : extended ? NULL : plain->hStream;
    const uint64_t entry[LOG_LAUNCH_WIDTH] = {
        [LOG_LAUNCH_START] = start,
        [LOG_LAUNCH_DURATION] = now > start ? now - start : 1,
        [LOG_LAUNCH_CALL] = flags << LOG_LAUNCH_FLAGS_SHIFT | (uint64_t)form << 32 | data->correlationId,
        [LOG_LAUNCH_PLACE] = (uint64_t)(data->context ? data->contextUid : 0) << 32 | log->thread,
        [LOG_LAUNCH_HANDLE] = calls_stream_handle(stream, form % 2, log->thread),
        [LOG_LAUNCH_KERNEL] = result ? 0 : row_text(kernel_names_keep(function_of(form, data), data->symbolName)),
    };
    if (log->is_in_nccl && !result)
        nccl_on_launch(log, data->correlationId);
    if (result || flags & (CCT_FLAG_PRIORITY | CCT_FLAG_LAUNCH_EVENT)) {
        log_in_full(log, entry, result, config);
        return;
    }
    uint64_t *slot = thread_log_reserve(log, LOG_LAUNCH, LOG_LAUNCH_WIDTH, 0);
    if (slot) {
        memcpy(slot, entry, sizeof entry);
        thread_log_commit(log);
        stacks_on_call(log, &(FinishedCall){start, entry[LOG_LAUNCH_DURATION], entry[LOG_LAUNCH_KERNEL],
                                            data->correlationId, CCT_CALL_LAUNCH});
    }
}

void launches_on_callback(ThreadLog *log, unsigned form, const CUpti_CallbackData *data)
{
    if (data->callbackSite == CUPTI_API_ENTER) {
        if (log->poll[CCT_CALL_START]) {
            thread_log_end_poll(log);
            thread_log_show_call(log, NULL);
        }
        atomic_store_explicit(&log->launch_call, (uint64_t)form << 32 | data->correlationId, memory_order_release);
        uint64_t now = clock_now();
        atomic_store_explicit(&log->launch_start, now, memory_order_release);
        thread_log_end_gap(log, now);
        fetch_ahead(log, form, data);
    } else if (atomic_load_explicit(&log->launch_start, memory_order_relaxed)) {
        leave(log, form, data);
    }
}
