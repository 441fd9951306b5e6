#include "read/kineto/events.h"

#include "read/import_finish.h"
#include "read/names.h"

#include <cjson/cJSON.h>
#include <ctype.h>

enum {
    MICROSECOND_DIGITS = 3,    /* from the file's unit to ours */
    LARGEST_PROPERTY = 1 << 24 /* beyond any GPU's limits and any job's ranks */
};

void kineto_note_member(void *context, Span parent, Span key, Span value)
{
    Event *event = context;
#define NOTE(field, text)                        \
    if (SPAN_IS(key, text)) {                    \
        event->fields[FIELD_##field] = value;    \
        event->present |= 1ULL << FIELD_##field; \
        return;                                  \
    }
    if (!parent.start) {
        KINETO_KEYS(NOTE)
    } else if (SPAN_IS(parent, "args")) {
        KINETO_ARGUMENTS(NOTE)
        COLLECTIVE_ARGUMENTS(NOTE)
        if (!(event->present & 1ULL << FIELD_CAT)) {
            XLA_ARGUMENTS(NOTE)
        }
    }
}

static Span field_of(const Event *event, Field field)
{
    return event->present & 1ULL << field ? event->fields[field] : (Span){0};
}

static int64_t integer_or(const Event *event, Field field, int64_t otherwise)
{
    int64_t number;
    return span_number(field_of(event, field), 0, &number) ? number : otherwise;
}

/* A number, perhaps after words as in "stream 7"; any other text gets a number of its own. */
static uint32_t identifier(Span span)
{
    int64_t number;
    Span last_word = span;
    while (last_word.start != last_word.end && (isalpha((unsigned char)*last_word.start) || *last_word.start == ' '))
        last_word.start++;
    if (span_number(last_word, 0, &number))
        return (uint32_t)number;
    uint32_t hash = 0;
    for (const char *next = span.start; next != span.end; next++)
        hash = 31 * hash + (uint8_t)*next;
    return hash % INT32_MAX;
}

static Text text_of(Kineto *kineto, Span span)
{
    if (span.start == span.end)
        return 0;
    Index *text = map_slot(&kineto->texts, span.start, (size_t)min_of(span.end - span.start, CCT_MAX_TEXT_SIZE));
    if (*text == NONE)
        *text = strings_take(&kineto->import.trace->strings, span_text(span));
    return *text;
}

static Interval time_of(const Event *event)
{
    Time start, duration;
    bool valid = span_number(field_of(event, FIELD_TS), MICROSECOND_DIGITS, &start) &&
                 span_number(field_of(event, FIELD_DUR), MICROSECOND_DIGITS, &duration) && llabs(start) < NEVER &&
                 llabs(duration) < NEVER;
    return valid ? (Interval){start, start + duration} : (Interval){1, 0};
}

static Index thread_of(Kineto *kineto, const Event *event)
{
    return import_thread(&kineto->import, identifier(field_of(event, FIELD_PID)) % NONE,
                         identifier(field_of(event, FIELD_TID)));
}

/* The file does not tell contexts that take turns from green ones, so each GPU has one. */
static Place place_of(const Event *event)
{
    return (Place){.pid = NONE,
                   .device = (uint32_t)integer_or(
                       event, FIELD_DEVICE, integer_or(event, FIELD_IN_DEVICE, identifier(field_of(event, FIELD_PID)))),
                   .stream = (uint32_t)integer_or(event, FIELD_STREAM, identifier(field_of(event, FIELD_TID)))};
}

static Work work_of(const Event *event)
{
    return (Work){time_of(event), place_of(event), (uint32_t)integer_or(event, FIELD_CORRELATION, 0),
                  (uint64_t)max_of(0, integer_or(event, FIELD_NODE, 0))};
}

static void note_channel(const Event *event, Op *op)
{
    int64_t type = integer_or(event, FIELD_CHANNEL_TYPE, 0);
    if (op && type) {
        op->channel = (uint16_t)(integer_or(event, FIELD_CHANNEL, 0) + 1);
        op->on_copy_engine = type == 2;
    }
}

static void read_triple(Span list, uint32_t sizes[3])
{
    Scanner scanner = {.next = list.start, .end = list.end};
    Span item;
    for (int axis = 0; list.start && axis < 3 && json_peek(&scanner) == (axis ? ',' : '['); axis++) {
        int64_t size;
        scanner.next++;
        if (json_scan_value(&scanner, &item) && span_number(item, 0, &size))
            sizes[axis] = (uint32_t)size;
    }
}

static void add_collective(Kineto *kineto, const Event *event, const Work *work)
{
    ARRAY_ADD(kineto->collectives, {.start = work->time.start,
                                    .correlation = work->correlation,
                                    .name = text_of(kineto, field_of(event, FIELD_COLLECTIVE)),
                                    .type = text_of(kineto, field_of(event, FIELD_TYPE)),
                                    .group = text_of(kineto, field_of(event, FIELD_GROUP)),
                                    .ranks = text_of(kineto, field_of(event, FIELD_GROUP_RANKS)),
                                    .elements_in = integer_or(event, FIELD_ELEMENTS_IN, -1),
                                    .elements_out = integer_or(event, FIELD_ELEMENTS_OUT, -1),
                                    .size = integer_or(event, FIELD_GROUP_SIZE, -1),
                                    .sequence = integer_or(event, FIELD_SEQUENCE, -1),
                                    .peer = integer_or(event, FIELD_SOURCE, integer_or(event, FIELD_TARGET, -1))});
}

static void add_kernel(Kineto *kineto, const Event *event)
{
    Shape shape = {.registers = (uint32_t)integer_or(event, FIELD_REGISTERS, 0),
                   .dynamic_shared = (uint32_t)integer_or(event, FIELD_SHARED, 0)};
    read_triple(field_of(event, FIELD_GRID), shape.grid);
    read_triple(field_of(event, FIELD_BLOCK), shape.block);
    Work work = work_of(event);
    kineto->is_our_export |= field_of(event, FIELD_CAUSE).start != NULL;
    note_channel(event, import_kernel(&kineto->import, &work, text_of(kineto, field_of(event, FIELD_NAME)), &shape));
    if (field_of(event, FIELD_COLLECTIVE).start && import_is_timed(work.time))
        add_collective(kineto, event, &work);
    if (field_of(event, FIELD_PRIORITY).start)
        *map_slot(&kineto->priorities, KEY(work.place.device, work.place.stream)) =
            (Index)integer_or(event, FIELD_PRIORITY, 0) + (Index)INT16_MAX;
}

static void add_transfer(Kineto *kineto, const Event *event, bool is_set)
{
    static const struct {
        const char *part;
        CctTransferKind kind;
    } kinds[] = {{"HtoD", CCT_TRANSFER_UPLOAD},         {"HtoA", CCT_TRANSFER_UPLOAD},
                 {"HostToDevice", CCT_TRANSFER_UPLOAD}, {"DtoH", CCT_TRANSFER_DOWNLOAD},
                 {"AtoH", CCT_TRANSFER_DOWNLOAD},       {"DeviceToHost", CCT_TRANSFER_DOWNLOAD},
                 {"DtoD", CCT_TRANSFER_ON_DEVICE},      {"DeviceToDevice", CCT_TRANSFER_ON_DEVICE},
                 {"HtoH", CCT_TRANSFER_ON_HOST},        {"PtoP", CCT_TRANSFER_PEER}};
    const char *name = trace_text(kineto->import.trace, text_of(kineto, field_of(event, FIELD_NAME)));
    CctTransferKind kind = is_set ? CCT_TRANSFER_SET : CCT_TRANSFER_OTHER;
    for (size_t i = 0; i < COUNT_OF(kinds) && !kind; i++)
        if (strstr(name, kinds[i].part))
            kind = kinds[i].kind;
    Work work = work_of(event);
    note_channel(event, import_transfer(&kineto->import, &work, kind, strstr(name, "Pageable") != NULL,
                                        (uint64_t)max_of(0, integer_or(event, FIELD_BYTES, 0))));
}

/* An event goes by the correlation id of the call that recorded it. */
static void add_synchronization(Kineto *kineto, const Event *event)
{
    Import *import = &kineto->import;
    Place place = place_of(event);
    place.stream = (uint32_t)integer_or(event, FIELD_STREAM, -1);
    Time start = time_of(event).start;
    int64_t record = integer_or(event, FIELD_ON_RECORD, -1), on_stream = integer_or(event, FIELD_ON_STREAM, -1);
    bool has_source = record > 0 && record < NONE && on_stream >= 0 && on_stream < NONE;
    ARRAY_ADD(import->notes,
              {integer_or(event, FIELD_CORRELATION, 0), place, has_source ? (uint64_t)record : 0, {start, start}});
    place.stream = (uint32_t)on_stream;
    if (has_source)
        ARRAY_ADD(import->notes, {record, place, (uint64_t)record, {start, start}});
}

static void add_scope(Kineto *kineto, ScopeKind kind, const Event *event)
{
    Interval time = time_of(event);
    if (import_is_timed(time))
        ARRAY_ADD(kineto->import.scopes,
                  {time.start, time.end, thread_of(kineto, event), text_of(kineto, field_of(event, FIELD_NAME)), kind});
}

static void add_host_event(Kineto *kineto, const Event *event, Span category)
{
    Import *import = &kineto->import;
    Span name = field_of(event, FIELD_NAME);
    if (SPAN_IS(category, "cpu_op") || SPAN_IS(category, "Operator"))
        add_scope(kineto, SCOPE_OPERATOR, event);
    else if (SPAN_IS(category, "cuda_runtime") || SPAN_IS(category, "Runtime") || SPAN_IS(category, "cuda_driver"))
        import_call(import, time_of(event), thread_of(kineto, event), (uint32_t)integer_or(event, FIELD_CORRELATION, 0),
                    text_of(kineto, name), false);
    else if (SPAN_IS(category, "python_function"))
        add_scope(kineto, SCOPE_PYTHON, event);
    else if (SPAN_IS(category, "user_annotation"))
        import_range(import, time_of(event), thread_of(kineto, event), text_of(kineto, name));
    else if (SPAN_IS(category, "overhead"))
        import_cost(import, time_of(event), NONE, trace_text(import->trace, text_of(kineto, name)));
}

static void add_name(Kineto *kineto, const Event *event)
{
    Span kind = field_of(event, FIELD_NAME);
    uint32_t pid = identifier(field_of(event, FIELD_PID)), tid = identifier(field_of(event, FIELD_TID));
    Text name = text_of(kineto, field_of(event, FIELD_LABEL));
    if (SPAN_IS(kind, "process_name"))
        xla_name_process(&kineto->xla, pid, trace_text(kineto->import.trace, name));
    if (SPAN_IS(kind, "thread_name")) {
        ARRAY_ADD(kineto->thread_names, {pid, tid, name});
        xla_name_thread(&kineto->xla, pid, tid, trace_text(kineto->import.trace, name));
    }
}

static void keep_for_xla(Kineto *kineto, const Event *event)
{
    Interval time = time_of(event);
    ARRAY_ADD(kineto->xla.events, {.start = time.start,
                                   .end = time.end,
                                   .node = (uint64_t)max_of(0, integer_or(event, FIELD_XLA_NODE, 0)),
                                   .pid = identifier(field_of(event, FIELD_PID)),
                                   .tid = identifier(field_of(event, FIELD_TID)),
                                   .correlation = (uint32_t)integer_or(event, FIELD_XLA_CORRELATION, 0),
                                   .name = text_of(kineto, field_of(event, FIELD_NAME)),
                                   .kernel = text_of(kineto, field_of(event, FIELD_XLA_KERNEL)),
                                   .copy = text_of(kineto, field_of(event, FIELD_XLA_COPY)),
                                   .set = text_of(kineto, field_of(event, FIELD_XLA_SET))});
}

void kineto_add_event(Kineto *kineto, const Event *event)
{
    Span phase = field_of(event, FIELD_PH), category = field_of(event, FIELD_CAT);
    kineto->events += phase.start != NULL;
    if (SPAN_IS(phase, "M"))
        add_name(kineto, event);
    if (SPAN_IS(category, "cuda_event")) {
        int64_t correlation = integer_or(event, FIELD_CORRELATION, 0);
        ARRAY_ADD(kineto->import.notes, {correlation, place_of(event), (uint64_t)correlation, {NEVER, NEVER}});
    }
    if (!SPAN_IS(phase, "X"))
        return;
    if (!category.start)
        keep_for_xla(kineto, event);
    else if (SPAN_IS(category, "kernel") || SPAN_IS(category, "Kernel"))
        add_kernel(kineto, event);
    else if (SPAN_IS(category, "gpu_memcpy") || SPAN_IS(category, "Memcpy"))
        add_transfer(kineto, event, false);
    else if (SPAN_IS(category, "gpu_memset") || SPAN_IS(category, "Memset"))
        add_transfer(kineto, event, true);
    else if (SPAN_IS(category, "cuda_sync"))
        add_synchronization(kineto, event);
    else
        add_host_event(kineto, event, category);
}

static uint32_t small_number(const cJSON *object, const char *key, uint32_t otherwise)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    double value = cJSON_IsString(item) ? strtod(item->valuestring, NULL) : cJSON_GetNumberValue(item);
    return value >= 0 && value < LARGEST_PROPERTY ? (uint32_t)value : otherwise;
}

static void add_device(Kineto *kineto, const cJSON *properties)
{
    const char *name = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(properties, "name"));
    name = name ? name : "";
    KinetoDevice device = {.id = small_number(properties, "id", 0),
                           .name = strings_take(&kineto->import.trace->strings, names_one_line(name, strlen(name)))};
    /* AMD's GPUs have capability numbers too, which mean something else. */
    if (small_number(properties, "warpSize", WARP_SIZE) == WARP_SIZE && !strstr(name, "AMD"))
        device.limits = gpu_limits_as_reported(
            &(GpuLimits){.major = small_number(properties, "computeMajor", 0),
                         .minor = small_number(properties, "computeMinor", 0),
                         .sms = small_number(properties, "numSms", 0),
                         .warps_per_sm = small_number(properties, "maxThreadsPerMultiprocessor", 0) / WARP_SIZE,
                         .registers_per_sm = small_number(properties, "regsPerMultiprocessor", 0),
                         .shared_per_sm = small_number(properties, "sharedMemPerMultiprocessor", 0)});
    ARRAY_ADD(kineto->devices, device);
}

void kineto_add_header(Kineto *kineto, Span key, Span value)
{
    if (SPAN_IS(key, "baseTimeNanoseconds"))
        span_number(value, 0, &kineto->import.base);
    if (!SPAN_IS(key, "deviceProperties") && !SPAN_IS(key, "distributedInfo"))
        return;
    cJSON *tree = cJSON_ParseWithLength(value.start, (size_t)(value.end - value.start));
    const cJSON *properties;
    if (SPAN_IS(key, "distributedInfo"))
        kineto->import.model.rank = small_number(tree, "rank", NONE);
    else
        cJSON_ArrayForEach (properties, tree)
            add_device(kineto, properties);
    cJSON_Delete(tree);
}

static void describe_devices_and_threads(Kineto *kineto)
{
    Trace *trace = kineto->import.trace;
    FOR_EACH (device, trace->devices) {
        for (size_t i = 0; device->process >= kineto->import.first_process && i < kineto->devices.count; i++) {
            if (kineto->devices.items[i].id == device->id) {
                device->name = kineto->devices.items[i].name;
                device->limits = kineto->devices.items[i].limits;
            }
        }
    }
    FOR_EACH (stream, trace->streams) {
        Index device =
            stream->process < kineto->import.first_process ? NONE : trace->contexts.items[stream->context].device;
        Index priority =
            device == NONE ? NONE : map_find(&kineto->priorities, KEY(trace->devices.items[device].id, stream->id));
        if (priority != NONE)
            stream->priority = (int32_t)(priority - INT16_MAX);
    }
    Map names = {0};
    FOR_EACH (named, kineto->thread_names)
        *map_slot(&names, KEY(named->process, named->id)) = named->name;
    FOR_EACH (thread, trace->threads) {
        Text name = map_find(&names, KEY(trace->processes.items[thread->process].pid, thread->id));
        if (thread->process >= kineto->import.first_process && name != NONE)
            thread->name = name;
    }
    map_free(&names);
}

char *kineto_finish(Kineto *kineto)
{
    if (kineto->is_our_export)
        return memory_printf("it is a timeline that ccshim exported. Name the trace that it was made from.");
    Import *import = &kineto->import;
    import->model.framework = strings_add(&import->trace->strings, "pytorch");
    import->model.name = strings_add(&import->trace->strings, "python");
    if (!import->ops.count && xla_wrote_it(&kineto->xla))
        xla_import(&kineto->xla, import);
    kineto_collectives_import(&kineto->collectives, import);
    char *error = import_finish(import);
    if (!error)
        describe_devices_and_threads(kineto);
    return error;
}

void kineto_free(Kineto *kineto)
{
    import_free(&kineto->import);
    xla_free(&kineto->xla);
    map_free(&kineto->texts);
    map_free(&kineto->priorities);
    free(kineto->devices.items);
    free(kineto->collectives.items);
    free(kineto->thread_names.items);
}
