#include "cli/input.h"

#include "model/words.h"
#include "read/cctrace.h"

enum {
    NAMES_LISTED = 8
};

int input_option(int option, char **argv, Selection *selection)
{
    uint64_t device;
    switch (option) {
    case OPTION_FROM:
    case OPTION_TO:
        if (!units_parse_time(optarg, option == OPTION_FROM ? &selection->from : &selection->to))
            return cli_fail("'%s' is not a time. Give a unit, as in 1.5s, 200ms or 40us.", optarg);
        return selection->from < selection->to ? 0 : cli_fail("--from must come before --to");
    case OPTION_RANGE:
        selection->range = optarg;
        return 0;
    case OPTION_DEVICE:
        if (!cli_parse_count(optarg, UINT32_MAX, &device))
            return cli_fail("--device takes a GPU's number, not '%s'", optarg);
        selection->device = (int64_t)device;
        return 0;
    default:
        return cli_bad_option(option, argv);
    }
}

static int check_range(const Trace *trace, const char *wanted)
{
    Words names = {0};
    Map listed = {0};
    size_t count = 0;
    bool found = false;
    FOR_EACH (range, trace->ranges) {
        found |= strcmp(trace_text(trace, range->name), wanted) == 0;
        Index *seen = count <= NAMES_LISTED ? map_slot(&listed, KEY(range->name)) : NULL;
        if (seen && *seen == NONE) {
            words_add(&names, count < NAMES_LISTED ? "%s'%.60s'" : "%sand more", count ? ", " : "",
                      trace_text(trace, range->name));
            *seen = (Index)count++;
        }
    }
    int status =
        found ? 0 : cli_fail("no NVTX range is named '%s'. The trace has %s.", wanted, count ? names.text : "none");
    map_free(&listed);
    free(names.text);
    return status;
}

static int refuse_empty_selection(const Trace *trace)
{
    Words words = {0};
    FOR_EACH (gpu, trace->gpus) {
        Time end = LONG_AGO;
        for (Index i = gpu->first_op; i < gpu->end_op; i++)
            end = max_of(end, trace->ops.items[i].end);
        if (end > LONG_AGO)
            words_sentence(&words, "GPU %u worked from %.6fs to %.6fs.", gpu->id,
                           share_of(trace->ops.items[gpu->first_op].start - trace->origin, SECOND),
                           share_of(end - trace->origin, SECOND));
    }
    cli_fail("no GPU work lies in what you selected. %s", words.text);
    free(words.text);
    return EXIT_BAD_INPUT;
}

int input_load(Input *input, char *const *paths, size_t count, const Selection *selection)
{
    Trace *trace = &input->trace;
    *input = (Input){0};
    for (size_t i = 0; i < count; i++) {
        char *error = cctrace_read(trace, paths[i]);
        if (error) {
            cli_fail("%s: %s", paths[i], error);
            free(error);
            return EXIT_BAD_INPUT;
        }
    }
    trace_link(trace);
    FOR_EACH (warning, trace->warnings)
        fprintf(stderr, "ccshim: warning: %s\n", trace_text(trace, *warning));
    if (selection->range && check_range(trace, selection->range))
        return EXIT_BAD_INPUT;

    input->analysis = analysis_run(trace, selection);
    bool anything_selected = !trace->ops.count;
    for (size_t i = 0; i < trace->gpus.count; i++)
        anything_selected |= input->analysis.gpus[i].is_selected;
    return anything_selected ? 0 : refuse_empty_selection(trace);
}

void input_free(Input *input)
{
    if (input->analysis.trace)
        analysis_free(&input->analysis);
    trace_free(&input->trace);
}
