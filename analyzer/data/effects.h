/* What each operation of a data run read and wrote, as sorted ranges; and what two of them have in common. */
#ifndef DATA_EFFECTS_H
#define DATA_EFFECTS_H

#include "order/graph.h"

/* Why an operation may have touched anything. */
typedef enum {
    HIDDEN_NOT,
    HIDDEN_UNPATCHED, /* from here on in the order of CctHidden's bits */
    HIDDEN_OVERFLOW,
    HIDDEN_TEXTURE,
    HIDDEN_TENSOR_MAP,
    HIDDEN_UNFINISHED,
    HIDDEN_GRAPH,
    HIDDEN_ARRAY,
    HIDDEN_CHILDREN,
    HIDDEN_SYMBOL,
    HIDDEN_ALIAS,
    HIDDEN_OTHER,
    HIDDEN_LOST,
    HIDDEN_TANGLED, /* its ranges meet too many others' to follow */
    HIDDEN_UNJOINED,
    HIDDEN_COUNT
} Hidden;

typedef struct {
    int64_t start, end;  /* addresses, apart for each process */
    Index low, high;     /* the same, as places among all such bounds */
    Index object;        /* or NONE */
    uint8_t mode, basis; /* CctAccessMode, CctBasis */
} Touch;

typedef struct {
    Index first, end; /* its touches, by start */
    uint64_t hash;    /* of an upload's or download's bytes, or 0 */
    uint8_t hidden;   /* Hidden */
} Effect;

typedef struct {
    const Trace *trace;
    Effect *of_op;
    ARRAY(Touch) touches;
    Index bounds;
    Indices order;    /* the operations, as they were issued */
    Index *places;    /* for each operation: in that order */
    Index *last_uses; /* for each object: the last place that touches it */
} Effects;

Effects effects_new(const Trace *trace, const Graph *graph);
void effects_free(Effects *effects);

/* The operations of a graph's sequence. The caller frees the items. */
Indices effects_order(const Trace *trace, const Graph *graph);

/* From the least to the most telling. */
typedef enum {
    CLASH_NONE,
    CLASH_OVERWRITES_READ,
    CLASH_OVERWRITES,
    CLASH_READS
} ClashKind;

/* How a later operation meets an earlier one's memory. */
typedef struct {
    uint8_t kind;     /* ClashKind */
    bool is_supposed; /* no access was seen there, and none can be ruled out */
    bool is_reuse;    /* only because memory was given out again, or is a stream's scratch */
} Clash;

/* Of two touches that overlap. */
Clash effects_clash(const Effects *effects, Index earlier, const Touch *first, Index later, const Touch *second);

/* Whether `a` says more than `b`: real before reuse, then seen before supposed. */
bool clash_outranks(Clash a, Clash b);

/* Calls `visit` for the pairs of their touches that overlap. False if there are too many to visit. */
typedef void OverlapVisitor(void *context, const Touch *first, const Touch *second);
bool effects_overlaps(const Effects *effects, Index earlier, Index later, OverlapVisitor *visit, void *context);

/* The most telling clash of two operations, whatever lies between them. */
Clash effects_compare(const Effects *effects, Index earlier, Index later);

static inline bool effects_object_is(const Effects *effects, const Touch *touch, CctObjectKind kind)
{
    return touch->object != NONE && effects->trace->accesses.object_kinds.items[touch->object] == kind;
}

#define FOR_EACH_TOUCH(touch, effects, op)                                           \
    for (const Touch *touch = (effects)->touches.items + (effects)->of_op[op].first; \
         touch < (effects)->touches.items + (effects)->of_op[op].end; touch++)

#endif
