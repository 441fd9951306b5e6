#include "read/import_finish.h"

#include "base/sort.h"
#include "read/import_calls.h"
#include "read/import_places.h"
#include "read/import_samples.h"

/* A record further than this from the middle half of all records, and than FAR_OFF_LENGTHS times that half's length,
 * has a wrong time. */
#define FAR_OFF (3600 * SECOND)
#define FAR_OFF_LENGTHS 4
/* A start of 0 can be meant only if the next record is this near, or as near as the trace is long. */
#define NEAREST_TO_ZERO MILLISECOND
#define FURTHEST_FROM_ZERO SECOND

/* A migration names no context. In one of its own, it would seem to take turns with the program's work. */
static void place_migrations(Import *import)
{
    Map contexts = {0};
    for (size_t i = import->places.count; i-- > 0;) {
        const Place *place = &import->places.items[i];
        if (place->stream != MIGRATION_STREAM_ID)
            *map_slot(&contexts, KEY(place->pid, place->device)) = place->context;
    }
    FOR_EACH (place, import->places) {
        Index context = map_find(&contexts, KEY(place->pid, place->device));
        if (place->stream == MIGRATION_STREAM_ID && context != NONE)
            place->context = context;
    }
    map_free(&contexts);
}

/* Where most records lie, with a wide margin; and whether a start of 0 can be meant. */
static Interval find_plausible_times(const Import *import, bool *zero_is_a_time)
{
    ARRAY(Time) starts = {0};
    FOR_EACH (op, import->ops)
        if (op->start)
            ARRAY_ADD(starts, op->start);
    FOR_EACH (call, import->calls)
        if (call->start)
            ARRAY_ADD(starts, call->start);
    SORT(starts, NULL);
    Interval most = {0, 0};
    if (starts.count)
        most = (Interval){starts.items[starts.count / 4], starts.items[starts.count - 1 - starts.count / 4]};
    *zero_is_a_time =
        !starts.count ||
        starts.items[0] <= min_of(*ARRAY_LAST(starts) - starts.items[0], FURTHEST_FROM_ZERO) + NEAREST_TO_ZERO;
    free(starts.items);
    Time margin = max_of(FAR_OFF, min_of(most.end - most.start, IMPORT_ROOM / FAR_OFF_LENGTHS) * FAR_OFF_LENGTHS);
    return (Interval){most.start - margin, most.end + margin};
}

static void drop_absurd_times(Import *import)
{
    bool zero_is_a_time;
    Interval plausible = find_plausible_times(import, &zero_is_a_time);
    size_t kept = 0;
    FOR_EACH (op, import->ops)
        if (op->start >= plausible.start && op->end <= plausible.end && (op->start || (op->end && zero_is_a_time)))
            import->ops.items[kept++] = *op;
    import->untimed += import->ops.count - kept;
    import->ops.count = kept;
    kept = 0;
    FOR_EACH (call, import->calls)
        if (call->start >= plausible.start && call->end <= plausible.end && (call->start || zero_is_a_time))
            import->calls.items[kept++] = *call;
    import->calls.count = kept;
    if (import->base < 0 || import->base > NEVER - IMPORT_ROOM - max_of(plausible.end, 0))
        import->base = 0;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

/* Of the sorted work and whose it is. These traces have no id, and may come in any packing or spacing. */
static uint64_t fingerprint_of(const Import *import)
{
    const Trace *trace = import->trace;
    uint64_t hash = mix(import->model.rank, (uint64_t)import->base);
    FOR_EACH (op, import->ops) {
        hash = mix(mix(hash, (uint64_t)op->start), (uint64_t)op->end);
        hash = mix(mix(hash, op_process(trace, op)->pid), trace->devices.items[op_context(trace, op)->device].id);
    }
    return hash | 1;
}

static bool was_read_before(const Import *import)
{
    for (Index i = 0; i < import->first_process; i++)
        if (import->trace->processes.items[i].fingerprint == import->model.fingerprint)
            return true;
    return false;
}

static void describe_processes(Import *import)
{
    Trace *trace = import->trace;
    for (Index i = import->first_process; i < trace->processes.count; i++) {
        Process *process = &trace->processes.items[i], own = *process;
        *process = import->model;
        process->pid = own.pid;
        process->name = own.name ? own.name : import->model.name;
    }
    FOR_EACH (device, trace->devices)
        if (device->process >= import->first_process && !device->uuid)
            device->uuid =
                strings_take(&trace->strings, memory_printf("%s %u", trace_text(trace, import->gpu_scope), device->id));
}

static void move_collectives(Import *import)
{
    Trace *trace = import->trace;
    Map processes = {0};
    for (size_t i = 0; import->collectives.count && i < import->ops.count; i++) {
        const Op *op = &import->ops.items[i];
        if (op->is_kernel && op_signature(trace, op)->is_communication)
            *map_slot(&processes, KEY(op->correlation)) = trace->streams.items[op->stream].process;
    }
    FOR_EACH (call, import->collectives) {
        call->process = call->process == NONE ? map_find(&processes, KEY(call->correlation)) : call->process;
        if (call->process == NONE || call->issued >= NEVER - import->base)
            continue;
        call->issued += import->base;
        ARRAY_ADD(trace->collectives, *call);
    }
    map_free(&processes);
}

static void move_into_trace(Import *import)
{
    Trace *trace = import->trace;
    Time base = import->base;
    FOR_EACH (op, import->ops) {
        op->start += base;
        op->end += base;
        ARRAY_ADD(trace->ops, *op);
    }
    FOR_EACH (call, import->calls) {
        call->start += base;
        call->end += base;
        ARRAY_ADD(trace->calls, *call);
    }
    FOR_EACH (range, import->ranges)
        if (range->end < NEVER - base)
            ARRAY_ADD(trace->ranges, {range->start + base, range->end + base, range->thread, range->name});
    FOR_EACH (cost, import->costs)
        if (cost->thread != NONE && cost->end < NEVER - base)
            ARRAY_ADD(trace->overheads, {cost->start + base, cost->end + base, 0, cost->thread, cost->kind});
}

char *import_finish(Import *import)
{
    Trace *trace = import->trace;
    const char *path = trace_text(trace, import->model.path);
    drop_absurd_times(import);
    if (!import->ops.count && import->untimed)
        return memory_printf("none of its %s has valid times", units_counted(import->untimed, "GPU operation").text);
    if (!import->ops.count)
        return memory_printf("it is a CPU-only trace, with no GPU work. %s",
                             import->model.other_tracer->how_to_get_gpu_work);
    place_migrations(import);
    import_join_calls(import);
    import->model.fingerprint = fingerprint_of(import);
    if (was_read_before(import))
        return memory_printf("this recording is named twice");
    import_name_places(import);
    import_add_samples(import);
    describe_processes(import);
    move_into_trace(import);
    move_collectives(import);
    if (import->untimed) {
        trace_warn(trace, "%s: left out %s without valid times", path,
                   units_counted(import->untimed, "operation").text);
        trace->incomplete = true;
    }
    if (import->has_whole_graphs)
        trace_warn(
            trace,
            "%s: graph launches lack their kernels, and count as busy time only. Record with --cuda-graph-trace=node",
            path);
    return NULL;
}
