/* What a cure is. Its row in cure_list.h words its advice, and says what to replay. */
#ifndef FINDINGS_CURES_H
#define FINDINGS_CURES_H

#include "replay/changes.h"
#include "verdict/causes.h"

typedef enum {
#define CURE(name, ...) CURE_##name,
#include "findings/cure_list.h"
    CURE_COUNT
} CureKind;

/* What a gain needs, from least to most. */
typedef enum {
    BASIS_SURE,     /* nothing: every order is kept */
    BASIS_PROVED,   /* that other runs touch memory as the data run did */
    BASIS_DECLARED, /* something that the program implies, such as that work on different streams is independent */
    BASIS_GUESSED   /* something that the trace gives no sign of */
} Basis;

/* Whose words the advice is in. */
typedef enum {
    DIALECT_CUDA,
    DIALECT_PYTORCH,
    DIALECT_JAX,
    DIALECT_CUPY,
    DIALECT_THRUST,
    DIALECT_COUNT
} Dialect;

/* What of its finding a change is limited to, beyond the GPU. */
typedef enum {
    REACH_ALL,
    REACH_CALL,      /* the culprit's name */
    REACH_KERNEL,    /* the waiter's name, unless the finding mixes several */
    REACH_CHAIN,     /* the waiter's and the blocker's, or else the kernels that leave room */
    REACH_SIGNATURE, /* the waiter's name and shape */
    REACH_CONTEXT,   /* the waiter's */
    REACH_BLOCKER_CONTEXT
} Reach;

enum {
    CURE_PARTS = 3,
    FROM_FINDING = -1000 /* in place of a value; no change takes one so low */
};

typedef struct {
    bool is_used;
    ChangeKind kind;
    double value;
    Reach reach;
    unsigned roles, other_roles, traits; /* see Scope */
    Time least_gap;
} CurePart;

/* The findings of a cause that have all these Circumstances, and this detail unless that is DETAIL_NONE. */
typedef struct {
    Cause cause;
    uint64_t circumstances;
    Detail detail;
} CureCase;

/* Texts may hold {waiter}, {blocker}, {call}, {stream}, {detail}, {value}, and {in}: " in" its function. {contest} and
 * {inside} say what the counters show, or how to get them.
 * {conflict} says what orders its work. With Partners they may hold {guest}, {host} and {partners}, and with a
 * contested unit {rivalry}. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is that in which a row reads
typedef struct {
    const char *names[2];              /* in the JSON; none for what is no cure */
    const char *advice[DIALECT_COUNT]; /* NULL for CUDA's */
    CurePart parts[CURE_PARTS];        /* none if it cannot be replayed */
    const char *phrase;                /* ends "It would take 2 ms if ..." */
    Basis basis;                       /* at worst: one that wins as much with every order kept is sure */
    const char *condition;             /* of a declared gain, ends "provided that ..."; of a guessed one, a question */
    bool drops_order;
    bool pins;          /* it needs pinned memory, and pins what is not */
    CureKind or_else;   /* takes its place if that wins notably more; or CURE_NOTHING */
    bool has_sure_part; /* though it drops no order: what it wins without its condition can be replayed */
    CureCase serves;    /* in place of the cause's own cure. Of two rows that fit, the earlier wins */
} CureInfo;

extern const CureInfo cure_kinds[CURE_COUNT];

/* A finding's one change. It is of two kinds where neither wins much without the other. */
typedef struct {
    CureKind kinds[2];
    Change changes[2 * (CURE_PARTS + 1)];
    size_t count; /* of changes */
    Basis basis;
    bool pins;
    bool needs_counters; /* its gain is mostly from new overlap on shared SMs, of which nothing was measured */
} Cure;

enum {
    MAX_CURE_NAMES = 5
};

/* Returns how many. */
size_t cure_names(const Cure *cure, const char *names[MAX_CURE_NAMES]);

/* Whether making one is making the other. */
bool cure_is_same(const Cure *a, const Cure *b);

/* Whether `whole` makes every change that `part` does, and more. */
bool cure_includes(const Cure *whole, const Cure *part);

const char *basis_name(Basis basis);

#endif
