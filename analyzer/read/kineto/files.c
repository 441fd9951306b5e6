/* Tells a profiler's JSON from other JSON, our own included. */
#include "read/format.h"
#include "read/kineto/kineto.h"

#define BYTE_ORDER_MARK "\357\273\277"
#define OUR_TIMELINE "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{\"ph\":\"M\","

enum {
    HEAD_BYTES = 256 /* within which a report says what it is */
};

/* Steps over a byte-order mark. White space alone may be the start of JSON too. */
static bool begins_as_json(const char *path, Source *source)
{
    (void)path;
    source->next += source_begins_with(source, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    const char *first = source->next + strspn(source->next, " \t\r\n");
    return *first == '{' || *first == '[' || first == source->end;
}

/* PyTorch's own wording marks even a file too damaged to read. Failing that, every trace event has a phase, whatever
 * the file's layout and however long its header. */
static bool may_be_json_trace(Source *source)
{
    if (source_begins_with(source, OUR_TIMELINE))
        return false;
    return strstr(source->next, "\"schemaVersion\"") || strstr(source->next, "\"cat\": \"") ||
           (begins_as_json(NULL, source) && source_find_any(source, (const char *const[]){"\"ph\"", NULL}));
}

/* Whether it breaks off before it could say what it is. */
static bool is_stub(const Source *source)
{
    const char *last = source->end;
    while (last > source->next && strchr(" \t\r\n", last[-1]))
        last--;
    return source_size(source) < HEAD_BYTES && (last == source->next || !strchr("}]", last[-1]));
}

static Content survey_json(Source *source)
{
    static const char report_word[] = "\"lost_records\"";
    static const char *const words[] = {
        "\"traceEvents\"", "\"deviceProperties\"", "\"ph\": \"X\"", "\"ph\":\"X\"", report_word, NULL};
    Content nameless = is_stub(source) ? CONTENT_EMPTY : CONTENT_OTHER;
    const char *found = source_begins_with(source, OUR_TIMELINE) ? NULL : source_find_any(source, words);
    return !found ? nameless : found == report_word ? CONTENT_REPORT : CONTENT_TRACE;
}

const Format kineto_format = {begins_as_json, kineto_read, survey_json, may_be_json_trace};
