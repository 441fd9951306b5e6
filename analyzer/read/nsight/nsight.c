#include "read/nsight/nsight.h"

#include "base/progress.h"
#include "base/task.h"
#include "read/import_finish.h"
#include "read/nsight/chains.h"
#include "read/nsight/host.h"
#include "read/nsight/metrics.h"
#include "read/nsight/nccl.h"

const Tracer nsight_tracer = {
    .native = {1500, 500, 0.15, 900},
    .in_framework = {2000, 500, 0.2, 12000},
    .how_to_get_gpu_work = "Record with nsys profile --trace=cuda,nvtx",
    .lacks = "This trace lacks hardware queues and the arguments of calls, which may account for what is unexplained. "
             "ccshim run records them.",
    .lacks_events = "This trace does not say which work each event wait is for. nsys profile --cuda-event-trace=true "
                    "records that, though it can itself serialise streams; ccshim run records it without.",
    .lacks_graph_edges = TRACER_LACKS_GRAPH_EDGES,
};

#define ACTIVITY "CUPTI_ACTIVITY_KIND_"
#define WORK_COLUMNS "start end deviceId contextId greenContextId streamId correlationId globalPid "
enum {
    DEVICE = END + 1,
    CONTEXT,
    GREEN_CONTEXT,
    STREAM,
    CORRELATION,
    GLOBAL_PID,
    MORE
};

typedef struct {
    Interval time;
    int64_t thread, name, chain;
    uint32_t id;
    bool failed;
} CallRow;

/* Calls are the largest table, and are fetched on a second core through a connection of their own. */
typedef struct {
    const char *path;
    ARRAY(CallRow) rows;
    bool is_damaged;
} CallFetcher;

/* Each process numbers its GPUs in its own way. */
static uint32_t gpu_number(const Reader *reader, uint32_t pid, uint32_t cuda_number)
{
    Index number = map_find(&reader->gpu_numbers, KEY(pid, cuda_number));
    return number == NONE ? cuda_number : number;
}

static Place place_in(const Reader *reader, sqlite3_stmt *row)
{
    uint32_t pid = pid_in(integer(row, GLOBAL_PID)), green = small(row, GREEN_CONTEXT);
    return (Place){has(row, GLOBAL_PID) ? pid : NONE, gpu_number(reader, pid, small(row, DEVICE)),
                   green ? green : small(row, CONTEXT), small(row, STREAM)};
}

static Work work_in(const Reader *reader, sqlite3_stmt *row, int node_column)
{
    return (Work){time_in(row), place_in(reader, row), small(row, CORRELATION),
                  node_column ? (uint64_t)integer(row, node_column) : 0};
}

static void add_kernel(void *context, sqlite3_stmt *row)
{
    enum {
        NODE = MORE,
        NAME,
        SHORT_NAME,
        REGISTERS,
        STATIC_SHARED,
        DYNAMIC_SHARED,
        EXECUTED_SHARED,
        LOCAL_TOTAL,
        LAUNCH_TYPE,
        MAX_CLUSTERS,
        GRID,
        BLOCK = GRID + 3,
        CLUSTER = BLOCK + 3
    };
    Reader *reader = context;
    Shape shape = {.max_active_clusters = small(row, MAX_CLUSTERS),
                   .registers = small(row, REGISTERS),
                   .static_shared = small(row, STATIC_SHARED),
                   .dynamic_shared = small(row, DYNAMIC_SHARED),
                   .executed_shared = small(row, EXECUTED_SHARED),
                   .prefers_carveout = small(row, EXECUTED_SHARED) > 0, /* it may have, and the export does not say */
                   .cooperative = integer(row, LAUNCH_TYPE) == 2 || integer(row, LAUNCH_TYPE) == 3};
    for (int axis = 0; axis < 3; axis++) {
        shape.grid[axis] = small(row, GRID + axis);
        shape.block[axis] = small(row, BLOCK + axis);
        shape.cluster[axis] = small(row, CLUSTER + axis);
    }
    Text name = string_by_id(reader, row, NAME);
    Work work = work_in(reader, row, NODE);
    Op *op = import_kernel(&reader->import, &work, name ? name : string_by_id(reader, row, SHORT_NAME), &shape);
    if (op)
        op->local_mb = (uint16_t)(integer(row, LOCAL_TOTAL) >> 20);
}

static void add_copy(void *context, sqlite3_stmt *row)
{
    enum {
        NODE = MORE,
        BYTES,
        KIND,
        SOURCE,
        DESTINATION,
        FIRST_MIGRATION_KIND = 11,
        LAST_MIGRATION_KIND = 13
    };
    static const CctTransferKind kinds[] = {[1] = CCT_TRANSFER_UPLOAD, CCT_TRANSFER_DOWNLOAD,  CCT_TRANSFER_UPLOAD,
                                            CCT_TRANSFER_DOWNLOAD,     CCT_TRANSFER_ON_DEVICE, CCT_TRANSFER_ON_DEVICE,
                                            CCT_TRANSFER_ON_DEVICE,    CCT_TRANSFER_ON_DEVICE, CCT_TRANSFER_ON_HOST,
                                            CCT_TRANSFER_PEER,         CCT_TRANSFER_UPLOAD,    CCT_TRANSFER_DOWNLOAD,
                                            CCT_TRANSFER_PEER};
    Reader *reader = context;
    bool is_pageable =
        (has(row, SOURCE) && !integer(row, SOURCE)) || (has(row, DESTINATION) && !integer(row, DESTINATION));
    Work work = work_in(reader, row, NODE);
    uint32_t kind = small(row, KIND);
    if (kind >= FIRST_MIGRATION_KIND && kind <= LAST_MIGRATION_KIND)
        import_migration(&reader->import, &work, kinds[kind], (uint64_t)integer(row, BYTES));
    else
        import_transfer(&reader->import, &work, kind < COUNT_OF(kinds) ? kinds[kind] : CCT_TRANSFER_OTHER, is_pageable,
                        (uint64_t)integer(row, BYTES));
}

static void add_set(void *context, sqlite3_stmt *row)
{
    Reader *reader = context;
    Work work = work_in(reader, row, MORE);
    import_transfer(&reader->import, &work, CCT_TRANSFER_SET, false, (uint64_t)integer(row, MORE + 1));
}

static void add_graph(void *context, sqlite3_stmt *row)
{
    Reader *reader = context;
    Work work = work_in(reader, row, 0);
    import_whole_graph(&reader->import, &work);
}

static void keep_call(void *context, sqlite3_stmt *row)
{
    enum {
        THREAD = 2,
        ID,
        NAME,
        RESULT,
        CHAIN,
        NOT_READY = 600
    };
    CallFetcher *fetcher = context;
    int64_t result = integer(row, RESULT);
    ARRAY_ADD(fetcher->rows, {time_in(row), integer(row, THREAD), string_id(row, NAME), integer(row, CHAIN),
                              small(row, ID), result && result != NOT_READY});
}

static void *fetch_calls(void *context)
{
    CallFetcher *fetcher = context;
    Database database;
    char *error = database_open(&database, fetcher->path);
    if (!error)
        database_read(&database, ACTIVITY "RUNTIME", "start end globalTid correlationId nameId returnValue callchainId",
                      keep_call, fetcher);
    fetcher->is_damaged = error || database.is_damaged;
    sqlite3_close(database.handle);
    free(error);
    return NULL;
}

static void add_calls(Reader *reader, CallFetcher *fetcher)
{
    Index thread = NONE;
    Chains chains = {.reader = reader, .table = "CUDA_CALLCHAINS"};
    FOR_EACH (row, fetcher->rows) {
        if (thread == NONE || row->thread != row[-1].thread)
            thread = *map_slot(&reader->callers, KEY(thread_key(row->thread))) = thread_in(reader, row->thread);
        import_call(&reader->import, row->time, thread, row->id, find_string(reader, row->name), row->failed);
        if (row->chain && import_is_timed(row->time))
            ARRAY_LAST(reader->import.calls)->site = chains_find(&chains, row->chain).site;
    }
    chains_free(&chains);
    reader->database.is_damaged |= fetcher->is_damaged;
    free(fetcher->rows.items);
}

/* The call's name says what kind it is, since syncType is often wrong. An event goes by the id of one recording of it
 * where there is one, and else by its own. */
static void add_note(void *context, sqlite3_stmt *row)
{
    enum {
        EVENT = MORE,
        RECORDING
    };
    Reader *reader = context;
    bool by_recording = has(row, RECORDING) && small(row, RECORDING) && small(row, RECORDING) != NONE;
    uint64_t event = small(row, EVENT) == NONE
                         ? 0
                         : (uint64_t)(by_recording ? small(row, RECORDING) : 0) << 32 | (small(row, EVENT) + 1);
    Interval time = time_in(row);
    ARRAY_ADD(reader->import.notes,
              {small(row, CORRELATION), place_in(reader, row), event, import_is_timed(time) ? time : (Interval){0}});
}

static void add_cost(void *context, sqlite3_stmt *row)
{
    Reader *reader = context;
    import_cost(&reader->import, time_in(row), thread_in(reader, integer(row, 2)),
                trace_text(reader->import.trace, string_by_id(reader, row, 3)));
}

static void add_range(void *context, sqlite3_stmt *row)
{
    enum {
        THREAD = 2,
        TEXT,
        TEXT_ID
    };
    Reader *reader = context;
    if (has(row, END))
        import_range(&reader->import, time_in(row), thread_in(reader, integer(row, THREAD)),
                     has(row, TEXT) ? text_in(reader, row, TEXT) : string_by_id(reader, row, TEXT_ID));
}

static void add_gpu_number(void *context, sqlite3_stmt *row)
{
    Reader *reader = context;
    if (has(row, 2))
        *map_slot(&reader->gpu_numbers, KEY(small(row, 0), small(row, 1))) = small(row, 2);
}

static void add_clock(void *context, sqlite3_stmt *row)
{
    Reader *reader = context;
    reader->import.base = integer(row, 0);
    reader->has_clock = reader->import.base > 0;
}

static void describe_gpu(void *context, sqlite3_stmt *row)
{
    enum {
        ID,
        NAME,
        UUID,
        MAJOR,
        MINOR,
        SMS,
        WARPS,
        BLOCKS,
        REGISTERS,
        SHARED,
        COPY_ENGINES
    };
    Reader *reader = context;
    FOR_EACH (device, reader->import.trace->devices) {
        if (device->process < reader->import.first_process || device->id != small(row, ID))
            continue;
        device->name = text_in(reader, row, NAME);
        if (reader->has_clock && sqlite3_column_bytes(row, UUID)) /* files without one cannot be laid side by side */
            device->uuid = text_in(reader, row, UUID);
        device->copy_engines = small(row, COPY_ENGINES);
        device->limits = gpu_limits_as_reported(&(GpuLimits){.major = small(row, MAJOR),
                                                             .minor = small(row, MINOR),
                                                             .sms = small(row, SMS),
                                                             .warps_per_sm = small(row, WARPS),
                                                             .blocks_per_sm = small(row, BLOCKS),
                                                             .registers_per_sm = small(row, REGISTERS),
                                                             .shared_per_sm = small(row, SHARED)});
    }
}

static void describe_context(void *context, sqlite3_stmt *row)
{
    enum {
        PID,
        CUDA_NUMBER,
        ID,
        PARENT,
        IS_GREEN
    };
    Reader *reader = context;
    if (!integer(row, IS_GREEN) || map_find(&reader->import.pids, KEY(small(row, PID))) == NONE)
        return;
    Place place = {small(row, PID), gpu_number(reader, small(row, PID), small(row, CUDA_NUMBER)), small(row, ID), NONE};
    Index green = import_context(&reader->import, place);
    place.context = small(row, PARENT);
    Index parent = import_context(&reader->import, place);
    if (parent != green)
        reader->import.trace->contexts.items[green].parent = parent;
}

/* CUPTI gives no two streams of a process one id. */
static void describe_stream(void *context, sqlite3_stmt *row)
{
    enum {
        PID,
        ID,
        PRIORITY,
        FLAG
    };
    Reader *reader = context;
    Index index = map_find(&reader->streams, KEY(small(row, PID), small(row, ID)));
    if (index == NONE)
        return;
    Stream *stream = &reader->import.trace->streams.items[index];
    stream->priority = (int32_t)small(row, PRIORITY);
    stream->kind = small(row, FLAG) <= CCT_STREAM_LEGACY ? (CctStreamKind)small(row, FLAG) : CCT_STREAM_UNKNOWN;
}

static void describe_process(void *context, sqlite3_stmt *row)
{
    Reader *reader = context;
    Index process = map_find(&reader->import.pids, KEY(small(row, 0)));
    if (process != NONE && has(row, 0))
        reader->import.trace->processes.items[process].name = text_in(reader, row, 1);
}

static void describe_all(Reader *reader)
{
    const Trace *trace = reader->import.trace;
    FOR_EACH (stream, trace->streams)
        if (stream->process >= reader->import.first_process)
            *map_slot(&reader->streams, KEY(trace->processes.items[stream->process].pid, stream->id)) =
                (Index)(stream - trace->streams.items);
    Database *database = &reader->database;
    database_read(database, "TARGET_INFO_CUDA_STREAM", "processId streamId priority flag", describe_stream, reader);
    database_read(database, "TARGET_INFO_CUDA_CONTEXT_INFO",
                  "processId deviceId contextId parentContextId isGreenContext", describe_context, reader);
    database_read(
        database, "TARGET_INFO_GPU",
        "id name uuid computeMajor computeMinor smCount maxWarpsPerSm maxBlocksPerSm maxRegistersPerSm maxShmemPerSm "
        "asyncEngines",
        describe_gpu, reader);
    database_read(database, "PROCESSES", "pid name", describe_process, reader);
}

static char *read_all(Reader *reader, const char *path)
{
    static const struct {
        const char *table, *columns;
        DatabaseRowSink *sink;
    } tables[] = {
        {"TARGET_INFO_CUDA_DEVICE", "pid cudaId gpuId", add_gpu_number},
        {"TARGET_INFO_SESSION_START_TIME", "utcEpochNs", add_clock},
        {ACTIVITY "KERNEL",
         WORK_COLUMNS "graphNodeId demangledName shortName registersPerThread staticSharedMemory dynamicSharedMemory "
                      "sharedMemoryExecuted localMemoryTotal launchType maxActiveClusters gridX gridY gridZ blockX "
                      "blockY blockZ clusterX clusterY clusterZ",
         add_kernel},
        {ACTIVITY "MEMCPY", WORK_COLUMNS "graphNodeId bytes copyKind srcKind dstKind", add_copy},
        {ACTIVITY "MEMSET", WORK_COLUMNS "graphNodeId bytes", add_set},
        {ACTIVITY "GRAPH_TRACE", WORK_COLUMNS, add_graph},
        {ACTIVITY "SYNCHRONIZATION", WORK_COLUMNS "eventId eventSyncId", add_note},
        {ACTIVITY "CUDA_EVENT", WORK_COLUMNS "eventId eventSyncId", add_note},
        {ACTIVITY "OVERHEAD", "start end globalTid nameId", add_cost},
        {"PROFILER_OVERHEAD", "start end globalTid nameId", add_cost},
        {"NVTX_EVENTS", "start end globalTid text textId", add_range},
    };
    Database *database = &reader->database;
    if (database_has_table(database, "StringTable"))
        return memory_printf(
            "it is an nvprof file, which ccshim does not read. Record with ccshim run or Nsight Systems.");
    if (database_has_table(database, "StringIds"))
        sqlite3_prepare_v2(database->handle, "SELECT value FROM StringIds WHERE id = ?", -1, &reader->find_string,
                           NULL);
    else if (!database_has_table(database, ACTIVITY "KERNEL"))
        return memory_printf("it is an SQLite file, but not an export of Nsight Systems");
    progress_begin("reading", COUNT_OF(tables));
    CallFetcher fetcher = {.path = path};
    Task task = task_start(fetch_calls, &fetcher);
    for (size_t i = 0; i < COUNT_OF(tables); progress.done = ++i)
        database_read(database, tables[i].table, tables[i].columns, tables[i].sink, reader);
    task_finish(task);
    add_calls(reader, &fetcher);
    nsight_read_nccl(reader);
    nsight_read_host(reader);
    if (database->is_damaged && !reader->import.ops.count)
        return memory_printf("it is cut short or damaged before any GPU work. Export it again.");
    char *error = import_finish(&reader->import);
    if (error)
        return error;
    describe_all(reader);
    nsight_read_metrics(reader);
    return NULL;
}

char *nsight_read(Trace *trace, const char *path, const char *database)
{
    Reader reader = {.import = import_begin(trace, path, &nsight_tracer)};
    char *error = database_open(&reader.database, database);
    if (!error)
        error = read_all(&reader, database);
    if (!error && reader.database.is_damaged) {
        trace_warn(trace, "%s is cut short or damaged; the rows that can be read are used",
                   trace_text(trace, reader.import.model.path));
        trace->incomplete = true;
    }
    sqlite3_finalize(reader.find_string);
    sqlite3_close(reader.database.handle);
    import_free(&reader.import);
    map_free(&reader.strings);
    map_free(&reader.gpu_numbers);
    map_free(&reader.streams);
    map_free(&reader.callers);
    return error;
}
