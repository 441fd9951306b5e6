#include "data/driver_calls.h"

#include "capture/backward.h"
#include "capture/calls.h"
#include "capture/unwind.h"
#include "core/clock.h"
#include "core/losses.h"
#include "data/collector.h"
#include "data/graphs.h"
#include "data/idle.h"
#include "data/journal.h"
#include "data/launches.h"
#include "data/patching.h"
#include "data/period.h"
#include "data/side_effects.h"
#include "data/tensor_maps.h"
#include "data/transfers.h"

#include <pthread.h>

enum {
    CALLBACK_ID_LIMIT = 2048, /* CUDA 13 has about 850 */
    LAUNCH_LIMIT_MS = 1000    /* for another thread's launch to return */
};

/* What is known of one version of a call. */
typedef struct {
    const CudaCall *kind;
    Effect *effect;
    uint8_t stream;
    bool is_per_thread;
    _Atomic bool is_known;
} Form;

static _Thread_local Call call;
static _Thread_local unsigned depth;
static _Atomic unsigned launching; /* threads that are in a launch's call */

static const Form *form_of(Sanitizer_CallbackId id, const char *name)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static Form forms[CALLBACK_ID_LIMIT];
    Form *form = &forms[id < CALLBACK_ID_LIMIT ? id : 0];
    if (form == forms || form->is_known || !name)
        return form;
    pthread_mutex_lock(&lock);
    if (!form->is_known) {
        form->kind = watched_call_find(name);
        form->effect = side_effects_find(name);
        form->stream = form->kind && form->kind->stream ? form->kind->stream : transfers_stream_place(name);
        form->is_per_thread = watched_call_is_per_thread(name);
        form->is_known = true;
    }
    pthread_mutex_unlock(&lock);
    return form;
}

Call *driver_calls_current(CctCallKind kind)
{
    return depth && call.kind && call.kind->kind == kind ? &call : NULL;
}

static uint64_t parameter(uint8_t place, size_t size)
{
    uint64_t value = 0;
    if (place && call.parameters)
        memcpy(&value, (const char *)call.parameters + place - 1, size);
    return value;
}

static bool is_launch(const CudaCall *kind)
{
    return kind->kind == CCT_CALL_LAUNCH || kind->kind == CCT_CALL_GRAPH_LAUNCH;
}

static bool is_work(const CudaCall *kind)
{
    return kind->kind >= CCT_CALL_LAUNCH && kind->kind <= CCT_CALL_SET;
}

static bool have_launches_returned(void)
{
    static bool gave_up; /* and then does not wait again until it has had success */
    for (int waited = 0; launching && !gave_up && waited < LAUNCH_LIMIT_MS; waited++)
        usleep(1000);
    gave_up = launching != 0;
    return !gave_up;
}

/* A graph keeps the code that it was made with, so from the first one on the patches are in, and stay. */
static void patch_for(const CudaCall *kind, bool is_in_window)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* no launch begins while the patches change */
    static bool has_graphs;
    bool makes_graph = kind->kind == CCT_CALL_CAPTURE_BEGIN || kind->traits & CALL_INSTANTIATES_GRAPH;
    if (!is_launch(kind) && !makes_graph && kind->kind != CCT_CALL_PROFILER_START)
        return;
    pthread_mutex_lock(&lock);
    uint64_t start = clock_now();
    bool is_wanted = is_in_window || (makes_graph && !period_is_over(start));
    if (is_wanted != patching_is_on() && !has_graphs && have_launches_returned() && idle_await()) {
        patching_switch(is_wanted);
        period_extend(is_in_window ? clock_now() - start : 0);
    }
    has_graphs |= makes_graph;
    launching += is_launch(kind);
    pthread_mutex_unlock(&lock);
}

static void enter(const CudaCall *kind, const Sanitizer_CallbackData *data)
{
    static _Atomic uint32_t last_correlation;
    uint64_t pause[CCT_PAUSE_WIDTH] = {0};
    if (kind->kind == CCT_CALL_PROFILER_START)
        period_switch(true, clock_now());
    bool is_in_window = period_admits(clock_now(), pause);
    if (pause[CCT_PAUSE_UNTIL])
        journal_add(CCT_PAUSE, pause);
    if (is_in_window && is_launch(kind))
        collector_pace();
    patch_for(kind, is_in_window);
    if (kind->kind == CCT_CALL_CONTEXT_DESTROY)
        collector_flush();
    /* An open capture changes the meaning of later calls. */
    bool is_kept = is_in_window || kind->kind == CCT_CALL_CAPTURE_BEGIN || kind->kind == CCT_CALL_CAPTURE_END;
    if (!is_kept || kind->options & WATCH_IF_SLOW)
        return;
    call = (Call){.kind = kind, .name = data->functionName, .parameters = data->functionParams};
    call.row[CCT_CALL_CORRELATION] = ++last_correlation;
    call.row[CCT_CALL_START] = clock_now();
}

static void add_stack(ThreadLog *log)
{
    uint64_t native[UNWIND_MAX_FRAMES], now = clock_now();
    PythonStack python;
    log->python_thread = python_own_thread();
    python_own_stack(&python);
    backward_add_caller(log, &python, now);
    log->last_call_end = now;
    StackView stack = {python.places, native, python.depth, 0};
    if (!python.depth)
        stack.native_depth = unwind_own_stack(row_text(call.name), false, native);
    journal_add_caller(call.row[CCT_CALL_START], log->thread, stack);
}

static void add_operations(bool has_run)
{
    Kernels followed = {0};
    uint64_t time = call.row[CCT_CALL_START];
    LIST_EACH (operation, call.operations) {
        Kernel *work = &operation->work;
        if (!has_run) {
            if (work->slot != NO_SLOT)
                collector_return_slot(work->context, work->slot);
            free(work->footprint.runs.items);
            continue;
        }
        operation->row[CCT_WORK_START] = time += 2;
        operation->row[CCT_WORK_DURATION] = 1;
        operation->row[CCT_WORK_CORRELATION] = work->footprint.correlation;
        operation->row[CCT_WORK_DEVICE] = call.context->device;
        operation->row[CCT_WORK_CONTEXT] = call.context->id;
        operation->row[CCT_WORK_STREAM] = call.stream;
        operation->row[CCT_WORK_GRAPH] = work->footprint.node >> 32;
        operation->row[CCT_WORK_GRAPH_NODE] = work->footprint.node;
        journal_add(operation->table, operation->row);
        work->follows_loose_maps = tensor_maps_are_loose();
        if (operation->table == CCT_TRANSFER) {
            transfers_finish(&call, operation);
        } else if (work->slot == NO_SLOT || !LIST_ADD(followed, *work)) {
            work->footprint.hidden |= work->slot == NO_SLOT ? 0 : CCT_HIDDEN_OVERFLOW;
            footprint_write(&work->footprint);
            free(work->arguments.words.items);
        }
    }
    collector_follow(followed, call.stream);
    losses_count(CCT_LOSS_HOST_BUFFERS, call.lacks_operations);
    free(call.operations.items);
}

static void note_wait(CctCallKind kind)
{
    if (kind == CCT_CALL_DEVICE_SYNC || kind == CCT_CALL_STREAM_SYNC || kind == CCT_CALL_STREAM_QUERY) {
        collector_note_wait(call.context, call.stream, call.row[CCT_CALL_START]);
        transfers_note_wait(call.context, call.stream, call.row[CCT_CALL_START]);
    }
    if ((kind >= CCT_CALL_DEVICE_SYNC && kind <= CCT_CALL_EVENT_QUERY) || kind == CCT_CALL_HOST_FUNCTION ||
        kind == CCT_CALL_COPY_BLOCKING || kind == CCT_CALL_FREE || kind == CCT_CALL_PROFILER_STOP)
        transfers_note_wait(NULL, 0, 0);
}

/* Follows pointers, so only once the driver has accepted them. */
static void read_results(const Form *form, uint32_t thread)
{
    const CudaCall *kind = call.kind;
    CUstream stream = kind->kind == CCT_CALL_LAUNCH ? launches_read_call(&call)
                                                    : (CUstream)(uintptr_t)parameter(form->stream, sizeof(void *));
    if (call.context && (form->stream || is_work(kind)))
        call.stream = contexts_stream(call.context, calls_stream_handle(stream, form->is_per_thread, thread));
    call.row[CCT_CALL_STREAM] = kind->stream ? call.stream : 0;
    if (kind->kind == CCT_CALL_COPY || kind->kind == CCT_CALL_COPY_BLOCKING)
        transfers_add_unreported(&call, !stream && form->is_per_thread ? CU_STREAM_PER_THREAD : stream);
    if (kind->kind == CCT_CALL_GRAPH_LAUNCH)
        graphs_name_operations(&call, (CUgraphExec)(uintptr_t)call.row[CCT_CALL_OBJECT]);
    if (kind->options & WATCH_OBJECT_IS_OUT && call.row[CCT_CALL_OBJECT])
        call.row[CCT_CALL_OBJECT] = *(const uint64_t *)(uintptr_t)call.row[CCT_CALL_OBJECT];
}

static void leave(const Form *form, Context *current, CUresult result)
{
    const CudaCall *kind = call.kind;
    ThreadLog *log = thread_log_mine();
    uint64_t *row = call.row, end = clock_now(), least = 2 * call.operations.count + 4;
    bool is_query = kind->kind == CCT_CALL_STREAM_QUERY || kind->kind == CCT_CALL_EVENT_QUERY;
    CUcontext named =
        kind->options & WATCH_CONTEXT_IS_GREEN ? NULL : (CUcontext)(uintptr_t)parameter(kind->context, sizeof(void *));
    call.context = named && !result ? contexts_find(named) : current ? current : call.kernels_context;
    row[CCT_CALL_DURATION] = end > row[CCT_CALL_START] + least ? end - row[CCT_CALL_START] : least;
    row[CCT_CALL_THREAD] = log ? log->thread : own_thread_id();
    row[CCT_CALL_NAME] = row_text(call.name);
    row[CCT_CALL_KIND] = kind->kind;
    row[CCT_CALL_CONTEXT] = call.context ? call.context->id : 0;
    row[CCT_CALL_OBJECT] = parameter(kind->object, sizeof(uint64_t));
    row[CCT_CALL_VALUE] = is_query ? 1 : parameter(kind->value, kind->options & WATCH_VALUE_IS_32 ? 4 : 8);
    row[CCT_CALL_RESULT] = result;
    if (!result) {
        read_results(form, (uint32_t)row[CCT_CALL_THREAD]);
        note_wait(kind->kind);
    }
    if (result != CUDA_ERROR_NOT_READY) { /* a query that finds work unfinished orders nothing */
        journal_add(CCT_CALL, row);
        if (log && kind->kind != CCT_CALL_OTHER && kind->kind != CCT_CALL_EVENT_CREATE)
            add_stack(log);
    }
    add_operations(!result && call.context);
    call.kind = NULL;
    if (kind->kind == CCT_CALL_PROFILER_STOP) { /* the program may leave without exit handlers */
        period_switch(false, clock_now());
        collector_flush();
        journal_flush();
    }
}

void driver_calls_on_callback(Sanitizer_CallbackId id, const Sanitizer_CallbackData *data)
{
    bool enters = data->callbackSite == SANITIZER_API_ENTER;
    if (enters ? depth++ != 0 : depth == 0 || --depth != 0) /* the driver calls itself; cuInit began before us */
        return;
    const Form *form = form_of(id, data->functionName);
    if (!form->kind && !form->effect)
        return;
    CUresult result =
        !enters && data->functionReturnValue ? *(const CUresult *)data->functionReturnValue : CUDA_SUCCESS;
    bool ends_context = form->kind && form->kind->kind == CCT_CALL_CONTEXT_DESTROY;
    Context *context = ends_context ? NULL : contexts_find(data->context);
    nvidia_is_own_call = true;
    if (context)
        contexts_prepare(context);
    if (enters && form->kind)
        enter(form->kind, data);
    if (!enters && form->effect && !result)
        form->effect(context, data->functionParams);
    if (!enters && call.kind)
        leave(form, context, result);
    if (!enters && form->kind && is_launch(form->kind))
        launching--;
    nvidia_is_own_call = false;
}
