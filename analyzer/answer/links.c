#include "answer/links.h"

#include "base/sort.h"
#include "measure/ranks.h"

typedef struct {
    int64_t meeting; /* any number that its parts share */
    Index op;
    CctCollectiveKind kind;
} Part;

typedef struct {
    const Trace *trace;
    const Job *job;
    Index *processes; /* for each of the job's ranks, or NONE */
    ARRAY(Part) parts;
    RankLinks links;
} Linker;

static Index process_of(const Trace *trace, Index op)
{
    return (Index)(op_process(trace, trace_op(trace, op)) - trace->processes.items);
}

static bool communicates(const Trace *trace, Index op)
{
    return op_signature(trace, trace_op(trace, op))->is_communication;
}

bool rank_links_are_possible(const Trace *trace)
{
    Index first = NONE;
    for (Index op = 0; trace->processes.count > 1 && op < trace->ops.count; op++) {
        if (!communicates(trace, op))
            continue;
        if (first != NONE && first != process_of(trace, op))
            return true;
        first = process_of(trace, op);
    }
    return false;
}

static void find_processes(Linker *linker)
{
    Map named = {0};
    for (Index i = 0; i < linker->trace->processes.count; i++) {
        char *identity = ranks_identity(linker->trace, i);
        *map_slot(&named, identity, strlen(identity)) = i;
        free(identity);
    }
    for (Index i = 0; i < linker->job->ranks.count; i++) {
        const char *identity = job_text(linker->job, linker->job->ranks.items[i].identity);
        linker->processes[i] = map_find(&named, identity, strlen(identity));
    }
    map_free(&named);
}

static void find_shifts(Linker *linker)
{
    const Trace *trace = linker->trace;
    Time *shifts = linker->links.shifts, least = NEVER;
    for (Index i = 0; linker->job->across.ranks && i < linker->job->ranks.count; i++)
        if (linker->processes[i] != NONE)
            shifts[linker->processes[i]] = linker->job->across.ranks[i].clock_offset;
    for (Index i = 0; i < trace->processes.count; i++)
        least = min_of(least, shifts[i]);
    for (Index i = 0; i < trace->processes.count; i++)
        shifts[i] -= least;
}

static void add_numbered(Linker *linker)
{
    Map meetings = {0};
    FOR_EACH (call, linker->trace->collectives) {
        bool has_peer = collective_has_peer(call->kind), sends = call->kind == CCT_COLLECTIVE_SEND;
        if (call->op == NONE || call->number == NO_NUMBER || !call->communicator ||
            (has_peer && (call->rank == NONE || call->peer == NONE)))
            continue;
        Index from = !has_peer ? NONE : sends ? call->rank : call->peer;
        Index to = !has_peer ? NONE : sends ? call->peer : call->rank;
        Index *meeting = map_slot(&meetings, KEY(call->communicator, call->number, from, to));
        *meeting = *meeting == NONE ? (Index)linker->parts.count : *meeting;
        ARRAY_ADD(linker->parts, {*meeting, call->op, has_peer ? CCT_COLLECTIVE_SEND : call->kind});
    }
    map_free(&meetings);
}

/* A rank's offset is that of the middle of its run, so a part's time is off by the clock's drift. */
static Index nearest(const KeyedArray *kernels, Time start)
{
    size_t after = COUNT_BELOW(*kernels, start);
    bool takes_earlier =
        after == kernels->count || (after && start - kernels->items[after - 1].key < kernels->items[after].key - start);
    return kernels->count ? kernels->items[after - takes_earlier].index : NONE;
}

static void add_inferred(Linker *linker)
{
    const Trace *trace = linker->trace;
    const Across *across = &linker->job->across;
    bool *is_numbered = memory_new(trace->ops.count, sizeof *is_numbered);
    FOR_EACH (part, linker->parts)
        is_numbered[part->op] = true;
    KeyedArray *kernels = memory_new(trace->processes.count, sizeof *kernels);
    for (Index op = 0; op < trace->ops.count; op++)
        if (communicates(trace, op))
            ARRAY_ADD(kernels[process_of(trace, op)], {trace_op(trace, op)->start, op});
    for (Index i = 0; i < trace->processes.count; i++)
        SORT(kernels[i], NULL);
    FOR_EACH (meeting, across->meetings) {
        int64_t number = (int64_t)linker->parts.count;
        for (Index i = meeting->first_part; across->ranks && i < meeting->end_part; i++) {
            const MeetingPart *part = &across->parts.items[i];
            Index process = linker->processes[part->rank];
            Time start = part->time.start - across->ranks[part->rank].clock_offset;
            Index op = process == NONE ? NONE : nearest(&kernels[process], start);
            if (op != NONE && !is_numbered[op])
                ARRAY_ADD(linker->parts, {number, op, meeting->kind});
        }
    }
    for (Index i = 0; i < trace->processes.count; i++)
        free(kernels[i].items);
    free(kernels);
    free(is_numbered);
}

static Time shifted_start(const Linker *linker, const Part *part)
{
    return trace_op(linker->trace, part->op)->start + linker->links.shifts[process_of(linker->trace, part->op)];
}

static void link_parts(Linker *linker)
{
    SORT(linker->parts, NULL);
    const Part *parts = linker->parts.items;
    for (size_t first = 0, end = 0; first < linker->parts.count; first = end) {
        const Part *last = &parts[first];
        for (; end < linker->parts.count && parts[end].meeting == parts[first].meeting; end++)
            last = shifted_start(linker, &parts[end]) > shifted_start(linker, last) ? &parts[end] : last;
        for (size_t i = first; i < end; i++)
            if (parts[i].op != last->op)
                ARRAY_ADD(linker->links.all, {last->op, parts[i].op, last->kind});
    }
}

RankLinks rank_links_new(const Trace *trace, const Job *job)
{
    Linker linker = {.trace = trace,
                     .job = job,
                     .processes = memory_new(job->ranks.count, sizeof(Index)),
                     .links.shifts = memory_new(trace->processes.count, sizeof(Time))};
    find_processes(&linker);
    find_shifts(&linker);
    add_numbered(&linker);
    add_inferred(&linker);
    link_parts(&linker);
    free(linker.processes);
    free(linker.parts.items);
    return linker.links;
}

void rank_links_free(RankLinks *links)
{
    free(links->shifts);
    free(links->all.items);
}
