#include "write/ring.h"

#include "core/clock.h"
#include "write/decoder.h"
#include "write/open_ranges.h"
#include "write/output.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum {
    CAP_PARTS = 4 /* a chunk takes at most one of this many parts of the ring, even if it does not compress */
};

typedef struct Chunk {
    struct Chunk *prev, *next;
    uint64_t closed_at, rows;
    size_t size;
    uint8_t bytes[];
} Chunk;

static Encoder *encoder;
static Chunk *chunks, *unread;
static uint64_t cap, used, whole_since, rows_in_chunk;
static bool is_being_read;

bool ring_prepare(uint64_t size_cap)
{
    cap = size_cap;
    encoder = encoder_new();
    return encoder != NULL;
}

/* What was lost lies between the last chunk that went and this one. */
static void lose(uint64_t rows, uint64_t closed_at)
{
    if (is_being_read)
        output_add(CCT_LOSS, (uint64_t[CCT_LOSS_WIDTH]){CCT_LOSS_HOST_BUFFERS, rows, whole_since, closed_at});
}

static void drop_oldest(void)
{
    Chunk *oldest = chunks;
    if (oldest == unread) {
        unread = oldest->next;
        lose(oldest->rows, oldest->closed_at);
    }
    whole_since = oldest->closed_at > whole_since ? oldest->closed_at : whole_since;
    used -= sizeof *oldest + oldest->size;
    DL_DELETE(chunks, oldest);
    free(oldest);
}

void ring_close_chunk(void)
{
    if (!rows_in_chunk)
        return;
    size_t size = 0;
    uint64_t now = clock_now(), rows = rows_in_chunk;
    rows_in_chunk = 0;
    const uint8_t *bytes = encoder_close_chunk(encoder, now, 0, &size);
    while (chunks && used + sizeof(Chunk) + size > cap)
        drop_oldest();
    Chunk *chunk = bytes ? malloc(sizeof *chunk + size) : NULL;
    if (!chunk) {
        lose(rows, now);
        whole_since = now;
        return;
    }
    *chunk = (Chunk){.closed_at = now, .rows = rows, .size = size};
    memcpy(chunk->bytes, bytes, size);
    DL_APPEND(chunks, chunk);
    used += sizeof *chunk + size;
    if (is_being_read && !unread)
        unread = chunk;
}

void ring_add(CctTable table, const uint64_t *row)
{
    encoder_add(encoder, table, row);
    rows_in_chunk++;
    size_t pending = encoder_pending(encoder);
    if (pending >= ENCODER_CHUNK_SIZE || pending >= cap / CAP_PARTS)
        ring_close_chunk();
}

void ring_add_range(const uint64_t *opening, const uint64_t *closing)
{
    encoder_add(encoder, CCT_RANGE, opening);
    ring_add(CCT_RANGE, closing);
}

void ring_drop_before(uint64_t time)
{
    while (chunks && chunks != unread && chunks->closed_at < time)
        drop_oldest();
}

uint64_t ring_whole_since(void)
{
    return whole_since;
}

void ring_begin_reading(void)
{
    is_being_read = true;
    unread = chunks;
}

void ring_end_reading(void)
{
    is_being_read = false;
    unread = NULL;
}

static void give_row(CctTable table, const uint64_t *row)
{
    static uint64_t opening[CCT_RANGE_WIDTH];
    if (table == CCT_RANGE && range_row_opens(row))
        memcpy(opening, row, sizeof opening);
    else if (table == CCT_RANGE)
        output_add_earlier_range(opening, row);
    output_add(table, row);
}

bool ring_read_some(void)
{
    for (size_t read = 0; unread && read < ENCODER_CHUNK_SIZE; unread = unread->next) {
        size_t size = decoder_read_chunk(unread->bytes, unread->size, give_row);
        if (!size)
            lose(unread->rows, unread->closed_at);
        read += size;
    }
    return !unread;
}
