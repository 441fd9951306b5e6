#include "cli/run/requests.h"

#include "base/units.h"
#include "cli/common/cli.h"
#include "cli/run/processes.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

/* Past the window's end: a process may load CUPTI, wait 10 s for its work, and finish a stall's trace first. */
#define ANSWER_LIMIT (45 * SECOND)
#define HOW_TO_START "Start it with ccshim run --standby, or --keep-last."

static volatile sig_atomic_t is_interrupted;

/* -1 if it does not listen. Anyone may take a name, so the listener must be of the process's user. */
static int connect_to(const ProcessStatus *process)
{
    struct sockaddr_un address;
    socklen_t size = request_address(&address, processes_namespace(process->pid, "pid"), process->own_pid);
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connection < 0)
        return -1;
    struct ucred peer;
    if (connect(connection, (struct sockaddr *)&address, size) == 0 &&
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        (peer.uid == process->user || peer.uid == 0))
        return connection;
    close(connection);
    return -1;
}

static bool may_ask(const ProcessStatus *process)
{
    return geteuid() == 0 || geteuid() == process->user;
}

static bool means_to_listen(pid_t pid)
{
    return processes_has_variable(pid, "CCSHIM_STANDBY") || processes_has_variable(pid, "CCSHIM_KEEP_LAST");
}

static int explain_silence(const Processes *family)
{
    pid_t pid = family->items[0].pid;
    if (!may_ask(&family->items[0]))
        return cli_fail("pid %d belongs to another user. Only that user or root may record it.", pid);
    if (!processes_maps(pid, "/"))
        return cli_fail("pid %d does not answer, and /proc shows nothing of it: it may be ending.", pid);
    bool has_shim = false;
    FOR_EACH (process, *family) {
        bool is_loaded = processes_maps(process->pid, "/libccshim");
        has_shim |= is_loaded;
        if (!means_to_listen(process->pid) ||
            (!is_loaded && !processes_has_variable(process->pid, "CUDA_INJECTION64_PATH")))
            continue;
        if (processes_namespace(process->pid, "net") != processes_namespace(getpid(), "net"))
            return cli_fail("pid %d is in a container with a network of its own. Run ccshim record in there.", pid);
        return cli_fail("pid %d has not started CUDA yet, nor has any child. If it has, its standard error says what "
                        "went wrong.",
                        pid);
    }
    if (has_shim)
        return cli_fail("pid %d has the shim, but does not stand by. " HOW_TO_START, pid);
    return cli_fail("pid %d was not started with the shim, nor was any child. " HOW_TO_START, pid);
}

static bool has_target(const Targets *targets, pid_t pid)
{
    FOR_EACH (target, *targets)
        if (target->pid == pid)
            return true;
    return false;
}

int requests_find_targets(Targets *targets, pid_t pid)
{
    Processes family = processes_of_family(pid);
    bool has_any = false;
    FOR_EACH (process, family) {
        bool is_known = has_target(targets, process->pid);
        int connection = is_known || !may_ask(process) ? -1 : connect_to(process);
        if (connection >= 0)
            ARRAY_ADD(*targets, {.pid = process->pid, .socket = connection});
        has_any |= is_known || connection >= 0;
    }
    int status = has_any                                      ? 0
                 : !family.count || family.items[0].has_ended ? cli_fail("there is no process with pid %d", pid)
                                                              : explain_silence(&family);
    free(family.items);
    return status;
}

static void hang_up(Target *target, const char *failure)
{
    if (failure)
        cli_fail("pid %d: %s", target->pid, failure);
    target->has_failed = failure != NULL;
    close(target->socket);
    target->socket = -1;
}

static void take_reply(Target *target)
{
    Reply reply = {0};
    ssize_t size = recv(target->socket, &reply, sizeof reply - 1, 0);
    if (size < 0 && (errno == EAGAIN || errno == ECONNRESET)) /* the second may come before a refusal */
        return;
    if (size <= 0) {
        if (target->path)
            cli_fail("pid %d ended while it was being recorded", target->pid);
        hang_up(target, target->path ? NULL : "it ended before it was recorded.");
    } else if (reply.kind == REPLY_BEGUN) {
        free(target->path);
        target->path = memory_printf("%s", reply.text);
        cli_fail("recording pid %d to %s", target->pid, target->path);
    } else {
        if (reply.kind == REPLY_DONE && *reply.text)
            cli_fail("pid %d: %s", target->pid, reply.text);
        hang_up(target, reply.kind == REPLY_DONE ? NULL : reply.text);
    }
}

static Time time_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* False if none is left to wait for. */
static bool await_replies(Targets *targets, Time longest, const sigset_t *mask)
{
    struct pollfd *sockets = memory_new(targets->count, sizeof *sockets);
    bool any = false;
    for (size_t i = 0; i < targets->count; i++) {
        sockets[i] = (struct pollfd){targets->items[i].socket, POLLIN, 0};
        any |= sockets[i].fd >= 0;
    }
    if (any)
        ppoll(sockets, targets->count, &(struct timespec){longest / SECOND, longest % SECOND}, mask);
    for (size_t i = 0; i < targets->count; i++)
        if (sockets[i].revents)
            take_reply(&targets->items[i]);
    free(sockets);
    return any;
}

static void on_interrupt(int number)
{
    (void)number;
    is_interrupted = true;
}

void requests_make(Targets *targets, const Request *request)
{
    sigset_t interrupt, mask;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, &mask);
    struct sigaction previous;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND}, &previous);
    FOR_EACH (target, *targets) /* if that fails, its reply says why */
        send(target->socket, request, sizeof *request, MSG_NOSIGNAL);

    Time deadline = time_now() + ANSWER_LIMIT + (request->duration == REQUEST_DEFAULT ? 0 : (Time)request->duration);
    for (Time now; (now = time_now()) < deadline && await_replies(targets, deadline - now, &mask);) {
        if (!is_interrupted)
            continue;
        is_interrupted = false;
        deadline = time_now() + ANSWER_LIMIT;
        FOR_EACH (target, *targets)
            if (target->socket >= 0)
                shutdown(target->socket, SHUT_WR);
    }
    FOR_EACH (target, *targets)
        if (target->socket >= 0)
            hang_up(target, "it does not answer. It may be stopped, or its file system may have stalled.");
    sigaction(SIGINT, &previous, NULL);
    sigprocmask(SIG_SETMASK, &mask, NULL);
}

void requests_free(Targets *targets)
{
    FOR_EACH (target, *targets) {
        if (target->socket >= 0)
            close(target->socket);
        free(target->path);
    }
    free(targets->items);
}
