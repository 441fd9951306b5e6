/* The functions of ccshim/record.h. */
#include "core/base.h"
#include "core/clock.h"
#include "recording.h"
#include "write/writer.h"

#pragma GCC visibility push(default)
#include <ccshim/record.h>
#pragma GCC visibility pop

#include <errno.h>
#include <pthread.h>

#define STALLED "gave up waiting for the file system. What was written still opens."
#define IN_CHILD "not recording: this process was forked from one that had started CUDA. Start it with spawn."

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Order order = {.state = ORDER_DONE};
static bool is_started;
static _Atomic(const char *) error;

static const char *start(const char *path)
{
    if (is_started)
        return "not recording: a recording has been started already. Stop that first.";
    if (!writer_await(&order, ORDER_DONE))
        return "not recording: the last trace is still being written.";
    order_reset(&order, path && *path ? path : getenv("CCSHIM_OUTPUT"));
    if (!recording_take(&order))
        return order.message;
    writer_await(&order, ORDER_OPEN);
    is_started = order.state != ORDER_DONE || order.has_path;
    return is_started ? NULL : order.message;
}

static const char *stop(const char *unused)
{
    (void)unused;
    if (!is_started)
        return "no recording has been started.";
    is_started = false;
    order.close_at = clock_now();
    bool is_done = writer_await(&order, ORDER_DONE);
    return order.is_whole ? NULL : is_done ? order.message : STALLED;
}

static int call(const char *(*function)(const char *), const char *path)
{
    if (recording_is_in_child()) { /* where the lock may be taken for ever */
        error = IN_CHILD;
        return -1;
    }
    int saved_errno = errno;
    pthread_mutex_lock(&lock);
    const char *failure = function(path);
    error = failure;
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
    return failure ? -1 : 0;
}

int ccshim_record_start(const char *path)
{
    return call(start, path);
}

int ccshim_record_stop(void)
{
    return call(stop, NULL);
}

const char *ccshim_record_error(void)
{
    const char *latest = error;
    return latest ? latest : "";
}

const char *ccshim_record_path(void)
{
    return order.has_path ? order.path : "";
}
