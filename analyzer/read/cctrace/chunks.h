/* The framing of a .cctrace file: header, chunks, records and columns. Knows nothing of what rows mean. */
#ifndef READ_CCTRACE_CHUNKS_H
#define READ_CCTRACE_CHUNKS_H

#include "read/stream.h"
#include "trace/trace.h"

/* Every row has its table's full width; text columns hold a Text. */
typedef void RowSink(void *context, CctTable table, const uint64_t *row);

typedef struct {
    uint64_t whole, damaged; /* chunks; stretches of the file that held none */
    bool is_cut;             /* the last chunk is not all there */
} ChunkCounts;

/* Passes on every row of every whole chunk, its CHUNK row first.
 * Returns NULL, or why the file is no use, which the caller frees. */
char *chunks_read(Source *source, Strings *strings, RowSink *sink, void *context, ChunkCounts *counts);

/* Whether a recording's first two chunks have that table. It moves the source on by nothing. */
bool chunks_begin_with(Source *source, CctTable table);

#endif
