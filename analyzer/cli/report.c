#include "cli/input.h"

enum {
    OPTION_JSON = OPTION_FIRST_FREE,
    OPTION_KERNELS
};

static int report(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, OPTION_JSON},
                                            {"kernels", no_argument, NULL, OPTION_KERNELS},
                                            {"verbose", no_argument, NULL, 'v'},
                                            INPUT_OPTIONS};
    Selection selection = SELECT_ALL;
    bool json = false, kernels = false, verbose = false;
    for (int option; (option = getopt_long(argc, argv, ":hv", options, NULL)) != -1;) {
        if (option == 'h')
            return cli_help(&report_verb);
        if (option == OPTION_JSON)
            json = true;
        else if (option == OPTION_KERNELS)
            kernels = true;
        else if (option == 'v')
            verbose = true;
        else if (input_option(option, argv, &selection))
            return EXIT_BAD_INPUT;
    }
    if (optind == argc)
        return cli_fail("report needs a trace. Example: %s", report_verb.example);
    if (kernels && !json)
        return cli_fail("--kernels goes with --json. For a table of kernels, use --verbose.");

    selection.skips_room = !kernels;
    Input input;
    int status = input_load(&input, argv + optind, (size_t)(argc - optind), &selection);
    if (!status && json) {
        JsonWriter writer = {.sink = json_to_file, .context = stdout};
        render_report_json(&writer, &input.analysis, kernels);
        json_flush(&writer);
    } else if (!status) {
        Screen screen = cli_screen();
        render_report(&screen, &input.analysis, verbose);
    }
    input_free(&input);
    return status;
}

const Verb report_verb = {
    "report", "say how much overlapped, why the rest did not, and what to change",
    "ccshim report ccshim.app.1234.cctrace",
    "Usage: ccshim report TRACE... [OPTIONS]\n"
    "Says how much overlapped, why the rest did not, and what to change. Traces of processes that\n"
    "share a GPU are analysed together.\n\n"
    "  -v, --verbose   more findings, and tables of kernels and streams\n"
    "  --json          the report as JSON\n"
    "  --kernels       with --json: a row for every kernel and copy\n" INPUT_HELP
    "\nExample: ccshim report ccshim.app.1234.cctrace --range step\n",
    report};
