/* The fields of each kind of activity record that write/activity_records.c reads. */
#ifndef SHIM_CORE_RECORD_FIELDS_H
#define SHIM_CORE_RECORD_FIELDS_H

#include <stddef.h>
#include <stdint.h>

enum {
    RECORD_SPARE_BYTE = 255, /* an offset past every record that we read */
    RECORD_KIND_LIMIT = 64,  /* above every kind that we enable */
    RECORD_FIELD_LIMIT = 64  /* above the id of every field that we choose */
};

typedef struct {
    uint8_t id;           /* CUPTI's, from 13.3 */
    uint8_t offset, size; /* in the record that has all fields */
} RecordField;

typedef struct {
    const RecordField *items;
    size_t count;
} RecordFields;

/* Without the record's kind, which is always its first field. None for a kind that we do not read. */
RecordFields record_fields_of(unsigned kind);

#endif
