#include "capture/nccl.h"

#include "core/channels.h"
#include "core/clock.h"
#include "core/phase.h"

#include <errno.h>

enum {
    FIRST_SCHEMA = 1 << 24, /* NVTX_PAYLOAD_ENTRY_TYPE_SCHEMA_ID_STATIC_START */
    MAX_LAUNCHES = 64,      /* of one group: one or two for each communicator and GPU in it */
    MAX_GROUP = 1 << 16     /* calls; any more are logged without their launch */
};

/* NCCL's schemas, after FIRST_SCHEMA. */
enum {
    SCHEMA_INIT_RANK = 0,
    SCHEMA_INIT_ALL = 1,
    SCHEMA_INIT_CONFIG = 11,
    SCHEMA_INIT_SCALABLE = 12,
    SCHEMA_SPLIT = 13
};

/* The size is that from NCCL 2.25 on. Before, a call's payload lacks the communicator, with which it now begins. */
static const struct {
    CctCollectiveKind kind;
    uint8_t size;
    bool has_peer;
} call_schemas[] = {
    [4] = {CCT_COLLECTIVE_ALL_GATHER, 16, false}, [5] = {CCT_COLLECTIVE_ALL_REDUCE, 24, false},
    [6] = {CCT_COLLECTIVE_BROADCAST, 24, true},   [7] = {CCT_COLLECTIVE_REDUCE_SCATTER, 24, false},
    [8] = {CCT_COLLECTIVE_REDUCE, 24, true},      [9] = {CCT_COLLECTIVE_SEND, 24, true},
    [10] = {CCT_COLLECTIVE_RECEIVE, 24, true},    [16] = {CCT_COLLECTIVE_ALL_TO_ALL, 16, false},
    [17] = {CCT_COLLECTIVE_GATHER, 24, true},     [18] = {CCT_COLLECTIVE_SCATTER, 24, true},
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

static bool read_call(const NvtxPayload *payload, uint64_t *row)
{
    if (!payload || !payload->data)
        return false;
    uint64_t schema = payload->schema - FIRST_SCHEMA;
    if (schema >= COUNT_OF(call_schemas) || !call_schemas[schema].kind)
        return false;
    struct {
        uint64_t communicator, bytes;
        int32_t peer, unused;
    } call = {0};
    size_t size = call_schemas[schema].size;
    if (payload->size >= size)
        memcpy(&call, payload->data, size);
    else if (payload->size == size - sizeof call.communicator)
        memcpy((char *)&call + sizeof call.communicator, payload->data, payload->size);
    else
        return false;
    row[CCT_COLLECTIVE_COMMUNICATOR] = call.communicator;
    row[CCT_COLLECTIVE_KIND] = call_schemas[schema].kind;
    row[CCT_COLLECTIVE_BYTES] = call.bytes;
    row[CCT_COLLECTIVE_PEER] = call_schemas[schema].has_peer ? one_more(call.peer) : 0;
    return true;
}

static void read_communicator(const NvtxPayload *payload)
{
    struct {
        uint64_t communicator;
        int32_t size, rank;
    } made;
    struct {
        uint64_t communicator, parent;
        int32_t parents_size, parents_rank, device, color, key;
    } split;
    uint64_t schema = payload->schema - FIRST_SCHEMA;
    bool is_one_rank = schema == SCHEMA_INIT_RANK || schema == SCHEMA_INIT_CONFIG || schema == SCHEMA_INIT_SCALABLE;
    if ((is_one_rank || schema == SCHEMA_INIT_ALL) && payload->size >= sizeof made) {
        memcpy(&made, payload->data, sizeof made);
        channels_note_communicator(made.communicator, is_one_rank ? one_more(made.rank) : 0, one_more(made.size),
                                   is_one_rank ? 1 : (unsigned)made.size);
    } else if (schema == SCHEMA_SPLIT && payload->size >= sizeof split) {
        memcpy(&split, payload->data, sizeof split);
        channels_note_communicator(split.communicator, one_more(split.key), 0, 1);
    }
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
static void enter_call(ThreadLog *log, uint64_t *row)
{
    bool is_logged = phase_now() == PHASE_RECORDING;
    row[CCT_COLLECTIVE_TIME] = clock_now();
    row[CCT_COLLECTIVE_THREAD] = log->thread;
    channels_count(row, is_logged);
    if (!is_logged)
        return;
    thread_log_append(log, CCT_COLLECTIVE, row);
    await_launch(log, row);
    if (!log->nccl.open_groups)
        begin_launching(log);
}

void nccl_on_push(ThreadLog *log, const char *name, const NvtxPayload *payload)
{
    uint64_t row[CCT_COLLECTIVE_WIDTH] = {0};
    if (!log->nccl.depth++ && !log->nccl.open_groups && log->nccl_group) /* a thread may have ended in mid-group */
        log->nccl_group->call_count = 0;
    if (read_call(payload, row))
        enter_call(log, row);
    else if (name && strcmp(name, "ncclGroupStart") == 0)
        log->nccl.open_groups++;
    else if (name && (strcmp(name, "ncclGroupEnd") == 0 || strcmp(name, "ncclGroupSimulateEnd") == 0) &&
             log->nccl.open_groups && !--log->nccl.open_groups)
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

void nccl_on_pop(ThreadLog *log, const NvtxPayload *payload)
{
    if (payload && payload->data)
        read_communicator(payload);
    if (log->is_in_nccl && log->nccl.depth == log->nccl.launching_depth) {
        log->is_in_nccl = false;
        log_with_launches(log, log->nccl_group);
    }
    log->nccl.depth -= log->nccl.depth > 0;
}
