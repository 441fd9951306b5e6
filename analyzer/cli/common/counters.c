#include "cli/common/counters.h"

#include "cli/common/cli.h"

#include <ccshim/counters.h>
#include <ccshim/settings.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    START_LIMIT_S = 60, /* a cold driver takes some seconds for each GPU */
    WAIT_PERIOD_MS = 100,
    MS_PER_S = 1000,
};

int counters_ask(Counters *counters, const char *interval)
{
    if (!interval) {
        counters->interval = counters->interval ? counters->interval : COUNTERS_DEFAULT_INTERVAL_NS;
        return 0;
    }
    if (!setting_parse_time(interval, &counters->interval) || counters->interval < COUNTERS_MIN_INTERVAL_NS ||
        counters->interval > COUNTERS_MAX_INTERVAL_NS)
        return cli_fail("'%s' is not " COUNTERS_INTERVAL_EXAMPLES, interval);
    return 0;
}

/* Where execvp will find it. The caller frees it. */
static char *locate(const char *program)
{
    for (const char *next = getenv("PATH"); next && *next && !strchr(program, '/');) {
        size_t length = strcspn(next, ":");
        char *path = memory_printf("%.*s/%s", (int)length, next, program);
        if (access(path, X_OK) == 0)
            return path;
        free(path);
        next += length + (next[length] == ':');
    }
    return memory_printf("%s", program);
}

static bool find_sampler(char path[PATH_MAX])
{
    char shim[PATH_MAX];
    if (!cli_find_shim(shim))
        return false;
    char *candidate = memory_printf("%.*s../libexec/" COUNTERS_PROGRAM, (int)(basename(shim) - shim), shim);
    bool found = realpath(candidate, path) != NULL;
    free(candidate);
    return found;
}

/* One socket is its standard input and output. It gets a process group of its own, so that it sees the job's end and
 * does not share it. Returns NULL, or why it did not start. */
static const char *spawn(Counters *counters, char **arguments)
{
    char path[PATH_MAX];
    int ends[2];
    if (!find_sampler(path))
        return NO_COUNTERS_PROGRAM;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return strerror(errno);
    pid_t child = fork();
    if (child == 0) {
        int end = dup(ends[1]); /* which may itself be 0 or 1, and closed on exec */
        setpgid(0, 0);
        dup2(end, STDIN_FILENO);
        dup2(end, STDOUT_FILENO);
        arguments[0] = path;
        execv(path, arguments);
        cli_fail("cannot run %s: %s", path, strerror(errno));
        _exit(EXIT_BAD_INPUT);
    }
    int error = errno;
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return strerror(error);
    }
    counters->sampler = child;
    counters->socket = ends[0];
    return NULL;
}

static bool has_news(const Counters *counters, int milliseconds)
{
    return poll(&(struct pollfd){.fd = counters->socket, .events = POLLIN}, 1, milliseconds) > 0;
}

/* Returns the signal that ended it, or 0. */
static int reap(Counters *counters)
{
    int status = 0;
    close(counters->socket);
    waitpid(counters->sampler, &status, 0);
    counters->sampler = 0;
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

#define NO_START "the sampler crashed, or did not start in a minute. Check nvidia-smi, then try another CCSHIM_CUPTI."

void counters_start(Counters *counters, const char *program)
{
    if (!counters->interval)
        return;
    char *interval = memory_printf("%" PRIu64, counters->interval), *located = program ? locate(program) : NULL;
    const char *error = spawn(counters, (char *[]){NULL, interval, located ? located : "",
                                                   counters->list_path ? counters->list_path : "", NULL});
    if (!error && !(has_news(counters, START_LIMIT_S * MS_PER_S) && read(counters->socket, (char[1]){0}, 1) == 1)) {
        kill(counters->sampler, SIGKILL);
        reap(counters);
        error = NO_START;
    }
    if (error)
        cli_fail("no counters: %s", error);
    free(located);
    free(interval);
}

void counters_start_for_child(Counters *counters, const char *program)
{
    if (!counters->interval)
        return;
    counters->list_path = memory_scratch_name();
    int list = mkstemp(counters->list_path);
    if (list < 0) {
        cli_fail("no counters: cannot create %s: %s. Set TMPDIR to a folder you can write to.", counters->list_path,
                 strerror(errno));
    } else {
        close(list);
        counters_start(counters, program);
    }
    if (counters->sampler)
        setenv(COUNTERS_LIST, counters->list_path, 1);
}

/* Where signals are blocked, as they are once a program has run. */
static bool is_asked_to_stop(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM));
}

static void await_sampler(Counters *counters, const Paths *more)
{
    for (size_t i = 0; more && i < more->count; i++)
        send(counters->socket, more->items[i], strlen(more->items[i]) + 1, MSG_NOSIGNAL);
    shutdown(counters->socket, SHUT_WR);
    while (!has_news(counters, WAIT_PERIOD_MS) || read(counters->socket, (char[1]){0}, 1) > 0)
        if (is_asked_to_stop())
            return; /* it finishes by itself */
    int number = reap(counters);
    if (number)
        cli_fail("the sampler of counters was ended by signal %d (%s), so traces may lack them", number,
                 strsignal(number));
}

void counters_finish(Counters *counters, const Paths *more)
{
    if (counters->sampler)
        await_sampler(counters, more);
    if (counters->list_path)
        unlink(counters->list_path);
    free(counters->list_path);
    counters->list_path = NULL;
}

void counters_await(const Paths *traces)
{
    Counters counters = {0};
    if (!spawn(&counters, (char *[]){NULL, "--await", NULL}))
        await_sampler(&counters, traces);
}

void counters_check(void (*tell)(bool works, const char *line))
{
    Counters counters = {0};
    const char *error = spawn(&counters, (char *[]){NULL, "--check", NULL});
    if (error) {
        tell(false, error);
        return;
    }
    setsockopt(counters.socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = START_LIMIT_S},
               sizeof(struct timeval));
    FILE *lines = fdopen(dup(counters.socket), "r");
    char *line = NULL;
    bool has_told = false;
    for (size_t size = 0; lines && getline(&line, &size, lines) > 1; has_told = true) {
        line[strcspn(line, "\n")] = '\0';
        tell(*line == COUNTERS_WORK, line + 1);
    }
    if (!has_told)
        tell(false, NO_START);
    free(line);
    if (lines)
        fclose(lines);
    kill(counters.sampler, SIGKILL);
    reap(&counters);
}
