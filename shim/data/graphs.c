/* The Sanitizer names a node by a handle that changes once its graph is destroyed, but always reports an executable
 * graph's nodes in one order. So the first launch is studied, and later ones go by that order. */
#include "data/graphs.h"

#include "data/arguments.h"
#include "data/graph_shape.h"

#include <pthread.h>

typedef struct {
    uint64_t node;
    CUfunction function; /* NULL for a copy or a set */
    Arguments arguments;
} Step;

typedef struct {
    CUgraphExec handle;
    GraphTraits traits;
    uint64_t changes; /* of all graphs' nodes, as it was made */
    bool has_changed;
    LIST(Step) steps;
} Executable;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* never held across a call */
static LIST(Executable) executables;
static _Atomic uint64_t node_changes;

/* With the lock held. */
static Executable *find(CUgraphExec handle)
{
    LIST_EACH (executable, executables)
        if (executable->handle == handle)
            return executable;
    return NULL;
}

static void forget_steps(Executable *executable)
{
    LIST_EACH (step, executable->steps)
        free(step->arguments.words.items);
    free(executable->steps.items);
    memset(&executable->steps, 0, sizeof executable->steps);
}

void graphs_on_destroy(CUgraphExec handle)
{
    pthread_mutex_lock(&lock);
    Executable *executable = find(handle);
    if (executable) {
        forget_steps(executable);
        *executable = executables.items[--executables.count];
    }
    pthread_mutex_unlock(&lock);
}

void graphs_on_instantiate(CUgraphExec handle, CUgraph graph)
{
    Executable executable = {.handle = handle, .traits = graph_shape_survey(graph), .changes = node_changes};
    graphs_on_destroy(handle);
    pthread_mutex_lock(&lock);
    (void)LIST_ADD(executables, executable);
    pthread_mutex_unlock(&lock);
}

void graphs_on_change(CUgraphExec handle)
{
    node_changes += !handle;
    pthread_mutex_lock(&lock);
    Executable *executable = find(handle);
    if (executable)
        executable->has_changed = true;
    pthread_mutex_unlock(&lock);
}

uint32_t graphs_hidden(CUgraphExec handle)
{
    pthread_mutex_lock(&lock);
    const Executable *executable = find(handle);
    bool is_plain = executable && !executable->traits.is_opaque;
    pthread_mutex_unlock(&lock);
    return is_plain ? 0 : CCT_HIDDEN_GRAPH;
}

static bool has_same_steps(const Executable *executable, const Call *call)
{
    bool is_same = executable->steps.count == call->operations.count;
    for (size_t i = 0; is_same && i < call->operations.count; i++)
        is_same = executable->has_changed ? !executable->steps.items[i].function == !call->operations.items[i].function
                                          : executable->steps.items[i].function == call->operations.items[i].function;
    return is_same;
}

static void study(Executable *executable, const Call *call)
{
    uint64_t first = graph_shape_write(call, executable->traits);
    bool knows_arguments =
        !executable->has_changed && executable->changes == node_changes && context_has_tma(call->context);
    LIST_EACH (operation, call->operations) {
        Step step = {.node = first + (uint64_t)(operation - call->operations.items), .function = operation->function};
        CUDA_KERNEL_NODE_PARAMS node = {0};
        if (step.function && knows_arguments && !nvidia.cuGraphKernelNodeGetParams(operation->node, &node))
            step.arguments = arguments_read(step.function, node.sharedMemBytes, node.kernelParams, node.extra);
        if (!LIST_ADD(executable->steps, step))
            free(step.arguments.words.items);
    }
}

static void apply(const Executable *executable, Call *call)
{
    for (size_t i = 0; i < call->operations.count; i++) {
        Kernel *work = &call->operations.items[i].work;
        call->lacks_operations |= i >= executable->steps.count;
        work->footprint.node = i < executable->steps.count ? executable->steps.items[i].node : i + 1;
        if (i < executable->steps.count && work->slot != NO_SLOT && !executable->has_changed)
            work->arguments = arguments_copy(&executable->steps.items[i].arguments);
    }
}

void graphs_name_operations(Call *call, CUgraphExec handle)
{
    pthread_mutex_lock(&lock);
    Executable *known = find(handle), fresh = known ? *known : (Executable){.traits.is_opaque = true};
    bool is_studied = known && has_same_steps(known, call);
    if (is_studied)
        apply(known, call);
    pthread_mutex_unlock(&lock);
    if (is_studied || !call->context)
        return;
    memset(&fresh.steps, 0, sizeof fresh.steps);
    study(&fresh, call);
    apply(&fresh, call);
    pthread_mutex_lock(&lock);
    known = find(handle);
    forget_steps(known ? known : &fresh);
    if (known)
        known->steps = fresh.steps;
    pthread_mutex_unlock(&lock);
}
