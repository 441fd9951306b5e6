#include "write/pending.h"

#include "core/thread_log.h"

enum {
    LAUNCHES_KEPT = 4096, /* more than the driver queues before a launch blocks */
    STREAMS_KEPT = 1021   /* a prime, since handles are aligned */
};

typedef struct {
    uint64_t correlation, handle, name;
} Launch;

static Launch launches[LAUNCHES_KEPT];
static uint64_t launch_count, encoded_count;

/* A launch does not pay for its stream's id, so that is learnt from the other calls on its handle. */
static struct {
    uint64_t handle, id;
} streams[STREAMS_KEPT];

static void encode_launches(bool (*add)(CctTable, const uint64_t *))
{
    if (launch_count - encoded_count > LAUNCHES_KEPT)
        encoded_count = launch_count - LAUNCHES_KEPT;
    for (; encoded_count < launch_count; encoded_count++) {
        const Launch *launch = &launches[encoded_count % LAUNCHES_KEPT];
        size_t place = launch->handle % STREAMS_KEPT;
        uint64_t stream = streams[place].handle == launch->handle ? streams[place].id : 0;
        add(CCT_PENDING, (uint64_t[CCT_PENDING_WIDTH]){launch->correlation, stream, launch->name});
    }
}

void pending_forget(void)
{
    encoded_count = launch_count;
    memset(streams, 0, sizeof streams);
}

void pending_note_call(const uint64_t *call, bool (*add)(CctTable, const uint64_t *))
{
    uint64_t handle = call[LOG_CALL_HANDLE];
    if (handle && (call[CCT_CALL_STREAM] || call[CCT_CALL_KIND] == CCT_CALL_OTHER)) { /* the latter destroys it */
        streams[handle % STREAMS_KEPT].handle = handle;
        streams[handle % STREAMS_KEPT].id = call[CCT_CALL_STREAM];
    }
    if (call[CCT_CALL_FLAGS] & CCT_FLAG_UNFINISHED)
        encode_launches(add);
    else if (call[CCT_CALL_KIND] == CCT_CALL_LAUNCH)
        launches[launch_count++ % LAUNCHES_KEPT] = (Launch){call[CCT_CALL_CORRELATION], handle, call[LOG_CALL_KERNEL]};
}
