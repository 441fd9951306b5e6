#include "cli/common/job_input.h"

#include "answer/merge.h"
#include "cli/common/meter.h"
#include "read/names.h"
#include "read/summaries.h"

typedef struct {
    char *json; /* NULL for a bad file */
    size_t size;
    bool has_sketch;
    Index group; /* the first trace that it shared a GPU with, or itself */
} Single;

typedef struct {
    Text uuid;
    Interval time;
    Index trace;
} GpuUse;

typedef struct {
    Job *job;
    Single *singles;
    ARRAY(GpuUse) uses;
    Map fingerprints;
} Gatherer;

void job_input_leave_out(Job *job, const char *path, char *error)
{
    char *text = memory_printf("left out %s: %s", path, error);
    ARRAY_ADD(job->warnings, strings_take(&job->strings, names_one_line(text, strlen(text))));
    job->incomplete = true;
    free(text);
    free(error);
}

static void keep_report(Single *single, const Report *report)
{
    FILE *file = open_memstream(&single->json, &single->size);
    if (!file)
        memory_exhausted();
    JsonWriter writer = {.sink = json_to_file, .context = file};
    render_report_json(&writer, report, false);
    if (!json_flush(&writer) || fclose(file) != 0)
        memory_exhausted();
}

static void join_groups(Gatherer *gatherer, Index a, Index b, Index last)
{
    Index from = (Index)max_of(gatherer->singles[a].group, gatherer->singles[b].group);
    Index to = (Index)min_of(gatherer->singles[a].group, gatherer->singles[b].group);
    for (Index i = 0; i <= last; i++)
        if (gatherer->singles[i].group == from)
            gatherer->singles[i].group = to;
}

static void note_gpus(Gatherer *gatherer, const Trace *trace, Index index)
{
    FOR_EACH (device, trace->devices) {
        const Gpu *gpu = &trace->gpus.items[device->gpu];
        if (!device->uuid || gpu->first_op == gpu->end_op)
            continue;
        GpuUse use = {strings_add(&gatherer->job->strings, trace_text(trace, device->uuid)),
                      {trace->ops.items[gpu->first_op].start, trace->ops.items[gpu->end_op - 1].end},
                      index};
        FOR_EACH (other, gatherer->uses)
            if (other->uuid == use.uuid && other->time.start < use.time.end && use.time.start < other->time.end)
                join_groups(gatherer, other->trace, index, index);
        ARRAY_ADD(gatherer->uses, use);
    }
}

/* Other tools' traces have no id by which the job would know one that it has. */
static char *refuse_repeat(Gatherer *gatherer, const Trace *trace)
{
    uint64_t fingerprint = trace->processes.count ? trace->processes.items[0].fingerprint : 0;
    Index *seen = map_slot(&gatherer->fingerprints, KEY(fingerprint));
    bool is_repeat = fingerprint && *seen != NONE;
    *seen = 0;
    return is_repeat ? memory_printf("this recording is named twice") : NULL;
}

static void add_group(Gatherer *gatherer, const Paths *paths, Index first, const Selection *selection,
                      PathGroups *groups)
{
    Paths members = {0};
    for (Index i = first; i < paths->count; i++)
        if (gatherer->singles[i].json && gatherer->singles[i].group == first)
            ARRAY_ADD(members, paths->items[i]);
    Input input = {0};
    char *error = members.count > 1 ? input_read(&input, &members, selection) : NULL;
    bool together = members.count > 1 && !error;
    Single shared = {0};
    if (together)
        keep_report(&shared, &input.report);
    input_free(&input);
    free(error);
    if (members.count)
        ARRAY_ADD(*groups, members);

    bool communicates = false;
    for (Index i = first; i < paths->count; i++)
        communicates |= gatherer->singles[i].group == first && gatherer->singles[i].has_sketch;
    if (together && (error = reports_add_text(gatherer->job, shared.json, shared.size,
                                              communicates ? REPORT_SHARED : REPORT_WHOLE))) {
        job_input_leave_out(gatherer->job, paths->items[first], error);
        communicates = false;
    }
    free(shared.json);
    for (Index i = first; i < paths->count && (!together || communicates); i++) {
        Single *single = &gatherer->singles[i];
        if (single->json && single->group == first &&
            (error = reports_add_text(gatherer->job, single->json, single->size, together ? REPORT_OWN : REPORT_WHOLE)))
            job_input_leave_out(gatherer->job, paths->items[i], error);
    }
}

PathGroups job_input_add_traces(Job *job, Paths *paths, const Selection *selection, const RankVisitor *visitor)
{
    meter_start();
    Gatherer gatherer = {.job = job, .singles = memory_new(paths->count, sizeof(Single))};
    for (Index i = 0; i < paths->count; i++) {
        gatherer.singles[i].group = i;
        Input input;
        char *error = input_read(&input, &(Paths){paths->items + i, 1, 1}, selection);
        error = error ? error : refuse_repeat(&gatherer, &input.trace);
        if (error) {
            size_t named = strlen(paths->items[i]);
            bool names_it = strncmp(error, paths->items[i], named) == 0 && error[named] == ':';
            job_input_leave_out(job, paths->items[i],
                                memory_printf("%s", error + (names_it ? named + strlen(": ") : 0)));
            free(error);
        } else {
            if (visitor)
                visitor->sketch(visitor->context, &input.report);
            else
                report_add_sketches(&input.report, NULL);
            gatherer.singles[i].has_sketch = input.report.sketches.count > 0;
            keep_report(&gatherer.singles[i], &input.report);
            note_gpus(&gatherer, &input.trace, i);
        }
        input_free(&input);
    }
    PathGroups groups = {0};
    for (Index i = 0; i < paths->count; i++)
        add_group(&gatherer, paths, i, selection, &groups);
    meter_stop();

    size_t kept = 0;
    for (size_t i = 0; i < paths->count; i++) {
        if (gatherer.singles[i].json)
            paths->items[kept++] = paths->items[i];
        else
            free(paths->items[i]);
        free(gatherer.singles[i].json);
    }
    paths->count = kept;
    free(gatherer.singles);
    free(gatherer.uses.items);
    map_free(&gatherer.fingerprints);
    return groups;
}

int job_input_conclude(Job *job)
{
    FOR_EACH (warning, job->warnings)
        cli_warn(job_text(job, *warning));
    if (!job->reports)
        return cli_fail("none of the files is of any use");
    Together together = job_conclude(job);
    together_free(&together);
    return 0;
}

void job_input_print(const Job *job, bool json, bool verbose)
{
    if (json)
        CLI_PRINT_JSON(render_job_to_merge, job);
    else
        CLI_PRINT(render_job, job, verbose);
}
