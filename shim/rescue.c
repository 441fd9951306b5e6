#include "rescue.h"

#include "core/channels.h"
#include "core/clock.h"
#include "write/output.h"
#include "write/process.h"
#include "write/window.h"
#include "write/writer.h"

#include <pthread.h>

enum {
    OVERDUE_MS = 3000 /* attaching takes a tenth of that, and a job that is alive calls NCCL more often */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t allowed_at; /* 0 while it is not */
static bool has_rescued;

void rescue_allow(const Order *order)
{
    if (order->has_listener && !writer_is_running())
        process_prepare(); /* which needs the loader, and attaching may block with its lock */
    pthread_mutex_lock(&lock);
    allowed_at = order->has_listener ? clock_now() : 0;
    has_rescued = false;
    pthread_mutex_unlock(&lock);
}

bool rescue_forbid(void)
{
    pthread_mutex_lock(&lock);
    allowed_at = 0;
    bool was_answered = has_rescued;
    pthread_mutex_unlock(&lock);
    return was_answered;
}

static void write_trace(Order *own, const Order *asked)
{
    if (writer_is_running()) /* it waits to begin */
        writer_abandon();
    order_reset(own, asked->output);
    own->is_requested = true;
    own->size_cap = asked->size_cap;
    say_into(own->message);
    window_open_at(clock_now());
    own->is_whole = output_open(own, asked->asked_at) && output_close(true);
    if (own->is_whole)
        say("CUPTI cannot attach while its GPU work hangs. The trace has only its latest calls to NCCL.");
    say_into(NULL);
}

const Order *rescue_if_overdue(const Order *order)
{
    static Order own;
    pthread_mutex_lock(&lock);
    uint64_t last_call = channels_last_call(), since = allowed_at > last_call ? allowed_at : last_call;
    bool is_overdue = allowed_at && last_call && !has_rescued && clock_now() > since + OVERDUE_MS * MILLISECOND;
    if (is_overdue) {
        write_trace(&own, order);
        has_rescued = true;
    }
    pthread_mutex_unlock(&lock);
    return is_overdue ? &own : NULL;
}
