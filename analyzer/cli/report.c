#include "cli/report.h"

#include "cli/common/files.h"
#include "cli/common/job_input.h"
#include "read/formats.h"
#include "render/page/page.h"

enum {
    OPTION_JSON = OPTION_FIRST_FREE,
    OPTION_KERNELS,
    OPTION_HTML,
    OPTION_BY
};

typedef struct {
    const Job *job;
    PathGroups groups;
    Selection selection;
} JobPage;

/* Marks the traces that a page has room for: the late ranks', and then the first. The caller frees it. */
static bool *choose_shown(const JobPage *page, size_t room)
{
    bool *is_shown = memory_new(page->groups.count, sizeof *is_shown);
    Map groups = {0};
    for (Index i = 0; i < page->groups.count; i++)
        FOR_EACH (path, page->groups.items[i])
            *map_slot(&groups, *path, strlen(*path)) = i;
    const Job *job = page->job;
    for (size_t i = 0, late = job->across.late.count; room; i++) {
        const char *path = i < late ? job_text(job, job->ranks.items[job->across.late.items[i].rank].trace) : NULL;
        Index group = path ? map_find(&groups, path, strlen(path)) : (Index)(i - late);
        if (group != NONE && !is_shown[group]) {
            is_shown[group] = true;
            room--;
        }
    }
    map_free(&groups);
    return is_shown;
}

/* Reads the traces again, since a job's do not all fit in memory at once. */
static void render_job_page(JsonWriter *writer, const void *context)
{
    const JobPage *page = context;
    size_t shown = (size_t)min_of((int64_t)page->groups.count, PAGE_MAX_TRACES);
    page_begin_job(writer, page->job);
    bool *is_shown = choose_shown(page, shown);
    for (size_t i = 0; i < page->groups.count; i++) {
        if (!is_shown[i])
            continue;
        Input input;
        char *error = input_read(&input, &page->groups.items[i], &page->selection);
        input.report.is_beside_job = true;
        if (error)
            cli_warn(error);
        else
            page_add_report(writer, &input.report, shown);
        free(error);
        input_free(&input);
    }
    free(is_shown);
    page_end(writer);
}

static int print_job(Paths *paths, const ReportOptions *options)
{
    Job job = {0};
    Selection for_summary = options->selection;
    for_summary.skips_room = true;
    JobPage page = {&job, job_input_add_traces(&job, paths, &for_summary, NULL), options->selection};
    int status = job_input_conclude(&job);
    if (!status && options->page)
        status = files_write_page(options->page, render_job_page, &page);
    if (!status && !files_take_output(options->page))
        job_input_print(&job, options->json, options->verbose);
    FOR_EACH (group, page.groups)
        free(group->items);
    free(page.groups.items);
    job_free(&job);
    return status;
}

static void render_page(JsonWriter *writer, const void *report)
{
    page_of_report(writer, report);
}

static const char *how_to_get_stacks(const Trace *trace)
{
    FOR_EACH (process, trace->processes) {
        if (process->is_blind[CCT_BLIND_PYTHON_VERSION])
            return "ccshim cannot read the frames of its version of Python.";
        if (process->other_tracer && process->other_tracer->how_to_get_stacks)
            return process->other_tracer->how_to_get_stacks;
    }
    return "Record it with ccshim run.";
}

static bool has_data_run(const Paths *paths)
{
    FOR_EACH (path, *paths)
        if (formats_is_data_run(*path))
            return true;
    return false;
}

int report_print(Paths *paths, ReportOptions *options)
{
    options->selection.skips_room = !options->kernels && !options->page;
    if (options->is_a_job && paths->count > 1 && !options->kernels && !options->by_place && !has_data_run(paths))
        return print_job(paths, options);
    options->selection.takes_data_alone = !options->page && !options->by_place;
    Input input;
    int status = input_load_paths(&input, paths, &options->selection);
    if (!status && options->by_place && !lines_are_known(&input.trace))
        status = cli_fail("--by needs stacks, and this trace has none in the program's own code. %s",
                          how_to_get_stacks(&input.trace));
    if (!status && options->page)
        status = files_write_page(options->page, render_page, &input.report);
    if (!status && options->by_place)
        report_add_lines(&input.report, options->grouping);
    bool prints = !status && !files_take_output(options->page);
    if (prints && options->json && !report_is_untimed(&input.report))
        report_add_sketches(&input.report, NULL);
    if (prints && report_is_untimed(&input.report) && options->json)
        CLI_PRINT_JSON(render_data_run_json, input.data, options->kernels);
    else if (prints && report_is_untimed(&input.report))
        CLI_PRINT(render_data_run, input.data, options->verbose);
    else if (prints && options->json)
        CLI_PRINT_JSON(render_report_json, &input.report, options->kernels);
    else if (prints && options->by_place)
        CLI_PRINT(render_lines, &input.report, options->verbose);
    else if (prints)
        CLI_PRINT(render_report, &input.report, options->verbose);
    input_free(&input);
    return status;
}

static int choose_grouping(const char *name, ReportOptions *chosen)
{
    chosen->by_place = true;
    for (chosen->grouping = 0; chosen->grouping < GROUPING_COUNT; chosen->grouping++)
        if (strcmp(name, grouping_name(chosen->grouping)) == 0)
            return 0;
    return cli_fail("--by takes line, function or module, and not '%s'", name);
}

static int run_report(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, OPTION_JSON},
                                            {"kernels", no_argument, NULL, OPTION_KERNELS},
                                            {"html", required_argument, NULL, OPTION_HTML},
                                            {"by", required_argument, NULL, OPTION_BY},
                                            {"verbose", no_argument, NULL, 'v'},
                                            INPUT_OPTIONS};
    ReportOptions chosen = {.selection = SELECT_ALL};
    for (int option; (option = getopt_long(argc, argv, ":hv", options, NULL)) != -1;) {
        if (option == 'h')
            return cli_help(&report_verb);
        if (option == OPTION_JSON)
            chosen.json = true;
        else if (option == OPTION_KERNELS)
            chosen.kernels = true;
        else if (option == OPTION_HTML)
            chosen.page = optarg;
        else if (option == 'v')
            chosen.verbose = true;
        else if (option == OPTION_BY ? choose_grouping(optarg, &chosen) : input_option(option, argv, &chosen.selection))
            return EXIT_BAD_INPUT;
    }
    if (optind == argc)
        return cli_fail("report needs a trace. Example: %s", report_verb.example);
    if (chosen.kernels && !chosen.json)
        return cli_fail("--kernels goes with --json. For a table of kernels, use --verbose.");
    if (files_check_output(chosen.page))
        return EXIT_BAD_INPUT;

    Paths paths = {0};
    int status = paths_add_traces(&paths, argv + optind, (size_t)(argc - optind), &chosen.is_a_job);
    status = status ? status : report_print(&paths, &chosen);
    paths_free(&paths);
    return status;
}

const Verb report_verb = {
    "report", "say how much overlapped, why the rest did not, and what to change",
    "ccshim report ccshim.app.1234.cctrace",
    "Usage: ccshim report TRACE... [OPTIONS]\n"
    "Says how much overlapped, why the rest did not, and what to change. Traces of processes that\n"
    "share a GPU are analysed together. A folder of traces is a job: who waits for whom, and why.\n"
    "A data run beside a trace, or by itself, adds races and what is independent.\n\n"
    "  -v, --verbose   more findings, and tables of kernels and streams\n"
    "  --by PLACE      GPU time, launches and idle time for each line, function or module\n"
    "  --html FILE     also write a page with a timeline, which works offline\n"
    "  --json          the report as JSON\n"
    "  --kernels       with --json: a row for every kernel and copy\n" INPUT_HELP
    "\nExample: ccshim report ccshim.app.1234.cctrace --range step\n",
    run_report};
