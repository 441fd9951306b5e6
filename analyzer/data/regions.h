/* Runs of one stream's work that nothing outside them can see into, so that their work may go on further streams, which
 * are forked before and joined after. Those with the same work at the same place in a step are of one form, which has
 * the needs of them all: one schedule then serves every step. */
#ifndef DATA_REGIONS_H
#define DATA_REGIONS_H

#include "data/join.h"
#include "data/ties.h"

/* A place in a form. */
typedef struct {
    Indices needs; /* earlier slots of the form, and none for memory that is only reused */
    Time total;    /* of its operations' durations */
    Index example; /* the first of them */
    bool is_tied;  /* to the one before */
} Slot;

typedef struct {
    Index first_slot, size;
    Index count;    /* of regions */
    bool has_reuse; /* a conflict was left out */
} Form;

typedef struct {
    Index region, slot; /* both NONE for work that keeps its place */
} Seat;

typedef struct {
    Seat *seats;      /* for each operation */
    Indices forms_of; /* for each region */
    ARRAY(Form) forms;
    ARRAY(Slot) slots;
} Regions;

Regions regions_find(const Trace *trace, const Graph *graph, const Steps *steps, const Twin *twins, const Needs *needs,
                     const Ties *ties);
void regions_free(Regions *regions);

#endif
