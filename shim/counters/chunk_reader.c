#include "counters/chunk_reader.h"

#include "write/encoder.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

off_t chunk_reader_first(int file)
{
    uint8_t found[CCT_HEADER_SIZE], expected[CCT_HEADER_SIZE];
    encoder_file_header(expected);
    bool is_trace = pread(file, found, sizeof found, 0) == sizeof found && memcmp(found, expected, sizeof found) == 0;
    return is_trace ? CCT_HEADER_SIZE : 0;
}

off_t chunk_reader_end(int file, off_t start)
{
    struct {
        char marker[CCT_MARKER_SIZE];
        uint32_t size;
    } header;
    struct stat status;
    if (pread(file, &header, sizeof header, start) != sizeof header || fstat(file, &status) != 0)
        return 0;
    off_t end = start + CCT_CHUNK_HEADER_SIZE + le32toh(header.size);
    bool is_sane = memcmp(header.marker, CCT_CHUNK_MARKER, CCT_MARKER_SIZE) == 0 &&
                   le32toh(header.size) <= ZSTD_COMPRESSBOUND(CCT_MAX_CHUNK_SIZE);
    return is_sane && end <= status.st_size ? end : 0;
}

static uint64_t take_number(Bytes *bytes)
{
    uint64_t value = 0;
    for (unsigned shift = 0; bytes->next < bytes->end && shift < 64; shift += 7) {
        uint8_t byte = *bytes->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

static Bytes take_part(Bytes *bytes)
{
    uint64_t size = take_number(bytes), left = (uint64_t)(bytes->end - bytes->next);
    const uint8_t *start = bytes->next;
    bytes->next += size < left ? size : left;
    return (Bytes){start, bytes->next};
}

static void read_table(Row row, Bytes record, RowSink *sink, void *context)
{
    const CctSchema *schema = cct_schema(row.table);
    uint64_t count = take_number(&record);
    Bytes columns[ROW_WIDTH];
    for (unsigned i = 0; i < ROW_WIDTH; i++)
        columns[i] = take_part(&record);
    for (; count && columns[0].next < columns[0].end; count--) {
        for (unsigned i = 0; i < ROW_WIDTH; i++) {
            uint64_t value = take_number(&columns[i]);
            row.values[i] = schema->coding[i] == CCT_DELTA ? row.values[i] + (value >> 1 ^ (0 - (value & 1))) : value;
        }
        sink(context, &row);
    }
}

static void read_records(Bytes content, RowSink *sink, void *context)
{
    for (Bytes strings = {0}; content.next < content.end;) {
        uint64_t type = take_number(&content);
        Bytes record = take_part(&content);
        if (type == CCT_STRINGS)
            strings = record;
        else if (type < CCT_TABLE_COUNT)
            read_table((Row){.table = (CctTable)type, .strings = strings}, record, sink, context);
    }
}

bool chunk_reader_read(int file, off_t start, off_t end, RowSink *sink, void *context)
{
    size_t frame_size = (size_t)(end - start - CCT_CHUNK_HEADER_SIZE);
    uint8_t *frame = malloc(frame_size + 1);
    bool is_read = frame && pread(file, frame, frame_size, start + CCT_CHUNK_HEADER_SIZE) == (ssize_t)frame_size;
    unsigned long long size = is_read ? ZSTD_getFrameContentSize(frame, frame_size) : ZSTD_CONTENTSIZE_ERROR;
    uint8_t *content = size <= CCT_MAX_CHUNK_SIZE ? malloc(size + 1) : NULL;
    bool is_whole = content && ZSTD_decompress(content, size, frame, frame_size) == size;
    if (is_whole)
        read_records((Bytes){content, content + size}, sink, context);
    free(content);
    free(frame);
    return is_whole;
}

void chunk_reader_text(const Row *row, unsigned column, char *text, size_t size)
{
    Bytes strings = row->strings, found = {0};
    uint64_t left = row->values[column];
    for (; left && strings.next < strings.end; left--)
        found = take_part(&strings);
    *text = '\0';
    if (found.next && !left)
        snprintf(text, size, "%.*s", (int)(found.end - found.next), (const char *)found.next);
}
