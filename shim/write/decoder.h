/* Turns the chunks of write/encoder.h back into rows. They never left this process's memory, so it trusts them. */
#ifndef SHIM_WRITE_DECODER_H
#define SHIM_WRITE_DECODER_H

#include <ccshim/format.h>
#include <stddef.h>

/* Gives the calls first, and each table's rows in their order. Texts last until it returns. Returns the chunk's size
 * before compression; 0 when out of memory. */
size_t decoder_read_chunk(const uint8_t *chunk, size_t size, void (*sink)(CctTable, const uint64_t *));

#endif
