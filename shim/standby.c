/* The listener has a table of file descriptors of its own, so that the program cannot close the socket and its children
 * do not inherit it. But CUPTI needs the program's table, so a second thread, the keeper, starts each recording. */
#include "standby.h"

#include "core/base.h"
#include "core/clock.h"
#include "core/own_thread.h"
#include "recording.h"
#include "rescue.h"

#include <ccshim/request.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/stat.h>

enum {
    DEFAULT_DURATION_MS = 2000, /* a few steps of most programs */
    KEEP_UP_PERIOD_MS = 100,    /* the logs hold 40,000 NVTX ranges */
    CHECK_PERIOD_MS = 5,        /* of an order that is being carried out */
    REQUEST_LIMIT_MS = 1000,    /* for a requester that connects and says nothing */
    LISTEN_LIMIT_MS = 1000,     /* how long CUDA's start waits for the socket */
    CLOSING_MS = 2000,          /* a request waits this long for one that was given up to be finished */
    BACKLOG = 64
};

static Plan plan;
static char own_output[PATH_MAX];
static Order order = {.state = ORDER_DONE};
static Bell listening, ordered;
static _Atomic int listen_error;
static _Atomic bool is_with_keeper;

/* The listener's alone. */
static int server = -1, client = -1;
static struct stat identity;
static bool has_told_path;

static void *keep(void *unused)
{
    pthread_setname_np(pthread_self(), "ccshim-standby");
    for (;;) {
        if (bell_wait_for(&ordered, KEEP_UP_PERIOD_MS)) {
            recording_take(&order);
            is_with_keeper = false;
        } else {
            recording_keep_up();
        }
    }
    return unused;
}

static void reply(int to, ReplyKind kind, const char *text)
{
    static Reply packet;
    packet.kind = kind;
    snprintf(packet.text, sizeof packet.text, "%.*s", (int)sizeof packet.text - 1, text);
    send(to, &packet, offsetof(Reply, text) + strlen(packet.text) + 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static bool is_busy(void)
{
    return client >= 0 || is_with_keeper || order.state != ORDER_DONE;
}

static bool may_ask(int from)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(from, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && (peer.uid == 0 || peer.uid == geteuid());
}

/* Returns why not, or NULL. */
static const char *take_request(int from)
{
    static Request request;
    if (!may_ask(from))
        return "not recording: only the process's own user or root may ask.";
    if (poll(&(struct pollfd){from, POLLIN, 0}, 1, REQUEST_LIMIT_MS) != 1 ||
        recv(from, &request, sizeof request, MSG_DONTWAIT | MSG_TRUNC) != sizeof request ||
        request.version != REQUEST_VERSION)
        return "not recording: the request is not one that this shim knows. Use the ccshim that it came with.";
    if (is_busy())
        return "not recording: the process is busy with another request. Ask again when that has ended.";
    request.output[sizeof request.output - 1] = '\0';
    order_reset(&order, request.is_default_output && *own_output ? own_output : request.output);
    if (request.is_default_output && plan.keep_last) /* the plain name is for the trace at exit */
        snprintf(order.tag, sizeof order.tag, ".asked");
    order.wants_past = true;
    order.duration = request.duration != REQUEST_DEFAULT ? request.duration
                     : plan.keep_last                    ? 0
                                                         : DEFAULT_DURATION_MS * MILLISECOND;
    order.size_cap = request.size_cap != REQUEST_DEFAULT ? request.size_cap : plan.keep_last ? NO_LIMIT : plan.size_cap;
    has_told_path = false;
    order.has_listener = true;
    is_with_keeper = true;
    bell_ring(&ordered);
    return NULL;
}

static void accept_requester(void)
{
    int from = accept4(server, NULL, NULL, SOCK_CLOEXEC);
    if (from < 0) {
        usleep(1000 * KEEP_UP_PERIOD_MS); /* out of descriptors or memory, and the request is still there */
        return;
    }
    const char *refusal = take_request(from);
    if (refusal) {
        reply(from, REPLY_FAILED, refusal);
        close(from);
    } else {
        client = from;
    }
}

static void hang_up(void)
{
    order.has_listener = false;
    close(client);
    client = -1;
}

static void tell_requester(void)
{
    const Order *rescued = rescue_if_overdue(&order);
    if (rescued) {
        if (rescued->has_path)
            reply(client, REPLY_BEGUN, rescued->path);
        reply(client, rescued->is_whole ? REPLY_DONE : REPLY_FAILED, rescued->message);
        hang_up();
        return;
    }
    OrderState state = order.state;
    if (state != ORDER_WAITING && order.has_path && !has_told_path) {
        reply(client, REPLY_BEGUN, order.path);
        has_told_path = true;
    }
    if (state != ORDER_DONE || is_with_keeper)
        return;
    bool was_cut_short = order.is_whole && !*order.message && recording_is_exiting();
    reply(client, order.is_whole ? REPLY_DONE : REPLY_FAILED,
          was_cut_short ? "it ended while it was being recorded." : order.message);
    hang_up();
}

/* Before Linux 5.9 the table is the program's, which may have closed the socket and used its number again. */
static bool is_still_ours(void)
{
    struct stat now;
    return fstat(server, &now) == 0 && now.st_dev == identity.st_dev && now.st_ino == identity.st_ino;
}

static void close_in_child(void)
{
    if (is_still_ours())
        close(server);
    if (client >= 0)
        close(client);
    server = client = -1;
}

static int open_socket(void)
{
    if (!leave_shared_descriptors())
        pthread_atfork(NULL, NULL, close_in_child);
    struct stat pid_namespace = {0};
    stat("/proc/self/ns/pid", &pid_namespace);
    struct sockaddr_un address;
    socklen_t size = request_address(&address, pid_namespace.st_ino, getpid());
    server = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (server < 0)
        return errno;
    if (bind(server, (struct sockaddr *)&address, size) == 0 && listen(server, BACKLOG) == 0 &&
        fstat(server, &identity) == 0)
        return 0;
    int error = errno;
    close(server);
    return error;
}

static void *listen_for_requests(void *unused)
{
    pthread_setname_np(pthread_self(), "ccshim-listener");
    listen_error = open_socket();
    bell_ring(&listening);
    while (!listen_error) {
        /* A requester says nothing more, so whatever comes is its end. */
        uint64_t closed = order.close_at;
        bool is_nearly_free = client >= 0 && closed != NO_LIMIT && clock_now() < closed + CLOSING_MS * MILLISECOND;
        struct pollfd sockets[] = {{is_nearly_free ? -1 : server, POLLIN, 0},
                                   {closed == NO_LIMIT ? client : -1, POLLIN, 0}};
        poll(sockets, COUNT_OF(sockets), client >= 0 ? CHECK_PERIOD_MS : -1);
        if (!is_still_ours())
            break;
        if (sockets[1].revents)
            order.close_at = clock_now();
        if (client >= 0)
            tell_requester();
        if (sockets[0].revents && !sockets[1].revents)
            accept_requester();
    }
    return unused;
}

void standby_start(const Plan *given)
{
    plan = *given;
    const char *output = getenv("CCSHIM_OUTPUT");
    snprintf(own_output, sizeof own_output, "%s", output ? output : "");
    int error = own_thread_start(keep);
    if (!error)
        error = own_thread_start(listen_for_requests);
    if (!error && bell_wait_for(&listening, LISTEN_LIMIT_MS))
        error = listen_error;
    if (error)
        say("ccshim record cannot reach this process: %s.", strerror(error));
}
