#include "answer/notes.h"

#include "base/words.h"

enum {
    NAMES_LISTED = 4 /* of unfinished work: what fits two lines */
};

char *notes_of_stuck_call(const Trace *trace, const StuckCall *stuck)
{
    const Call *call = &trace->calls.items[stuck->call];
    Words words = {0};
    words_add(&words, "Thread %u of pid %u had been in %s for %s when the trace was last written",
              trace->threads.items[call->thread].id, trace->processes.items[call_process(trace, call)].pid,
              trace_text(trace, call->name), units_time(call->end - call->start).text);
    if (stuck->stream != NONE)
        words_add(&words, ", waiting for stream %u", trace->streams.items[stuck->stream].id);
    words_add(&words,
              stuck->work.count ? ". Work with no recorded end, oldest first:" : ". All recorded work had ended");
    for (size_t i = 0; i < stuck->work.count && i < NAMES_LISTED; i++) {
        words_add(&words, "%s %s", i ? "," : "", trace_text(trace, stuck->work.items[i].name));
        if (stuck->work.items[i].count > 1)
            words_add(&words, " (%s times)", units_count(stuck->work.items[i].count).text);
    }
    words_add(&words, stuck->work.count > NAMES_LISTED ? " and more." : ".");
    if (stuck->work.count > 1)
        words_sentence(&words, "Some of it may have ended: CUPTI holds records back behind an unfinished one.");
    return words_take(&words);
}

static const char *remedy_for(const Tracer *tracer, bool lacks_events, bool lacks_graph_edges)
{
    if (lacks_events && tracer->lacks_events)
        return tracer->lacks_events;
    return lacks_graph_edges && tracer->lacks_graph_edges ? tracer->lacks_graph_edges : tracer->lacks;
}

const char *notes_of_source(const Schedule *schedule)
{
    const Trace *trace = schedule->trace;
    const Tracer *tracer = NULL;
    bool lacks_events = false, lacks_graph_edges = false, lacks_optix = false, missed_a_graph = false;
    for (Index i = 0; i < trace->ops.count; i++) {
        const Verdict *verdict = &schedule->verdicts[i];
        const Tracer *own = op_process(trace, trace_op(schedule->trace, i))->other_tracer;
        if (op_signature(trace, trace_op(trace, i))->is_optix) {
            lacks_optix |= verdict->reason.cause == CAUSE_UNEXPLAINED;
            continue;
        }
        missed_a_graph |= verdict->is_of_missed_graph;
        if (!own || (verdict->reason.cause != CAUSE_UNEXPLAINED && !verdict->order_is_inferred))
            continue;
        tracer = own;
        lacks_events |= verdict->follows_blind_wait;
        lacks_graph_edges |= verdict->reason.cause == CAUSE_GRAPH_EDGE;
    }
    if (lacks_optix && !tracer)
        return "CUPTI gives no tool the call or the shape of an OptiX launch, which may account for what is "
               "unexplained.";
    if (missed_a_graph && !tracer)
        return "A graph was made while nothing was being recorded, so its edges are inferred. --keep-last and --delay "
               "record them.";
    return tracer ? remedy_for(tracer, lacks_events, lacks_graph_edges) : NULL;
}

char *notes_of_blind_spots(const Trace *trace)
{
    /* The findings that it matters to say that sampling was off, or that native code has no stack. */
    static const char *const forms[CCT_BLIND_KINDS][2] = {
        [CCT_BLIND_PYTHON_VERSION] = {"Python ",
                                      " is not one whose frames ccshim knows, so no script lines were recorded."},
        [CCT_BLIND_PROC] = {"Reading ", " was denied, so the reasons for the host's waits were not seen."},
        [CCT_BLIND_MEMORY] = {"process_vm_readv was denied, so gaps on the host have no lines."},
    };
    Words words = {0};
    for (size_t kind = 0; kind < CCT_BLIND_KINDS; kind++) {
        const Process *process = trace->processes.items, *end = process + trace->processes.count;
        while (process < end && !process->is_blind[kind])
            process++;
        if (process < end && forms[kind][0])
            words_sentence(&words, "%s%s%s", forms[kind][0],
                           forms[kind][1] ? trace_text(trace, process->blind_details[kind]) : "",
                           forms[kind][1] ? forms[kind][1] : "");
    }
    return words_take(&words);
}
