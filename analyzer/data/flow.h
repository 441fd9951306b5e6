/* How data flows through a timed run, by the data run that is joined to it. */
#ifndef DATA_FLOW_H
#define DATA_FLOW_H

#include "data/regions.h"
#include "data/run.h"
#include "measure/selection.h"

/* The work of a typical step, or else of the steady part, on one GPU. */
typedef struct {
    Indices ops;     /* as they were issued */
    Index step;      /* from 1, or 0 */
    Index unknown;   /* of those */
    Index length;    /* of the longest chain of conflicts, in operations. It passes through every unknown one */
    Time time, work; /* of that chain, and of all */
} Chain;

typedef struct {
    const Trace *trace;
    const DataRun *run;
    Join join;
    Indices order;
    Index *offsets; /* for each place in that order: how many of its step lie before it */
    Index *places;  /* for each operation: in that order */
    Needs needs;
    Regions regions;
    Chain *chains; /* for each GPU */
} Flow;

/* The arguments but the graph must outlive it. */
Flow *flow_new(const Selected *selected, const Graph *graph, const DataRun *run);

/* `flow` may be NULL. */
void flow_free(Flow *flow);

/* Where an operation was launched, or NONE: by the data run if that knows, since it takes every stack. `trace` gets
 * the run that the site is of. */
Index flow_site(const Flow *flow, Index op, const Trace **trace);

/* Whether it uploads bytes that the GPU has, as every later one from its place does. */
bool flow_repeats_upload(const Flow *flow, Index op);

typedef enum {
    PAIR_UNKNOWN,
    PAIR_CONFLICT,
    PAIR_INDEPENDENT
} PairKind;

typedef struct {
    PairKind kind;
    Index earlier, later;
    Clash clash;
    Index unknown; /* one of the two, if it is; else NONE */
    Hidden hidden; /* why it is */
    Index between; /* of an independent pair: an operation through which conflicts order it all the same; or NONE */
    bool varies;   /* the clash is in another step, which may be the one that is like theirs */
} Pair;

/* `flow` may be NULL, for two operations of the data run itself. */
Pair flow_judge_pair(const DataRun *run, const Flow *flow, Index a, Index b);

#endif
