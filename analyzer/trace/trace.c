#include "trace/trace.h"

#include "base/sort.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    ID_DEVICE,
    ID_CONTEXT,
    ID_STREAM,
    ID_STREAM_IN_CONTEXT,
    ID_THREAD,
    ID_FRAME,
    ID_SITE
};

/* The index under a key. It is `count`, the next free one, for a key that is new. */
static Index index_of(Trace *trace, const void *key, size_t size, size_t count)
{
    Index *slot = map_slot(&trace->ids, key, size);
    if (*slot == NONE)
        *slot = (Index)count;
    return *slot;
}

Index trace_device(Trace *trace, Index process, uint32_t id)
{
    Index index = index_of(trace, KEY(ID_DEVICE, process, id), trace->devices.count);
    if (index == trace->devices.count)
        ARRAY_ADD(trace->devices,
                  {.process = process, .gpu = NONE, .id = id, .reserved_shared = NONE, .shared_per_block = NONE});
    return index;
}

Index trace_find_device(const Trace *trace, Index process, uint32_t id)
{
    return map_find(&trace->ids, KEY(ID_DEVICE, process, id));
}

Index trace_context(Trace *trace, Index process, uint32_t id)
{
    Index index = index_of(trace, KEY(ID_CONTEXT, process, id), trace->contexts.count);
    if (index == trace->contexts.count)
        ARRAY_ADD(trace->contexts, {.process = process, .id = id, .device = NONE, .parent = NONE});
    return index;
}

Index trace_stream(Trace *trace, Index process, uint32_t id)
{
    Index index = index_of(trace, KEY(ID_STREAM, process, id), trace->streams.count);
    if (index == trace->streams.count)
        ARRAY_ADD(trace->streams, {.process = process, .id = id, .context = NONE});
    return index;
}

Index trace_stream_in(Trace *trace, Index context, uint32_t id)
{
    Index index = index_of(trace, KEY(ID_STREAM_IN_CONTEXT, context, id), trace->streams.count);
    if (index == trace->streams.count)
        ARRAY_ADD(trace->streams, {.process = trace->contexts.items[context].process, .id = id, .context = context});
    return index;
}

Index trace_thread(Trace *trace, Index process, uint32_t id)
{
    Index index = index_of(trace, KEY(ID_THREAD, process, id), trace->threads.count);
    if (index == trace->threads.count)
        ARRAY_ADD(trace->threads, {.process = process, .id = id});
    return index;
}

Index trace_site(Trace *trace, Site site)
{
    Index index =
        index_of(trace, KEY(ID_SITE, site.function, site.file, site.line, site.via, site.stack), trace->sites.count);
    if (index == trace->sites.count)
        ARRAY_ADD(trace->sites, site);
    return index;
}

Index trace_frame(Trace *trace, StackFrame frame)
{
    Index index =
        index_of(trace, KEY(ID_FRAME, frame.parent, frame.function, frame.file, frame.line), trace->frames.count);
    if (index == trace->frames.count)
        ARRAY_ADD(trace->frames, frame);
    return index;
}

void trace_set_arguments(Trace *trace, Call *call, uint64_t object, uint64_t value)
{
    const CallDetail *detail = call_detail(trace, call);
    if (detail->object == object && detail->value == value)
        return;
    call->detail = (Index)trace->call_details.count;
    ARRAY_ADD(trace->call_details, {object, value, detail->driver_name, detail->traits});
}

void trace_warn(Trace *trace, const char *format, ...)
{
    char text[4600]; /* a path and a sentence */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    ARRAY_ADD(trace->warnings, strings_add(&trace->strings, text));
}

const Range *trace_range_around(const Trace *trace, const Call *call)
{
    const Range *elsewhere = NULL;
    for (size_t i = COUNT_BELOW(trace->ranges, call->start + 1); i-- > 0;) {
        const Range *range = &trace->ranges.items[i];
        if (range->end < call->end || trace->threads.items[range->thread].process != call_process(trace, call))
            continue;
        if (range->thread == call->thread)
            return range;
        if (!elsewhere)
            elsewhere = range;
    }
    return elsewhere;
}

LaunchSite op_launch_site(const Trace *trace, const Op *op)
{
    Index captured = op->node && trace->captured.count
                         ? map_find(&trace->captured_nodes, KEY(trace->streams.items[op->stream].process, op->node))
                         : NONE;
    if (captured != NONE && site_has_place(trace, trace->captured.items[captured].site))
        return trace->captured.items[captured];
    const Call *call = op_call(trace, op);
    return call ? (LaunchSite){call->site, call->has_inferred_site} : (LaunchSite){NONE, false};
}

Figure trace_stream_name(const Trace *trace, const Op *op)
{
    const Stream *stream = &trace->streams.items[op->stream];
    Figure name;
    int length = op->node                            ? snprintf(name.text, sizeof name.text, "graph")
                 : op_is_migration(trace, op)        ? snprintf(name.text, sizeof name.text, "managed memory")
                 : stream->kind == CCT_STREAM_LEGACY ? snprintf(name.text, sizeof name.text, "default stream")
                                                     : snprintf(name.text, sizeof name.text, "stream %u", stream->id);
    if (trace->has_several_workers)
        snprintf(name.text + length, sizeof name.text - (size_t)length, " of pid %u", op_process(trace, op)->pid);
    return name;
}

void trace_free(Trace *trace)
{
    FOR_EACH (process, trace->processes) {
        free(process->holes.items);
        free(process->pauses.items);
        free(process->missing_work.items);
    }
    void *arrays[] = {trace->processes.items,
                      trace->devices.items,
                      trace->gpus.items,
                      trace->contexts.items,
                      trace->streams.items,
                      trace->threads.items,
                      trace->signatures.items,
                      trace->ops.items,
                      trace->calls.items,
                      trace->overheads.items,
                      trace->ranges.items,
                      trace->graph_edges.items,
                      trace->call_sites.items,
                      trace->sites.items,
                      trace->warnings.items,
                      trace->pending.items,
                      trace->call_details.items,
                      trace->footprints,
                      trace->silent_nodes.items,
                      trace->frames.items,
                      trace->samples.items,
                      trace->graph_nodes.items,
                      trace->captured.items,
                      trace->counters.items,
                      trace->collectives.items,
                      trace->accesses.rows.items,
                      trace->accesses.notes.items,
                      trace->accesses.object_kinds.items,
                      trace->uses};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    map_free(&trace->ids);
    map_free(&trace->accesses.note_ids);
    map_free(&trace->captured_nodes);
    strings_free(&trace->strings);
}
