/* Finds each step of a timed run in a data run: the same names and shapes in the same order, from threads and on
 * streams that pair off. Once the data run's steps are used up, they stand for later ones that launch the same. */
#ifndef DATA_JOIN_H
#define DATA_JOIN_H

#include "data/needs.h"
#include "measure/steps.h"

/* Where a steady step that was not found differs from the data run's most alike. */
typedef struct {
    Index op;           /* in the timed run; NONE if every such step was found */
    Index other;        /* in the data run; NONE if that has nothing there */
    Index step;         /* from 1; 0 in a run without steps */
    Index place;        /* in the step, from 1 */
    bool is_of_streams; /* the work is the same, and its stream or thread is not */
} Mismatch;

typedef struct {
    Twin *twins;            /* for each operation */
    uint64_t steady, found; /* items of steady steps */
    Mismatch mismatch;
} Join;

Join join_runs(const Trace *timed, const Steps *steps, const Trace *data);

/* 0 before the first step, and one more than their count after the last. */
Index join_step_at(const Steps *steps, Time issued);

#endif
