#include "data/patching.h"

#include "core/clock.h"
#include "core/say.h"
#include "data/images.h"
#include "data/list.h"

#include <pthread.h>

enum {
    TURN_LIMIT_S = 10, /* the thread whose turn it is may be waiting for a lock of the driver's that we hold */
    INSTRUCTION_TENSOR_LOAD = 43, /* this and the next are newer than the oldest headers that we build with */
    INSTRUCTION_FENCE = 45
};

typedef struct {
    UT_hash_handle hh;
    CUmodule handle;
    CUcontext context;
    bool is_patched, is_tried;
} Module;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of `modules`; never held across a call */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER; /* the Sanitizer patches on one thread at a time */
static Module *modules;
static LIST(CUcontext) equipped; /* those that have loaded the patches */
static _Atomic bool is_on;

static bool take_turn(void)
{
    struct timespec limit = {.tv_sec = (time_t)(clock_read(CLOCK_REALTIME) / SECOND) + TURN_LIMIT_S};
    return pthread_mutex_timedlock(&turn, &limit) == 0;
}

static SanitizerResult equip(CUcontext context)
{
    LIST_EACH (known, equipped)
        if (*known == context)
            return SANITIZER_SUCCESS;
    SanitizerResult result = nvidia.sanitizerAddPatches(images_patches, context);
    if (!result)
        (void)LIST_ADD(equipped, context);
    return result;
}

static bool patch(CUcontext context, CUmodule module)
{
    static const struct {
        Sanitizer_InstructionId instruction;
        const char *patch;
    } needed[] = {
        {SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS, "ccshim_on_access"},
        {SANITIZER_INSTRUCTION_MEMCPY_ASYNC, "ccshim_on_async_copy"},
        {SANITIZER_INSTRUCTION_BULK_COPY_GLOBAL_TO_SHARED, "ccshim_on_bulk_load"},
        {SANITIZER_INSTRUCTION_BULK_COPY_SHARED_TO_GLOBAL, "ccshim_on_bulk_store"},
        {SANITIZER_INSTRUCTION_BULK_REDUCTION_SHARED_TO_GLOBAL, "ccshim_on_bulk_reduction"},
        {SANITIZER_INSTRUCTION_PIPELINE_COMMIT, "ccshim_on_commit"},
        {SANITIZER_INSTRUCTION_PIPELINE_WAIT, "ccshim_on_wait"},
        {SANITIZER_INSTRUCTION_BLOCK_EXIT, "ccshim_on_exit"},
    };
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    SanitizerResult result = equip(context);
    for (size_t i = 0; i < COUNT_OF(needed) && !result; i++)
        result = nvidia.sanitizerPatchInstructions(needed[i].instruction, module, needed[i].patch);
    if (!result) {
        result = nvidia.sanitizerPatchInstructions((Sanitizer_InstructionId)INSTRUCTION_TENSOR_LOAD, module,
                                                   "ccshim_on_tensor_load");
        result = nvidia.sees_tensor_loads ? result : SANITIZER_SUCCESS;
        nvidia.sanitizerPatchInstructions((Sanitizer_InstructionId)INSTRUCTION_FENCE, module, "ccshim_on_fence");
    }
    if (!result) {
        result = nvidia.sanitizerPatchModule(module);
    }
    if (result && !atomic_flag_test_and_set(&has_warned))
        say("warning: the Compute Sanitizer cannot patch some kernels (error %d), which stay unknown. It must be at "
            "least as new as the driver and the GPU.",
            result);
    return !result;
}

/* With the lock held. */
static Module *find(CUmodule handle)
{
    Module *module;
    HASH_FIND_BYHASHVALUE(hh, modules, &handle, sizeof(CUmodule), (unsigned)((uintptr_t)handle >> 4), module);
    return module;
}

/* In our turn. */
static void change(const Module *copy, bool on)
{
    bool was_own = nvidia_is_own_call;
    nvidia_is_own_call = true;
    bool is_patched = on ? patch(copy->context, copy->handle) : nvidia.sanitizerUnpatchModule(copy->handle) != 0;
    nvidia_is_own_call = was_own;
    pthread_mutex_lock(&lock);
    Module *module = find(copy->handle);
    if (module) {
        module->is_patched = is_patched;
        module->is_tried = on || is_patched;
    }
    pthread_mutex_unlock(&lock);
}

void patching_switch(bool on)
{
    if (is_on == on || !take_turn())
        return;
    LIST(Module) due = {0};
    pthread_mutex_lock(&lock);
    is_on = on;
    for (const Module *module = modules; module; module = module->hh.next)
        if (on ? !module->is_tried : module->is_patched)
            (void)LIST_ADD(due, *module);
    pthread_mutex_unlock(&lock);
    LIST_EACH (module, due)
        change(module, on);
    pthread_mutex_unlock(&turn);
    free(due.items);
}

void patching_on_load(CUcontext context, CUmodule handle)
{
    Module *module = calloc(1, sizeof *module), copy = {.handle = handle, .context = context};
    if (!module)
        return;
    *module = copy;
    pthread_mutex_lock(&lock);
    HASH_ADD_BYHASHVALUE(hh, modules, handle, sizeof(CUmodule), (unsigned)((uintptr_t)handle >> 4), module);
    bool is_kept = module->hh.tbl != NULL, is_due = is_on;
    pthread_mutex_unlock(&lock);
    if (!is_kept) {
        free(module);
    } else if (is_due && take_turn()) {
        change(&copy, true);
        pthread_mutex_unlock(&turn);
    }
}

void patching_on_unload(CUmodule handle)
{
    bool has_turn = take_turn(); /* it may be among those that another thread is patching */
    pthread_mutex_lock(&lock);
    Module *module = find(handle);
    if (module)
        HASH_DELETE(hh, modules, module);
    pthread_mutex_unlock(&lock);
    if (has_turn)
        pthread_mutex_unlock(&turn);
    free(module);
}

void patching_on_context_end(CUcontext context)
{
    if (!take_turn())
        return;
    LIST_EACH (known, equipped)
        *known = *known == context ? NULL : *known;
    pthread_mutex_lock(&lock);
    for (Module *module = modules; module; module = module->hh.next)
        if (module->context == context) {
            module->is_patched = false;
            module->is_tried = true;
        }
    pthread_mutex_unlock(&lock);
    pthread_mutex_unlock(&turn);
}

bool patching_is_on(void)
{
    return is_on;
}

bool patching_covers(CUmodule handle)
{
    pthread_mutex_lock(&lock);
    const Module *module = find(handle);
    bool is_patched = module && module->is_patched;
    pthread_mutex_unlock(&lock);
    return is_patched;
}
