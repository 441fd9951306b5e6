/* Gathers what one operation touched, and writes it as few rows. */
#ifndef SHIM_DATA_FOOTPRINT_H
#define SHIM_DATA_FOOTPRINT_H

#include "data/list.h"
#include "data/objects.h"

typedef struct {
    uint64_t address, size;
    uint8_t mode, basis; /* CctAccessMode, CctBasis */
} Run;

typedef struct {
    uint64_t correlation, node, hash;
    Moment moment;   /* of its call */
    uint32_t hidden; /* CctHidden */
    LIST(Run) runs;
} Footprint;

void footprint_add(Footprint *footprint, uint64_t address, uint64_t size, CctAccessMode mode, CctBasis basis);

/* Takes a page of the table; NULL for one with every bit set. */
void footprint_add_page(Footprint *footprint, uint64_t address, const uint64_t *bits, CctAccessMode mode);

/* Whether it has any of these bytes. */
bool footprint_touches(const Footprint *footprint, uint64_t address, uint64_t end);

/* Frees its runs too. */
void footprint_write(Footprint *footprint);

#endif
