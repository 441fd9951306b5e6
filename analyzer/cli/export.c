#include "answer/merge.h"
#include "cli/common/files.h"
#include "cli/common/job_input.h"

/* Clocks are aligned by the whole recordings, whatever is selected of them. */
static int export_job(const char *output, const Input *input, Paths *paths)
{
    Job job = {0};
    Selection whole = SELECT_ALL;
    whole.skips_room = true;
    PathGroups groups = job_input_add_traces(&job, paths, &whole, NULL);
    Together together = job_conclude(&job);
    together_free(&together);
    RankLinks links = rank_links_new(&input->trace, &job);
    int status = files_write_timeline(output, &input->report, &links);
    rank_links_free(&links);
    FOR_EACH (group, groups)
        free(group->items);
    free(groups.items);
    job_free(&job);
    return status;
}

static int export_traces(int argc, char **argv)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'}, INPUT_OPTIONS};
    Selection selection = SELECT_ALL;
    const char *output = NULL;
    for (int option; (option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;) {
        if (option == 'h')
            return cli_help(&export_verb);
        if (option == 'o')
            output = optarg;
        else if (input_option(option, argv, &selection))
            return EXIT_BAD_INPUT;
    }
    if (optind == argc || !output)
        return cli_fail("export needs a trace and -o FILE. Example: %s", export_verb.example);
    if (files_check_output(output))
        return EXIT_BAD_INPUT;

    Input input = {0};
    Paths paths = {0};
    int status = paths_add_traces(&paths, argv + optind, (size_t)(argc - optind), NULL);
    status = status ? status : input_load_paths(&input, &paths, &selection);
    if (!status)
        status = rank_links_are_possible(&input.trace) ? export_job(output, &input, &paths)
                                                       : files_write_timeline(output, &input.report, NULL);
    input_free(&input);
    paths_free(&paths);
    return status;
}

const Verb export_verb = {
    "export", "write a timeline for Perfetto or chrome://tracing", "ccshim export ccshim.app.1234.cctrace -o app.json",
    "Usage: ccshim export TRACE... -o FILE [OPTIONS]\n"
    "Writes Chrome-trace JSON, from the first launch to the last end: streams, host calls, NVTX ranges,\n"
    "steps, the ledger, arrows from launches and blockers, and counters.\n"
    "Each kernel's arguments hold its verdict. A job's ranks are put on one clock, and arrows join\n"
    "the parts of each collective.\n\n"
    "  -o, --output FILE   gzip if it ends in .gz; - for standard output\n" INPUT_HELP
    "\nExample: ccshim export ccshim.app.1234.cctrace --from 2s --to 2.1s -o app.json.gz\n",
    export_traces};
