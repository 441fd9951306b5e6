/* Whether the data needs each wait of a data run. A wait is needless if every pair that it alone orders is independent.
 * Each is judged with the needless ones before it gone, so all of those can go together. */
#ifndef DATA_WAITS_H
#define DATA_WAITS_H

#include "data/needs.h"

typedef enum {
    DATA_WAIT_HOST,
    DATA_WAIT_EVENT,
    DATA_WAIT_DEFAULT_STREAM
} DataWaitKind;

typedef enum {
    WORTH_UNKNOWN,  /* it orders unknown work or work after the run's end, or was not judged */
    WORTH_NEEDED,   /* by a conflict */
    WORTH_FOR_HOST, /* through it, the host waits for work, whose results it may read */
    WORTH_NEEDLESS, /* for the GPU's work. Only the host can need a wait of its own */
    WORTH_COUNT
} Worth;

/* All from one place in the program. */
typedef struct {
    DataWaitKind kind;
    Index call; /* the first, or NONE for the default stream */
    uint64_t count;
    Worth worth;
    bool orders_work; /* some operation follows less without it */
    Index later;      /* such an operation, or NONE. Of a needed one, that of the conflict */
    Need need;        /* the same conflict */
} DataWait;

typedef ARRAY(DataWait) DataWaits;

DataWaits data_waits_judge(const Trace *trace, const Graph *graph, const Needs *needs);

#endif
