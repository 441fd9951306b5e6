#include "core/chosen_records.h"

#include "core/base.h"
#include "core/record_fields.h"

#include <dlfcn.h>
#include <stdatomic.h>

typedef void RequestBuffer(uint8_t **records, size_t *size, size_t *max_records, void *details);
typedef void CompleteBuffer(uint8_t *records, size_t size, size_t filled, const CompletedBuffer *details);

static struct {
    CUptiResult (*subscribe)(CUpti_SubscriberHandle *, CUpti_CallbackFunc, void *, void *parameters);
    CUptiResult (*set_attribute)(CUpti_SubscriberHandle, CUpti_ActivityAttribute, size_t *, void *);
    CUptiResult (*register_callbacks)(CUpti_SubscriberHandle, RequestBuffer *, CompleteBuffer *);
    CUptiResult (*enable)(CUpti_SubscriberHandle, CUpti_ActivityKind, FieldChoice *);
    CUptiResult (*enable_and_dump)(CUpti_SubscriberHandle, CUpti_ActivityKind, FieldChoice *);
    CUptiResult (*disable)(CUpti_SubscriberHandle, CUpti_ActivityKind, FieldChoice *);
    CUptiResult (*next_record)(CUpti_SubscriberHandle, uint8_t *, size_t, CUpti_Activity **);
    CUptiResult (*dropped_records)(CUpti_SubscriberHandle, CUcontext, uint32_t, size_t *);
    CUptiResult (*timestamp)(CUpti_SubscriberHandle, uint64_t *);
} v2;
static __typeof__(cuptiUnsubscribe) *plain_unsubscribe;

static _Atomic(CUpti_SubscriberHandle) subscriber;
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static bool is_adopted;

/* Where CUPTI puts each field, as size << 16 | offset. A kind's choice never changes, so threads that race to learn
 * its layout store the same. */
static struct {
    _Atomic uint32_t places[RECORD_FIELD_LIMIT];
    _Atomic bool is_known;
} layouts[RECORD_KIND_LIMIT];

static void learn_layouts(const CompletedBuffer *details)
{
    for (size_t kind = 0; kind < details->layout_count && kind < RECORD_KIND_LIMIT; kind++) {
        const RecordLayout *layout = details->layouts[kind];
        if (!layout || !layout->field_count || layouts[kind].is_known)
            continue;
        const char *entry = (const char *)layout->fields; /* a later release may make them longer */
        for (size_t i = 0; i < layout->field_count; i++, entry += layout->fields->struct_size) {
            const FieldLayout *field = (const void *)entry;
            if ((unsigned)field->id < RECORD_FIELD_LIMIT)
                layouts[kind].places[field->id] = (uint32_t)field->size << 16 | (uint16_t)field->offset;
        }
        layouts[kind].is_known = true;
    }
}

static void on_request(uint8_t **records, size_t *size, size_t *max_records, void *details)
{
    (void)details;
    request_buffer(records, size, max_records);
}

static void on_complete(uint8_t *records, size_t size, size_t filled, const CompletedBuffer *details)
{
    if (details && details->layouts)
        learn_layouts(details);
    complete_buffer(NULL, 0, records, size, filled);
}

static CUptiResult subscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *context)
{
    CUptiResult result = v2.subscribe(handle, callback, context, NULL);
    if (result == CUPTI_SUCCESS)
        subscriber = *handle;
    return result;
}

static CUptiResult set_attribute(CUpti_ActivityAttribute attribute, size_t *size, void *value)
{
    return v2.set_attribute(subscriber, attribute, size, value);
}

static CUptiResult set_thread_id_type(CUpti_ActivityThreadIdType type)
{
    return set_attribute((CUpti_ActivityAttribute)ATTRIBUTE_THREAD_ID_TYPE, &(size_t){sizeof type}, &type);
}

static CUptiResult choose_fields(uint8_t on)
{
    return set_attribute((CUpti_ActivityAttribute)ATTRIBUTE_CHOSEN_FIELDS, &(size_t){sizeof on}, &on);
}

static CUptiResult unsubscribe(CUpti_SubscriberHandle handle)
{
    choose_fields(false); /* the next tool expects whole records */
    return plain_unsubscribe(handle);
}

static CUptiResult register_callbacks(CUpti_BuffersCallbackRequestFunc request,
                                      CUpti_BuffersCallbackCompleteFunc complete)
{
    CUptiResult result = choose_fields(true);
    request_buffer = request;
    complete_buffer = complete;
    return result == CUPTI_SUCCESS ? v2.register_callbacks(subscriber, on_request, on_complete) : result;
}

static CUptiResult with_our_fields(__typeof__(v2.enable) function, CUpti_ActivityKind kind)
{
    RecordFields fields = record_fields_of(kind);
    int ids[RECORD_FIELD_LIMIT] = {0};
    for (size_t i = 0; i < fields.count; i++)
        ids[1 + i] = fields.items[i].id;
    FieldChoice choice = {sizeof choice, {sizeof choice.selection, 1 + fields.count, ids}};
    return function(subscriber, kind, &choice);
}

static CUptiResult enable(CUpti_ActivityKind kind)
{
    return with_our_fields(v2.enable, kind);
}

static CUptiResult enable_and_dump(CUpti_ActivityKind kind)
{
    return with_our_fields(v2.enable_and_dump, kind);
}

static CUptiResult disable(CUpti_ActivityKind kind)
{
    return v2.disable(subscriber, kind, NULL);
}

static CUptiResult next_record(uint8_t *records, size_t size, CUpti_Activity **record)
{
    return v2.next_record(subscriber, records, size, record);
}

static CUptiResult dropped_records(CUcontext context, uint32_t stream, size_t *count)
{
    return v2.dropped_records(subscriber, context, stream, count);
}

static CUptiResult timestamp(uint64_t *time)
{
    return v2.timestamp(subscriber, time);
}

static bool resolve_functions(void *library)
{
    return (v2.subscribe = dlsym(library, "cuptiSubscribe_v2")) &&
           (v2.set_attribute = dlsym(library, "cuptiActivitySetAttribute_v2")) &&
           (v2.register_callbacks = dlsym(library, "cuptiActivityRegisterCallbacks_v2")) &&
           (v2.enable = dlsym(library, "cuptiActivityEnable_v2")) &&
           (v2.enable_and_dump = dlsym(library, "cuptiActivityEnableAndDump_v2")) &&
           (v2.disable = dlsym(library, "cuptiActivityDisable_v2")) &&
           (v2.next_record = dlsym(library, "cuptiActivityGetNextRecord_v2")) &&
           (v2.dropped_records = dlsym(library, "cuptiActivityGetNumDroppedRecords_v2")) &&
           (v2.timestamp = dlsym(library, "cuptiGetTimestamp_v2"));
}

void chosen_records_adopt(void)
{
    if (cupti.version < CUPTI_13_3 || variable_is_on("CCSHIM_ALL_FIELDS") || !resolve_functions(cupti.library))
        return;
    plain_unsubscribe = cupti.cuptiUnsubscribe;
    cupti.cuptiSubscribe = subscribe;
    cupti.cuptiUnsubscribe = unsubscribe;
    cupti.cuptiSetThreadIdType = set_thread_id_type;
    cupti.cuptiActivitySetAttribute = set_attribute;
    cupti.cuptiActivityRegisterCallbacks = register_callbacks;
    cupti.cuptiActivityEnable = enable;
    cupti.cuptiActivityEnableAndDump = enable_and_dump;
    cupti.cuptiActivityDisable = disable;
    cupti.cuptiActivityGetNextRecord = next_record;
    cupti.cuptiActivityGetNumDroppedRecords = dropped_records;
    cupti.cuptiGetTimestamp = timestamp;
    is_adopted = true;
}

const CUpti_Activity *chosen_records_expand(const CUpti_Activity *record, WholeRecord *room)
{
    RecordFields fields = record_fields_of(record->kind);
    if (!is_adopted || !fields.count)
        return record;
    if (!layouts[record->kind].is_known)
        return NULL;
    memset(room, 0, sizeof *room);
    room->record.kind = record->kind;
    for (const RecordField *field = fields.items; field < fields.items + fields.count; field++) {
        uint32_t place = atomic_load_explicit(&layouts[record->kind].places[field->id], memory_order_relaxed);
        /* Ids are 64 bits wide here. Their low halves, which come first, are what the callbacks give. */
        size_t size = place >> 16 < field->size ? place >> 16 : field->size;
        memcpy(room->bytes + field->offset, (const char *)record + (uint16_t)place, size);
    }
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) /* two fields share one byte */
        ((CUpti_ActivityKernel8 *)room)->cacheConfig.config.executed = room->bytes[RECORD_SPARE_BYTE] & 0xf;
    if (record->kind == CUPTI_ACTIVITY_KIND_OVERHEAD) /* it has a thread in place of an object */
        ((CUpti_ActivityOverhead *)room)->objectKind = CUPTI_ACTIVITY_OBJECT_THREAD;
    return &room->record;
}
