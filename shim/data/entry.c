/* The entry point of libccshim-data.so, which the driver calls as it starts, and the Sanitizer's callbacks. */
#include "capture/unwind.h"
#include "core/clock.h"
#include "core/modules.h"
#include "core/own_memory.h"
#include "core/own_thread.h"
#include "core/phase.h"
#include "core/thread_log.h"
#include "data/collector.h"
#include "data/driver_calls.h"
#include "data/graphs.h"
#include "data/journal.h"
#include "data/launches.h"
#include "data/patching.h"
#include "data/period.h"
#include "data/transfers.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>

enum {
    EXIT_LIMIT_S = 5 /* for the program's remaining exit handlers */
};

static int exit_status;

/* CUDA lets a process end while a kernel runs, but with the Sanitizer loaded its exit handlers wait for that kernel. */
static void *end_a_stuck_exit(void *unused)
{
    sleep(EXIT_LIMIT_S);
    say("a kernel is still running, and the Compute Sanitizer waits for it. Skipping the last exit handlers.");
    fflush(NULL);
    _exit(exit_status);
    return unused;
}

static void finish(int status, void *unused)
{
    (void)unused;
    if (phase_now() != PHASE_RECORDING)
        return;
    int saved_errno = errno;
    bool has_running_kernel = !collector_flush();
    phase_set(PHASE_STOPPED);
    collector_abandon(NULL);
    transfers_note_wait(NULL, 0, 0);
    journal_close();
    exit_status = status;
    if (has_running_kernel)
        own_thread_start(end_a_stuck_exit);
    errno = saved_errno;
}

static void add_memory(const Sanitizer_ResourceMemoryData *memory, bool is_on_host)
{
    if (memory->flags & SANITIZER_MEMORY_FLAG_CNP)
        launches_note_children();
    objects_add(memory->address, memory->size,
                memory->flags & SANITIZER_MEMORY_FLAG_MANAGED  ? CCT_OBJECT_MANAGED
                : memory->flags & SANITIZER_MEMORY_FLAG_MODULE ? CCT_OBJECT_STATIC
                : is_on_host                                   ? CCT_OBJECT_PINNED
                                                               : CCT_OBJECT_DEVICE);
}

static void on_context(CUcontext handle, bool begins)
{
    static atomic_flag had_one = ATOMIC_FLAG_INIT;
    Context *context = contexts_find(handle);
    if (context && begins) {
        context->is_whole = true;
        if (!atomic_flag_test_and_set(&had_one)) /* ours must run before the handlers that CUDA has added since */
            on_exit(finish, NULL);
    } else if (context) {
        collector_abandon(context);
        patching_on_context_end(handle);
    }
}

/* Memory that goes back to a pool stays its object's until it is given out again. */
static void on_resource(Sanitizer_CallbackId id, const void *data)
{
    const Sanitizer_ResourceModuleData *module = data;
    switch (id) {
    case SANITIZER_CBID_RESOURCE_CONTEXT_CREATION_FINISHED:
    case SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_STARTING:
        on_context(((const Sanitizer_ResourceContextData *)data)->context,
                   id == SANITIZER_CBID_RESOURCE_CONTEXT_CREATION_FINISHED);
        break;
    case SANITIZER_CBID_RESOURCE_MODULE_LOADED:
        on_context(module->context, true);
        patching_on_load(module->context, module->module);
        break;
    case SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING:
        patching_on_unload(module->module);
        break;
    case SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_ALLOC:
    case SANITIZER_CBID_RESOURCE_MEMORY_ALLOC_ASYNC:
    case SANITIZER_CBID_RESOURCE_HOST_MEMORY_ALLOC:
        add_memory(data, id == SANITIZER_CBID_RESOURCE_HOST_MEMORY_ALLOC);
        break;
    case SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_FREE:
    case SANITIZER_CBID_RESOURCE_HOST_MEMORY_FREE:
        objects_remove(((const Sanitizer_ResourceMemoryData *)data)->address, false);
        break;
    default:
        break;
    }
}

static void on_node(const Sanitizer_GraphNodeLaunchData *node)
{
    Call *call = driver_calls_current(CCT_CALL_GRAPH_LAUNCH);
    if (node->nodeType == CU_GRAPH_NODE_TYPE_KERNEL && !call) {
        launches_ignore(&node->launchData);
    } else if (node->nodeType == CU_GRAPH_NODE_TYPE_KERNEL) {
        Operation *operation = launches_begin(call, &node->launchData, graphs_hidden(node->graphExec));
        if (operation)
            operation->node = node->node;
    } else if (node->nodeType == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
        add_memory(&node->memAllocData, false);
    } else if (node->nodeType == CU_GRAPH_NODE_TYPE_MEMCPY && call) {
        transfers_search(&node->memcpyData);
        transfers_on_copy(call, node->node, &node->memcpyData);
    } else if (node->nodeType == CU_GRAPH_NODE_TYPE_MEMSET && call) {
        transfers_on_set(call, node->node, &node->memsetData);
    }
}

static void on_work(Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id, const void *data)
{
    Call *call;
    if (domain == SANITIZER_CB_DOMAIN_LAUNCH && id == SANITIZER_CBID_LAUNCH_BEGIN) {
        if ((call = driver_calls_current(CCT_CALL_LAUNCH)))
            launches_begin(call, data, 0);
        else
            launches_ignore(data);
    } else if (domain == SANITIZER_CB_DOMAIN_MEMCPY && id == SANITIZER_CBID_MEMCPY_STARTING) {
        transfers_search(data);
        if ((call = driver_calls_current(CCT_CALL_COPY)) || (call = driver_calls_current(CCT_CALL_COPY_BLOCKING)))
            transfers_on_copy(call, NULL, data);
    } else if (domain == SANITIZER_CB_DOMAIN_MEMSET && id == SANITIZER_CBID_MEMSET_STARTING) {
        if ((call = driver_calls_current(CCT_CALL_SET)))
            transfers_on_set(call, NULL, data);
    } else if (domain == SANITIZER_CB_DOMAIN_GRAPHS && id == SANITIZER_CBID_GRAPHS_GRAPHEXEC_CREATED) {
        if (((const Sanitizer_GraphExecData *)data)->containsDeviceGraphLaunches)
            launches_note_children();
    } else if (domain == SANITIZER_CB_DOMAIN_GRAPHS && id == SANITIZER_CBID_GRAPHS_NODE_LAUNCH_BEGIN) {
        on_node(data);
    }
}

static void SANITIZERAPI on_callback(void *unused, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id,
                                     const void *data)
{
    (void)unused;
    if (nvidia_is_own_call || phase_now() != PHASE_RECORDING)
        return;
    int saved_errno = errno;
    if (domain == SANITIZER_CB_DOMAIN_DRIVER_API)
        driver_calls_on_callback(id, data);
    else if (domain == SANITIZER_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    else
        on_work(domain, id, data);
    errno = saved_errno;
}

static bool subscribe(void)
{
    static const Sanitizer_CallbackDomain domains[] = {SANITIZER_CB_DOMAIN_DRIVER_API, SANITIZER_CB_DOMAIN_RESOURCE,
                                                       SANITIZER_CB_DOMAIN_LAUNCH,     SANITIZER_CB_DOMAIN_MEMCPY,
                                                       SANITIZER_CB_DOMAIN_MEMSET,     SANITIZER_CB_DOMAIN_GRAPHS};
    Sanitizer_SubscriberHandle subscriber = NULL;
    SanitizerResult result = nvidia.sanitizerSubscribe(&subscriber, on_callback, NULL);
    for (size_t i = 0; i < COUNT_OF(domains) && !result; i++)
        result = nvidia.sanitizerEnableDomain(1, subscriber, domains[i]);
    if (!result)
        nvidia_learn_version(subscriber);
    else
        say("not recording: the Compute Sanitizer does not start (error %d). Run without any other profiler or "
            "debugger, and with a Sanitizer that suits this driver.",
            result);
    return !result;
}

static void stop_in_child(void)
{
    phase_set(PHASE_STOPPED);
}

static bool begin(void)
{
    Plan plan;
    if (variable_is_on("CCSHIM_DISABLE") || !plan_read(&plan) || !nvidia_load() || !subscribe())
        return false;
    uint64_t start = clock_now();
    period_configure(&plan, start);
    thread_log_prepare();
    own_memory_prepare();
    python_prepare();
    modules_prepare();
    unwind_prepare();
    if (!collector_start() || !journal_open(start))
        return false;
    if (period_opening(start))
        patching_switch(true);
    pthread_atfork(NULL, NULL, stop_in_child);
    on_exit(finish, NULL);
    return true;
}

/* Always reports success: the program must run whether or not we can record it. */
SHIM_EXPORT int InitializeInjection(void);
int InitializeInjection(void)
{
    static atomic_flag called = ATOMIC_FLAG_INIT;
    int saved_errno = errno;
    if (!atomic_flag_test_and_set(&called))
        phase_set(begin() ? PHASE_RECORDING : PHASE_STOPPED);
    errno = saved_errno;
    return 1;
}
