/* Reads back the chunks that the shim wrote, one at a time. */
#ifndef SHIM_COUNTERS_CHUNK_READER_H
#define SHIM_COUNTERS_CHUNK_READER_H

#include <ccshim/format.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

typedef struct {
    const uint8_t *next, *end;
} Bytes;

/* The leading columns of a row; no more are needed here. */
enum {
    ROW_WIDTH = 4
};
typedef struct {
    CctTable table;
    uint64_t values[ROW_WIDTH];
    Bytes strings; /* of its chunk */
} Row;

typedef void RowSink(void *context, const Row *row);

/* Where the first chunk begins, or 0 if the file is no trace of this version. */
off_t chunk_reader_first(int file);

/* Where the chunk that begins at `start` ends, or 0 if it is not all there. */
off_t chunk_reader_end(int file, off_t start);

/* False if the chunk is damaged. */
bool chunk_reader_read(int file, off_t start, off_t end, RowSink *sink, void *context);

/* Copies the value of a text column, cut to fit. */
void chunk_reader_text(const Row *row, unsigned column, char *text, size_t size);

#endif
