/* The stand-in's user-defined records: the _v2 functions, on top of the older ones. A completed buffer's records are
 * cut down to the chosen fields, last first, so that a reader must follow the layout. With STAND_IN_NO_LAYOUTS the
 * buffers come without one. */
#include "../../shim/core/cupti_layout.h"

#include <cupti.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Only some headers declare these functions, and with types of their own. So each has another name in C. */
#define V2(name, parameters)                                   \
    CUptiResult name##_second parameters __asm__(#name "_v2"); \
    CUptiResult name##_second parameters

enum {
    LIMIT = 64 /* of kinds, and of fields */
};
typedef CUpti_ActivityKernel9 Kernel;

typedef struct {
    size_t offset, size, widened;
} Source;

// clang-format off
#define AT(type, member) {offsetof(type, member), sizeof((type *)0)->member, 0}
#define ID(type, member) {offsetof(type, member), sizeof((type *)0)->member, 8}
// clang-format on

/* By NVIDIA's ids, the fields that the stand-in fills. */
static const Source sources[LIMIT][LIMIT] = {
    [CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] = {[4] = AT(Kernel, registersPerThread),
                                               [7] = AT(Kernel, start),
                                               AT(Kernel, end),
                                               [11] = ID(Kernel, contextId),
                                               ID(Kernel, streamId),
                                               AT(Kernel, gridX),
                                               AT(Kernel, gridY),
                                               AT(Kernel, gridZ),
                                               AT(Kernel, blockX),
                                               AT(Kernel, blockY),
                                               AT(Kernel, blockZ),
                                               [20] = AT(Kernel, dynamicSharedMemory),
                                               [22] = ID(Kernel, correlationId),
                                               [24] = AT(Kernel, name),
                                               [31] = AT(Kernel, graphNodeId)},
    [CUPTI_ACTIVITY_KIND_GRAPH_TRACE] = {[1] = ID(CUpti_ActivityGraphTrace, correlationId),
                                         AT(CUpti_ActivityGraphTrace, start),
                                         AT(CUpti_ActivityGraphTrace, end),
                                         [5] = AT(CUpti_ActivityGraphTrace, graphId),
                                         ID(CUpti_ActivityGraphTrace, contextId),
                                         ID(CUpti_ActivityGraphTrace, streamId)},
    [CUPTI_ACTIVITY_KIND_STREAM] = {[1] = ID(CUpti_ActivityStream, contextId), ID(CUpti_ActivityStream, streamId)},
    [KIND_GREEN_CONTEXT] = {[1] = {4, 4, 8}, {8, 4, 8}, {12, 4, 0}, {20, 2, 0}},
};

static FieldLayout fields[LIMIT][LIMIT];
static RecordLayout layouts[LIMIT];
static const RecordLayout *_Atomic known_layouts[LIMIT];
static int fields_are_chosen;
static void (*request_buffer)(uint8_t **, size_t *, size_t *, void *);
static void (*complete_buffer)(uint8_t *, size_t, size_t, const CompletedBuffer *);

static void note(const char *what, unsigned number)
{
    if (getenv("STAND_IN_LOG"))
        fprintf(stderr, "%s %u\n", what, number);
}

static void on_request(uint8_t **records, size_t *size, size_t *max_records)
{
    request_buffer(records, size, max_records, NULL);
}

static void cut_down(CUpti_Activity *record)
{
    Kernel whole = *(Kernel *)record;
    memset(record, 0, sizeof whole);
    record->kind = whole.kind;
    const RecordLayout *layout = known_layouts[record->kind];
    for (size_t i = 1; layout && i < layout->field_count; i++) {
        const Source *source = &sources[record->kind][layout->fields[i].id];
        memcpy((char *)record + layout->fields[i].offset, (char *)&whole + source->offset, source->size);
    }
}

static void on_complete(CUcontext context, uint32_t stream, uint8_t *records, size_t size, size_t filled)
{
    for (CUpti_Activity *record = NULL; cuptiActivityGetNextRecord(records, filled, &record) == CUPTI_SUCCESS;)
        cut_down(record);
    const RecordLayout *now[LIMIT];
    for (size_t kind = 0; kind < LIMIT; kind++)
        now[kind] = known_layouts[kind];
    complete_buffer(records, size, filled,
                    &(CompletedBuffer){sizeof(CompletedBuffer), 0, now, getenv("STAND_IN_NO_LAYOUTS") ? 0 : LIMIT});
}

static CUptiResult choose(CUpti_ActivityKind kind, const FieldChoice *choice)
{
    if (!fields_are_chosen || !choice || choice->selection.count < 2 || choice->selection.ids[0] != 0)
        return CUPTI_ERROR_INVALID_PARAMETER;
    note("choose", kind);
    if (known_layouts[kind])
        return CUPTI_SUCCESS;
    size_t offset = sizeof kind;
    fields[kind][0] = (FieldLayout){sizeof(FieldLayout), 0, 0, offset, 1};
    for (size_t i = choice->selection.count; --i > 0; offset += fields[kind][i].size) {
        const Source *source = &sources[kind][choice->selection.ids[i]];
        size_t size = source->widened ? source->widened : source->size ? source->size : 1;
        fields[kind][i] = (FieldLayout){sizeof(FieldLayout), choice->selection.ids[i], offset, size, 1};
    }
    layouts[kind] = (RecordLayout){sizeof(RecordLayout), fields[kind], choice->selection.count, sizeof(Kernel)};
    known_layouts[kind] = &layouts[kind];
    return CUPTI_SUCCESS;
}

V2(cuptiActivityEnable, (CUpti_SubscriberHandle handle, CUpti_ActivityKind kind, const FieldChoice *choice))
{
    CUptiResult result = choose(kind, choice);
    return result ? result : cuptiActivityEnable(kind);
}

V2(cuptiActivityEnableAndDump, (CUpti_SubscriberHandle handle, CUpti_ActivityKind kind, const FieldChoice *choice))
{
    CUptiResult result = choose(kind, choice);
    return result ? result : cuptiActivityEnableAndDump(kind);
}

V2(cuptiActivityDisable, (CUpti_SubscriberHandle handle, CUpti_ActivityKind kind, const FieldChoice *choice))
{
    return cuptiActivityDisable(kind);
}

V2(cuptiSubscribe, (CUpti_SubscriberHandle * subscriber, CUpti_CallbackFunc callback, void *userdata, void *parameters))
{
    fields_are_chosen = 0;
    return cuptiSubscribe(subscriber, callback, userdata);
}

V2(cuptiActivitySetAttribute, (CUpti_SubscriberHandle handle, int attribute, size_t *size, void *value))
{
    if (attribute == ATTRIBUTE_CHOSEN_FIELDS)
        note("chosen fields", fields_are_chosen = *(uint8_t *)value);
    return cuptiActivitySetAttribute((CUpti_ActivityAttribute)attribute, size, value);
}

V2(cuptiActivityRegisterCallbacks,
   (CUpti_SubscriberHandle handle, __typeof__(request_buffer) request, __typeof__(complete_buffer) complete))
{
    request_buffer = request;
    complete_buffer = complete;
    return cuptiActivityRegisterCallbacks(on_request, on_complete);
}

V2(cuptiActivityGetNextRecord, (CUpti_SubscriberHandle handle, uint8_t *records, size_t size, CUpti_Activity **record))
{
    return cuptiActivityGetNextRecord(records, size, record);
}

V2(cuptiActivityGetNumDroppedRecords,
   (CUpti_SubscriberHandle handle, CUcontext context, uint32_t stream, size_t *dropped))
{
    return cuptiActivityGetNumDroppedRecords(context, stream, dropped);
}

V2(cuptiGetTimestamp, (CUpti_SubscriberHandle handle, uint64_t *timestamp))
{
    return cuptiGetTimestamp(timestamp);
}
