/* The data edges: for each operation, the nearest earlier ones that it conflicts with. Every other conflict follows
 * from these, or has an unknown operation or a seam between its ends. */
#ifndef DATA_NEEDS_H
#define DATA_NEEDS_H

#include "data/effects.h"

/* What stands for an operation in the data run. */
typedef struct {
    Index op;      /* or NONE */
    bool is_seam;  /* how it and all later work relate to all earlier work is not known */
    bool is_exact; /* the very same launch of the program, and not one of a like step */
} Twin;

typedef struct {
    Index from;
    Clash clash;
} Need;

typedef struct {
    Node *of_op; /* slices of `edges` */
    ARRAY(Need) edges;
    uint8_t *hidden; /* for each operation: Hidden. An unknown one is to be ordered against all others */
} Needs;

/* For the operations in `order`, of which there may be `op_count`. Without `twins` they are the data run's own. */
Needs needs_find(const Effects *effects, const Indices *order, size_t op_count, const Twin *twins);
void needs_free(Needs *needs);

#define FOR_EACH_NEED(need, needs, op)                                            \
    for (const Need *need = (needs)->edges.items + (needs)->of_op[op].first_edge, \
                    *need##_end = need + (needs)->of_op[op].edge_count;           \
         need < need##_end; need++)

#endif
