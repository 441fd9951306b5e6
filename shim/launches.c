#include "launches.h"

#include "calls.h"
#include "encoder.h"
#include "kernel_names.h"
#include "stacks.h"

#include <string.h>

/* Odd forms are those with a default stream for each thread. */
enum {
    FORM_WITH_CONFIG = 2,
    FORM_COUNT = 4
};

static const char *const form_names[FORM_COUNT] = {"cuLaunchKernel", "cuLaunchKernel_ptsz", "cuLaunchKernelEx",
                                                   "cuLaunchKernelEx_ptsz"};
static CUpti_CallbackId form_ids[FORM_COUNT];

void launches_consider(CUpti_CallbackId id, const char *name)
{
    for (unsigned form = 0; form < FORM_COUNT; form++)
        if (strcmp(name, form_names[form]) == 0)
            form_ids[form] = id;
}

void launches_expand(const uint64_t *entry, uint64_t *row)
{
    memset(row, 0, LOG_CALL_WIDTH * sizeof *row);
    row[CCT_CALL_START] = entry[LOG_LAUNCH_START];
    row[CCT_CALL_DURATION] = entry[LOG_LAUNCH_DURATION];
    row[CCT_CALL_CORRELATION] = (uint32_t)entry[LOG_LAUNCH_CALL];
    row[CCT_CALL_NAME] = row_text(form_names[(entry[LOG_LAUNCH_CALL] >> 32) % FORM_COUNT]);
    row[CCT_CALL_FLAGS] = entry[LOG_LAUNCH_CALL] >> LOG_LAUNCH_FLAGS_SHIFT;
    row[CCT_CALL_THREAD] = (uint32_t)entry[LOG_LAUNCH_PLACE];
    row[CCT_CALL_CONTEXT] = entry[LOG_LAUNCH_PLACE] >> 32;
    row[CCT_CALL_KIND] = CCT_CALL_LAUNCH;
    row[LOG_CALL_HANDLE] = entry[LOG_LAUNCH_HANDLE];
    row[LOG_CALL_KERNEL] = entry[LOG_LAUNCH_KERNEL];
}

/* For a launch that failed, blocked, or has attributes that need more than a flag. */
__attribute__((cold, noinline)) static void log_in_full(ThreadLog *log, const uint64_t *entry, CUresult result,
                                                        const CUlaunchConfig *config)
{
    uint64_t row[LOG_CALL_WIDTH];
    launches_expand(entry, row);
    row[CCT_CALL_RESULT] = result;
    for (unsigned i = 0; config && config->attrs && i < config->numAttrs; i++)
        calls_read_attribute(config->attrs[i].id, &config->attrs[i].value, row);
    thread_log_append(log, CCT_CALL, row);
    stacks_sample(log, row);
}

static void leave(ThreadLog *log, unsigned form, const CUpti_CallbackData *data)
{
    uint64_t start = atomic_load_explicit(&log->launch_start, memory_order_relaxed), now = state_now();
    atomic_store_explicit(&log->launch_start, 0, memory_order_relaxed);
    CUresult result = data->functionReturnValue ? *(const CUresult *)data->functionReturnValue : CUDA_SUCCESS;
    const cuLaunchKernel_params *plain = data->functionParams;
    const cuLaunchKernelEx_params *extended = form & FORM_WITH_CONFIG ? data->functionParams : NULL;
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
        [LOG_LAUNCH_KERNEL] =
            result ? 0 : row_text(kernel_names_keep(extended ? extended->f : plain->f, data->symbolName)),
    };
    if (result || entry[LOG_LAUNCH_DURATION] >= STACKS_BLOCKED_NS ||
        flags & (CCT_FLAG_PRIORITY | CCT_FLAG_LAUNCH_EVENT)) {
        log_in_full(log, entry, result, config);
        return;
    }
    uint64_t *slot = thread_log_reserve(log, LOG_LAUNCH, LOG_LAUNCH_WIDTH, 0);
    if (slot) {
        memcpy(slot, entry, sizeof entry);
        thread_log_commit(log);
    }
}

void launches_on_callback(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    unsigned form = 0;
    while (form < FORM_COUNT && form_ids[form] != id)
        form++;
    ThreadLog *log = form < FORM_COUNT ? thread_log_mine() : NULL;
    if (form == FORM_COUNT) {
        calls_on_callback(id, data);
    } else if (log && data->callbackSite == CUPTI_API_ENTER) {
        if (log->poll[CCT_CALL_START]) {
            thread_log_end_poll(log);
            thread_log_show_call(log, NULL);
        }
        atomic_store_explicit(&log->launch_call, (uint64_t)form << 32 | data->correlationId, memory_order_release);
        atomic_store_explicit(&log->launch_start, state_now(), memory_order_release);
    } else if (log && atomic_load_explicit(&log->launch_start, memory_order_relaxed)) {
        leave(log, form, data);
    }
}
