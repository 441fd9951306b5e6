#include "read/stream.h"

#include "base/task.h"

enum {
    BLOCK_SIZE = 1 << 20, /* bytes: worth starting a thread for */
    LEAST_SLACK = 1 << 16 /* bytes: so that the rest of a record does not make the window grow */
};

struct Feed {
    Packing *packing;
    Piece piece; /* what did not fit the last block */
    bool has_ended, is_running;
    Task task;
    size_t filled;
    char block[BLOCK_SIZE];
};

static void *fill_block(void *context)
{
    Feed *feed = context;
    Piece *piece = &feed->piece;
    for (feed->filled = 0; feed->filled < BLOCK_SIZE && !feed->has_ended;) {
        size_t size = (size_t)min_of((int64_t)piece->size, (int64_t)(BLOCK_SIZE - feed->filled));
        if (!size) {
            feed->has_ended = !packing_read(feed->packing, piece);
            continue;
        }
        memcpy(feed->block + feed->filled, piece->bytes, size);
        feed->filled += size;
        piece->bytes += size;
        piece->size -= size;
    }
    return NULL;
}

static void append(Source *source, const void *bytes, size_t size)
{
    size_t kept = source_size(source);
    if (source->next != source->buffer)
        memmove(source->buffer, source->next, kept);
    if (kept + size >= source->capacity) {
        source->capacity = kept + size + (size_t)max_of((int64_t)kept / 2, LEAST_SLACK);
        source->buffer = realloc(source->buffer, source->capacity);
        if (!source->buffer)
            memory_exhausted();
    }
    memcpy(source->buffer + kept, bytes, size);
    source->next = source->buffer;
    source->end = source->buffer + kept + size;
    *source->end = '\0';
}

static void take_block(Source *source)
{
    Feed *feed = source->feed;
    if (feed->is_running)
        task_finish(feed->task);
    else
        fill_block(feed);
    append(source, feed->block, feed->filled);
    source->is_exhausted = feed->has_ended;
    source->damage = packing_state(feed->packing)->damage;
    source->error = packing_state(feed->packing)->error;
    feed->is_running = !source->is_exhausted;
    if (feed->is_running)
        feed->task = task_start(fill_block, feed);
}

bool source_extend(Source *source)
{
    if (source->is_exhausted)
        return false;
    size_t wanted = 2 * source_size(source);
    do
        take_block(source);
    while (!source->is_exhausted && source_size(source) < wanted);
    return true;
}

void source_open(Source *source, const Location *location)
{
    Feed *feed = memory_new(1, sizeof *feed);
    feed->packing = packing_open(location);
    const PackingState *state = packing_state(feed->packing);
    *source = (Source){.feed = feed, .is_plain_file = state->is_plain_file, .is_archive = state->is_archive};
    feed->has_ended = state->is_archive;
    take_block(source);
}

void source_close(Source *source)
{
    Feed *feed = source->feed;
    if (feed->is_running)
        task_finish(feed->task);
    packing_close(feed->packing);
    free(feed);
    free(source->buffer);
}

bool source_begins_with(const Source *source, const char *magic)
{
    return strncmp(source->next, magic, strlen(magic)) == 0;
}

const char *source_find_any(Source *source, const char *const *words)
{
    enum {
        LONGEST_WORD = 32 /* bytes that two blocks share */
    };
    do {
        for (const char *const *word = words; *word; word++)
            if (memmem(source->next, source_size(source), *word, strlen(*word)))
                return *word;
        source->next = source->end - min_of((int64_t)source_size(source), LONGEST_WORD);
    } while (source_extend(source));
    return NULL;
}
