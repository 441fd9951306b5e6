#include "cli/common/counters.h"
#include "cli/common/input.h"
#include "cli/run/destination.h"
#include "cli/run/processes.h"
#include "cli/run/requests.h"

#include <ccshim/counters.h>
#include <ccshim/settings.h>
#include <getopt.h>

enum {
    OPTION_DURATION = OPTION_FIRST_FREE,
    OPTION_MAX_SIZE,
    OPTION_REPORT,
    OPTION_COUNTERS
};

static int set_output(Request *request, const char *output)
{
    char *path = destination_anchor(output, true);
    bool fits = snprintf(request->output, sizeof request->output, "%s", path) < (int)sizeof request->output;
    free(path);
    request->is_default_output = !*output;
    return fits ? 0 : cli_fail("the path of the output is too long");
}

static int find_targets(Targets *targets, char **words)
{
    int status = 0;
    for (uint64_t pid; !status && *words; words++)
        status = cli_parse_count(*words, INT_MAX, &pid) && pid
                     ? requests_find_targets(targets, (pid_t)pid)
                     : cli_fail("'%s' is not a pid. To start a program and record it, use ccshim run.", *words);
    return status;
}

static bool all_have(const Targets *targets, const char *variable)
{
    FOR_EACH (target, *targets)
        if (!processes_has_variable(target->pid, variable))
            return false;
    return true;
}

static void start_counters(Counters *counters, const Targets *targets)
{
    if (counters->interval && all_have(targets, "CCSHIM_KEEP_LAST"))
        cli_warn("the time that was kept has no counters. For those, start the program with ccshim run --counters.");
    char *program = processes_program(targets->items[0].pid);
    counters_start(counters, program);
    free(program);
}

static int record_and_report(Targets *targets, const Request *request, const Destination *destination,
                             Counters *counters)
{
    bool are_sampled = all_have(targets, COUNTERS_LIST);
    if (!are_sampled)
        start_counters(counters, targets);
    requests_make(targets, request);
    Paths traces = {0};
    int status = 0;
    FOR_EACH (target, *targets) {
        if (target->path)
            ARRAY_ADD(traces, memory_printf("%s", target->path));
        status = target->has_failed ? EXIT_BAD_INPUT : status;
    }
    counters_finish(counters, &traces);
    if (are_sampled)
        counters_await(&traces);
    int reported = traces.count ? destination_report(destination, &traces, false) : 0;
    paths_free(&traces);
    return status ? status : reported;
}

static int record(int argc, char **argv)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"duration", required_argument, NULL, OPTION_DURATION},
                                            {"max-size", required_argument, NULL, OPTION_MAX_SIZE},
                                            {"report", required_argument, NULL, OPTION_REPORT},
                                            {"counters", no_argument, NULL, OPTION_COUNTERS},
                                            {"counters-interval", required_argument, NULL, OPTION_COUNTERS},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    Request request = {.version = REQUEST_VERSION, .duration = REQUEST_DEFAULT, .size_cap = REQUEST_DEFAULT};
    const char *output = "", *report = "stdout";
    Counters counters = {0};
    for (int option; (option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;) {
        if (option == 'h')
            return cli_help(&record_verb);
        if (option == OPTION_DURATION && !setting_parse_time(optarg, &request.duration))
            return cli_fail("'%s' is not " SETTING_TIME_EXAMPLES, optarg);
        if (option == OPTION_MAX_SIZE && !setting_parse_size(optarg, &request.size_cap))
            return cli_fail("'%s' is not " SETTING_SIZE_EXAMPLES, optarg);
        if (option == OPTION_MAX_SIZE) /* for the sampler of counters */
            setenv("CCSHIM_MAX_SIZE", optarg, 1);
        if (option == OPTION_COUNTERS && counters_ask(&counters, optarg))
            return EXIT_BAD_INPUT;
        if (option == '?' || option == ':')
            return cli_bad_option(option, argv);
        output = option == 'o' ? optarg : output;
        report = option == OPTION_REPORT ? optarg : report;
    }
    if (optind == argc)
        return cli_fail("record needs the pid of a running program. Example: %s", record_verb.example);
    Destination destination;
    if (destination_read(report, &destination) || set_output(&request, output))
        return EXIT_BAD_INPUT;
    Targets targets = {0};
    int status = find_targets(&targets, argv + optind);
    if (!status)
        status = record_and_report(&targets, &request, &destination, &counters);
    requests_free(&targets);
    return status;
}

const Verb record_verb = {
    "record", "record a program that is running, then report", "ccshim record 4242 --duration 2s",
    "Usage: ccshim record [OPTIONS] PID...\n"
    "Records those processes and their children, then reports. They must stand by, or keep their last\n"
    "seconds, which the trace then has too: see ccshim help run. Ctrl-C ends the recording early.\n\n"
    "  --duration TIME     record for this long: by default 2s, or 0 after the seconds that were kept\n"
    "  -o, --output PATH   a folder, or a file name that may hold %p (pid), %h (host) and %r (rank);\n"
    "                      by default the process's own -o, or else this folder. The process writes it\n"
    "  --report WHERE      stdout (the default), stderr, none, or a file\n"
    "  --max-size SIZE     stop before a trace passes this size, such as 100MB\n" COUNTERS_HELP
    "\nExample: ccshim record $(pgrep -o torchrun) --duration 5s -o traces/\n",
    record};
