#include "base/words.h"
#include "cli/common/counters.h"
#include "cli/common/files.h"
#include "cli/report.h"
#include "cli/run/supervisor.h"

#include <ccshim/settings.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_IN_ONE_REPORT = 2 /* traces; more make a table */
};

enum {
    OPTION_DELAY = OPTION_FIRST_FREE,
    OPTION_DURATION,
    OPTION_MAX_SIZE,
    OPTION_PROFILER_API,
    OPTION_NO_SAMPLING,
    OPTION_GRAPHS,
    OPTION_REPORT,
    OPTION_COUNTERS
};

typedef enum {
    TO_STDOUT,
    TO_STDERR,
    TO_NOWHERE,
    TO_FILE
} Destination;

typedef struct {
    char **command;
    Destination destination;
    const char *report_path;
    Paths traces;
    Counters counters;
} Recording;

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

/* A relative path counts from here, wherever the program goes. In a pattern, the folder's % signs are doubled. */
static void anchor(const char *variable, bool is_pattern)
{
    const char *path = getenv(variable);
    char folder[PATH_MAX];
    bool is_bare_library_name = !is_pattern && path && !strchr(path, '/');
    if (!path || !*path || *path == '/' || is_bare_library_name || !getcwd(folder, sizeof folder))
        return;
    Words anchored = {0};
    for (const char *next = folder; *next; next++)
        words_add(&anchored, is_pattern && *next == '%' ? "%%%c" : "%c", *next);
    words_add(&anchored, "/%s", path);
    setenv(variable, anchored.text, 1);
    free(anchored.text);
}

/* Before the program runs, perhaps for hours. Changes nothing. */
static int check_report_file(const char *path)
{
    char *copy = memory_printf("%s", path);
    struct stat existing;
    bool exists = stat(path, &existing) == 0;
    int error = !*path                                ? ENOENT
                : exists && S_ISDIR(existing.st_mode) ? EISDIR
                : access(exists ? path : dirname(copy), W_OK) ? errno
                                                              : 0;
    free(copy);
    if (error)
        return cli_fail("cannot write the report to '%s': %s", path, strerror(error));
    return exists && S_ISREG(existing.st_mode) ? files_check_output(path) : 0;
}

static bool redirect_report(const Recording *recording)
{
    if (recording->destination == TO_STDERR)
        return dup2(STDERR_FILENO, STDOUT_FILENO) >= 0;
    if (recording->destination != TO_FILE)
        return true;
    if (check_report_file(recording->report_path)) /* a trace may have that name by now */
        return false;
    bool is_open = freopen(recording->report_path, "w", stdout) != NULL;
    if (!is_open)
        cli_fail("cannot write the report to '%s': %s", recording->report_path, strerror(errno));
    return is_open;
}

static void print_report(void *context)
{
    Recording *recording = context;
    if (!redirect_report(recording))
        return;
    if (recording->destination != TO_FILE)
        fputc('\n', stdout);
    report_print(&recording->traces,
                 &(ReportOptions){.selection = SELECT_ALL, .is_a_job = recording->traces.count > MOST_IN_ONE_REPORT});
    if (fflush(stdout) != 0 || ferror(stdout))
        cli_fail("cannot write the report: %s. Read the trace with ccshim report.", strerror(errno));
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

    if (!recording->traces.count)
        cli_fail("nothing was recorded: unless a message above says otherwise, %s never started CUDA",
                 recording->command[0]);
    else if (recording->destination != TO_NOWHERE)
        supervisor_run_report(print_report, recording);
    paths_free(&recording->traces);
}

static int record_and_report(Recording *recording)
{
    char shim[PATH_MAX];
    if (!cli_find_shim(shim))
        return cli_fail(NO_SHIM);
    char *list_path = memory_scratch_name();
    int list = mkstemp(list_path), status;
    if (list >= 0) {
        close(list);
        counters_start(&recording->counters, recording->command[0], list_path);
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

static Destination destination_named(const char *word)
{
    if (strcmp(word, "stdout") == 0 || strcmp(word, "-") == 0)
        return TO_STDOUT;
    return strcmp(word, "stderr") == 0 ? TO_STDERR : strcmp(word, "none") == 0 ? TO_NOWHERE : TO_FILE;
}

static int set_variable(int option, char **argv)
{
    uint64_t amount;
    if ((option == OPTION_DELAY || option == OPTION_DURATION) && !setting_parse_time(optarg, &amount))
        return cli_fail("'%s' is not " SETTING_TIME_EXAMPLES, optarg);
    if (option == OPTION_MAX_SIZE && !setting_parse_size(optarg, &amount))
        return cli_fail("'%s' is not " SETTING_SIZE_EXAMPLES, optarg);
    if (option == OPTION_GRAPHS && !setting_parse_graphs(optarg, &(bool){false}))
        return cli_fail("'%s' is not " SETTING_GRAPHS_EXAMPLES, optarg);
    static const char *const variables[] = {"CCSHIM_DELAY",        "CCSHIM_DURATION", "CCSHIM_MAX_SIZE",
                                            "CCSHIM_PROFILER_API", "CCSHIM_SAMPLING", "CCSHIM_GRAPHS"};
    if (option != 'o' && option < OPTION_DELAY)
        return cli_bad_option(option, argv);
    const char *value = option == OPTION_PROFILER_API ? "1" : option == OPTION_NO_SAMPLING ? "0" : optarg;
    setenv(option == 'o' ? "CCSHIM_OUTPUT" : variables[option - OPTION_DELAY], value, 1);
    return 0;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"delay", required_argument, NULL, OPTION_DELAY},
                                            {"duration", required_argument, NULL, OPTION_DURATION},
                                            {"max-size", required_argument, NULL, OPTION_MAX_SIZE},
                                            {"profiler-api", no_argument, NULL, OPTION_PROFILER_API},
                                            {"no-sampling", no_argument, NULL, OPTION_NO_SAMPLING},
                                            {"graphs", required_argument, NULL, OPTION_GRAPHS},
                                            {"report", required_argument, NULL, OPTION_REPORT},
                                            {"counters", no_argument, NULL, OPTION_COUNTERS},
                                            {"counters-interval", required_argument, NULL, OPTION_COUNTERS},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    Recording recording = {.report_path = "stdout"};
    for (int option; (option = getopt_long(argc, argv, "+:ho:", options, NULL)) != -1;) {
        if (option == 'h')
            return cli_help(&run_verb);
        if (option == OPTION_REPORT)
            recording.report_path = optarg;
        else if (option == OPTION_COUNTERS ? counters_ask(&recording.counters, optarg) : set_variable(option, argv))
            return EXIT_BAD_INPUT;
    }
    if (optind == argc)
        return cli_fail("run needs a program. Example: %s", run_verb.example);
    recording.command = argv + optind;
    recording.destination = destination_named(recording.report_path);
    if (recording.destination == TO_FILE && check_report_file(recording.report_path))
        return EXIT_BAD_INPUT;
    return record_and_report(&recording);
}

const Verb run_verb = {
    "run", "record a program, then report", "ccshim run -- ./app --size 4096",
    "Usage: ccshim run [OPTIONS] -- PROGRAM [ARGUMENTS]\n"
    "Records the program and its child processes, then reports. Exits with the program's status.\n\n"
    "  -o, --output PATH   a folder, or a file name that may hold %p (pid), %h (host) and %r (rank);\n"
    "                      by default ccshim.PROGRAM.PID.cctrace\n"
    "  --report WHERE      stdout (the default), stderr, none, or a file\n"
    "  --delay TIME        begin this long after CUDA starts, such as 30s or 5min\n"
    "  --duration TIME     record for this long\n"
    "  --profiler-api      record only between cudaProfilerStart and cudaProfilerStop\n"
    "  --max-size SIZE     stop before a trace passes this size, such as 100MB\n"
    "  --no-sampling       do not look at what threads do between their CUDA calls\n" COUNTERS_HELP
    "  --graphs HOW        kernels (the default), or whole: a launch as one operation, at little cost\n"
    "\nExample: ccshim run -o traces/ -- python train.py\n",
    run};
