#include "cli/common/input.h"

#include "answer/data.h"
#include "base/progress.h"
#include "base/words.h"
#include "cli/common/meter.h"
#include "read/formats.h"
#include "trace/link.h"

#include <ccshim/settings.h>

enum {
    NAMES_LISTED = 8,       /* of ranges: enough to show the pattern, in an error of a few lines */
    LISTED_NAME_LENGTH = 60 /* bytes: frameworks put whole signatures in names */
};

int input_option(int option, char **argv, Selection *selection)
{
    uint64_t number;
    switch (option) {
    case OPTION_FROM:
    case OPTION_TO:
        if (!units_parse_time(optarg, option == OPTION_FROM ? &selection->from : &selection->to))
            return cli_fail("'%s' is not " SETTING_TIME_EXAMPLES, optarg);
        return selection->from < selection->to ? 0 : cli_fail("--from must come before --to");
    case OPTION_RANGE:
        selection->range = optarg;
        return 0;
    case OPTION_STEP:
        if (!cli_parse_count(optarg, INT32_MAX, &number) || !number)
            return cli_fail("--step takes a step's number, from 1, not '%s'", optarg);
        selection->step = (Index)number;
        return 0;
    case OPTION_DEVICE:
        if (!cli_parse_count(optarg, UINT32_MAX, &number))
            return cli_fail("--device takes a GPU's number, not '%s'", optarg);
        selection->device = (int64_t)number;
        return 0;
    default:
        return cli_bad_option(option, argv);
    }
}

static char *check_range(const Trace *trace, const char *wanted)
{
    Words names = {0};
    Map listed = {0};
    size_t count = 0;
    bool found = false;
    FOR_EACH (range, trace->ranges) {
        found |= strcmp(trace_text(trace, range->name), wanted) == 0;
        Index *seen = count <= NAMES_LISTED ? map_slot(&listed, KEY(range->name)) : NULL;
        if (seen && *seen == NONE) {
            words_add(&names, count < NAMES_LISTED ? "%s'%.*s'" : "%sand more", count ? ", " : "",
                      WORDS_CUT(trace_text(trace, range->name), LISTED_NAME_LENGTH));
            *seen = (Index)count++;
        }
    }
    char *error = found ? NULL
                        : memory_printf("no NVTX range or annotation is named '%s'. The trace has %s.", wanted,
                                        count ? names.text : "none");
    map_free(&listed);
    free(names.text);
    return error;
}

static char *refuse_empty_selection(const Selected *selected, const Selection *selection)
{
    const Trace *trace = selected->trace;
    Words words = {0};
    words_add(&words, "no GPU work lies in what you selected.");
    FOR_EACH (gpu, trace->gpus) {
        Time end = LONG_AGO;
        for (Index i = gpu->first_op; i < gpu->end_op; i++)
            end = max_of(end, trace->ops.items[i].end);
        if (end > LONG_AGO)
            words_sentence(&words, "GPU %u worked from %.6fs to %.6fs.", gpu->id,
                           share_of(trace->ops.items[gpu->first_op].start - trace->origin, SECOND),
                           share_of(end - trace->origin, SECOND));
        size_t steps = selected->gpus[gpu - trace->gpus.items].steps.all.count;
        if (end > LONG_AGO && selection->step)
            words_sentence(&words, "It has %s.", steps ? units_counted(steps, "step").text : "no steps");
    }
    return words_take(&words);
}

/* Launches that a wait has proved done, in a recording that ended well, and yet no kernel. */
static char *refuse_missing_kernels(const Trace *trace)
{
    FOR_EACH (op, trace->ops)
        if (op->is_kernel)
            return NULL;
    bool launched = false;
    FOR_EACH (call, trace->calls) {
        const Process *process = &trace->processes.items[call_process(trace, call)];
        launched |= call->kind == CCT_CALL_LAUNCH && process->holes.count && !process->last_word;
        if (launched && !call->failed && call->kind == CCT_CALL_DEVICE_SYNC && !(call->flags & CCT_FLAG_UNFINISHED))
            return memory_printf("%s: kernels ran, but CUPTI timed none. Another profiler may have had it, or the "
                                 "GPU's memory was full. Run: ccshim doctor",
                                 trace_text(trace, process->path));
    }
    return NULL;
}

static char *take_data_alone(Input *input, const Selection *selection)
{
    const char *path = trace_text(&input->data_trace, input->data_trace.processes.items[0].path);
    if (!selection->takes_data_alone)
        return memory_printf("%s: a data run has no times. Name a timed run too, as in: app.cctrace app.data", path);
    if (selection->from || selection->to != NEVER || selection->range || selection->step || selection->device >= 0)
        return memory_printf("%s: a data run is judged whole. To select from it, name a timed run too.", path);
    input->report = report_of_data(input->data);
    return NULL;
}

/* A mismatch is an error if it leaves nothing joined. */
static char *check_join(Input *input)
{
    char *mismatch = data_mismatch_text(input->report.flow);
    if (!mismatch || !input->report.flow->join.found)
        return mismatch;
    trace_warn(&input->trace, "%.*s", (int)strlen(mismatch) - 1, mismatch);
    free(mismatch);
    return NULL;
}

static char *read_and_analyse(Input *input, const Paths *paths, const Selection *selection)
{
    Trace *trace = &input->trace;
    *input = (Input){0};
    FOR_EACH (path, *paths) {
        Location location = paths_locate(*path);
        char *cause = formats_read_either(trace, &input->data_trace, &location),
             *error = cause ? memory_printf("%s: %s", *path, cause) : NULL;
        free(cause);
        if (error)
            return error;
        if (paths_damage_after(*path)) {
            trace_warn(trace, "%s", paths_damage_after(*path));
            trace->incomplete = true;
        }
    }
    progress_begin("analysing", 0);
    if (input->data_trace.processes.count) {
        trace_link(&input->data_trace);
        input->data = data_run_new(&input->data_trace);
        FOR_EACH (warning, input->data_trace.warnings)
            trace_warn(trace, "%s", trace_text(&input->data_trace, *warning));
        if (!trace->processes.count)
            return take_data_alone(input, selection);
    }
    trace_link(trace);
    char *error = refuse_missing_kernels(trace);
    if (error || (selection->range && (error = check_range(trace, selection->range))))
        return error;

    input->report = report_with_data(trace, selection, input->data);
    if (input->data && (error = check_join(input)))
        return error;
    bool anything_selected = !trace->ops.count;
    for (size_t i = 0; i < trace->gpus.count; i++)
        anything_selected |= selected_has_gpu(input->report.selected, i);
    return anything_selected ? NULL : refuse_empty_selection(input->report.selected, selection);
}

char *input_read(Input *input, const Paths *paths, const Selection *selection)
{
    meter_start();
    char *error = read_and_analyse(input, paths, selection);
    meter_stop();
    return error;
}

int input_load_paths(Input *input, const Paths *paths, const Selection *selection)
{
    char *error = input_read(input, paths, selection);
    FOR_EACH (warning, input->trace.warnings)
        cli_warn(trace_text(&input->trace, *warning));
    int status = error ? cli_fail("%s", error) : 0;
    free(error);
    return status;
}

int input_load(Input *input, char *const *arguments, size_t count, const Selection *selection)
{
    Paths paths = {0};
    *input = (Input){0};
    int status = paths_add_traces(&paths, arguments, count, NULL);
    status = status ? status : input_load_paths(input, &paths, selection);
    paths_free(&paths);
    return status;
}

void input_free(Input *input)
{
    if (input->report.trace)
        report_free(&input->report);
    data_run_free(input->data);
    trace_free(&input->trace);
    trace_free(&input->data_trace);
}
