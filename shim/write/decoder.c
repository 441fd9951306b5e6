#include "write/decoder.h"

#include "core/base.h"

#include <zstd.h>

typedef struct {
    uint8_t *next, *end;
} Span;

static uint64_t take_varint(Span *span)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *span->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}

static Span take_sized(Span *span)
{
    size_t size = take_varint(span);
    span->next += size;
    return (Span){span->next - size, span->next};
}

/* By their ids. Each moves back over its size, which makes room for its terminator. NULL when out of memory. */
static uint64_t *take_texts(Span strings)
{
    size_t count = 0;
    for (Span rest = strings; rest.next < rest.end; count++)
        take_sized(&rest);
    uint64_t *texts = calloc(count + 1, sizeof *texts);
    for (size_t id = 1; texts && id <= count; id++) {
        Span text = take_sized(&strings);
        texts[id] = row_text(memmove(text.next - 1, text.next, (size_t)(text.end - text.next)));
        text.end[-1] = '\0';
    }
    return texts;
}

static void read_table(CctTable table, Span record, const uint64_t *texts, void (*sink)(CctTable, const uint64_t *))
{
    const CctSchema *schema = cct_schema(table);
    unsigned width = schema->width;
    uint64_t rows = take_varint(&record), row[CCT_MAX_COLUMNS] = {0};
    Span columns[CCT_MAX_COLUMNS];
    for (unsigned i = 0; i < width; i++)
        columns[i] = take_sized(&record);
    while (rows--) {
        for (unsigned i = 0; i < width; i++) {
            uint64_t value = take_varint(&columns[i]);
            row[i] = schema->coding[i] == CCT_TEXT    ? texts[value]
                     : schema->coding[i] == CCT_DELTA ? row[i] + (value >> 1 ^ (0 - (value & 1)))
                                                      : value;
        }
        sink(table, row);
    }
}

static bool read_content(Span content, void (*sink)(CctTable, const uint64_t *))
{
    take_varint(&content); /* the strings come first */
    uint64_t *texts = take_texts(take_sized(&content));
    if (!texts)
        return false;
    for (int others = 0; others < 2; others++) {
        for (Span rest = content; rest.next < rest.end;) {
            CctTable table = (CctTable)take_varint(&rest);
            Span record = take_sized(&rest);
            if (table != CCT_CHUNK && (table != CCT_CALL) == others)
                read_table(table, record, texts, sink);
        }
    }
    free(texts);
    return true;
}

size_t decoder_read_chunk(const uint8_t *chunk, size_t size, void (*sink)(CctTable, const uint64_t *))
{
    const uint8_t *frame = chunk + CCT_CHUNK_HEADER_SIZE;
    size_t frame_size = size - CCT_CHUNK_HEADER_SIZE, content_size = ZSTD_getFrameContentSize(frame, frame_size);
    uint8_t *content = malloc(content_size);
    bool is_read = content && ZSTD_decompress(content, content_size, frame, frame_size) == content_size &&
                   read_content((Span){content, content + content_size}, sink);
    free(content);
    return is_read ? content_size : 0;
}
