/* What is sure to have ended before each node starts, by streams, events, graphs and the host's waits. It uses no time
 * but the order of calls. What one thread has waited for counts for all, since their own locks are not seen. */
#ifndef DATA_CLOCKS_H
#define DATA_CLOCKS_H

#include "order/graph.h"

/* Orders to leave out. Zeroed, none. */
typedef struct {
    const bool *calls; /* for each call: an event wait or a host wait that is not made */
    bool default_stream;
} Dropped;

/* How many operations a node follows, itself included. */
typedef struct {
    Index all, unknown;
} Ancestry;

enum {
    MAX_CHAINS = 2048 /* of work in flight at once: each node costs as many steps */
};

typedef struct Clocks Clocks;

/* `hidden` has a Hidden for each operation. The arguments must outlive the result. */
Clocks *clocks_new(const Trace *trace, const Graph *graph, const uint8_t *hidden, Dropped dropped);
void clocks_free(Clocks *clocks);

/* Moves on to the next node of the graph's sequence. NONE at its end, or if there are too many chains. */
Index clocks_next(Clocks *clocks);
bool clocks_overflowed(const Clocks *clocks);

/* The rest are of the node in hand. `op` is an operation that came before it. */
bool clocks_follows(const Clocks *clocks, Index op);
Ancestry clocks_ancestry(const Clocks *clocks);

/* Whether the host waits for it. */
bool clocks_holds_host(const Clocks *clocks);

/* Whether `op` had to end before some memory went back to a pool, which orders the next use of that memory. */
bool clocks_was_released(const Clocks *clocks, Index op);

/* Whether `op` follows a wait for something unseen, which may be the node in hand. */
bool clocks_may_precede(const Clocks *clocks, Index op);

/* Whether the host has waited for `op` so far. */
bool clocks_host_knows(const Clocks *clocks, Index op);

#endif
