/* Turns rows into .cctrace chunks. Not thread-safe. */
#ifndef SHIM_WRITE_ENCODER_H
#define SHIM_WRITE_ENCODER_H

#include <ccshim/format.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    ENCODER_CHUNK_SIZE = 1 << 20 /* bytes before compression; larger chunks compress no better */
};

typedef struct Encoder Encoder;

/* NULL when out of memory. */
Encoder *encoder_new(void);
void encoder_free(Encoder *encoder);

/* For chunks that are to follow a file's own. */
void encoder_resume(Encoder *encoder, uint64_t sequence);

void encoder_file_header(uint8_t header[CCT_HEADER_SIZE]);
void encoder_add(Encoder *encoder, CctTable table, const uint64_t *row);

/* Uncompressed bytes added since the last chunk. */
size_t encoder_pending(const Encoder *encoder);

/* Closes the chunk and returns its bytes, valid until the next call. NULL if memory ever ran out. */
const uint8_t *encoder_close_chunk(Encoder *encoder, uint64_t time, uint64_t monotonic_time, size_t *size);

#endif
