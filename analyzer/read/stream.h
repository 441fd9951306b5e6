/* A window that moves over the unpacked bytes of a file or a pipe. The next block is read on a second core. */
#ifndef READ_STREAM_H
#define READ_STREAM_H

#include "read/packing.h"

typedef struct Feed Feed;

typedef struct {
    char *next, *end;  /* what is at hand; a NUL follows it */
    bool is_exhausted; /* nothing follows `end` */
    bool is_plain_file;
    bool is_archive;    /* then it gives no bytes */
    const char *damage; /* once exhausted: why the packed data ended early, or NULL */
    const char *error;  /* why reading stopped, or NULL */
    char *buffer;
    size_t capacity;
    Feed *feed;
} Source;

/* The first block is then at hand. Needs source_close, also after an error. */
void source_open(Source *source, const Location *location);

/* Keeps what is at hand, perhaps moved, and adds at least as much again. False once exhausted. */
bool source_extend(Source *source);

void source_close(Source *source);

static inline size_t source_size(const Source *source)
{
    return (size_t)(source->end - source->next);
}

bool source_begins_with(const Source *source, const char *magic);

/* The first of the words that the rest of the source holds, looking a block at a time; or NULL. */
const char *source_find_any(Source *source, const char *const *words);

#endif
