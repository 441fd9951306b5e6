#include "read/import.h"

#include "read/names.h"
#include "read/signatures.h"
#include "trace/calls.h"

#include <fnmatch.h>

Import import_begin(Trace *trace, const char *path, const Tracer *tracer)
{
    Text name = strings_take(&trace->strings, names_one_line(path, strlen(path)));
    return (Import){.trace = trace,
                    .model = {.path = name, .other_tracer = tracer, .rank = NONE},
                    .gpu_scope = name,
                    .stacks = {.trace = trace},
                    .first_process = (Index)trace->processes.count};
}

Index import_process(Import *import, uint32_t pid)
{
    Index *process = map_slot(&import->pids, KEY(pid));
    if (*process == NONE) {
        *process = (Index)import->trace->processes.count;
        ARRAY_ADD(import->trace->processes, {.pid = pid, .path = import->model.path});
    }
    return *process;
}

Index import_thread(Import *import, uint32_t pid, uint32_t tid)
{
    return trace_thread(import->trace, import_process(import, pid), tid);
}

/* Some sources number contexts, and streams, afresh on each GPU. */
Index import_context(Import *import, Place place)
{
    Trace *trace = import->trace;
    Index process = import_process(import, place.pid), device = trace_device(trace, process, place.device);
    Index context = trace_context(trace, process, (uint32_t)device << 16 ^ place.context);
    trace->contexts.items[context].device = device;
    return context;
}

Index import_stream(Import *import, Place place)
{
    return trace_stream_in(import->trace, import_context(import, place), place.stream);
}

static Op *add_work(Import *import, const Work *work, Index signature)
{
    if (!import_is_timed(work->time)) {
        import->untimed++;
        return NULL;
    }
    Index *place = map_slot(&import->place_ids, &work->place, sizeof work->place);
    if (*place == NONE) {
        *place = (Index)import->places.count;
        ARRAY_ADD(import->places, work->place);
    }
    ARRAY_ADD(import->ops, {.start = work->time.start,
                            .end = work->time.end,
                            .node = work->node,
                            .correlation = work->correlation,
                            .call = NONE,
                            .signature = signature,
                            .stream = *place});
    return ARRAY_LAST(import->ops);
}

Op *import_kernel(Import *import, const Work *work, Text name, const Shape *shape)
{
    Trace *trace = import->trace;
    struct {
        Text name;
        uint32_t device, context, in_graph;
        Shape shape;
    } key = {name, work->place.device, work->place.context, work->node != 0, *shape};
    Index *signature = map_slot(&import->signatures, &key, sizeof key);
    if (*signature == NONE)
        *signature = signatures_add_kernel(trace, name, shape, strcmp(trace_text(trace, name), "NVIDIA internal") == 0);
    Op *op = add_work(import, work, *signature);
    if (op)
        op->is_kernel = true;
    return op;
}

Op *import_transfer(Import *import, const Work *work, CctTransferKind kind, bool is_pageable, uint64_t bytes)
{
    return add_work(import, work,
                    signatures_find_transfer(import->trace, &import->signatures, kind, is_pageable, bytes));
}

Op *import_migration(Import *import, const Work *work, CctTransferKind direction, uint64_t bytes)
{
    Work own = {.time = work->time, .place = {work->place.pid, work->place.device, 0, MIGRATION_STREAM_ID}};
    import->model.uses_managed_memory = true;
    return add_work(import, &own, signatures_find_migration(import->trace, &import->signatures, direction, bytes));
}

Op *import_whole_graph(Import *import, const Work *work)
{
    Index *signature = map_slot(&import->signatures, KEY(0));
    if (*signature == NONE)
        *signature = signatures_add_whole_graph(import->trace, strings_add(&import->trace->strings, "graph launch"));
    import->has_whole_graphs = true;
    return add_work(import, work, *signature);
}

void import_call(Import *import, Interval time, Index thread, uint32_t correlation, Text name, bool failed)
{
    if (!import_is_timed(time))
        return;
    Index *model = map_slot(&import->call_kinds, KEY(name));
    if (*model == NONE) {
        const char *given = trace_text(import->trace, name);
        Call first =
            signatures_new_call(import->trace, *given && strcmp(given, "INVALID") != 0 ? given : "an unnamed call");
        first.kind = (uint8_t)calls_foreign_kind(call_driver_name(import->trace, &first));
        *model = (Index)import->call_models.count;
        ARRAY_ADD(import->call_models, first);
    }
    Call call = import->call_models.items[*model];
    call.start = time.start;
    call.end = time.end;
    call.thread = thread;
    call.correlation = correlation;
    call.failed = failed;
    ARRAY_ADD(import->calls, call);
}

void import_cost(Import *import, Interval time, Index thread, const char *name)
{
    static const struct {
        const char *pattern;
        CctOverheadKind kind;
    } kinds[] = {{"*Function Loading*", CCT_OVERHEAD_FUNCTION_LOADING},
                 {"*Module Loading*", CCT_OVERHEAD_MODULE_LOADING},
                 {"*Compiler*", CCT_OVERHEAD_COMPILER},
                 {"*Buffer Full*", CCT_OVERHEAD_QUEUE_FULL},
                 {"*Flush*", CCT_OVERHEAD_CUPTI_FLUSH},
                 {"*Instrumentation*", CCT_OVERHEAD_CUPTI_INSTRUMENTATION},
                 {"*Resource*", CCT_OVERHEAD_CUPTI_RESOURCE},
                 {"*Buffer Request*", CCT_OVERHEAD_CUPTI_BUFFER},
                 {"*Allocation*", CCT_OVERHEAD_CUPTI_BUFFER},
                 {"*Initialization*", CCT_OVERHEAD_CUPTI_RESOURCE}};
    for (size_t i = 0; i < COUNT_OF(kinds) && import_is_timed(time); i++) {
        if (fnmatch(kinds[i].pattern, name, FNM_CASEFOLD) == 0) {
            ARRAY_ADD(import->costs, {time.start, time.end, kinds[i].kind, thread});
            return;
        }
    }
}

void import_range(Import *import, Interval time, Index thread, Text name)
{
    if (import_is_timed(time))
        ARRAY_ADD(import->ranges, {time.start, time.end, thread, name});
}

void import_host_time(Import *import, HostLayer layer, Interval time, Index thread, Index site, CctHostState state)
{
    if (import_is_timed(time) && time.start < time.end)
        ARRAY_ADD(import->host[layer], {time.start, time.end, thread, site, NONE, NONE, state});
}

void import_free(Import *import)
{
    void *arrays[] = {import->places.items,      import->ops.items,    import->calls.items,
                      import->call_models.items, import->notes.items,  import->ranges.items,
                      import->costs.items,       import->scopes.items, import->collectives.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    for (int layer = 0; layer < HOST_LAYERS; layer++)
        free(import->host[layer].items);
    stacks_free(&import->stacks);
    Map *maps[] = {&import->pids, &import->place_ids, &import->signatures, &import->call_kinds};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
}
