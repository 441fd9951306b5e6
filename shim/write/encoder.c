#include "write/encoder.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#define HASH_NONFATAL_OOM 1 /* the default is to exit */
#include <uthash.h>

enum {
    MIN_GROWTH = 64 /* bytes, so that a new column does not grow at every value */
};

typedef struct {
    uint8_t *data;
    size_t size, capacity;
} Bytes;

typedef struct {
    size_t rows;
    Bytes columns[CCT_MAX_COLUMNS];
    uint64_t previous[CCT_MAX_COLUMNS];
} Table;

typedef struct {
    UT_hash_handle hh;
    uint64_t id;
    char text[];
} ChunkString;

struct Encoder {
    Table tables[CCT_TABLE_COUNT];
    ChunkString *string_index;
    Bytes strings, record, content, chunk;
    ZSTD_CCtx *compressor;
    uint64_t sequence;
    size_t pending;
    bool failed;
};

static bool reserve(Encoder *encoder, Bytes *bytes, size_t more)
{
    if (bytes->capacity - bytes->size >= more)
        return true;
    size_t capacity = 2 * bytes->size + more + MIN_GROWTH;
    uint8_t *data = realloc(bytes->data, capacity);
    if (!data) {
        encoder->failed = true;
        return false;
    }
    bytes->data = data;
    bytes->capacity = capacity;
    return true;
}

static void put_varint(Encoder *encoder, Bytes *bytes, uint64_t value)
{
    if (!reserve(encoder, bytes, CCT_MAX_VARINT_SIZE))
        return;
    for (; value >= 0x80; value >>= 7)
        bytes->data[bytes->size++] = (uint8_t)(value | 0x80);
    bytes->data[bytes->size++] = (uint8_t)value;
}

static void put_sized(Encoder *encoder, Bytes *bytes, const void *data, size_t size)
{
    put_varint(encoder, bytes, size);
    if (size && reserve(encoder, bytes, size)) {
        memcpy(bytes->data + bytes->size, data, size);
        bytes->size += size;
    }
}

static void put_u32(uint8_t *out, uint32_t value)
{
    for (int i = 0; i < 4; i++)
        out[i] = (uint8_t)(value >> (8 * i));
}

static uint64_t string_id(Encoder *encoder, const char *text)
{
    size_t length = text ? strnlen(text, CCT_MAX_TEXT_SIZE) : 0;
    if (!length)
        return 0;
    ChunkString *entry;
    HASH_FIND(hh, encoder->string_index, text, length, entry);
    if (entry)
        return entry->id;

    entry = malloc(sizeof *entry + length);
    if (entry) {
        memcpy(entry->text, text, length);
        entry->id = HASH_COUNT(encoder->string_index) + 1;
        HASH_ADD_KEYPTR(hh, encoder->string_index, entry->text, length, entry);
    }
    if (!entry || !entry->hh.tbl) {
        free(entry);
        encoder->failed = true;
        return 0;
    }
    put_sized(encoder, &encoder->strings, text, length);
    encoder->pending += length;
    return entry->id;
}

static void forget_strings(Encoder *encoder)
{
    ChunkString *entry = encoder->string_index;
    HASH_CLEAR(hh, encoder->string_index);
    while (entry) {
        ChunkString *next = entry->hh.next;
        free(entry);
        entry = next;
    }
    encoder->strings.size = 0;
}

Encoder *encoder_new(void)
{
    Encoder *encoder = calloc(1, sizeof *encoder);
    if (!encoder)
        return NULL;
    encoder->compressor = ZSTD_createCCtx();
    if (!encoder->compressor) {
        free(encoder);
        return NULL;
    }
    ZSTD_CCtx_setParameter(encoder->compressor, ZSTD_c_compressionLevel, ZSTD_CLEVEL_DEFAULT);
    ZSTD_CCtx_setParameter(encoder->compressor, ZSTD_c_checksumFlag, 1);
    return encoder;
}

void encoder_free(Encoder *encoder)
{
    if (!encoder)
        return;
    forget_strings(encoder);
    for (int table = 0; table < CCT_TABLE_COUNT; table++)
        for (int column = 0; column < CCT_MAX_COLUMNS; column++)
            free(encoder->tables[table].columns[column].data);
    free(encoder->strings.data);
    free(encoder->record.data);
    free(encoder->content.data);
    free(encoder->chunk.data);
    ZSTD_freeCCtx(encoder->compressor);
    free(encoder);
}

void encoder_resume(Encoder *encoder, uint64_t sequence)
{
    encoder->sequence = sequence;
}

void encoder_file_header(uint8_t header[CCT_HEADER_SIZE])
{
    memset(header, 0, CCT_HEADER_SIZE);
    memcpy(header, CCT_MAGIC, CCT_MAGIC_SIZE);
    put_u32(header + CCT_MAGIC_SIZE, CCT_VERSION);
    put_u32(header + CCT_MAGIC_SIZE + 4, CCT_HEADER_SIZE);
}

void encoder_add(Encoder *encoder, CctTable type, const uint64_t *row)
{
    const CctSchema *schema = cct_schema(type);
    Table *table = &encoder->tables[type];
    for (unsigned i = 0; i < schema->width; i++) {
        uint64_t value = row[i];
        if (schema->coding[i] == CCT_TEXT) {
            value = string_id(encoder, (const char *)(uintptr_t)value);
        } else if (schema->coding[i] == CCT_DELTA) {
            uint64_t difference = value - table->previous[i];
            table->previous[i] = value;
            value = (difference << 1) ^ (0 - (difference >> 63));
        }
        size_t before = table->columns[i].size;
        put_varint(encoder, &table->columns[i], value);
        encoder->pending += table->columns[i].size - before;
    }
    table->rows++;
}

size_t encoder_pending(const Encoder *encoder)
{
    return encoder->pending;
}

static void put_table(Encoder *encoder, CctTable type)
{
    Table *table = &encoder->tables[type];
    encoder->record.size = 0;
    put_varint(encoder, &encoder->record, table->rows);
    for (unsigned i = 0; i < cct_schema(type)->width; i++) {
        put_sized(encoder, &encoder->record, table->columns[i].data, table->columns[i].size);
        table->columns[i].size = 0;
        table->previous[i] = 0;
    }
    table->rows = 0;
    put_varint(encoder, &encoder->content, type);
    put_sized(encoder, &encoder->content, encoder->record.data, encoder->record.size);
}

const uint8_t *encoder_close_chunk(Encoder *encoder, uint64_t time, uint64_t monotonic_time, size_t *size)
{
    encoder_add(encoder, CCT_CHUNK, (uint64_t[CCT_CHUNK_WIDTH]){encoder->sequence++, time, monotonic_time});
    encoder->content.size = 0;
    put_varint(encoder, &encoder->content, CCT_STRINGS);
    put_sized(encoder, &encoder->content, encoder->strings.data, encoder->strings.size);
    for (CctTable type = CCT_CHUNK; type < CCT_TABLE_COUNT; type++)
        if (encoder->tables[type].rows)
            put_table(encoder, type);
    forget_strings(encoder);
    encoder->pending = 0;

    size_t bound = ZSTD_compressBound(encoder->content.size);
    if (!reserve(encoder, &encoder->chunk, CCT_CHUNK_HEADER_SIZE + bound) || encoder->failed)
        return NULL;
    uint8_t *chunk = encoder->chunk.data;
    size_t frame_size = ZSTD_compress2(encoder->compressor, chunk + CCT_CHUNK_HEADER_SIZE, bound, encoder->content.data,
                                       encoder->content.size);
    if (ZSTD_isError(frame_size))
        return NULL;
    memcpy(chunk, CCT_CHUNK_MARKER, CCT_MARKER_SIZE);
    put_u32(chunk + CCT_MARKER_SIZE, (uint32_t)frame_size);
    *size = CCT_CHUNK_HEADER_SIZE + frame_size;
    return chunk;
}
