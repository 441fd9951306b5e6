/* What the file of a LATE_CAUSE provides. */
#ifndef VERDICT_SUSPICION_H
#define VERDICT_SUSPICION_H

#include "verdict/schedule.h"

enum {
    MAX_RECENT = 300 /* operations: more than any GPU runs at once */
};

typedef struct {
    /* Fills in the reason if this cause held the operation. It runs on several threads, and may read no verdict's
     * reason. */
    bool (*explains)(const Schedule *schedule, Index op, Reason *reason);
    const char *evidence; /* or NULL, for that of its gate */
} Suspicion;

#define CAUSE(...)
#define LATE_CAUSE(id, name, meaning, gate, orders, title, cure, suspicion) extern const Suspicion suspicion;
#include "verdict/cause_list.h"

#endif
