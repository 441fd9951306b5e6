#include "read/summaries.h"

#include "read/names.h"
#include "read/standings.h"
#include "read/stream.h"

#include <cjson/cJSON.h>

#define LARGEST 1e17 /* three years, and small enough to add up */

static const cJSON *member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static int64_t integer_or(const cJSON *object, const char *key, int64_t otherwise)
{
    const cJSON *item = member(object, key);
    return cJSON_IsNumber(item) && item->valuedouble >= 0 && item->valuedouble < LARGEST ? (int64_t)item->valuedouble
                                                                                         : otherwise;
}

static Text text_of(Job *job, const cJSON *item)
{
    const char *text = cJSON_GetStringValue(item);
    return text ? strings_take(&job->strings, names_one_line(text, strlen(text))) : 0;
}

static Text record_of(Job *job, const cJSON *object)
{
    char *json = cJSON_PrintUnformatted(object);
    if (!json)
        memory_exhausted();
    Text record = strings_take(&job->strings, names_one_line(json, strlen(json)));
    free(json);
    return record;
}

static void add_rank(Job *job, const cJSON *rank)
{
    JobRank row = {.rank = integer_or(rank, "rank", -1),
                   .pid = integer_or(rank, "pid", -1),
                   .device = integer_or(rank, "device", -1),
                   .identity = text_of(job, member(rank, "id")),
                   .host = text_of(job, member(rank, "host")),
                   .trace = text_of(job, member(rank, "trace")),
                   .top_cause = text_of(job, member(rank, "top_cause")),
                   .record = record_of(job, rank),
                   .kernels = integer_or(rank, "kernels", 0),
                   .communication_kernels = integer_or(rank, "communication_kernels", 0),
                   .span = integer_or(rank, "span_ns", 0),
                   .compute = integer_or(rank, "compute_ns", 0),
                   .communication = integer_or(rank, "communication_ns", 0)};
    if (row.identity)
        *map_slot(&job->identities, KEY(row.identity)) = 0;
    ARRAY_ADD(job->ranks, row);
    standings_read(&job->standings, rank);
}

/* The first reports had no ranks. */
static void add_device_as_rank(Job *job, const cJSON *device)
{
    cJSON *rank = cJSON_CreateObject();
    cJSON_AddNullToObject(rank, "rank");
    cJSON_AddNumberToObject(rank, "device", (double)integer_or(device, "id", 0));
    cJSON_AddNumberToObject(rank, "kernels", (double)integer_or(device, "kernels", 0));
    cJSON_AddNumberToObject(rank, "span_ns", (double)integer_or(device, "span_ns", 0));
    int64_t communication = integer_or(device, "communication_ns", 0);
    int64_t exposed = communication - integer_or(device, "communication_overlap_ns", 0);
    cJSON_AddNumberToObject(rank, "communication_ns", (double)communication);
    cJSON_AddNumberToObject(rank, "compute_ns", (double)(integer_or(device, "kernel_busy_ns", 0) - exposed));
    add_rank(job, rank);
    cJSON_Delete(rank);
}

/* A merged finding has the job's share under the usual key. */
static double share_in(const cJSON *finding, const char *merged_key, const char *key)
{
    const cJSON *share = member(finding, member(finding, merged_key) ? merged_key : key);
    return cJSON_IsNumber(share) ? lesser(1, greater(0, share->valuedouble)) : 0;
}

static void add_finding(Job *job, const cJSON *finding)
{
    const cJSON *site = member(finding, "site");
    const char *basis = cJSON_GetStringValue(member(finding, "basis"));
    Time gain = integer_or(finding, "gain_ns", 0);
    ARRAY_ADD(job->findings, {.key = text_of(job, member(finding, "key")),
                              .best_share = share_in(finding, "rank_gain_share", "gain_share"),
                              .sure_share = share_in(finding, "rank_sure_gain_share", "sure_gain_share"),
                              .is_guessed = basis && strcmp(basis, "guessed") == 0,
                              .cause = text_of(job, member(finding, "cause")),
                              .detail = text_of(job, member(finding, "detail")),
                              .confidence = text_of(job, member(finding, "confidence")),
                              .title = text_of(job, member(finding, "title")),
                              .evidence = text_of(job, member(finding, "evidence")),
                              .advice = text_of(job, member(finding, "advice")),
                              .file = text_of(job, member(site, "file")),
                              .record = record_of(job, finding),
                              .line = integer_or(site, "line", 0),
                              .count = integer_or(finding, "count", 0),
                              .gpus = integer_or(finding, "gpus", 1),
                              .ns = integer_or(finding, "ns", 0),
                              .gain = gain,
                              .sure_gain = integer_or(finding, "sure_gain_ns", 0),
                              .best_gain = integer_or(finding, "best_gain_ns", gain),
                              .report = job->reports,
                              .device = member(finding, "gpus") ? -1 : integer_or(finding, "device", 0)});
}

/* One that cannot be read costs its rank only the matching. */
static void add_sketch(Job *job, const cJSON *object)
{
    const char *packed = cJSON_GetStringValue(member(object, "packed"));
    Sketch sketch = {.packed = memory_printf("%s", packed ? packed : "")};
    const cJSON *text;
    cJSON_ArrayForEach (text, member(object, "texts"))
        ARRAY_ADD(sketch.texts, text_of(job, text));
    bool is_known = integer_or(object, "version", 0) == SKETCH_VERSION;
    if (is_known && sketch_unpack(&sketch)) {
        ARRAY_ADD(job->sketches, sketch);
        return;
    }
    char *warning = memory_printf("left out the collectives of process %s: their summary is %s",
                                  job_text(job, sketch.texts.count ? sketch.texts.items[0] : 0),
                                  is_known ? "damaged" : "of another version of ccshim");
    ARRAY_ADD(job->warnings, strings_take(&job->strings, warning));
    job->incomplete = true;
    sketch_free(&sketch);
}

static bool has_cause(const cJSON *finding, const char *name)
{
    const char *cause = cJSON_GetStringValue(member(finding, "cause"));
    return cause && strcmp(cause, name) == 0;
}

static char *refuse(Job *job, const cJSON *report)
{
    if (!cJSON_IsArray(member(report, "devices")) || !cJSON_IsArray(member(report, "findings")))
        return memory_printf("not a report, or cut short. Make one with: ccshim report TRACE --json");
    if (integer_or(report, "schema", 0) != 1)
        return memory_printf("its schema is not one that this ccshim reads. Upgrade ccshim.");
    const cJSON *rank;
    cJSON_ArrayForEach (rank, member(report, "ranks")) {
        Text identity = text_of(job, member(rank, "id"));
        if (identity && map_find(&job->identities, KEY(identity)) != NONE)
            return memory_printf("it holds a process that an earlier file has too (%s)", job_text(job, identity));
    }
    return NULL;
}

static void add_findings(Job *job, const cJSON *report, ReportPart part)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, member(report, "findings"))
        if (cJSON_IsObject(item) && !has_cause(item, "straggler") &&
            (part != REPORT_SHARED || has_cause(item, "time_slice")))
            add_finding(job, item);
    cJSON_ArrayForEach (item, member(report, "sketches"))
        add_sketch(job, item);
    job->reports++;
}

static void add_report(Job *job, cJSON *report)
{
    cJSON *item;
    cJSON_ArrayForEach (item, member(report, "ranks"))
        if (cJSON_IsObject(item))
            add_rank(job, item);
    cJSON_ArrayForEach (item, member(report, "devices")) {
        if (!member(report, "ranks"))
            add_device_as_rank(job, item);
        cJSON_DeleteItemFromObjectCaseSensitive(item, "streams");
        cJSON_DeleteItemFromObjectCaseSensitive(item, "stream_overlap_ns");
        ARRAY_ADD(job->devices, record_of(job, item));
    }
    cJSON_ArrayForEach (item, member(report, "stuck"))
        ARRAY_ADD(job->stuck, {text_of(job, member(item, "text")), record_of(job, item)});
    cJSON_ArrayForEach (item, member(report, "warnings"))
        ARRAY_ADD(job->warnings, text_of(job, item));
    job->incomplete |= !cJSON_IsTrue(member(report, "complete"));
    job->work_missing |= cJSON_IsTrue(member(report, "work_missing"));
    time_add(&job->lost_records, integer_or(report, "lost_records", 0));
}

char *reports_add_text(Job *job, const char *json, size_t size, ReportPart part)
{
    cJSON *report = cJSON_ParseWithLength(json, size);
    char *error = part == REPORT_OWN ? NULL : refuse(job, report);
    if (!error && part != REPORT_OWN)
        add_report(job, report);
    if (!error)
        add_findings(job, report, part);
    cJSON_Delete(report);
    return error;
}

char *reports_add_file(Job *job, const Location *location)
{
    Source source;
    source_open(&source, location);
    while (source_extend(&source))
        continue;
    char *error = source.error            ? memory_printf("%s", source.error)
                  : source.damage         ? memory_printf("it is packed, and cut short or damaged (%s)", source.damage)
                  : !source_size(&source) ? memory_printf("the file is empty")
                                          : reports_add_text(job, source.next, source_size(&source), REPORT_WHOLE);
    source_close(&source);
    return error;
}
