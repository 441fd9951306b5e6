/* What we take from CUPTI releases newer than the oldest headers that we build with. `make test-versions` holds it to
 * NVIDIA's headers. */
#ifndef SHIM_CORE_CUPTI_LAYOUT_H
#define SHIM_CORE_CUPTI_LAYOUT_H

#include <ccshim/cupti_releases.h>
#include <stddef.h>
#include <stdint.h>

/* Offsets in activity records. */
enum {
    KERNEL_MAX_ACTIVE_CLUSTERS = 204,
    CONTEXT_PARENT = 16,
    CONTEXT_IS_GREEN = 20,
    CONTEXT_SMS = 22,
    GREEN_CONTEXT_ID = 4,
    GREEN_CONTEXT_PARENT = 8,
    GREEN_CONTEXT_DEVICE = 12,
    GREEN_CONTEXT_SMS = 20,
    OVERHEAD_CORRELATION = 40,
    OVERHEAD_DATA = 48,
};

enum {
    KIND_GREEN_CONTEXT = 59,
    DOMAIN_STATE = 6,
    STATE_FATAL_ERROR = 1,
    ATTRIBUTE_PER_THREAD_BUFFERS = 9,
    ATTRIBUTE_CHOSEN_FIELDS = 11,
    ATTRIBUTE_THREAD_ID_TYPE = 21,
    LAUNCH_ATTRIBUTE_COMPLETION_EVENT = 12,
    DEVICE_ATTRIBUTE_MPS_ENABLED = 133,
};

/* Of user-defined records, from 13.3. Each structure begins with its own size. */
typedef struct {
    size_t struct_size;
    struct {
        size_t struct_size, count;
        const int *ids;
    } selection;
} FieldChoice;

typedef struct {
    size_t struct_size;
    int id;
    size_t offset, size, alignment;
} FieldLayout;

typedef struct {
    size_t struct_size;
    const FieldLayout *fields;
    size_t field_count, record_size;
} RecordLayout;

typedef struct {
    size_t struct_size;
    uint64_t thread;
    const RecordLayout *const *layouts; /* by kind; some are NULL */
    size_t layout_count;
} CompletedBuffer;

#endif
