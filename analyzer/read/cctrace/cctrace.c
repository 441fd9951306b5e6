/* Reads a .cctrace file into the model. */
#include "base/sort.h"
#include "read/cctrace/access_rows.h"
#include "read/cctrace/chunks.h"
#include "read/cctrace/clock_steps.h"
#include "read/cctrace/collective_rows.h"
#include "read/cctrace/counter_rows.h"
#include "read/cctrace/sites.h"
#include "read/cctrace/unseen.h"
#include "read/format.h"
#include "read/names.h"
#include "read/ranges.h"
#include "read/signatures.h"

/* How long a host record can wait in the shim before its chunk is closed. */
#define CHUNK_DELAY (20 * MILLISECOND)

/* Ids repeat in every row, and looking each up would be a tenth of the reading. Keys are 1 + the id. */
enum {
    ID_CACHE_SIZE = 64
};
typedef Keyed IdCache[ID_CACHE_SIZE];

typedef struct {
    IdCache threads, streams, contexts;
    Trace *trace;
    Index process;
    Map signatures, call_names, kernel_names, silent_nodes;
    ARRAY(GraphEdge) clones;     /* each with its original as the dependency */
    ARRAY(GraphEdge) last_nodes; /* of each run of new nodes in one graph */
    ARRAY(Call) call_models;     /* for each name, with its latest arguments */
    SiteRows sites;
    AccessReader accesses;
    CollectiveRows collectives;
    ClockSteps clock;
    RangeEnds range_ends;
    Unseen unseen;
    uint64_t next_sequence, missing_chunks, lost_records, lost_range_ends, untimed_ops;
    Time chunk_time, last_time;
    bool finished, gave_up, cupti_failed;
    uint32_t fault; /* a CUresult */
    Text faulted_call;
} Reader;

static Process *process_of(const Reader *reader)
{
    return &reader->trace->processes.items[reader->process];
}

static Index find_id(Reader *reader, IdCache cache, Index (*find)(Trace *, Index, uint32_t), uint64_t stored)
{
    uint32_t id = (uint32_t)stored;
    Keyed *cached = &cache[id % ID_CACHE_SIZE];
    if (cached->key != id + 1L)
        *cached = (Keyed){id + 1L, find(reader->trace, reader->process, id)};
    return cached->index;
}

static Time time_of(uint64_t stored)
{
    return stored < NEVER ? (Time)stored : NEVER - 1;
}

static bool read_interval(Reader *reader, uint64_t start, uint64_t duration, Interval *interval)
{
    if (!start || start >= NEVER || duration >= NEVER - start)
        return false;
    *interval = (Interval){(Time)start, (Time)(start + duration)};
    reader->last_time = max_of(reader->last_time, interval->end);
    return true;
}

static void add_chunk(Reader *reader, const uint64_t *row)
{
    Time time = time_of(row[CCT_CHUNK_TIME]);
    if (row[CCT_CHUNK_SEQUENCE] != reader->next_sequence) {
        reader->missing_chunks++;
        ARRAY_ADD(process_of(reader)->holes, {reader->chunk_time - CHUNK_DELAY, max_of(time, reader->chunk_time)});
    }
    reader->next_sequence = row[CCT_CHUNK_SEQUENCE] + 1;
    reader->chunk_time = time;
}

static void add_process(Reader *reader, const uint64_t *row)
{
    Process *process = process_of(reader);
    process->pid = (uint32_t)row[CCT_PROCESS_PID];
    process->start = time_of(row[CCT_PROCESS_START]);
    process->host = (Text)row[CCT_PROCESS_HOST];
    process->name = (Text)row[CCT_PROCESS_NAME];
    process->framework = (Text)row[CCT_PROCESS_FRAMEWORK];
    reader->unseen.cupti_version = (uint32_t)row[CCT_PROCESS_CUPTI_VERSION];
    if (row[CCT_PROCESS_RANK])
        process->rank = (Index)strtoul(trace_text(reader->trace, (Text)row[CCT_PROCESS_RANK]), NULL, 10);
}

static void add_variable(Reader *reader, const uint64_t *row)
{
    const char *name = trace_text(reader->trace, (Text)row[CCT_VARIABLE_NAME]);
    Text value = (Text)row[CCT_VARIABLE_VALUE];
    if (strcmp(name, "CUDA_LAUNCH_BLOCKING") == 0)
        process_of(reader)->launch_blocking = strtol(trace_text(reader->trace, value), NULL, 10) != 0;
    else if (strcmp(name, "CUDA_DEVICE_MAX_CONNECTIONS") == 0)
        process_of(reader)->connections = value;
}

static Device *device_of(Reader *reader, uint64_t id)
{
    Index index = trace_device(reader->trace, reader->process, (uint32_t)id);
    return &reader->trace->devices.items[index];
}

static void add_device(Reader *reader, const uint64_t *row)
{
    Device *device = device_of(reader, row[CCT_DEVICE_ID]);
    device->name = (Text)row[CCT_DEVICE_NAME];
    device->uuid = (Text)(row[CCT_DEVICE_MIG_UUID] ? row[CCT_DEVICE_MIG_UUID] : row[CCT_DEVICE_UUID]);
    device->copy_engines = (uint32_t)row[CCT_DEVICE_COPY_ENGINES];
    device->limits =
        gpu_limits_as_reported(&(GpuLimits){.major = (uint32_t)row[CCT_DEVICE_MAJOR],
                                            .minor = (uint32_t)row[CCT_DEVICE_MINOR],
                                            .sms = (uint32_t)row[CCT_DEVICE_SMS],
                                            .warps_per_sm = (uint32_t)row[CCT_DEVICE_WARPS_PER_SM],
                                            .blocks_per_sm = (uint32_t)row[CCT_DEVICE_BLOCKS_PER_SM],
                                            .registers_per_sm = (uint32_t)row[CCT_DEVICE_REGISTERS_PER_SM],
                                            .shared_per_sm = (uint32_t)row[CCT_DEVICE_SHARED_PER_SM],
                                            .registers_per_block = (uint32_t)row[CCT_DEVICE_REGISTERS_PER_BLOCK],
                                            .threads_per_block = (uint32_t)row[CCT_DEVICE_THREADS_PER_BLOCK]});
}

static void add_attribute(Reader *reader, const uint64_t *row)
{
    Device *device = device_of(reader, row[CCT_ATTRIBUTE_DEVICE]);
    uint32_t value = (uint32_t)row[CCT_ATTRIBUTE_VALUE];
    if (row[CCT_ATTRIBUTE_KEY] == CCT_ATTRIBUTE_MPS)
        device->mps = value != 0;
    else if (row[CCT_ATTRIBUTE_KEY] == CCT_ATTRIBUTE_RESERVED_SHARED)
        device->reserved_shared = value;
    else if (row[CCT_ATTRIBUTE_KEY] == CCT_ATTRIBUTE_SHARED_PER_BLOCK)
        device->shared_per_block = value;
}

static Index context_on_device(Reader *reader, uint64_t id, uint64_t device_id)
{
    Index context = trace_context(reader->trace, reader->process, (uint32_t)id);
    if (reader->trace->contexts.items[context].device == NONE)
        reader->trace->contexts.items[context].device =
            trace_device(reader->trace, reader->process, (uint32_t)device_id);
    return context;
}

static void add_context(Reader *reader, const uint64_t *row)
{
    Trace *trace = reader->trace;
    Index context = context_on_device(reader, row[CCT_CONTEXT_ID], row[CCT_CONTEXT_DEVICE]);
    if (row[CCT_CONTEXT_PARENT]) {
        Index parent = context_on_device(reader, row[CCT_CONTEXT_PARENT], row[CCT_CONTEXT_DEVICE]);
        trace->contexts.items[context].parent = parent;
        trace->contexts.items[context].sms = (uint32_t)row[CCT_CONTEXT_SMS] % MAX_SMS;
    }
}

static void add_stream(Reader *reader, const uint64_t *row)
{
    Index index = trace_stream(reader->trace, reader->process, (uint32_t)row[CCT_STREAM_ID]);
    Stream *stream = &reader->trace->streams.items[index];
    stream->kind = row[CCT_STREAM_KIND] <= CCT_STREAM_LEGACY ? (CctStreamKind)row[CCT_STREAM_KIND] : CCT_STREAM_UNKNOWN;
    stream->priority = (int32_t)(uint32_t)row[CCT_STREAM_PRIORITY];
    if (stream->context == NONE)
        stream->context = trace_context(reader->trace, reader->process, (uint32_t)row[CCT_STREAM_CONTEXT]);
}

static bool read_work(Reader *reader, const uint64_t *row, Op *op)
{
    Trace *trace = reader->trace;
    Interval times;
    if (!read_interval(reader, row[CCT_WORK_START], row[CCT_WORK_DURATION], &times)) {
        reader->untimed_ops++;
        return false;
    }
    *op = (Op){
        .start = times.start,
        .end = times.end,
        .node = row[CCT_WORK_GRAPH_NODE],
        .correlation = (uint32_t)row[CCT_WORK_CORRELATION],
        .stream = find_id(reader, reader->streams, trace_stream, row[CCT_WORK_STREAM]),
        .channel = row[CCT_WORK_CHANNEL_TYPE] ? (uint16_t)(row[CCT_WORK_CHANNEL] + 1) : 0,
        .on_copy_engine = row[CCT_WORK_CHANNEL_TYPE] == 2,
    };
    /* The stream's own record names the parent of a green context. */
    Stream *stream = &trace->streams.items[op->stream];
    const Context *known = stream->context == NONE ? NULL : &trace->contexts.items[stream->context];
    if (!known || known->device == NONE || known->id != (uint32_t)row[CCT_WORK_CONTEXT])
        stream->context = context_on_device(reader, row[CCT_WORK_CONTEXT], row[CCT_WORK_DEVICE]);
    return true;
}

static void add_kernel(Reader *reader, const uint64_t *row)
{
    Op op;
    if (!read_work(reader, row, &op))
        return;
    uint64_t type = row[CCT_KERNEL_LAUNCH_TYPE];
    struct {
        Text name;
        Index context;
        uint32_t in_graph;
        Shape shape;
    } key = {(Text)row[CCT_KERNEL_NAME],
             reader->trace->streams.items[op.stream].context,
             op.node != 0,
             {.max_active_clusters = (uint32_t)row[CCT_KERNEL_MAX_ACTIVE_CLUSTERS],
              .registers = (uint32_t)row[CCT_KERNEL_REGISTERS],
              .static_shared = (uint32_t)row[CCT_KERNEL_STATIC_SHARED],
              .dynamic_shared = (uint32_t)row[CCT_KERNEL_DYNAMIC_SHARED],
              .executed_shared = (uint32_t)row[CCT_KERNEL_EXECUTED_SHARED],
              .prefers_carveout = row[CCT_KERNEL_CARVEOUT] || row[CCT_KERNEL_CACHE_CONFIG] % 16,
              .cooperative = type == CCT_LAUNCH_COOPERATIVE || type == CCT_LAUNCH_COOPERATIVE_MULTI_DEVICE}};
    for (int axis = 0; axis < 3; axis++) {
        key.shape.grid[axis] = (uint32_t)row[CCT_KERNEL_GRID_X + axis];
        key.shape.block[axis] = (uint32_t)row[CCT_KERNEL_BLOCK_X + axis];
        key.shape.cluster[axis] = (uint32_t)row[CCT_KERNEL_CLUSTER_X + axis];
    }
    Index *signature = map_slot(&reader->signatures, &key, sizeof key);
    if (*signature == NONE)
        *signature = signatures_add_kernel(reader->trace, key.name, &key.shape, type == CCT_LAUNCH_COMMAND_LIST);
    op.signature = *signature;
    op.is_kernel = true;
    op.local_mb = (uint16_t)(row[CCT_KERNEL_LOCAL_TOTAL] >> 20);
    ARRAY_ADD(reader->trace->ops, op);
}

/* Numbered as they first ran, since CUPTI's ids also count the graphs that are only templates. */
static Index whole_graph_signature(Reader *reader, uint64_t graph)
{
    process_of(reader)->has_whole_graphs = true;
    Index *signature = map_slot(&reader->signatures, KEY(graph));
    if (*signature == NONE)
        *signature = signatures_add_whole_graph(
            reader->trace,
            strings_take(&reader->trace->strings, memory_printf("graph %u", ++reader->unseen.whole_graphs)));
    return *signature;
}

static void add_transfer(Reader *reader, const uint64_t *row)
{
    Op op;
    if (!read_work(reader, row, &op))
        return;
    bool pageable =
        row[CCT_TRANSFER_SOURCE] == CCT_MEMORY_PAGEABLE || row[CCT_TRANSFER_DESTINATION] == CCT_MEMORY_PAGEABLE;
    CctTransferKind kind = (CctTransferKind)row[CCT_TRANSFER_KIND];
    op.signature = kind == CCT_TRANSFER_WHOLE_GRAPH ? whole_graph_signature(reader, row[CCT_TRANSFER_GRAPH])
                                                    : signatures_find_transfer(reader->trace, &reader->signatures, kind,
                                                                               pageable, row[CCT_TRANSFER_BYTES]);
    ARRAY_ADD(reader->trace->ops, op);
}

static const Call *call_like(Reader *reader, const uint64_t *row)
{
    Text name = (Text)row[CCT_CALL_NAME];
    Index *place = map_slot(&reader->call_names, &name, sizeof name);
    if (*place == NONE) {
        *place = (Index)reader->call_models.count;
        ARRAY_ADD(reader->call_models, signatures_new_call(reader->trace, trace_text(reader->trace, name)));
    }
    Call *model = &reader->call_models.items[*place];
    trace_set_arguments(reader->trace, model, row[CCT_CALL_OBJECT], row[CCT_CALL_VALUE]);
    return model;
}

static Index thread_of(Reader *reader, uint64_t id)
{
    return find_id(reader, reader->threads, trace_thread, id);
}

/* The errors after which a context runs nothing more: an illegal address, a timeout, an assertion and the like. */
static bool is_device_fault(uint64_t result)
{
    enum {
        ILLEGAL_ADDRESS = 700,
        LAUNCH_TIMEOUT = 702,
        ASSERTION = 710,
        HARDWARE_STACK_ERROR = 714,
        LAUNCH_FAILED = 719
    };
    return result == ILLEGAL_ADDRESS || result == LAUNCH_TIMEOUT || result == ASSERTION ||
           (result >= HARDWARE_STACK_ERROR && result <= LAUNCH_FAILED);
}

static void add_call(Reader *reader, const uint64_t *row)
{
    enum {
        NOT_READY = 600
    }; /* a query's answer, and no failure */
    Trace *trace = reader->trace;
    Interval times;
    if (!read_interval(reader, row[CCT_CALL_START], row[CCT_CALL_DURATION], &times))
        return;
    const Call *model = call_like(reader, row);
    uint32_t context = (uint32_t)row[CCT_CALL_CONTEXT], stream = (uint32_t)row[CCT_CALL_STREAM];
    Call call = {
        .start = times.start,
        .end = times.end,
        .correlation = (uint32_t)row[CCT_CALL_CORRELATION],
        .name = model->name,
        .detail = model->detail,
        .thread = thread_of(reader, row[CCT_CALL_THREAD]),
        .context = context ? find_id(reader, reader->contexts, trace_context, context) : NONE,
        .stream = stream ? find_id(reader, reader->streams, trace_stream, stream) : NONE,
        .site = NONE,
        .kind = row[CCT_CALL_KIND] < CCT_CALL_KIND_COUNT ? (uint8_t)row[CCT_CALL_KIND] : CCT_CALL_OTHER,
        .flags = (uint8_t)row[CCT_CALL_FLAGS],
        .failed = row[CCT_CALL_RESULT] && row[CCT_CALL_RESULT] != NOT_READY,
    };
    ARRAY_ADD(trace->calls, call);
    if (call.failed && !reader->fault && is_device_fault(row[CCT_CALL_RESULT])) {
        reader->fault = (uint32_t)row[CCT_CALL_RESULT];
        reader->faulted_call = call.name;
    }
}

static void add_overhead(Reader *reader, const uint64_t *row)
{
    Interval times;
    if (row[CCT_OVERHEAD_KIND] <= CCT_OVERHEAD_SHIM_STACK &&
        read_interval(reader, row[CCT_OVERHEAD_START], row[CCT_OVERHEAD_DURATION], &times))
        ARRAY_ADD(reader->trace->overheads,
                  {times.start, times.end, (uint32_t)row[CCT_OVERHEAD_CORRELATION],
                   thread_of(reader, row[CCT_OVERHEAD_THREAD]), (CctOverheadKind)row[CCT_OVERHEAD_KIND]});
}

static void add_edge(Reader *reader, const uint64_t *row)
{
    ARRAY_ADD(reader->trace->graph_edges, {(int64_t)row[CCT_EDGE_NODE], row[CCT_EDGE_DEPENDENCY], reader->process});
}

static void add_silent_node(Reader *reader, SilentNode node)
{
    Index *place = map_slot(&reader->silent_nodes, KEY((uint64_t)node.node));
    if (*place != NONE)
        return;
    *place = (Index)reader->trace->silent_nodes.count;
    ARRAY_ADD(reader->trace->silent_nodes, node);
}

static void note_new_node(Reader *reader, uint64_t id)
{
    GraphEdge *last = reader->last_nodes.count ? ARRAY_LAST(reader->last_nodes) : NULL;
    if (last && graph_id_of_node((uint64_t)last->node) == graph_id_of_node(id))
        last->node = max_of(last->node, (int64_t)id);
    else
        ARRAY_ADD(reader->last_nodes, {(int64_t)id, 0, reader->process});
}

static void add_node(Reader *reader, const uint64_t *row)
{
    uint64_t type = row[CCT_NODE_TYPE];
    if (type == CCT_NODE_HOST ||
        ((type == CCT_NODE_EVENT_RECORD || type == CCT_NODE_EVENT_WAIT) && row[CCT_NODE_EVENT]))
        add_silent_node(
            reader, (SilentNode){(int64_t)row[CCT_NODE_ID], row[CCT_NODE_EVENT], reader->process, (CctNodeType)type});
    if (row[CCT_NODE_ORIGINAL])
        ARRAY_ADD(reader->clones, {.node = (int64_t)row[CCT_NODE_ID], .dependency = row[CCT_NODE_ORIGINAL]});
    else
        note_new_node(reader, row[CCT_NODE_ID]);
}

/* Enough to find the calls that they were captured from, and to tell which graphs a window saw being made. */
static void keep_graph_nodes(Reader *reader)
{
    FOR_EACH (clone, reader->clones)
        ARRAY_ADD(reader->trace->graph_nodes, {clone->node, clone->dependency, reader->process});
    FOR_EACH (last, reader->last_nodes)
        ARRAY_ADD(reader->trace->graph_nodes, *last);
}

/* A clone has a higher id than its original, and no type or calls of its own. */
static void complete_clones(Reader *reader)
{
    SORT(reader->clones, NULL);
    FOR_EACH (clone, reader->clones) {
        collective_rows_clone(&reader->collectives, reader->trace, clone);
        Index original = map_find(&reader->silent_nodes, KEY(clone->dependency));
        if (original == NONE)
            continue;
        SilentNode node = reader->trace->silent_nodes.items[original];
        node.node = clone->node;
        add_silent_node(reader, node);
    }
}

static void add_range_end(Reader *reader, const uint64_t *row)
{
    if (row[CCT_RANGE_ACTION] <= CCT_RANGE_END)
        ARRAY_ADD(reader->range_ends,
                  {time_of(row[CCT_RANGE_TIME]), row[CCT_RANGE_KEY], thread_of(reader, row[CCT_RANGE_THREAD]),
                   (Text)row[CCT_RANGE_DOMAIN], (Text)row[CCT_RANGE_NAME], (CctRangeAction)row[CCT_RANGE_ACTION]});
}

static void add_thread(Reader *reader, const uint64_t *row)
{
    Index thread = thread_of(reader, row[CCT_THREAD_ID]);
    reader->trace->threads.items[thread].name = (Text)row[CCT_THREAD_NAME];
}

static void add_frame(Reader *reader, const uint64_t *row)
{
    ARRAY_ADD(reader->sites.frames, {.call_start = time_of(row[CCT_FRAME_CALL_START]),
                                     .thread = thread_of(reader, row[CCT_FRAME_THREAD]),
                                     .depth = (uint32_t)row[CCT_FRAME_DEPTH],
                                     .module = (Text)row[CCT_FRAME_MODULE],
                                     .build_id = (Text)row[CCT_FRAME_BUILD_ID],
                                     .symbol = (Text)row[CCT_FRAME_SYMBOL],
                                     .address = row[CCT_FRAME_ADDRESS]});
}

static void add_script(Reader *reader, const uint64_t *row)
{
    if (row[CCT_SCRIPT_TRACEBACK])
        ARRAY_ADD(reader->sites.frames, {.call_start = time_of(row[CCT_SCRIPT_CALL_START]),
                                         .thread = thread_of(reader, row[CCT_SCRIPT_THREAD]),
                                         .traceback = (Text)row[CCT_SCRIPT_TRACEBACK]});
}

static void add_stack(Reader *reader, const uint64_t *row)
{
    ARRAY_ADD(reader->sites.stacks, {(int64_t)row[CCT_STACK_ID], (int64_t)row[CCT_STACK_PARENT], row[CCT_STACK_PLACE],
                                     (Text)row[CCT_STACK_FILE], (Text)row[CCT_STACK_FUNCTION],
                                     (Text)row[CCT_STACK_BUILD_ID], row[CCT_STACK_LANGUAGE] == CCT_LANGUAGE_PYTHON});
}

static Index stack_id(uint64_t stored)
{
    return stored < NONE ? (Index)stored : 0;
}

static void add_caller(Reader *reader, const uint64_t *row)
{
    ARRAY_ADD(reader->sites.callers, {time_of(row[CCT_CALLER_CALL_START]), thread_of(reader, row[CCT_CALLER_THREAD]),
                                      stack_id(row[CCT_CALLER_STACK])});
}

static void add_sample(Reader *reader, const uint64_t *row)
{
    uint64_t start = row[CCT_SAMPLE_START], duration = row[CCT_SAMPLE_DURATION], state = row[CCT_SAMPLE_STATE];
    if (start && start < NEVER && duration < NEVER - start)
        ARRAY_ADD(reader->sites.samples,
                  {.start = (Time)start,
                   .end = (Time)(start + duration),
                   .thread = thread_of(reader, row[CCT_SAMPLE_THREAD]),
                   .site = stack_id(row[CCT_SAMPLE_STACK]),
                   .holder = row[CCT_SAMPLE_HOLDER] ? thread_of(reader, row[CCT_SAMPLE_HOLDER]) : NONE,
                   .holder_site = stack_id(row[CCT_SAMPLE_HOLDER_STACK]),
                   .state = state < CCT_HOST_STATE_COUNT ? (CctHostState)state : CCT_HOST_UNKNOWN});
}

static void add_blind_spot(Reader *reader, const uint64_t *row)
{
    uint64_t what = row[CCT_BLIND_WHAT];
    if (what >= CCT_BLIND_KINDS || process_of(reader)->is_blind[what])
        return;
    const char *detail = trace_text(reader->trace, (Text)row[CCT_BLIND_DETAIL]);
    process_of(reader)->is_blind[what] = true;
    process_of(reader)->blind_details[what] =
        strings_take(&reader->trace->strings, names_one_line(detail, strlen(detail)));
}

static void add_loss(Reader *reader, const uint64_t *row)
{
    if (row[CCT_LOSS_REASON] == CCT_LOSS_RANGES) { /* no verdict rests on a range */
        reader->lost_range_ends += (uint32_t)row[CCT_LOSS_COUNT];
        return;
    }
    bool for_good = row[CCT_LOSS_REASON] == CCT_LOSS_CUPTI_FAILED;
    Time from = time_of(row[CCT_LOSS_FROM]);
    reader->cupti_failed |= for_good;
    reader->lost_records += for_good ? 0 : (uint32_t)row[CCT_LOSS_COUNT];
    ARRAY_ADD(process_of(reader)->holes,
              {from - CHUNK_DELAY, for_good ? NEVER : max_of(from, time_of(row[CCT_LOSS_UNTIL]))});
}

static Text pending_name(Reader *reader, Text symbol)
{
    Index *name = map_slot(&reader->kernel_names, KEY(symbol));
    if (*name == NONE) {
        char *demangled = names_demangle(trace_text(reader->trace, symbol));
        *name = strings_take(&reader->trace->strings, names_shorten(demangled));
        free(demangled);
    }
    return *name;
}

static void add_pause(Reader *reader, const uint64_t *row)
{
    ARRAY_ADD(process_of(reader)->pauses, {time_of(row[CCT_PAUSE_FROM]), time_of(row[CCT_PAUSE_UNTIL])});
}

static void add_pending(Reader *reader, const uint64_t *row)
{
    uint64_t stream = row[CCT_PENDING_STREAM];
    ARRAY_ADD(reader->trace->pending, {(int64_t)reader->process << 32 | (uint32_t)row[CCT_PENDING_CORRELATION],
                                       stream ? find_id(reader, reader->streams, trace_stream, stream) : NONE,
                                       pending_name(reader, (Text)row[CCT_PENDING_NAME])});
}

static void add_unseen(Reader *reader, const uint64_t *row)
{
    unseen_add(&reader->unseen, row);
}

static void add_counter(Reader *reader, const uint64_t *row)
{
    counter_rows_add_sample(reader->trace, reader->process, row);
}

static void add_counting(Reader *reader, const uint64_t *row)
{
    counter_rows_add_counting(reader->trace, reader->process, row);
}

static void add_collective(Reader *reader, const uint64_t *row)
{
    collective_rows_add(&reader->collectives, reader->trace, reader->process, row);
}

static void add_stall(Reader *reader, const uint64_t *row)
{
    Trace *trace = reader->trace;
    const Process *process = process_of(reader);
    Text call = row[CCT_STALL_CALL] ? signatures_new_call(trace, trace_text(trace, (Text)row[CCT_STALL_CALL])).name : 0;
    trace_warn(trace, "%s was written because %s stalled for %s, from %s on. --from and --to select a time",
               trace_text(trace, process->path), call ? trace_text(trace, call) : "the GPU",
               units_time(time_of(row[CCT_STALL_DURATION])).text,
               units_time(max_of(0, time_of(row[CCT_STALL_START]) - process->start)).text);
}

static void add_end(Reader *reader, const uint64_t *row)
{
    reader->finished = true;
    reader->gave_up = row[CCT_END_GAVE_UP] != 0;
    reader->last_time = max_of(reader->last_time, time_of(row[CCT_END_TIME]));
}

static void add_row(void *context, CctTable table, const uint64_t *row)
{
    Reader *reader = context;
    static void (*const adders[CCT_TABLE_COUNT])(Reader *, const uint64_t *) = {
        [CCT_CHUNK] = add_chunk,     [CCT_PROCESS] = add_process,     [CCT_VARIABLE] = add_variable,
        [CCT_DEVICE] = add_device,   [CCT_ATTRIBUTE] = add_attribute, [CCT_CONTEXT] = add_context,
        [CCT_STREAM] = add_stream,   [CCT_KERNEL] = add_kernel,       [CCT_TRANSFER] = add_transfer,
        [CCT_CALL] = add_call,       [CCT_OVERHEAD] = add_overhead,   [CCT_NODE] = add_node,
        [CCT_EDGE] = add_edge,       [CCT_RANGE] = add_range_end,     [CCT_THREAD] = add_thread,
        [CCT_FRAME] = add_frame,     [CCT_SCRIPT] = add_script,       [CCT_LOSS] = add_loss,
        [CCT_END] = add_end,         [CCT_PAUSE] = add_pause,         [CCT_PENDING] = add_pending,
        [CCT_UNSEEN] = add_unseen,   [CCT_STACK] = add_stack,         [CCT_CALLER] = add_caller,
        [CCT_SAMPLE] = add_sample,   [CCT_BLIND] = add_blind_spot,    [CCT_STALL] = add_stall,
        [CCT_COUNTER] = add_counter, [CCT_COUNTING] = add_counting,   [CCT_COLLECTIVE] = add_collective,
    };
    if (table >= CCT_DATA && table <= CCT_OBJECT)
        access_rows_add(&reader->accesses, reader->trace, reader->process, table, row);
    else if (adders[table])
        adders[table](reader, clock_steps_correct(&reader->clock, table, row));
}

static void warn_of_gaps(const Reader *reader, const ChunkCounts *counts)
{
    Trace *trace = reader->trace;
    const char *path = trace_text(trace, process_of(reader)->path);
    size_t warnings = trace->warnings.count;
    Figure whole = units_counted(counts->whole, "whole chunk");
    if (counts->damaged || reader->missing_chunks)
        trace_warn(trace, "%s is damaged; using its %s", path, whole.text);
    else if (counts->is_cut || !reader->finished)
        trace_warn(trace,
                   "%s is cut short (the program was killed or still runs, or the copy is partial); using its %s", path,
                   whole.text);
    if (reader->gave_up)
        trace_warn(trace, "%s: some of its calls or work had not ended when the trace was closed", path);
    if (reader->lost_records)
        trace_warn(trace, "%s: lost %s while recording", path, units_counted(reader->lost_records, "record").text);
    if (reader->lost_range_ends)
        trace_warn(trace, "%s: lost %s, which came too fast to record", path,
                   units_counted((reader->lost_range_ends + 1) / 2, "NVTX range").text);
    if (reader->cupti_failed)
        trace_warn(trace, "%s: CUPTI failed while recording, and nothing after that is known", path);
    if (reader->fault)
        trace_warn(trace, "%s: a kernel faulted (%s returned error %u). compute-sanitizer can show where", path,
                   trace_text(trace, reader->faulted_call), reader->fault);
    if (reader->untimed_ops)
        trace_warn(trace, "%s: left out %s without valid times", path,
                   units_counted(reader->untimed_ops, "operation").text);
    trace->incomplete |= trace->warnings.count > warnings;
    trace->lost_records += reader->lost_records + reader->lost_range_ends;
}

static Time last_sign_of_life(const Reader *reader)
{
    Time last = max_of(reader->last_time, reader->chunk_time);
    FOR_EACH (sample, reader->sites.samples)
        last = max_of(last, sample->end);
    return last;
}

static bool was_read_before(const Reader *reader)
{
    const Process *mine = process_of(reader);
    FOR_EACH (other, reader->trace->processes)
        if (other != mine && mine->start && other->start == mine->start && other->pid == mine->pid &&
            other->host == mine->host)
            return true;
    return false;
}

static char *read_recording(Trace *trace, const char *path, Source *source)
{
    Reader reader = {.trace = trace, .process = (Index)trace->processes.count};
    ARRAY_ADD(trace->processes,
              {.rank = NONE, .path = strings_take(&trace->strings, names_one_line(path, strlen(path)))});
    ChunkCounts counts = {0};
    char *error = chunks_read(source, &trace->strings, add_row, &reader, &counts);
    if (!error && was_read_before(&reader))
        error = memory_printf("this recording is named twice");
    if (!error) {
        warn_of_gaps(&reader, &counts);
        unseen_warn(&reader.unseen, trace, reader.process);
        clock_steps_report(&reader.clock, trace, process_of(&reader));
        process_of(&reader)->last_word = reader.finished && !reader.gave_up ? 0 : reader.last_time;
        process_of(&reader)->end = last_sign_of_life(&reader);
        complete_clones(&reader);
        ranges_pair(trace, &reader.range_ends, reader.last_time);
        sites_resolve(trace, &reader.sites, (Interval){process_of(&reader)->start, reader.last_time});
        if (reader.sites.callers.count || process_of(&reader)->pauses.count)
            keep_graph_nodes(&reader);
    }
    clock_steps_free(&reader.clock);
    collective_rows_free(&reader.collectives);
    map_free(&reader.accesses.objects);
    map_free(&reader.signatures);
    map_free(&reader.call_names);
    map_free(&reader.kernel_names);
    map_free(&reader.silent_nodes);
    free(reader.clones.items);
    free(reader.last_nodes.items);
    free(reader.call_models.items);
    sites_free(&reader.sites);
    free(reader.range_ends.items);
    return error;
}

/* Also a file that is cut within the magic. */
static bool has_magic(const char *path, Source *source)
{
    (void)path;
    return memcmp(source->next, CCT_MAGIC, (size_t)min_of((int64_t)source_size(source), CCT_MAGIC_SIZE)) == 0;
}

const Format cctrace_format = {.recognises = has_magic, .read = read_recording};
