#include "read/cctrace/unseen.h"

#include "base/words.h"
#include "trace/calls.h"

#include <ccshim/cupti_releases.h>

void unseen_add(Unseen *unseen, const uint64_t *row)
{
    uint64_t what = row[CCT_UNSEEN_WHAT];
    if (what >= CCT_UNSEEN_KINDS) {
        unseen->has_unknown_refusal = true;
        return;
    }
    unseen->refused[what] += row[CCT_UNSEEN_COUNT];
    if (what == CCT_UNSEEN_CALLS && !unseen->first_refused_call)
        unseen->first_refused_call = (Text)row[CCT_UNSEEN_NAME];
}

static void add_item(Words *list, const char *item)
{
    words_add(list, "%s%s", list->text ? "; " : "", item);
}

static void list_refused(const Unseen *unseen, const Trace *trace, Words *list)
{
    static const char *const names[CCT_UNSEEN_KINDS] = {
        [CCT_UNSEEN_STREAMS_OF_CALLS] = "the streams that calls act on",
        [CCT_UNSEEN_COPIES] = "copies",
        [CCT_UNSEEN_PEER_COPIES] = "copies between GPUs",
        [CCT_UNSEEN_SETS] = "memory sets",
        [CCT_UNSEEN_DEVICES] = "the GPU's limits",
        [CCT_UNSEEN_CONTEXTS] = "contexts",
        [CCT_UNSEEN_GREEN_CONTEXTS] = "green contexts",
        [CCT_UNSEEN_STREAMS] = "the kinds and priorities of streams",
        [CCT_UNSEEN_OVERHEADS] = "lazy loading and full launch queues",
        [CCT_UNSEEN_GRAPH_EDGES] = "the edges of graphs",
        [CCT_UNSEEN_DROPPED_RECORDS] = "whether it dropped records",
    };
    uint64_t calls = unseen->refused[CCT_UNSEEN_CALLS];
    if (calls)
        words_add(list, "calls of %s", trace_text(trace, unseen->first_refused_call));
    if (calls > 1)
        words_add(list, " and %s", units_counted(calls - 1, "other function").text);
    for (size_t what = 0; what < CCT_UNSEEN_KINDS; what++)
        if (unseen->refused[what] && names[what])
            add_item(list, names[what]);
    if (unseen->has_unknown_refusal)
        add_item(list, "something that only a later ccshim can name");
}

/* Only what this program may have met. */
static void list_too_new(const Unseen *unseen, const Trace *trace, Index process, Words *list)
{
    bool launches_graphs = false, updates_graphs = false;
    FOR_EACH (call, trace->calls) {
        launches_graphs |= call->kind == CCT_CALL_GRAPH_LAUNCH && call_process(trace, call) == process;
        updates_graphs |= call_is(trace, call, CALL_UPDATES_GRAPH) && call_process(trace, call) == process;
    }
    const struct {
        uint32_t since_version;
        bool applies;
        const char *item;
    } abilities[] = {
        {CUPTI_12_3, true, "lazy loading (from 12.3)"},
        {CUPTI_12_4, true, "a full launch queue (from 12.4)"},
        {CUPTI_12_8, launches_graphs, "the bodies of conditional graph nodes (from 12.8)"},
        {CUPTI_13_0, updates_graphs, "the new shapes of updated graph nodes (from 13.0)"},
    };
    for (size_t i = 0; i < COUNT_OF(abilities); i++)
        if (abilities[i].applies && unseen->cupti_version < abilities[i].since_version)
            add_item(list, abilities[i].item);
}

/* CUPTI keeps a kernel's name under its address, which later code can take. The shim mends that only for plain
 * launches. */
static bool builds_graphs_after_an_unload(const Trace *trace, Index process)
{
    Time first_unload = NEVER, last_build = 0;
    FOR_EACH (call, trace->calls) {
        if (call->kind != CCT_CALL_OTHER || call_process(trace, call) != process)
            continue;
        if (call_is(trace, call, CALL_UNLOADS_CODE))
            first_unload = min_of(first_unload, call->start);
        if (call_is(trace, call, CALL_INSTANTIATES_GRAPH | CALL_UPDATES_GRAPH))
            last_build = max_of(last_build, call->start);
    }
    return first_unload < last_build;
}

void unseen_warn(const Unseen *unseen, Trace *trace, Index process)
{
    Words refused = {0}, too_new = {0};
    list_refused(unseen, trace, &refused);
    if (unseen->cupti_version && unseen->cupti_version < CUPTI_13_0)
        list_too_new(unseen, trace, process, &too_new);
    Text path = trace->processes.items[process].path;
    if (refused.text)
        trace_warn(trace, "%s: CUPTI refused to report: %s. A wait for these may be blamed on something else",
                   trace_text(trace, path), refused.text);
    if (too_new.text)
        trace_warn(trace, "%s: its CUPTI is too old to report: %s", trace_text(trace, path), too_new.text);
    if (unseen->cupti_version && unseen->cupti_version < CUPTI_13_4_UPDATE_1 &&
        builds_graphs_after_an_unload(trace, process))
        trace_warn(trace,
                   "%s: a kernel in a graph may have the name of one that was unloaded. CUPTI 13.5 gets them right",
                   trace_text(trace, path));
    if (unseen->whole_graphs)
        trace_warn(trace, "%s: graphs were recorded whole, and count as busy time only. --graphs kernels looks inside",
                   trace_text(trace, path));
    trace->incomplete |= refused.text != NULL;
    free(refused.text);
    free(too_new.text);
}
