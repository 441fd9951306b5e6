/* A rank in a few of its steps, reduced to what the other ranks can feel: its communication kernels, and how long after
 * earlier ones each can start. Reports carry it as one packed string, so that a job is explained without its traces. */
#ifndef TRACE_SKETCH_H
#define TRACE_SKETCH_H

#include "trace/across.h"

enum {
    SKETCH_VERSION = 1,
    STALLS_IN_STEP = 2 /* that are named */
};

#define OWN_RANK (INT32_MAX - 1) /* as a sender or receiver that does not know its rank in the communicator */

/* Calls that are numbered together: a communicator's collectives, or its messages from one rank to another. */
typedef struct {
    uint64_t communicator;
    uint64_t total;       /* in the whole trace */
    Index from, to, size; /* the first two are NONE for collectives; any may be unknown */
    Index key;            /* with OWN_RANK: what orders it among the communicator's ranks, or NONE */
    bool is_inferred;     /* its numbers count from the start of the trace, and may differ from the other ranks' */
} SketchChannel;

typedef struct {
    uint64_t number, bytes;
    Index node, channel;
    CctCollectiveKind kind;
} SketchCall;

/* A communication kernel, or a mark: the moment at which the host ends a step. */
typedef struct {
    Time start, end;
    Index step;
    float hidden; /* the share of its time in which the rank also computed */
    bool is_mark;
} SketchNode;

/* A node starts no sooner than `lag` after the end of an earlier one. */
typedef struct {
    Time lag;
    Index from;
    float own[2][OWN_KINDS]; /* ns of the lag: in the node's own step, and before it */
} SketchLag;

typedef struct {
    Index *first; /* for each node and one more: where its lags begin */
    ARRAY(SketchLag) all;
} SketchLags;

typedef enum {
    STEP_ANCHOR, /* only the end of a step that is left out. It keeps its recorded time */
    STEP_LEAD_IN,
    STEP_TYPICAL,
    STEP_RARE, /* slower than is usual */
    STEP_ROLES
} StepRole;

/* What held the host. Any part may be 0. */
typedef struct {
    Text state, chore, name, file, cure; /* the last names a SketchCure */
    int64_t line;
    bool is_call; /* `name` is a slow call, and not the work that follows a gap */
} SketchStall;

/* It ends with its last node, which is the same collective on every rank. */
typedef struct {
    Index number, ordinal; /* as the report counts its steps; and 1 more than the step before it has, if that is kept */
    Index last_node;
    StepRole role;
    Time own[OWN_KINDS];
    int64_t ops, threads; /* launched */
    struct {
        Index stall; /* or NONE */
        Time ns;
    } stalls[STALLS_IN_STEP];
} SketchStep;

typedef struct {
    Text name;
    Time ns; /* this and the next: in the mean step */
    int64_t threads;
} SketchKernel;

/* The lags with a finding's cure made. They stay packed until they are needed. */
typedef struct {
    Text name;
    size_t place; /* in `packed` */
} SketchCure;

typedef struct {
    Text identity, gpu;
    bool has_steps, opens_midway;
    int64_t all_steps, steady_steps;
    Time median_step, mean_step, rare_excess; /* the last: of all slow steps, beyond the median */
    Time slowed;                              /* compute in a step, by communication beside it */
    ARRAY(SketchChannel) channels;
    ARRAY(SketchStall) stalls;
    ARRAY(SketchKernel) kernels; /* the longest */
    ARRAY(SketchStep) steps;
    ARRAY(SketchNode) nodes; /* in the order of issue */
    ARRAY(SketchCall) calls; /* the same */
    SketchLags lags;         /* without the tracer's cost */
    ARRAY(SketchCure) cures;

    char *packed;
    Indices texts; /* what the numbers in that stand for, from 1 */
} Sketch;

#define CURE_NAME_TRACED "traced" /* no cure: the run as it was recorded */
#define CURE_NAME_ASKED "asked"   /* the changes that whatif was given */

/* What a finding's cure is called in every rank's sketch. The caller frees it. */
char *sketch_cure_name(const char *key, const char *file, int64_t line);

/* Fills in `packed`. `cured` has the lags of each cure. */
void sketch_pack(Sketch *sketch, const SketchLags *cured);

/* Fills in the rest from `packed` and `texts`. False if they make no sense. */
bool sketch_unpack(Sketch *sketch);

/* Of an unpacked sketch. Free them. */
SketchLags sketch_cured_lags(const Sketch *sketch, const SketchCure *cure);

/* NULL if it has none of that name. */
const SketchCure *sketch_find_cure(const Sketch *sketch, Text name);

void sketch_lags_free(SketchLags *lags);
void sketch_free(Sketch *sketch);

#endif
