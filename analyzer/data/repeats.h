/* Uploads of bytes that the GPU already has. */
#ifndef DATA_REPEATS_H
#define DATA_REPEATS_H

#include "data/needs.h"

typedef enum {
    REPEAT_UNKNOWN,    /* or no upload */
    REPEAT_NEW_BYTES,  /* no earlier copy moved them */
    REPEAT_ROUND_TRIP, /* they were downloaded from memory that is unchanged since */
    REPEAT_UPLOAD,     /* they were uploaded to such memory */
    REPEAT_KINDS
} RepeatKind;

/* All of one kind from one place in the program. */
typedef struct {
    RepeatKind kind;
    Index upload, source; /* the first, and the copy that it repeats */
    uint64_t count, bytes;
    uint64_t others; /* uploads from there that are needed, or may be */
} Repeat;

typedef struct {
    uint8_t *kinds;         /* for each operation: RepeatKind */
    bool *is_steady_repeat; /* the same: from a place whose every upload but the first is a REPEAT_UPLOAD */
    ARRAY(Repeat) groups;   /* the most bytes first */
} Repeats;

Repeats repeats_find(const Effects *effects, const Needs *needs);

#endif
