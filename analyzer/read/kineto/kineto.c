/* Walks the file one event at a time, and finds its feet again after a damaged one. */
#include "read/kineto/kineto.h"

#include "read/kineto/events.h"

enum {
    MAX_EVENT_MIB = 32 /* an event with stacks and shapes has some kilobytes, and a header a few megabytes */
};

const Tracer kineto_tracer = {
    .native = {1500, 500, 0.15, 900},
    .in_framework = {2000, 500, 0.3, 20000},
    .starts_in_mid_run = true,
    .lacks_body_nodes = true,
    .how_to_get_gpu_work = "Record with ProfilerActivity.CUDA",
    .how_to_get_stacks = "Profile with with_stack=True, or record with ccshim run.",
    .lacks = "This trace lacks stream flags, hardware queues and the arguments of calls, which may account for what is "
             "unexplained. ccshim run records them.",
    .lacks_events =
        "This trace does not say which work each event wait is for. ccshim run records that, and so do some versions "
        "of torch.profiler with experimental_config=_ExperimentalConfig(enable_cuda_sync_events=True).",
    .lacks_graph_edges = TRACER_LACKS_GRAPH_EDGES,
};

typedef struct {
    Kineto kineto;
    Source *source;
    char *error;
    uint64_t repaired, skipped;
    bool is_cut, has_events;
} Walker;

/* The next character that is not white space, or -1 at the end. */
static int peek(Walker *walker)
{
    Source *source = walker->source;
    for (;;) {
        Scanner scanner = {.next = source->next, .end = source->end};
        int character = json_peek(&scanner);
        source->next += scanner.next - source->next;
        if (character >= 0 || !source_extend(source))
            return character;
    }
}

static bool read_further(Walker *walker)
{
    if (source_size(walker->source) <= (size_t)MAX_EVENT_MIB << 20)
        return source_extend(walker->source);
    if (!walker->error)
        walker->error = memory_printf("one event or value in it is past the limit of %d MiB", MAX_EVENT_MIB);
    return false;
}

static bool went_too_deep(Walker *walker, const Scanner *scanner)
{
    if (scanner->is_too_deep && !walker->error)
        walker->error = memory_printf("its nesting is past the limit of %d levels", JSON_MAX_NESTING);
    return scanner->is_too_deep;
}

static bool take_event(Walker *walker, Scanner *scanner)
{
    Event event;
    event.present = 0;
    if (!json_scan_object(scanner, kineto_note_member, &event))
        return false;
    int after = json_peek(scanner);
    if (after != ',' && after != ']' && after != '{' &&
        (after >= 0 || !(scanner->is_lenient || walker->source->is_exhausted)))
        return false;
    kineto_add_event(&walker->kineto, &event);
    walker->repaired += scanner->was_damaged || scanner->is_lenient;
    walker->source->next += scanner->next - walker->source->next;
    return true;
}

/* Looks no further than the next event, so that this one cannot swallow it. */
static void take_damaged_event(Walker *walker)
{
    Source *source = walker->source;
    const char *next_event;
    while (!(next_event = json_find_event(source->next + 1, source->end)) && read_further(walker))
        continue;
    Scanner scanner = {.next = source->next, .end = next_event ? next_event : source->end, .is_lenient = true};
    if (take_event(walker, &scanner) || went_too_deep(walker, &scanner))
        return;
    walker->skipped += next_event != NULL;
    source->next += scanner.end - source->next;
}

static void walk_events(Walker *walker)
{
    Source *source = walker->source;
    walker->has_events = true;
    source->next++;
    for (int first; !walker->error && (first = peek(walker)) != ']';) {
        if (first < 0) {
            walker->is_cut = true;
            return;
        }
        Scanner scanner = {.next = source->next, .end = source->end};
        Span ignored;
        if (first == ',')
            source->next++;
        else if (first != '{' && json_scan_value(&scanner, &ignored) &&
                 (json_peek(&scanner) == ',' || json_peek(&scanner) == ']'))
            source->next += scanner.next - source->next;
        else if (!(first == '{' && take_event(walker, &scanner)) && !went_too_deep(walker, &scanner) &&
                 !(scanner.next == source->end && read_further(walker)))
            take_damaged_event(walker);
    }
    source->next += !walker->error;
}

/* False if the text is no member. Stops before the events' array. */
static bool take_member(Walker *walker, bool is_lenient, bool *at_events)
{
    Source *source = walker->source;
    for (;;) {
        Scanner scanner = {.next = source->next, .end = source->end, .is_lenient = is_lenient};
        Span key, value;
        bool has_key = json_scan_key(&scanner, &key);
        *at_events = has_key && SPAN_IS(key, "traceEvents") && json_peek(&scanner) == '[';
        if (*at_events || (has_key && json_scan_value(&scanner, &value) &&
                           (json_peek(&scanner) == ',' || json_peek(&scanner) == '}'))) {
            if (!*at_events)
                kineto_add_header(&walker->kineto, key, value);
            walker->repaired += scanner.was_damaged || is_lenient;
            source->next += scanner.next - source->next;
            return true;
        }
        if (went_too_deep(walker, &scanner) || scanner.next < source->end || !read_further(walker))
            return false;
    }
}

static void walk_members(Walker *walker)
{
    Source *source = walker->source;
    source->next++;
    for (int first; !walker->error && (first = peek(walker)) != '}';) {
        bool at_events = false;
        if (first == ',') {
            source->next++;
        } else if (first < 0 || (!take_member(walker, false, &at_events) && !take_member(walker, true, &at_events))) {
            walker->is_cut = true;
            return;
        } else if (at_events) {
            walk_events(walker);
        }
    }
}

static char *conclude(Walker *walker)
{
    Trace *trace = walker->kineto.import.trace;
    const char *path = trace_text(trace, walker->kineto.import.model.path);
    bool is_cut = walker->is_cut || walker->source->damage;
    if (!is_cut && !walker->kineto.events)
        return memory_printf(walker->has_events ? "it is JSON with no trace events in it"
                                                : "it is JSON, but not a trace: it has no traceEvents");
    char *error = kineto_finish(&walker->kineto);
    if (error && is_cut && !walker->kineto.import.ops.count) {
        free(error);
        return memory_printf("it is cut short or damaged before any GPU work, or is not a trace");
    }
    if (error)
        return error;
    if (is_cut)
        trace_warn(trace, "%s is cut short; using its %s", path,
                   units_counted(walker->kineto.events, "whole event").text);
    if (walker->repaired || walker->skipped)
        trace_warn(trace, "%s is not valid JSON: mended %s, and left out %s", path,
                   units_counted(walker->repaired, "event").text, units_count(walker->skipped).text);
    trace->incomplete |= is_cut || walker->skipped;
    return NULL;
}

char *kineto_read(Trace *trace, const char *path, Source *source)
{
    Walker walker = {.kineto = {.import = import_begin(trace, path, &kineto_tracer)}, .source = source};
    int first = peek(&walker);
    if (first == '[')
        walk_events(&walker);
    else if (first == '{')
        walk_members(&walker);
    if (!walker.error && !source->error)
        walker.error = first < 0 ? memory_printf("the file is empty, but for white space") : conclude(&walker);
    kineto_free(&walker.kineto);
    return walker.error;
}
