/* The schedule of a prediction, as the calls that one step would make. */
#ifndef ANSWER_TIMETABLE_H
#define ANSWER_TIMETABLE_H

#include "answer/whatif.h"

typedef enum {
    ACTION_LAUNCH,
    ACTION_RECORD,
    ACTION_WAIT
} ActionKind;

typedef struct {
    ActionKind kind;
    Index op;    /* that it launches, or that an event's call stands next to. It gives the present stream */
    Index side;  /* 0 for that stream, else a new one, from 1 */
    Index event; /* from 1; 0 for a launch */
} Action;

typedef struct {
    const Flow *flow;   /* NULL if the prediction spreads no streams by data */
    const Chain *chain; /* the step */
    ARRAY(Action) actions;
    Index sides, events;
    bool wins;
    bool has_reuse; /* it ignores conflicts that come only from memory being given out again */
} Timetable;

/* Of the best prediction. Free the actions' items. */
Timetable timetable_of(const WhatIf *result);

#endif
