/* Turns rows into .cctrace chunks. Not thread-safe. */
#ifndef SHIM_ENCODER_H
#define SHIM_ENCODER_H

#include <ccshim/format.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct Encoder Encoder;

/* The value of a text column in a row: a string, or NULL, that the encoder copies. */
static inline uint64_t row_text(const char *text)
{
    return (uintptr_t)text;
}

/* NULL when out of memory. */
Encoder *encoder_new(void);
void encoder_free(Encoder *encoder);

void encoder_file_header(uint8_t header[CCT_HEADER_SIZE]);
void encoder_add(Encoder *encoder, CctTable table, const uint64_t *row);

/* Uncompressed bytes added since the last chunk. */
size_t encoder_pending(const Encoder *encoder);

/* Closes the chunk and returns its bytes, valid until the next call. NULL if memory ever ran out. */
const uint8_t *encoder_close_chunk(Encoder *encoder, uint64_t time, uint64_t monotonic_time, size_t *size);

#endif
