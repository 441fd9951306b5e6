#include "data/side_effects.h"

#include "data/graphs.h"
#include "data/tensor_maps.h"
#include "data/textures.h"

#include <cupti.h>
#include <fnmatch.h>
#include <pthread.h>

#define EFFECT(name) static void name(__attribute__((unused)) const Context *context, const void *parameters)

typedef struct {
    uint64_t address, handle;
} Mapping;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST(Mapping) mappings;

static void add_stream(const Context *context, CUstream stream, unsigned flags, int priority)
{
    if (context)
        contexts_add_stream(context, stream,
                            flags & CU_STREAM_NON_BLOCKING ? CCT_STREAM_NON_BLOCKING : CCT_STREAM_BLOCKING, priority);
}

EFFECT(create_stream)
{
    const cuStreamCreate_params *call = parameters;
    add_stream(context, *call->phStream, call->Flags, 0);
}

EFFECT(create_stream_with_priority)
{
    const cuStreamCreateWithPriority_params *call = parameters;
    add_stream(context, *call->phStream, call->flags, call->priority);
}

EFFECT(create_green_stream)
{
    const cuGreenCtxStreamCreate_params *call = parameters;
    add_stream(context, *call->phStream, call->flags, call->priority);
}

EFFECT(create_texture)
{
    const cuTexObjectCreate_params *call = parameters;
    textures_add(*call->pTexObject, call->pResDesc);
}

EFFECT(destroy_texture)
{
    textures_remove(((const cuTexObjectDestroy_params *)parameters)->texObject);
}

EFFECT(add_opaque)
{
    (void)parameters;
    textures_count_opaque(1);
}

EFFECT(destroy_surface)
{
    textures_count_opaque(((const cuSurfObjectDestroy_params *)parameters)->surfObject ? -1 : 0);
}

EFFECT(encode_map)
{
    tensor_maps_on_encode(*(const void *const *)parameters);
}

/* Until then it keeps its content, mapped or not. Its number may be given out again. */
EFFECT(release_memory)
{
    pthread_mutex_lock(&lock);
    size_t kept = 0;
    LIST_EACH (mapping, mappings)
        if (mapping->handle != ((const cuMemRelease_params *)parameters)->handle)
            mappings.items[kept++] = *mapping;
    mappings.count = kept;
    pthread_mutex_unlock(&lock);
}

EFFECT(map_memory)
{
    const cuMemMap_params *call = parameters;
    pthread_mutex_lock(&lock);
    LIST_EACH (mapping, mappings)
        if (mapping->handle == call->handle && mapping->address != call->ptr)
            objects_add_alias(call->ptr, call->size);
    (void)LIST_ADD(mappings, (Mapping){call->ptr, call->handle});
    pthread_mutex_unlock(&lock);
}

EFFECT(get_device_pointer)
{
    const cuMemHostGetDevicePointer_v2_params *call = parameters;
    Object host = objects_find((uintptr_t)call->p, objects_now());
    if (host.id && *call->pdptr != (uintptr_t)call->p)
        objects_add_alias(host.address, host.end - host.address);
}

/* Every version begins with these two. */
EFFECT(instantiate)
{
    const cuGraphInstantiateWithFlags_params *call = parameters;
    graphs_on_instantiate(*call->phGraphExec, call->hGraph);
}

EFFECT(destroy_graph)
{
    graphs_on_destroy(*(const CUgraphExec *)parameters);
}

EFFECT(change_graph)
{
    graphs_on_change(*(const CUgraphExec *)parameters, false);
}

EFFECT(enable_node)
{
    graphs_on_change(*(const CUgraphExec *)parameters, true);
}

Effect *side_effects_find(const char *name)
{
    static const struct {
        const char *pattern;
        Effect *effect;
    } effects[] = {
        {"cuStreamCreate", create_stream},
        {"cuStreamCreateWithPriority", create_stream_with_priority},
        {"cuGreenCtxStreamCreate", create_green_stream},
        {"cuTexObjectCreate", create_texture},
        {"cuTexObjectDestroy", destroy_texture},
        {"cuTexRefSetAddress", add_opaque},
        {"cuTexRefSetAddress[_2]*", add_opaque},
        {"cuSurfRefSetArray", add_opaque},
        {"cuSurfObjectCreate", add_opaque},
        {"cuSurfObjectDestroy", destroy_surface},
        {"cuTensorMap*", encode_map},
        {"cuMemMap", map_memory},
        {"cuMemRelease", release_memory},
        {"cuMemHostGetDevicePointer_v2", get_device_pointer},
        {"cuGraphInstantiate*", instantiate},
        {"cuGraphExecDestroy", destroy_graph},
        {"cuGraphExecUpdate*", change_graph},
        {"cuGraphExec*Set*", change_graph},
        {"cuGraphNodeSetEnabled", enable_node},
    };
    for (size_t i = 0; i < COUNT_OF(effects); i++)
        if (fnmatch(effects[i].pattern, name, 0) == 0)
            return effects[i].effect;
    return NULL;
}
