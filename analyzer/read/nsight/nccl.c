#include "read/nsight/nccl.h"

#include "base/sort.h"

#include <ccshim/nccl.h>

typedef enum {
    NCCL_CALL,
    NCCL_COMMUNICATOR,
    NCCL_GROUP_START,
    NCCL_GROUP_END
} NcclRangeKind;

typedef struct {
    Time start, end;
    Index thread;
    NcclRangeKind kind;
    CctNcclCall call;
    CctNcclCommunicator made;
} NcclRange;

typedef struct {
    unsigned open_groups;
    Indices calls; /* among the import's, that wait for their launch */
} NcclThread;

typedef struct {
    Reader *reader;
    ARRAY(NcclRange) ranges;
    Map communicators; /* from a process and a communicator to the range that made it */
    Map counts;
    KeyedArray *launches; /* for each thread: starts and correlation ids */
    NcclThread *threads;
} NcclReader;

static bool read_payload(sqlite3_stmt *row, int column, NcclRange *range)
{
    struct {
        uint64_t domain, schema, size, offset;
    } head;
    const char *blob = sqlite3_column_blob(row, column);
    uint64_t size = (uint64_t)sqlite3_column_bytes(row, column);
    if (!blob || size < sizeof head)
        return false;
    memcpy(&head, blob, sizeof head);
    if (head.offset > size || head.size > size - head.offset)
        return false;
    CctNvtxPayload payload = {head.schema, head.size, blob + head.offset};
    range->kind = cct_nccl_read_call(&payload, &range->call) ? NCCL_CALL : NCCL_COMMUNICATOR;
    return range->kind == NCCL_CALL || cct_nccl_read_communicator(&payload, &range->made);
}

static void add_range(void *context, sqlite3_stmt *row)
{
    enum {
        THREAD = 2,
        TEXT_ID,
        PAYLOAD
    };
    NcclReader *nccl = context;
    const char *name = trace_text(nccl->reader->import.trace, string_by_id(nccl->reader, row, TEXT_ID));
    Interval time = time_in(row);
    if (strncmp(name, "nccl", strlen("nccl")) != 0 || !import_is_timed(time))
        return;
    NcclRange range = {.start = time.start, .end = time.end, .thread = thread_in(nccl->reader, integer(row, THREAD))};
    range.kind = cct_nccl_begins_group(name) ? NCCL_GROUP_START : NCCL_GROUP_END;
    if (cct_nccl_begins_group(name) || cct_nccl_ends_group(name) || read_payload(row, PAYLOAD, &range))
        ARRAY_ADD(nccl->ranges, range);
}

/* Calls can be counted only where the trace begins before their communicator. */
static Collective describe(NcclReader *nccl, const NcclRange *range, Index process)
{
    const CctNcclCall *call = &range->call;
    Collective described = {.issued = range->start,
                            .process = process,
                            .op = NONE,
                            .communicator = call->communicator,
                            .number = NO_NUMBER,
                            .bytes = call->bytes < NEVER ? call->bytes : 0,
                            .rank = NONE,
                            .size = NONE,
                            .peer = call->peer < 0 ? NONE : (Index)call->peer,
                            .kind = call->kind};
    Index maker = call->communicator ? map_find(&nccl->communicators, KEY(process, call->communicator)) : NONE;
    const CctNcclCommunicator *made = maker == NONE ? NULL : &nccl->ranges.items[maker].made;
    if (!made)
        return described;
    described.rank = made->rank < 0 ? NONE : (Index)made->rank;
    described.size = made->size < 0 ? NONE : (Index)made->size;
    bool is_message = collective_has_peer(call->kind);
    Index *last = map_slot(
        &nccl->counts, KEY(process, call->communicator, is_message ? call->kind : 0, is_message ? described.peer : 0));
    *last = *last == NONE ? 0 : *last + 1;
    described.number = made->members == 1 ? *last : NO_NUMBER;
    return described;
}

/* With several launches, the calls are left to their order. */
static void tie_to_launch(NcclReader *nccl, const NcclRange *range)
{
    const KeyedArray *launches = &nccl->launches[range->thread];
    size_t first = COUNT_BELOW(*launches, range->start), end = COUNT_BELOW(*launches, range->end);
    Indices *calls = &nccl->threads[range->thread].calls;
    if (end > first && launches->items[first].index == launches->items[end - 1].index)
        FOR_EACH (call, *calls)
            nccl->reader->import.collectives.items[*call].correlation = launches->items[first].index;
    calls->count = 0;
}

static void follow(NcclReader *nccl, const NcclRange *range)
{
    Import *import = &nccl->reader->import;
    NcclThread *thread = &nccl->threads[range->thread];
    Index process = import->trace->threads.items[range->thread].process;
    if (range->kind == NCCL_COMMUNICATOR) {
        *map_slot(&nccl->communicators, KEY(process, range->made.communicator)) = (Index)(range - nccl->ranges.items);
    } else if (range->kind == NCCL_CALL) {
        ARRAY_ADD(thread->calls, (Index)import->collectives.count);
        ARRAY_ADD(import->collectives, describe(nccl, range, process));
    } else if (range->kind == NCCL_GROUP_START) {
        thread->open_groups++;
    } else {
        thread->open_groups -= thread->open_groups > 0;
    }
    if (!thread->open_groups)
        tie_to_launch(nccl, range);
}

static void follow_all(NcclReader *nccl)
{
    const Import *import = &nccl->reader->import;
    size_t threads = import->trace->threads.count;
    nccl->launches = memory_new(threads, sizeof *nccl->launches);
    nccl->threads = memory_new(threads, sizeof *nccl->threads);
    FOR_EACH (call, import->calls)
        if (call->kind == CCT_CALL_LAUNCH)
            ARRAY_ADD(nccl->launches[call->thread], {call->start, call->correlation});
    for (size_t i = 0; i < threads; i++)
        SORT(nccl->launches[i], NULL);
    SORT(nccl->ranges, NULL);
    FOR_EACH (range, nccl->ranges)
        follow(nccl, range);
    for (size_t i = 0; i < threads; i++) {
        free(nccl->launches[i].items);
        free(nccl->threads[i].calls.items);
    }
    free(nccl->launches);
    free(nccl->threads);
}

void nsight_read_nccl(Reader *reader)
{
    NcclReader nccl = {.reader = reader};
    if (database_has_table(&reader->database, "NVTX_PAYLOAD_SCHEMAS"))
        database_read(&reader->database, "NVTX_EVENTS", "start end globalTid textId binaryData", add_range, &nccl);
    if (nccl.ranges.count)
        follow_all(&nccl);
    free(nccl.ranges.items);
    map_free(&nccl.communicators);
    map_free(&nccl.counts);
}
