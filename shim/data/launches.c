#include "data/launches.h"

#include "capture/calls.h"
#include "data/arguments.h"
#include "data/collector.h"
#include "data/patching.h"
#include "data/textures.h"

#include <pthread.h>

typedef struct {
    UT_hash_handle hh;
    char text[];
} Name;

static _Atomic bool may_have_children;

/* A copy that lasts for ever; "" if there is no memory. */
static const char *keep_name(const char *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static Name *names;
    size_t length = strlen(text);
    unsigned hash = text_hash(text, length);
    Name *name;
    pthread_mutex_lock(&lock);
    HASH_FIND_BYHASHVALUE(hh, names, text, length, hash, name);
    if (!name && (name = calloc(1, sizeof *name + length + 1))) {
        memcpy(name->text, text, length);
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, names, name->text, length, hash, name);
    }
    pthread_mutex_unlock(&lock);
    return name ? name->text : "";
}

void launches_note_children(void)
{
    may_have_children = true;
}

void launches_ignore(const Sanitizer_LaunchData *launch)
{
    if (patching_is_on())
        nvidia.sanitizerSetLaunchCallbackData(launch->hLaunch, launch->function, launch->hStream, NULL);
}

/* Returns why it has none, or 0. */
static uint32_t give_slot(Call *call, Kernel *kernel, const Sanitizer_LaunchData *launch)
{
    if (!kernel->context || !kernel->context->table || !patching_covers(launch->module))
        return CCT_HIDDEN_UNPATCHED;
    if (may_have_children)
        return CCT_HIDDEN_CHILDREN;
    uint32_t slot =
        collector_take_slot(kernel->context, &call->origin, launch->gridId, call->kind->kind == CCT_CALL_GRAPH_LAUNCH);
    if (slot == NO_SLOT)
        return CCT_HIDDEN_OVERFLOW;
    const void *address = (const void *)(uintptr_t)(kernel->context->table + call->origin.slot * sizeof(Slot));
    if (nvidia.sanitizerSetLaunchCallbackData(launch->hLaunch, launch->function, launch->hStream, address)) {
        collector_return_slot(kernel->context, slot);
        return CCT_HIDDEN_UNPATCHED;
    }
    kernel->slot = slot;
    return 0;
}

Operation *launches_begin(Call *call, const Sanitizer_LaunchData *launch, uint32_t hidden)
{
    Operation *operation = call_add_operation(call, CCT_KERNEL);
    if (!operation) {
        launches_ignore(launch);
        return NULL;
    }
    Kernel *kernel = &operation->work;
    const uint32_t shape[] = {launch->gridDim_x,    launch->gridDim_y,    launch->gridDim_z,
                              launch->blockDim_x,   launch->blockDim_y,   launch->blockDim_z,
                              launch->clusterDim_x, launch->clusterDim_y, launch->clusterDim_z};
    kernel->threads = 1;
    for (size_t i = 0; i < COUNT_OF(shape); i++) {
        operation->row[CCT_KERNEL_GRID_X + i] = shape[i];
        kernel->threads *= CCT_KERNEL_GRID_X + i < CCT_KERNEL_CLUSTER_X ? shape[i] : 1;
    }
    kernel->name = keep_name(launch->functionName ? launch->functionName : "");
    kernel->context = contexts_find(launch->context);
    operation->row[CCT_KERNEL_NAME] = row_text(kernel->name);
    operation->function = launch->function;
    call->kernels_context = call->kernels_context ? call->kernels_context : kernel->context;
    call->hidden |= kernel->context == call->kernels_context ? hidden : CCT_HIDDEN_GRAPH;
    call->hidden = call->hidden ? call->hidden : give_slot(call, kernel, launch);
    kernel->footprint.hidden = call->hidden;
    if (kernel->slot == NO_SLOT)
        launches_ignore(launch);
    textures_suppose(&kernel->footprint);
    return operation;
}

static void read_arguments(Call *call, unsigned dynamic_shared, void *const *values, void *const *extra)
{
    LIST_EACH (operation, call->operations)
        if (operation->work.slot != NO_SLOT && context_has_tma(operation->work.context))
            operation->work.arguments = arguments_read(operation->function, dynamic_shared, values, extra);
}

static bool is_named(const Call *call, const char *name)
{
    size_t length = strlen(name);
    return strncmp(call->name, name, length) == 0 && (!call->name[length] || call->name[length] == '_');
}

CUstream launches_read_call(Call *call)
{
    if (is_named(call, "cuLaunchKernel")) {
        const cuLaunchKernel_params *plain = call->parameters;
        read_arguments(call, plain->sharedMemBytes, plain->kernelParams, plain->extra);
        return plain->hStream;
    }
    if (is_named(call, "cuLaunchKernelEx")) {
        const cuLaunchKernelEx_params *extended = call->parameters;
        const CUlaunchConfig *config = extended->config;
        read_arguments(call, config->sharedMemBytes, extended->kernelParams, extended->extra);
        for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
            calls_read_attribute(config->attrs[i].id, &config->attrs[i].value, call->row);
        return config->hStream;
    }
    if (is_named(call, "cuLaunchCooperativeKernel")) {
        const cuLaunchCooperativeKernel_params *cooperative = call->parameters;
        read_arguments(call, cooperative->sharedMemBytes, cooperative->kernelParams, NULL);
        return cooperative->hStream;
    }
    return is_named(call, "cuLaunchGridAsync") ? ((const cuLaunchGridAsync_params *)call->parameters)->hStream : NULL;
}
