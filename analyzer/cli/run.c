#include "cli/report.h"

#include <ccshim/settings.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_IN_ONE_REPORT = 2, /* traces; more make a table */
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128
};

enum {
    OPTION_DELAY = OPTION_FIRST_FREE,
    OPTION_DURATION,
    OPTION_MAX_SIZE,
    OPTION_PROFILER_API
};

static volatile pid_t child;

static void prepend(const char *variable, const char *value)
{
    const char *present = getenv(variable);
    char *joined = present && *present ? memory_printf("%s:%s", value, present) : memory_printf("%s", value);
    setenv(variable, joined, 1);
    free(joined);
}

static void preload(const char *shim)
{
    if (!strpbrk(shim, " :")) {
        prepend("LD_PRELOAD", shim);
        return;
    }
    /* LD_PRELOAD cannot hold such a path. */
    setenv("CUDA_INJECTION64_PATH", shim, 0);
    setenv("NVTX_INJECTION64_PATH", shim, 0);
}

/* The terminal sends its signals to the program too; one sent to us alone is passed on. */
static void pass_on(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (child > 0 && info->si_code != SI_KERNEL)
        kill(child, number);
}

static int run_program(char **command, bool *started)
{
    static const int passed_on[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    struct sigaction before[COUNT_OF(passed_on)];
    for (size_t i = 0; i < COUNT_OF(passed_on); i++) {
        sigaction(passed_on[i], NULL, &before[i]);
        if (before[i].sa_handler != SIG_IGN)
            sigaction(passed_on[i], &(struct sigaction){.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART},
                      NULL);
    }
    pid_t pid = 0;
    int status = 0, error = posix_spawnp(&pid, command[0], NULL, NULL, command, environ);
    child = pid;
    if (!error)
        waitpid(pid, &status, 0);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        sigaction(passed_on[i], &before[i], NULL);

    *started = !error;
    if (error) {
        cli_fail("cannot run %s: %s", command[0], strerror(error));
        return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    }
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    cli_fail("%s was ended by signal %d (%s)", command[0], WTERMSIG(status), strsignal(WTERMSIG(status)));
    return EXIT_SIGNAL_BASE + WTERMSIG(status);
}

static void report_traces(FILE *list, const char *program)
{
    Paths paths = {0};
    char *path = NULL;
    for (size_t size = 0; getdelim(&path, &size, '\0', list) > 0; path = NULL, size = 0)
        ARRAY_ADD(paths, path);
    free(path);

    if (!paths.count) {
        cli_fail("nothing was recorded: unless a message above says otherwise, %s never started CUDA", program);
    } else {
        fputc('\n', stdout);
        report_print(&paths, &(ReportOptions){.selection = SELECT_ALL, .is_a_job = paths.count > MOST_IN_ONE_REPORT});
    }
    paths_free(&paths);
}

static int record_and_report(char **command)
{
    char shim[PATH_MAX];
    if (!cli_find_shim(shim))
        return cli_fail(NO_SHIM);
    char *list_path = memory_scratch_name();
    int descriptor = mkostemp(list_path, O_CLOEXEC), status;
    FILE *list = descriptor < 0 ? NULL : fdopen(descriptor, "rb");
    if (list) {
        preload(shim);
        setenv("CCSHIM_TRACE_LIST", list_path, 1);
        bool started;
        status = run_program(command, &started);
        unlink(list_path);
        if (started)
            report_traces(list, command[0]);
        fclose(list);
    } else {
        status = cli_fail("cannot create %s: %s. Set TMPDIR to a folder you can write to.", list_path, strerror(errno));
    }
    free(list_path);
    return status;
}

static int set_variable(int option, char **argv)
{
    uint64_t amount;
    if ((option == OPTION_DELAY || option == OPTION_DURATION) && !setting_parse_time(optarg, &amount))
        return cli_fail("'%s' is not " SETTING_TIME_EXAMPLES, optarg);
    if (option == OPTION_MAX_SIZE && !setting_parse_size(optarg, &amount))
        return cli_fail("'%s' is not " SETTING_SIZE_EXAMPLES, optarg);
    static const char *const variables[] = {"CCSHIM_DELAY", "CCSHIM_DURATION", "CCSHIM_MAX_SIZE",
                                            "CCSHIM_PROFILER_API"};
    if (option != 'o' && option < OPTION_DELAY)
        return cli_bad_option(option, argv);
    setenv(option == 'o' ? "CCSHIM_OUTPUT" : variables[option - OPTION_DELAY],
           option == OPTION_PROFILER_API ? "1" : optarg, 1);
    return 0;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"delay", required_argument, NULL, OPTION_DELAY},
                                            {"duration", required_argument, NULL, OPTION_DURATION},
                                            {"max-size", required_argument, NULL, OPTION_MAX_SIZE},
                                            {"profiler-api", no_argument, NULL, OPTION_PROFILER_API},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, "+:ho:", options, NULL)) != -1;) {
        if (option == 'h')
            return cli_help(&run_verb);
        if (set_variable(option, argv))
            return EXIT_BAD_INPUT;
    }
    if (optind == argc)
        return cli_fail("run needs a program. Example: %s", run_verb.example);
    return record_and_report(argv + optind);
}

const Verb run_verb = {
    "run", "record a program, then report", "ccshim run -- ./app --size 4096",
    "Usage: ccshim run [OPTIONS] -- PROGRAM [ARGUMENTS]\n"
    "Records the program and its child processes, then reports. Exits with the program's status.\n\n"
    "  -o, --output PATH   a folder, or a file name that may hold %p (pid), %h (host) and %r (rank);\n"
    "                      by default ccshim.PROGRAM.PID.cctrace\n"
    "  --delay TIME        begin this long after CUDA starts, such as 30s or 5min\n"
    "  --duration TIME     record for this long\n"
    "  --profiler-api      record only between cudaProfilerStart and cudaProfilerStop\n"
    "  --max-size SIZE     stop before a trace passes this size, such as 100MB\n"
    "\nExample: ccshim run -o traces/ -- python train.py\n",
    run};
