/* A job's ranks and their merged findings, as JSON. */
#include "answer/job_words.h"
#include "render/json/hangs.h"
#include "render/json/json.h"

static void replace_integer(cJSON *object, const char *key, int64_t value)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    tree_add_integer(object, key, value);
}

static void replace(cJSON *object, const char *key, cJSON *value)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    cJSON_AddItemToObject(object, key, value);
}

static cJSON *text_or_null(const Job *job, Text text)
{
    return text ? cJSON_CreateString(job_text(job, text)) : cJSON_CreateNull();
}

static cJSON *site_of(const Job *job, Text file, int64_t line)
{
    cJSON *site = file ? cJSON_CreateObject() : cJSON_CreateNull();
    if (file) {
        tree_add_text(site, "file", job_text(job, file));
        tree_add_known(site, "line", line, line);
    }
    return site;
}

/* It has the keys of the late rank's own finding, if there is one. */
static void describe_straggler(cJSON *object, const Job *job, const JobFinding *finding)
{
    static const char *const unknown[] = {"device", "kernel", "blocker", "range", "host"};
    const struct {
        const char *key;
        Text text;
    } texts[] = {{"cause", finding->cause},  {"detail", finding->detail}, {"confidence", finding->confidence},
                 {"key", finding->key},      {"title", finding->title},   {"evidence", finding->evidence},
                 {"advice", finding->advice}};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        replace(object, texts[i].key, text_or_null(job, texts[i].text));
    if (finding->record)
        return;
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        cJSON_AddNullToObject(object, unknown[i]);
    cJSON_AddItemToObject(object, "site", site_of(job, finding->file, finding->line));
    cJSON_AddItemToObject(object, "cures", cJSON_CreateStringArray((const char *[]){"balance"}, 1));
    tree_add_text(object, "basis", basis_name(BASIS_DECLARED));
}

static void replace_shares(cJSON *object, const JobFinding *finding)
{
    bool is_jobs = finding->cure || finding->is_straggler;
    double sure = finding->sure_share >= finding->best_share ? finding->job_share
                                                             : lesser(finding->sure_share, finding->job_share);
    replace(object, "gain_share", cJSON_CreateNumber(is_jobs ? finding->job_share : finding->best_share));
    replace(object, "sure_gain_share", cJSON_CreateNumber(is_jobs ? sure : finding->sure_share));
    replace(object, "job_gain_share", is_jobs ? cJSON_CreateNumber(finding->job_share) : cJSON_CreateNull());
    replace(object, "rank_gain_share", cJSON_CreateNumber(finding->best_share));
    replace(object, "rank_sure_gain_share", cJSON_CreateNumber(finding->sure_share));
}

cJSON *render_job_finding(const Job *job, const JobFinding *finding)
{
    cJSON *object = finding->record ? cJSON_Parse(job_text(job, finding->record)) : cJSON_CreateObject();
    if (finding->is_straggler)
        describe_straggler(object, job, finding);
    replace_shares(object, finding);
    replace_integer(object, "number", finding - job->findings.items + 1);
    replace_integer(object, "count", finding->count);
    replace_integer(object, "ns", finding->ns);
    replace_integer(object, "gain_ns", finding->gain);
    replace_integer(object, "sure_gain_ns", finding->sure_gain);
    replace_integer(object, "best_gain_ns", finding->best_gain);
    replace_integer(object, "gpus", finding->gpus);
    cJSON_DeleteItemFromObjectCaseSensitive(object, "needs_independence");
    cJSON_AddBoolToObject(object, "needs_independence", finding->gain > finding->sure_gain);
    return object;
}

static cJSON *append_rank(cJSON *array, const Job *job, Index place)
{
    const JobRank *rank = &job->ranks.items[place];
    cJSON *object = tree_append(array);
    tree_add_known(object, "rank", rank->rank >= 0, rank->rank);
    tree_add_text(object, "host", job_text(job, rank->host));
    return object;
}

static void add_ranks_across(cJSON *object, const Job *job)
{
    const Across *across = &job->across;
    cJSON *array = cJSON_AddArrayToObject(object, "late");
    FOR_EACH (late, across->late) {
        cJSON *entry = append_rank(array, job, late->rank);
        tree_add_text(entry, "reason", job_words_reason_name(late->reason));
        tree_add_integer(entry, "late_ns", late->late_by);
        cJSON_AddNumberToObject(entry, "step_share", late->step_share);
        tree_add_text(entry, "state", job_text(job, late->state));
        tree_add_text(entry, "chore", job_text(job, late->chore));
        tree_add_text(entry, "name", job_text(job, late->name));
        cJSON_AddItemToObject(entry, "site", site_of(job, late->file, late->line));
        tree_add_text(entry, "text", job_text(job, late->text));
    }
    array = cJSON_AddArrayToObject(object, "missing_ranks");
    FOR_EACH (rank, across->missing)
        cJSON_AddItemToArray(array, tree_integer(*rank));
    array = cJSON_AddArrayToObject(object, "clocks");
    for (Index i = 0; across->is_matched && i < job->ranks.count; i++) {
        if (!across->ranks[i].is_matched)
            continue;
        cJSON *entry = append_rank(array, job, i);
        tree_add_integer(entry, "offset_ns", across->ranks[i].clock_offset);
        tree_add_integer(entry, "waiting_ns", across->ranks[i].waiting);
        tree_add_integer(entry, "moving_ns", across->ranks[i].moving);
    }
}

static void add_traffic(cJSON *array, const TrafficRow *row)
{
    cJSON *entry = tree_append(array);
    tree_add_text(entry, "kind", collective_kind_name(row->kind));
    tree_add_known(entry, "bytes", row->bytes, (int64_t)row->bytes);
    tree_add_integer(entry, "ranks", row->ranks);
    tree_add_integer(entry, "count", (int64_t)row->count);
    tree_add_integer(entry, "waiting_ns", row->waiting);
    tree_add_integer(entry, "moving_ns", row->moving);
    tree_add_known(entry, "bus_bytes_per_s", row->bus_bandwidth > 0,
                   (int64_t)lesser(row->bus_bandwidth, (double)NEVER));
    cJSON_AddNumberToObject(entry, "hidden_share", row->hidden_share);
}

static cJSON *render_across(const Job *job)
{
    static const char *const changes[JOB_CHANGES] = {"balanced", "faster_network", "early_collectives"};
    const Across *across = &job->across;
    if (!job->sketches.count)
        return cJSON_CreateNull();
    cJSON *object = cJSON_CreateObject();
    cJSON_AddBoolToObject(object, "matched", across->is_matched);
    tree_add_text(object, "confidence", across->is_inferred || !across->is_matched ? "inferred" : "observed");
    cJSON_AddBoolToObject(object, "has_steps", across->has_steps);
    cJSON_AddBoolToObject(object, "takes_turns", across->takes_turns);
    tree_add_integer(object, "steps", (int64_t)across->steps.count);
    tree_add_integer(object, "step_ns", across->step);
    tree_add_integer(object, "replayed_step_ns", across->replayed_step);
    tree_add_integer(object, "untraced_step_ns", across->untraced_step);
    cJSON_AddNumberToObject(object, "waiting_share", across->waiting_share);
    cJSON_AddNumberToObject(object, "moving_share", across->moving_share);
    cJSON_AddNumberToObject(object, "hidden_share", across->hidden_share);
    tree_add_integer(object, "slowed_compute_ns", across->slowed);
    cJSON_AddBoolToObject(object, "rotates", across->rotates);
    cJSON *gains = cJSON_AddObjectToObject(object, "gains"), *traffic = cJSON_AddArrayToObject(object, "traffic");
    for (JobChange change = 0; change < JOB_CHANGES; change++)
        cJSON_AddNumberToObject(gains, changes[change], across->gains[change]);
    FOR_EACH (row, across->traffic)
        add_traffic(traffic, row);
    add_ranks_across(object, job);
    return object;
}

/* `texts` is NULL for all of `strings`. */
static void write_sketch(JsonWriter *writer, bool is_first, const char *packed, const Strings *strings,
                         const Indices *texts)
{
    json_integer(writer, is_first ? ",\n\t\"sketches\":\t[\n{\"version\":" : ",\n{\"version\":", SKETCH_VERSION);
    json_raw(writer, ",\"texts\":[");
    for (Index i = 0; i < (texts ? texts->count : strings->texts.count); i++)
        json_string(writer, i ? "," : "", strings_get(strings, texts ? texts->items[i] : i + 1));
    json_string(writer, "],\"packed\":", packed);
    json_raw(writer, "}");
}

void render_sketches(JsonWriter *writer, const PackedSketches *sketches)
{
    FOR_EACH (sketch, *sketches)
        write_sketch(writer, sketch == sketches->items, sketch->packed, &sketch->texts, NULL);
    json_raw(writer, sketches->count ? "]" : "");
}

cJSON *render_tree_of_job(const Job *job, const char *headline)
{
    cJSON *report = tree_new();
    tree_add_integer(report, "schema", 1);
    cJSON_AddBoolToObject(report, "complete", !job->incomplete);
    cJSON_AddBoolToObject(report, "work_missing", job->work_missing);
    tree_add_integer(report, "lost_records", job->lost_records);
    tree_add_text(report, "headline", headline);
    cJSON *straggler = job->straggler ? cJSON_Parse(job_text(job, job->straggler->record)) : cJSON_CreateNull();
    if (job->straggler) {
        tree_add_integer(straggler, "others_wait_ns", job->straggler_wait);
        tree_add_text(straggler, "confidence",
                      job->straggler->communication_kernels && !job->across.is_inferred ? "observed" : "inferred");
    }
    cJSON_AddItemToObject(report, "straggler", straggler);
    cJSON_AddItemToObject(report, "job", render_across(job));
    cJSON *array = cJSON_AddArrayToObject(report, "warnings");
    FOR_EACH (warning, job->warnings)
        cJSON_AddItemToArray(array, cJSON_CreateString(job_text(job, *warning)));
    return report;
}

static void open_job(JsonWriter *writer, const Job *job)
{
    cJSON *report =
        render_tree_of_job(job, job->hangs.count ? job->hangs.items[0].text : job_text(job, job->conclusion));
    cJSON *array = cJSON_AddArrayToObject(report, "ranks");
    FOR_EACH (rank, job->ranks)
        cJSON_AddItemToArray(array, cJSON_CreateRaw(job_text(job, rank->record)));
    array = cJSON_AddArrayToObject(report, "devices");
    FOR_EACH (device, job->devices)
        cJSON_AddItemToArray(array, cJSON_CreateRaw(job_text(job, *device)));
    render_hangs_json(report, &job->standings, &job->hangs);
    array = cJSON_AddArrayToObject(report, "stuck");
    FOR_EACH (call, job->stuck)
        cJSON_AddItemToArray(array, cJSON_CreateRaw(job_text(job, call->record)));
    array = cJSON_AddArrayToObject(report, "findings");
    FOR_EACH (finding, job->findings)
        cJSON_AddItemToArray(array, render_job_finding(job, finding));
    tree_write_open(writer, report);
}

void render_job_json(JsonWriter *writer, const Job *job)
{
    open_job(writer, job);
    json_raw(writer, "\n}\n");
}

void render_job_to_merge(JsonWriter *writer, const Job *job)
{
    open_job(writer, job);
    FOR_EACH (sketch, job->sketches)
        write_sketch(writer, sketch == job->sketches.items, sketch->packed, &job->strings, &sketch->texts);
    json_raw(writer, job->sketches.count ? "]\n}\n" : "\n}\n");
}
