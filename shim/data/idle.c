#include "data/idle.h"

#include "core/base.h"
#include "core/own_thread.h"
#include "data/contexts.h"

enum {
    IDLE_LIMIT_MS = 3000 /* more than a program queues as a rule */
};

static _Atomic bool is_waiting;

static void *wait_for_contexts(void *unused)
{
    nvidia_is_own_call = true;
    for (const Context *context = contexts_first(); context; context = context->next)
        if (context->table && !context->is_gone && !nvidia.cuCtxSetCurrent(context->handle))
            nvidia.cuCtxSynchronize();
    is_waiting = false;
    return unused;
}

bool idle_await(void)
{
    if (atomic_exchange(&is_waiting, true))
        return false;
    if (own_thread_start(wait_for_contexts) != 0) {
        is_waiting = false;
        return false;
    }
    for (int waited = 0; is_waiting && waited < IDLE_LIMIT_MS; waited++)
        usleep(1000);
    return !is_waiting;
}
