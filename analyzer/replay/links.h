/* What a replay runs on: the dependency graph with the changes made, and the host's calls joined to it.
 * Its nodes are the graph's, then one for the start of each call, then others. */
#ifndef REPLAY_LINKS_H
#define REPLAY_LINKS_H

#include "replay/edits.h"

/* When, in the life of an operation, a link fires. Any other node has only one moment. */
typedef enum {
    PORT_READY,
    PORT_START,
    PORT_END
} Port;

typedef struct {
    Time delay;
    Index to, next; /* next: the link before it from the same node */
    uint8_t port, cause;
} Link;

typedef struct {
    Index last_link, waits_for; /* the latter counts links */
} Junction;

/* How a model is replayed. */
typedef struct {
    Case which;
    bool is_untraced; /* the tracer's cost is taken out */
    bool keeps_order; /* what the host no longer waits for, its later work waits for instead */
} Terms;

/* Where the replay takes something from the trace because its own rules would not give it. */
typedef enum {
    CORRECTION_UNEXPLAINED, /* a wait that nothing accounts for is kept */
    CORRECTION_UNRECORDED,  /* the time of work that leaves no record, or of another context's turn, is taken from the
                               wait */
    CORRECTION_ROOM,        /* a kernel is let in where the model finds no room */
    CORRECTION_ORDER,       /* an order is added, or a queue's hold left out, by what the trace shows */
    CORRECTION_DELAY,       /* a single delay is copied: a programmatic trigger, or a hand-over inside a long call */
    CORRECTION_COUNT
} Correction;

typedef struct {
    const Model *model;
    const Edits *edits;
    Terms terms;
    Index first_call, origin; /* nodes */
    ARRAY(Junction) nodes;
    ARRAY(Link) links;
    Time *holds;          /* for each operation: a wait after its gates that nothing recorded accounts for */
    uint8_t *lanes;       /* the same: 0, or which of the streams that a change adds it is on */
    uint8_t *corrections; /* the same: bit n for Correction n */
    Index *call_ends;     /* for each call: the node of its return, or NONE if it never waits */
    Time *call_costs;     /* the same: how long it takes if it does not */
    Time *event_costs;    /* the same: of the events that a schedule adds around it; NULL without one */
    Intervals carried;    /* in the trace: where some unexplained hold lasts */
} Network;

enum {
    LANE_UPLOADS = MAX_SPREAD,
    LANE_DOWNLOADS,
    LANE_ASIDE
};

/* One with a node for each of the graph's and each call, and no links. */
Network network_new(const Model *model, const Edits *edits, Terms terms);
void network_free(Network *network);

static inline Index network_add_node(Network *network)
{
    ARRAY_ADD(network->nodes, {NONE, 0});
    return (Index)network->nodes.count - 1;
}

static inline void network_link(Network *network, Index from, Port port, Index to, Time delay, Cause cause)
{
    ARRAY_ADD(network->links, {delay, to, network->nodes.items[from].last_link, (uint8_t)port, (uint8_t)cause});
    network->nodes.items[from].last_link = (Index)network->links.count - 1;
    network->nodes.items[to].waits_for++;
}

static inline void network_correct(Network *network, Index op, Correction correction)
{
    network->corrections[op] |= 1U << correction;
}

#endif
