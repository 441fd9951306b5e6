#include "read/cctrace/chunks.h"

#include "read/names.h"

#include <zstd.h>

typedef struct {
    const uint8_t *next, *end;
    bool overran;
} Cursor;

typedef struct {
    Strings *strings;
    ARRAY(Text) texts; /* of the current chunk */
    RowSink *sink;
    void *context;
} Decoder;

static uint32_t read_u32(const uint8_t *bytes)
{
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static inline uint64_t read_varint(Cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; cursor->next < cursor->end && shift < 64; shift += 7) {
        uint8_t byte = *cursor->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->overran = true;
    return 0;
}

static Cursor read_part(Cursor *cursor)
{
    uint64_t size = read_varint(cursor);
    if (size > (uint64_t)(cursor->end - cursor->next)) {
        cursor->overran = true;
        size = 0;
    }
    cursor->next += size;
    return (Cursor){cursor->next - size, cursor->next, false};
}

static bool decode_strings(Decoder *decoder, Cursor record)
{
    while (record.next < record.end && !record.overran) {
        Cursor part = read_part(&record);
        char *text = names_printable((const char *)part.next, (size_t)(part.end - part.next));
        ARRAY_ADD(decoder->texts, strings_add(decoder->strings, text));
        free(text);
    }
    return !record.overran;
}

/* Decodes the next rows of one column. `previous` is the value of the row before them. */
static bool decode_column(const Decoder *decoder, Cursor *column, CctCoding coding, uint64_t previous, size_t rows,
                          uint64_t (*batch)[CCT_MAX_COLUMNS], unsigned index)
{
    Cursor cursor = *column;
    for (size_t row = 0; row < rows; row++) {
        uint64_t value = cursor.next < cursor.end && *cursor.next < 0x80 ? *cursor.next++ : read_varint(&cursor);
        if (coding == CCT_DELTA)
            value = previous += value >> 1 ^ (0 - (value & 1));
        else if (coding == CCT_TEXT && value > decoder->texts.count)
            return false;
        else if (coding == CCT_TEXT && value)
            value = decoder->texts.items[value - 1];
        batch[row][index] = value;
    }
    *column = cursor;
    return !cursor.overran;
}

/* Columns that an older writer lacks read as 0; those of a newer one are left unread. */
static bool decode_table(Decoder *decoder, CctTable table, Cursor record)
{
    enum {
        BATCH_ROWS = 64 /* decoded together, column by column: they fit the first cache */
    };
    const CctSchema *schema = cct_schema(table);
    uint64_t rows = read_varint(&record), batch[BATCH_ROWS][CCT_MAX_COLUMNS] = {0};
    Cursor columns[CCT_MAX_COLUMNS];
    unsigned width = 0;
    while (width < schema->width && record.next < record.end)
        columns[width++] = read_part(&record);
    if (record.overran || (rows && !width))
        return false;

    for (size_t count; rows; rows -= count) {
        count = rows < BATCH_ROWS ? rows : BATCH_ROWS;
        for (unsigned i = 0; i < width; i++)
            if (!decode_column(decoder, &columns[i], (CctCoding)schema->coding[i], batch[BATCH_ROWS - 1][i], count,
                               batch, i))
                return false;
        for (size_t row = 0; row < count; row++)
            decoder->sink(decoder->context, table, batch[row]);
    }
    return true;
}

/* With `only_header`, just the CHUNK table; without, all the rest. */
static bool decode_records(Decoder *decoder, Cursor content, bool only_header)
{
    bool valid = true;
    while (valid && content.next < content.end) {
        uint64_t type = read_varint(&content);
        Cursor record = read_part(&content);
        if (content.overran)
            return false;
        if ((type == CCT_CHUNK) != only_header)
            continue;
        if (type == CCT_STRINGS)
            valid = decode_strings(decoder, record);
        else if (type < CCT_TABLE_COUNT)
            valid = decode_table(decoder, (CctTable)type, record);
    }
    return valid;
}

static bool decode_content(Decoder *decoder, Cursor content)
{
    decoder->texts.count = 0;
    return decode_records(decoder, content, true) && decode_records(decoder, content, false);
}

static bool decode_frame(Decoder *decoder, const uint8_t *frame, size_t frame_size)
{
    unsigned long long size = ZSTD_getFrameContentSize(frame, frame_size);
    if (size > CCT_MAX_CHUNK_SIZE)
        return false;
    uint8_t *content = memory_new(size, 1);
    bool valid = ZSTD_decompress(content, size, frame, frame_size) == size &&
                 decode_content(decoder, (Cursor){content, content + size, false});
    free(content);
    return valid;
}

static bool has_at_hand(Source *source, size_t size)
{
    while (source_size(source) < size && source_extend(source))
        continue;
    return source_size(source) >= size;
}

static void skip_to_marker(Source *source)
{
    char *marker = NULL;
    for (source->next++; !marker && has_at_hand(source, CCT_MARKER_SIZE);) {
        marker = memmem(source->next, source_size(source), CCT_CHUNK_MARKER, CCT_MARKER_SIZE);
        source->next = marker ? marker : source->end - (CCT_MARKER_SIZE - 1);
    }
}

/* After damage, the next marker is tried; the frame's checksum tells a real chunk from a chance match. */
static void decode_chunks(Decoder *decoder, Source *source, ChunkCounts *counts)
{
    bool in_damage = false;
    while (has_at_hand(source, 1)) {
        size_t size =
            has_at_hand(source, CCT_CHUNK_HEADER_SIZE) ? read_u32((uint8_t *)source->next + CCT_MARKER_SIZE) : 0;
        bool is_sane = size <= ZSTD_COMPRESSBOUND(CCT_MAX_CHUNK_SIZE),
             fits = is_sane && has_at_hand(source, CCT_CHUNK_HEADER_SIZE + size);
        if (fits && memcmp(source->next, CCT_CHUNK_MARKER, CCT_MARKER_SIZE) == 0 &&
            decode_frame(decoder, (uint8_t *)source->next + CCT_CHUNK_HEADER_SIZE, size)) {
            counts->whole++;
            counts->is_cut = in_damage = false;
            source->next += CCT_CHUNK_HEADER_SIZE + size;
            continue;
        }
        if (!in_damage) {
            counts->damaged++;
            counts->is_cut = is_sane && !fits;
        }
        in_damage = true;
        skip_to_marker(source);
    }
    counts->damaged -= counts->is_cut;
}

static char *check_header(const uint8_t *header, size_t size)
{
    if (size < CCT_HEADER_SIZE)
        return memory_printf("the file is cut off within its header, so it holds no records");
    uint32_t version = read_u32(header + CCT_MAGIC_SIZE), features = read_u32(header + CCT_MAGIC_SIZE + 8);
    if (version > CCT_VERSION)
        return memory_printf("format version %u is newer than %d, the newest that this ccshim reads. Upgrade ccshim.",
                             version, CCT_VERSION);
    if (features)
        return memory_printf("it needs features (%#x) of a newer ccshim. Upgrade ccshim.", features);
    if (version == 0 || read_u32(header + CCT_MAGIC_SIZE + 4) < CCT_HEADER_SIZE)
        return memory_printf("its header is damaged");
    return NULL;
}

char *chunks_read(Source *source, Strings *strings, RowSink *sink, void *context, ChunkCounts *counts)
{
    char *error = check_header((uint8_t *)source->next, source_size(source));
    size_t header_size = error ? 0 : read_u32((uint8_t *)source->next + CCT_MAGIC_SIZE + 4);
    if (!error && has_at_hand(source, header_size)) {
        Decoder decoder = {.strings = strings, .sink = sink, .context = context};
        source->next += header_size;
        decode_chunks(&decoder, source, counts);
        free(decoder.texts.items);
    }
    return error;
}

static bool frame_has(const char *frame, size_t frame_size, CctTable table)
{
    unsigned long long size = ZSTD_getFrameContentSize(frame, frame_size);
    if (size > CCT_MAX_CHUNK_SIZE)
        return false;
    uint8_t *bytes = memory_new(size, 1);
    Cursor content = {bytes, bytes + size, ZSTD_decompress(bytes, size, frame, frame_size) != size};
    bool found = false;
    while (!found && !content.overran && content.next < content.end) {
        found = read_varint(&content) == table;
        read_part(&content);
    }
    free(bytes);
    return found;
}

bool chunks_begin_with(Source *source, CctTable table)
{
    enum {
        OPENING_CHUNKS = 2 /* the process has one to itself */
    };
    size_t start = has_at_hand(source, CCT_HEADER_SIZE) ? read_u32((uint8_t *)source->next + CCT_MAGIC_SIZE + 4) : 0;
    for (int chunk = 0; chunk < OPENING_CHUNKS && start && start <= CCT_MAX_CHUNK_SIZE; chunk++) {
        if (!has_at_hand(source, start + CCT_CHUNK_HEADER_SIZE))
            return false;
        size_t size = read_u32((uint8_t *)source->next + start + CCT_MARKER_SIZE);
        start += CCT_CHUNK_HEADER_SIZE + size;
        if (size > ZSTD_COMPRESSBOUND(CCT_MAX_CHUNK_SIZE) || !has_at_hand(source, start))
            return false;
        if (frame_has(source->next + start - size, size, table))
            return true;
    }
    return false;
}
