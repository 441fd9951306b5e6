#include "answer/standings.h"

#include "base/sort.h"
#include "base/words.h"

#define AT_THE_END SECOND /* a killed trace lacks its last half second */
enum {
    CALLS_KEPT = 64 /* of a channel that has gone quiet: as many as the shim keeps. Else one */
};

static const char *const state_words[CCT_HOST_STATE_COUNT] = {
    [CCT_HOST_UNKNOWN] = "is outside CUDA",
    [CCT_HOST_PYTHON] = "runs Python code",
    [CCT_HOST_NATIVE] = "runs native code",
    [CCT_HOST_COLLECTING] = "collects garbage",
    [CCT_HOST_GIL] = "waits for the GIL",
    [CCT_HOST_LOCK] = "waits for a lock or queue",
    [CCT_HOST_IO] = "waits for a file or socket",
    [CCT_HOST_SLEEP] = "sleeps",
    [CCT_HOST_PAGE_FAULTS] = "takes page faults",
    [CCT_HOST_NO_CORE] = "gets no core",
    [CCT_HOST_BLOCKED] = "is blocked",
};

typedef struct {
    const Call *stuck, *last_work;
    const HostSample *sample;
} Latest;

static void add_place(Words *words, const Trace *trace, Index site)
{
    if (!site_has_place(trace, site))
        return;
    const Site *place = &trace->sites.items[site];
    words_add(words, " at %s", basename(trace_text(trace, place->file)));
    if (place->line)
        words_add(words, ":%u", place->line);
}

static char *describe(const Trace *trace, const Process *process, const Latest *latest)
{
    Words words = {0};
    if (latest->stuck) {
        words_add(&words, "is in %s", trace_text(trace, latest->stuck->name));
        add_place(&words, trace, latest->stuck->site);
    } else if (latest->last_work && latest->last_work->end > process->end - AT_THE_END) {
        words_add(&words, "goes on launching other work");
        add_place(&words, trace, latest->last_work->site);
    } else if (latest->sample) {
        words_add(&words, "%s", state_words[latest->sample->state]);
        add_place(&words, trace, latest->sample->site);
    } else if (latest->last_work) {
        words_add(&words, "has launched nothing since its work");
        add_place(&words, trace, latest->last_work->site);
    } else if (process->last_word) { /* a window that gave up */
        words_add(&words, "has GPU work that does not end");
    } else {
        words_add(&words, "launched nothing while it was recorded");
    }
    return words_take(&words);
}

/* Helpers such as autograd's threads wait whatever happens, so the main thread says most. */
static int weight_of(const Trace *trace, const HostSample *sample)
{
    const Thread *thread = &trace->threads.items[sample->thread];
    return 2 * (thread->id == trace->processes.items[thread->process].pid) + site_has_place(trace, sample->site);
}

/* For each process. The caller frees it. */
static Latest *find_latest(const Trace *trace, const StuckCalls *stuck)
{
    Latest *latest = memory_new(trace->processes.count, sizeof *latest);
    FOR_EACH (each, *stuck) {
        const Call *call = &trace->calls.items[each->call];
        Latest *own = &latest[call_process(trace, call)];
        if (!own->stuck && call->end - call->start >= AT_THE_END)
            own->stuck = call;
    }
    FOR_EACH (call, trace->calls)
        if (call_issues_work(call))
            latest[call_process(trace, call)].last_work = call;
    FOR_EACH (sample, trace->samples) {
        Index process = trace->threads.items[sample->thread].process;
        const HostSample **best = &latest[process].sample;
        /* A long one is written ever more rarely, so it may end well before the trace. */
        if ((!latest[process].last_work || sample->end > latest[process].last_work->end + AT_THE_END / 4) &&
            (!*best || weight_of(trace, sample) >= weight_of(trace, *best)))
            *best = sample;
    }
    return latest;
}

static bool is_placed(const Collective *call)
{
    return call->communicator && (call->number != NO_NUMBER || (call->node && call->is_unfinished)) &&
           (call->peer != NONE || !collective_has_peer(call->kind));
}

static int compare_numbers(const void *left, const void *right, void *calls)
{
    const Keyed *a = left, *b = right;
    uint64_t numbers[] = {((Collective *)calls)[a->index].number, ((Collective *)calls)[b->index].number};
    if (a->key != b->key)
        return compare(a->key, b->key);
    return numbers[0] == numbers[1] ? compare(a->index, b->index) : numbers[0] < numbers[1] ? -1 : 1;
}

/* The calls by process, channel and number. */
static KeyedArray sort_by_channel(const Trace *trace)
{
    KeyedArray calls = {0};
    Map channels = {0};
    Index count = 0;
    FOR_EACH (call, trace->collectives) {
        if (!is_placed(call))
            continue;
        bool is_message = collective_has_peer(call->kind);
        Index *channel = map_slot(&channels, KEY(call->process, call->communicator, is_message ? call->kind : 0,
                                                 is_message ? call->peer : 0));
        *channel = *channel == NONE ? count++ : *channel;
        ARRAY_ADD(calls, {(int64_t)call->process << 32 | *channel, (Index)(call - trace->collectives.items)});
    }
    map_free(&channels);
    if (calls.count)
        qsort_r(calls.items, calls.count, sizeof(Keyed), compare_numbers, trace->collectives.items);
    return calls;
}

static void add_channel(Standings *standings, const Trace *trace, const Keyed *first, const Keyed *end)
{
    const Collective *last = &trace->collectives.items[end[-1].index];
    Time until = trace->processes.items[last->process].end;
    Channel channel = {.communicator = last->communicator,
                       .standing = last->process,
                       .rank = last->rank,
                       .size = last->size,
                       .peer = collective_has_peer(last->kind) ? last->peer : NONE,
                       .first_call = (Index)standings->calls.count};
    for (first = end - min_of(end - first, until - last->issued >= HANG_AFTER ? CALLS_KEPT : 1); first < end; first++) {
        const Collective *call = &trace->collectives.items[first->index];
        ARRAY_ADD(standings->calls, {call->number, call->bytes, max_of(0, until - call->issued), call->kind,
                                     channel.peer == NONE ? call->peer : NONE, call->is_unfinished});
    }
    channel.end_call = (Index)standings->calls.count;
    ARRAY_ADD(standings->channels, channel);
}

Standings standings_of_trace(const Trace *trace, const StuckCalls *stuck)
{
    Standings standings = {0};
    KeyedArray calls = sort_by_channel(trace);
    if (!calls.count)
        return standings;
    Latest *latest = find_latest(trace, stuck);
    for (Index i = 0; i < trace->processes.count; i++) {
        const Process *process = &trace->processes.items[i];
        ARRAY_ADD(standings.ranks, {.rank = process->rank == NONE ? -1 : (int64_t)process->rank,
                                    .pid = process->pid,
                                    .host = strings_add(&standings.strings, trace_text(trace, process->host)),
                                    .doing = strings_take(&standings.strings, describe(trace, process, &latest[i])),
                                    .end = process->end,
                                    .is_stuck = latest[i].stuck != NULL});
    }
    for (size_t first = 0, end; first < calls.count; first = end) {
        end = COUNT_BELOW(calls, calls.items[first].key + 1);
        if (!trace->processes.items[calls.items[first].key >> 32].other_tracer) /* their traces' ends are not known */
            add_channel(&standings, trace, calls.items + first, calls.items + end);
    }
    free(latest);
    free(calls.items);
    return standings;
}
