/* The Sanitizer names a node by a handle that changes, and loses its parameters, once its graph is destroyed. But it
 * reports nodes in the order of their making where they can run in that order, and so they are known by their places.
 */
#include "data/graphs.h"

#include "data/arguments.h"
#include "data/graph_shape.h"
#include "data/transfers.h"

#include <pthread.h>

/* CUDA lets only one thread at a time use an executable graph, so the lock guards the list alone. */
typedef struct {
    CUgraphExec handle;
    Blueprint blueprint;
    uint64_t first_node;
    size_t operations; /* of the launch that was studied; 0 before the first */
} Executable;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST(Executable *) executables;

static Executable *find(CUgraphExec handle, bool removes)
{
    Executable *found = NULL;
    pthread_mutex_lock(&lock);
    for (size_t i = executables.count; i-- > 0 && !found;) {
        found = executables.items[i]->handle == handle ? executables.items[i] : NULL;
        if (found && removes)
            executables.items[i] = executables.items[--executables.count];
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static void discard(Executable *executable)
{
    if (executable)
        graph_shape_free(&executable->blueprint);
    free(executable);
}

void graphs_on_destroy(CUgraphExec handle)
{
    discard(find(handle, true));
}

void graphs_on_instantiate(CUgraphExec handle, CUgraph graph)
{
    graphs_on_destroy(handle);
    Executable *executable = calloc(1, sizeof *executable);
    if (!executable)
        return;
    *executable = (Executable){.handle = handle, .blueprint = graph_shape_read(graph)};
    pthread_mutex_lock(&lock);
    bool is_kept = LIST_ADD(executables, executable);
    pthread_mutex_unlock(&lock);
    if (!is_kept)
        discard(executable);
}

void graphs_on_change(CUgraphExec handle, bool changes_nodes)
{
    Executable *executable = find(handle, false);
    if (!executable)
        return;
    graph_shape_free(&executable->blueprint);
    executable->operations = changes_nodes ? 0 : executable->operations;
}

uint32_t graphs_hidden(CUgraphExec handle)
{
    const Executable *executable = find(handle, false);
    return executable && !executable->blueprint.is_opaque ? 0 : CCT_HIDDEN_GRAPH;
}

void graphs_name_operations(Call *call, CUgraphExec handle)
{
    Executable stranger = {.blueprint.is_opaque = true}, *executable = find(handle, false);
    executable = executable ? executable : &stranger;
    if (executable->operations != call->operations.count) {
        executable->operations = call->operations.count;
        executable->first_node = graph_shape_write(&executable->blueprint, call);
        if (!graph_shape_matches(&executable->blueprint, call))
            graph_shape_free(&executable->blueprint);
    }
    for (size_t i = 0; i < call->operations.count; i++) {
        Operation *operation = &call->operations.items[i];
        const Step *step = i < executable->blueprint.steps.count ? &executable->blueprint.steps.items[i] : NULL;
        operation->work.footprint.node = executable->first_node + i;
        if (step && operation->work.slot != NO_SLOT)
            operation->work.arguments = arguments_copy(&step->arguments);
        if (step && step->type == CU_GRAPH_NODE_TYPE_MEMCPY)
            transfers_complete_node(operation, &step->copy);
    }
}
