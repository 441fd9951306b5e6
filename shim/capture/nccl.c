#include "capture/nccl.h"

#include "core/channels.h"
#include "core/clock.h"
#include "core/phase.h"

#include <errno.h>

enum {
    MAX_LAUNCHES = 64,  /* of one group: one or two for each communicator and GPU in it */
    MAX_GROUP = 1 << 16 /* calls; any more are logged without their launch */
};

typedef struct {
    uint64_t correlation, node;
} Launch;

/* The calls that wait for their launches: one, or those of a group. A log keeps it for its next thread. */
struct NcclGroup {
    size_t call_count, capacity, launch_count;
    Launch launches[MAX_LAUNCHES];
    uint64_t calls[][CCT_COLLECTIVE_WIDTH];
};

static uint64_t one_more(int32_t value)
{
    return value < 0 ? 0 : (uint64_t)value + 1;
}

static void await_launch(ThreadLog *log, const uint64_t *row)
{
    struct NcclGroup *group = log->nccl_group;
    size_t count = group ? group->call_count : 0;
    if (!group || count == group->capacity) {
        int saved_errno = errno;
        size_t capacity = 2 * count + 1;
        group = count < MAX_GROUP ? realloc(group, sizeof *group + capacity * sizeof *group->calls) : NULL;
        errno = saved_errno;
        if (!group)
            return;
        group->capacity = capacity;
        log->nccl_group = group;
    }
    memcpy(group->calls[count], row, sizeof *group->calls);
    group->call_count = count + 1;
}

static void begin_launching(ThreadLog *log)
{
    if (!log->nccl_group || !log->nccl_group->call_count)
        return;
    log->nccl_group->launch_count = 0;
    log->nccl.launching_depth = log->nccl.depth;
    log->is_in_nccl = true;
}

/* A call is logged at once, since it may never return, and again with its launch. */
static void enter_call(ThreadLog *log, const CctNcclCall *call)
{
    bool is_logged = phase_now() == PHASE_RECORDING;
    uint64_t row[CCT_COLLECTIVE_WIDTH] = {
        [CCT_COLLECTIVE_TIME] = clock_now(),
        [CCT_COLLECTIVE_THREAD] = log->thread,
        [CCT_COLLECTIVE_COMMUNICATOR] = call->communicator,
        [CCT_COLLECTIVE_KIND] = call->kind,
        [CCT_COLLECTIVE_BYTES] = call->bytes,
        [CCT_COLLECTIVE_PEER] = one_more(call->peer),
    };
    channels_count(row, is_logged);
    if (!is_logged)
        return;
    thread_log_append(log, CCT_COLLECTIVE, row);
    await_launch(log, row);
    if (!log->nccl.open_groups)
        begin_launching(log);
}

void nccl_on_push(ThreadLog *log, const char *name, const CctNvtxPayload *payload)
{
    CctNcclCall call;
    if (!log->nccl.depth++ && !log->nccl.open_groups && log->nccl_group) /* a thread may have ended in mid-group */
        log->nccl_group->call_count = 0;
    if (payload && payload->data && cct_nccl_read_call(payload, &call))
        enter_call(log, &call);
    else if (name && cct_nccl_begins_group(name))
        log->nccl.open_groups++;
    else if (name && cct_nccl_ends_group(name) && log->nccl.open_groups && !--log->nccl.open_groups)
        begin_launching(log);
}

void nccl_on_node(ThreadLog *log, uint64_t node)
{
    struct NcclGroup *group = log->nccl_group;
    if (group->launch_count < MAX_LAUNCHES)
        group->launches[group->launch_count++] = (Launch){0, node};
}

void nccl_on_launch(ThreadLog *log, uint32_t correlation)
{
    struct NcclGroup *group = log->nccl_group;
    bool made_a_node = group->launch_count && group->launches[group->launch_count - 1].node;
    if (!made_a_node && group->launch_count < MAX_LAUNCHES)
        group->launches[group->launch_count++] = (Launch){correlation, 0};
}

static size_t place_of(uint64_t communicator, const uint64_t *sorted, size_t count)
{
    size_t place = 0;
    while (place < count && sorted[place] < communicator)
        place++;
    return place;
}

static size_t sort_communicators(const struct NcclGroup *group, uint64_t sorted[MAX_LAUNCHES])
{
    size_t count = 0;
    for (size_t i = 0; i < group->call_count && count < MAX_LAUNCHES; i++) {
        uint64_t communicator = group->calls[i][CCT_COLLECTIVE_COMMUNICATOR];
        size_t place = place_of(communicator, sorted, count);
        if (place < count && sorted[place] == communicator)
            continue;
        memmove(sorted + place + 1, sorted + place, (count++ - place) * sizeof *sorted);
        sorted[place] = communicator;
    }
    return count;
}

/* NCCL launches a group's communicators in the order of their ids, and the ranks of one in the order of their calls. */
static void log_with_launches(ThreadLog *log, struct NcclGroup *group)
{
    uint64_t communicators[MAX_LAUNCHES];
    size_t count = sort_communicators(group, communicators), launches = group->launch_count;
    for (size_t i = 0; i < group->call_count && launches; i++) {
        uint64_t *row = group->calls[i];
        size_t place = count == 1 ? i * launches / group->call_count
                                  : place_of(row[CCT_COLLECTIVE_COMMUNICATOR], communicators, count);
        if (place >= launches || (count > 1 && count != launches))
            continue;
        row[CCT_COLLECTIVE_CORRELATION] = group->launches[place].correlation;
        row[CCT_COLLECTIVE_NODE] = group->launches[place].node;
        row[CCT_COLLECTIVE_IS_GUESS] = launches > 1;
        thread_log_append(log, CCT_COLLECTIVE, row);
    }
    group->call_count = 0;
}

void nccl_on_pop(ThreadLog *log, const CctNvtxPayload *payload)
{
    CctNcclCommunicator made;
    if (payload && payload->data && cct_nccl_read_communicator(payload, &made))
        channels_note_communicator(made.communicator, one_more(made.rank), one_more(made.size), (unsigned)made.members);
    if (log->is_in_nccl && log->nccl.depth == log->nccl.launching_depth) {
        log->is_in_nccl = false;
        log_with_launches(log, log->nccl_group);
    }
    log->nccl.depth -= log->nccl.depth > 0;
}
