/* The sketches of a job's ranks, joined where they meet and put on one clock. Nodes, calls and steps are numbered
 * through all ranks. */
#ifndef JOB_WEB_H
#define JOB_WEB_H

#include "trace/sketch.h"

#define CLOCK_BLUR (50 * MICROSECOND) /* between the ends of one collective's parts */

/* What to add to a time: `offset` at `pivot`, and `drift` more for each nanosecond after it. */
typedef struct {
    Time pivot, offset;
    double drift;
} Clock;

typedef struct {
    const Sketch *sketch;
    Index place; /* in Job.ranks */
    Text host;   /* or else its GPU: ranks with the same have one clock */
    Index first_node, first_call, first_step;
    Index sharers; /* ranks on its GPU, with itself */
    Clock clock;
    bool has_clock, is_timed; /* the second: some of its steps count */
} WebRank;

typedef struct {
    Time start, end;
    Time joined; /* when the last of those that it needs had started: it waits until then */
    Index rank, first_call;
    Index awaited; /* the meeting of that last one, or NONE */
} WebNode;

typedef struct {
    Index meeting; /* or NONE */
    bool awaits;   /* its kernel cannot end before all have joined */
} WebCall;

typedef struct {
    Time length, waiting, moving;
    Time idle, hidden; /* the part of the waiting that no compute hides, and that of the moving that it does */
    Time waited_for;   /* the longest that another rank waited for it, in one collective */
    double weight;     /* its share among the rank's steps; 0 if it does not count */
    Index column;      /* the job's step, or NONE */
    bool is_spoilt;    /* a rank that it meets has left that part of the run out */
} WebStep;

typedef struct {
    ARRAY(WebRank) ranks;
    ARRAY(WebNode) nodes; /* and one more, for its `first_call` */
    WebCall *calls;
    ARRAY(WebStep) steps;
    Across *across; /* has the meetings and their parts */
    Indices part_nodes;
    Time median_step, mean_step; /* of the median rank */
} Web;

static inline Time clock_apply(const Clock *clock, Time time)
{
    return time + clock->offset + (Time)(clock->drift * (double)(time - clock->pivot));
}

static inline Index web_node_count(const Web *web)
{
    return (Index)web->nodes.count - 1;
}

static inline const SketchNode *web_sketch_node(const Web *web, Index node)
{
    const WebRank *rank = &web->ranks.items[web->nodes.items[node].rank];
    return &rank->sketch->nodes.items[node - rank->first_node];
}

static inline Index web_step_of(const Web *web, Index node)
{
    return web->ranks.items[web->nodes.items[node].rank].first_step + web_sketch_node(web, node)->step;
}

/* The node that a step of the rank ends with. */
static inline Index web_last_node(const WebRank *rank, Index step)
{
    return rank->first_node + rank->sketch->steps.items[step].last_node;
}

/* The node at the other end of a send or a receive; NONE for any other meeting. */
static inline Index web_peer_of(const Web *web, Index meeting, Index node)
{
    const Meeting *own = &web->across->meetings.items[meeting];
    const Index *nodes = &web->part_nodes.items[own->first_part];
    return own->kind == CCT_COLLECTIVE_SEND && own->end_part - own->first_part == 2 ? nodes[nodes[0] == node] : NONE;
}

/* Whether no rank's part can end before every other has begun. */
static inline bool kind_needs_all(CctCollectiveKind kind)
{
    return kind == CCT_COLLECTIVE_ALL_REDUCE || kind == CCT_COLLECTIVE_ALL_GATHER ||
           kind == CCT_COLLECTIVE_REDUCE_SCATTER || kind == CCT_COLLECTIVE_ALL_TO_ALL;
}

#endif
