#include "cli/common/counters.h"
#include "cli/common/data_run.h"
#include "cli/common/input.h"
#include "cli/run/destination.h"
#include "cli/run/supervisor.h"

#include <ccshim/settings.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

enum {
    OPTION_REPORT = OPTION_FIRST_FREE,
    OPTION_DATA,
    OPTION_COUNTERS,
    OPTION_FIRST_SETTING
};

static bool parse_graphs(const char *text, uint64_t *is_whole)
{
    bool whole = false, is_valid = setting_parse_graphs(text, &whole);
    *is_whole = whole;
    return is_valid;
}

/* The options that only set a variable for the shim. */
static const struct {
    const char *option, *variable;
    const char *value; /* NULL for one that takes it as its argument */
    bool (*parse)(const char *, uint64_t *);
    const char *examples;
} settings[] = {
    {"delay", "CCSHIM_DELAY", NULL, setting_parse_time, SETTING_TIME_EXAMPLES},
    {"duration", "CCSHIM_DURATION", NULL, setting_parse_time, SETTING_TIME_EXAMPLES},
    {"max-size", "CCSHIM_MAX_SIZE", NULL, setting_parse_size, SETTING_SIZE_EXAMPLES},
    {"profiler-api", "CCSHIM_PROFILER_API", .value = "1"},
    {"no-sampling", "CCSHIM_SAMPLING", .value = "0"},
    {"graphs", "CCSHIM_GRAPHS", NULL, parse_graphs, SETTING_GRAPHS_EXAMPLES},
    {"standby", "CCSHIM_STANDBY", .value = "1"},
    {"standby-attached", "CCSHIM_STANDBY", .value = "attached"},
    {"keep-last", "CCSHIM_KEEP_LAST", NULL, setting_parse_span, SETTING_SPAN_EXAMPLES},
    {"on-stall", "CCSHIM_ON_STALL", NULL, setting_parse_span, SETTING_SPAN_EXAMPLES},
    {"max-files", "CCSHIM_MAX_FILES", NULL, setting_parse_files, SETTING_FILES_EXAMPLES},
};

typedef struct {
    char **command;
    Destination destination;
    Paths traces;
    Counters counters;
    bool is_data_run;
} Recording;

static bool is_on(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value && strcmp(value, "0") != 0;
}

/* Either part may be NULL. */
static void set_list(const char *variable, const char *first, const char *second)
{
    bool has_first = first && *first, has_second = second && *second;
    char *joined =
        memory_printf("%s%s%s", has_first ? first : "", has_first && has_second ? ":" : "", has_second ? second : "");
    setenv(variable, joined, 1);
    free(joined);
}

static void preload(const char *shim)
{
    if (strpbrk(shim, " :")) { /* LD_PRELOAD cannot hold such a path */
        setenv("CUDA_INJECTION64_PATH", shim, 0);
        setenv("NVTX_INJECTION64_PATH", shim, 0);
        return;
    }
    set_list("LD_PRELOAD", getenv("LD_PRELOAD"), shim);
    /* The shim offers this as a default too, but a program may have defaults of its own. */
    set_list("ASAN_OPTIONS", SETTING_ASAN_OPTIONS, getenv("ASAN_OPTIONS"));
}

/* A relative path counts from here, wherever the program goes. */
static void anchor(const char *variable, bool is_pattern)
{
    const char *path = getenv(variable);
    if (!path || !*path || (!is_pattern && !strchr(path, '/'))) /* the last is a library's bare name */
        return;
    char *anchored = destination_anchor(path, is_pattern);
    setenv(variable, anchored, 1);
    free(anchored);
}

static void print_report(void *context)
{
    Recording *recording = context;
    destination_report(&recording->destination, &recording->traces, true);
}

/* Each recording process adds its trace's path to the list, and ends it with a zero. */
static void report_traces(Recording *recording, const char *list_path)
{
    FILE *list = fopen(list_path, "rb");
    int error = errno;
    unlink(list_path);
    if (!list) {
        cli_fail("cannot read %s, which lists the traces: %s. Read them with ccshim report.", list_path,
                 strerror(error));
        return;
    }
    char *path = NULL;
    for (size_t size = 0; getdelim(&path, &size, '\0', list) > 0; path = NULL, size = 0)
        ARRAY_ADD(recording->traces, path);
    free(path);
    fclose(list);

    bool only_stood_by = is_on("CCSHIM_STANDBY") && !is_on("CCSHIM_KEEP_LAST");
    if (!recording->traces.count && !only_stood_by)
        cli_fail("nothing was recorded: unless a message above says otherwise, %s never started CUDA",
                 recording->command[0]);
    else if (recording->traces.count && recording->destination.kind != TO_NOWHERE)
        supervisor_run_report(print_report, recording);
    paths_free(&recording->traces);
}

static int record_and_report(Recording *recording)
{
    char shim[PATH_MAX];
    if (!cli_find_shim(shim))
        return cli_fail(NO_SHIM);
    if (recording->is_data_run && recording->counters.interval)
        return cli_fail("--data does not go with --counters. Give that to the timed run.");
    if (recording->is_data_run && data_run_prepare(shim))
        return EXIT_BAD_INPUT;
    char *list_path = memory_scratch_name();
    int list = mkstemp(list_path), status;
    if (list >= 0) {
        close(list);
        counters_start_for_child(&recording->counters, recording->command[0]);
        preload(shim);
        anchor("CCSHIM_OUTPUT", true);
        anchor("CCSHIM_CUPTI", false);
        setenv("CCSHIM_TRACE_LIST", list_path, 1);
        bool started;
        status = supervisor_run_program(recording->command, &started);
        counters_finish(&recording->counters, NULL);
        if (started)
            report_traces(recording, list_path);
        else
            unlink(list_path);
    } else {
        status = cli_fail("cannot create %s: %s. Set TMPDIR to a folder you can write to.", list_path, strerror(errno));
    }
    free(list_path);
    return status;
}

static int set_variable(size_t number)
{
    if (settings[number].parse && !settings[number].parse(optarg, &(uint64_t){0}))
        return cli_fail("'%s' is not %s", optarg, settings[number].examples);
    setenv(settings[number].variable, settings[number].value ? settings[number].value : optarg, 1);
    return 0;
}

/* The shim refuses these too, but only once the program runs. */
static int check_settings(void)
{
    if ((is_on("CCSHIM_STANDBY") || is_on("CCSHIM_KEEP_LAST")) &&
        (is_on("CCSHIM_DELAY") || is_on("CCSHIM_DURATION") || is_on("CCSHIM_PROFILER_API")))
        return cli_fail("--standby and --keep-last do not go with --delay, --duration or --profiler-api. Give the "
                        "duration to ccshim record.");
    if (is_on("CCSHIM_ON_STALL") && !is_on("CCSHIM_KEEP_LAST"))
        return cli_fail("--on-stall needs --keep-last. Example: ccshim run --keep-last 10s --on-stall 2s -- ./app");
    return 0;
}

static int run(int argc, char **argv)
{
    static const struct option others[] = {{"output", required_argument, NULL, 'o'},
                                           {"report", required_argument, NULL, OPTION_REPORT},
                                           {"data", no_argument, NULL, OPTION_DATA},
                                           {"counters", no_argument, NULL, OPTION_COUNTERS},
                                           {"counters-interval", required_argument, NULL, OPTION_COUNTERS},
                                           {"help", no_argument, NULL, 'h'},
                                           {0}};
    struct option options[COUNT_OF(settings) + COUNT_OF(others)];
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        options[i] = (struct option){settings[i].option, settings[i].value ? no_argument : required_argument, NULL,
                                     OPTION_FIRST_SETTING + (int)i};
    memcpy(options + COUNT_OF(settings), others, sizeof others);
    Recording recording = {0};
    const char *report = "stdout";
    for (int option; (option = getopt_long(argc, argv, "+:ho:", options, NULL)) != -1;) {
        if (option == 'h')
            return cli_help(&run_verb);
        if (option == OPTION_REPORT)
            report = optarg;
        else if (option == OPTION_DATA)
            recording.is_data_run = true;
        else if (option == 'o')
            setenv("CCSHIM_OUTPUT", optarg, 1);
        else if (option < OPTION_COUNTERS)
            return cli_bad_option(option, argv);
        else if (option == OPTION_COUNTERS ? counters_ask(&recording.counters, optarg)
                                           : set_variable((size_t)(option - OPTION_FIRST_SETTING)))
            return EXIT_BAD_INPUT;
    }
    if (optind == argc)
        return cli_fail("run needs a program. Example: %s", run_verb.example);
    recording.command = argv + optind;
    if (check_settings() || destination_read(report, &recording.destination))
        return EXIT_BAD_INPUT;
    return record_and_report(&recording);
}

const Verb run_verb = {
    "run", "record a program, then report", "ccshim run -- ./app --size 4096",
    "Usage: ccshim run [OPTIONS] -- PROGRAM [ARGUMENTS]\n"
    "Records the program and its child processes, then reports. Exits with the program's status.\n\n"
    "  -o, --output PATH   a folder, or a file name that may hold %p (pid), %h (host) and %r (rank);\n"
    "                      by default ccshim.PROGRAM.PID.cctrace\n"
    "  --report WHERE      stdout (the default), stderr, none, or a file\n" DATA_RUN_HELP
    "  --delay TIME        begin this long after CUDA starts, such as 30s or 5min\n"
    "  --duration TIME     record for this long\n"
    "  --profiler-api      record only between cudaProfilerStart and cudaProfilerStop\n"
    "  --standby           record nothing until ccshim record asks\n"
    "  --standby-attached  the same, with CUPTI taken at the start: safer for a program that keeps building graphs\n"
    "  --keep-last TIME    keep only the last 10s, say, in memory; write it at exit and when ccshim record asks\n"
    "  --on-stall TIME     also write it when the GPU or a call stalls for longer than this\n"
    "  --max-files N       keep the traces of the latest N stalls (8)\n"
    "  --max-size SIZE     stop before a trace passes this size, such as 100MB; the memory of --keep-last (64MB)\n"
    "  --no-sampling       do not look at what threads do between their CUDA calls\n" COUNTERS_HELP
    "  --graphs HOW        kernels (the default), or whole: a launch as one operation, at little cost\n"
    "\nExample: ccshim run -o traces/ -- python train.py\n",
    run};
