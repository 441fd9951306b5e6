/* From 13.3 CUPTI can fill only the fields that a client chooses, which takes less of each launch. That needs the _v2
 * forms of its functions. This hides both: `cupti` keeps its older functions, and records come back whole. */
#ifndef SHIM_CORE_CHOSEN_RECORDS_H
#define SHIM_CORE_CHOSEN_RECORDS_H

#include "core/libraries.h"

/* Room for any record that we read. */
typedef union {
    CUpti_Activity record;
    uint8_t bytes[256];
    uint64_t alignment;
} WholeRecord;

/* Replaces functions in `cupti`, if its release can choose fields. Once, after it is loaded. */
void chosen_records_adopt(void);

/* The record in the layout that has all fields: itself, or a copy in `room`. NULL if it cannot be read. */
const CUpti_Activity *chosen_records_expand(const CUpti_Activity *record, WholeRecord *room);

#endif
