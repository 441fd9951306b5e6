/* One thing that costs a program time, with its cure; and what detectors look at. */
#ifndef FINDINGS_FINDING_H
#define FINDINGS_FINDING_H

#include "findings/cures.h"
#include "measure/concurrency.h"
#include "measure/ledger.h"
#include "measure/roles.h"

typedef struct {
    const Trace *trace;
    const Schedule *schedule;
    const Selected *selected;
    const Usage *usage;
    const Ledger *ledgers; /* NULL while the detectors run */
    const Roles *roles;
    const Flow *flow; /* or NULL */
} Facts;

/* What is kept of a finding whose cure became the second half of another's. */
typedef struct {
    Reason reason;
    Index waiter, culprit, site;
    const char *title_form; /* NULL if there is none */
} FindingPart;

/* Two kernels that would gain from running side by side. */
typedef struct {
    Index guest, host; /* a launch of each */
} Partners;

typedef struct {
    Index earlier, later;
    Clash clash; /* of kind CLASH_NONE if there is none */
} Conflict;

typedef struct {
    /* From its detector. The first three are of the costliest occurrence. */
    Reason reason;
    Index waiter;
    Interval example;
    Index gpu, site;
    Text range;
    Index culprit;        /* the call to change, or NONE: the reason's, or another thread's that held that one */
    Index other_sites[2]; /* further places of such calls, or NONE */
    const Stall *stall;   /* of a host_gap, or NULL if nothing was seen of it */
    uint64_t count;
    Time ns;
    Time held;           /* the host, whether or not the GPU had other work meanwhile */
    Time idle;           /* the part of `ns` in which nothing ran */
    Time usual_duration; /* contention only: the mean when it runs alone */
    double values[2];    /* for the parts of its cure that take theirs from it */
    uint64_t amount;     /* of a pattern: its copies, bytes or threads */
    bool is_warm_up, spans_streams;
    bool is_mixed, mixes_shapes; /* it merges kernels of several names; of several shapes */
    bool is_programmatic;        /* most of its kernels start before the last has ended */
    bool is_latent;              /* a wait that returns at once, as things are */
    bool delays_small_work;
    char *key; /* the same for the same finding of another run or rank */

    Cure cure;
    const char *title_form;
    FindingPart second;
    Partners partners;     /* of CURE_PARTNER and CURE_OWN_PARTNER */
    Unit contested;        /* of CURE_RIVALS */
    Conflict conflict;     /* this and the next three: from a data run */
    const DataWait *wait;  /* its own, or NULL */
    const char *condition; /* in place of its cure's, or NULL */
    Time refuted;          /* its gain as a guess, if that was worth a change: it keeps its rank */
    double ledger_share;   /* `ns`, of the steady time */
    bool is_priced, is_in_headline;
    Time gain, sure_gain; /* over the steady part, untraced; the second with every order kept */
    double gain_share, sure_gain_share;

    char *title, *evidence, *advice;
} Finding;

typedef ARRAY(Finding) FindingList;

#define NO_GAIN                                                                                          \
    0.01 /* of the steady time: a cure that wins less is within the replay's own error, and wins nothing \
          */
#define WORTH_A_WORD 0.02   /* of the same: less is lost in the difference between two runs */
#define WORTH_A_CHANGE 0.05 /* of the same */

static inline Finding finding_of(Reason reason, Index waiter, Index gpu)
{
    return (Finding){.reason = reason,
                     .waiter = waiter,
                     .gpu = gpu,
                     .site = NONE,
                     .culprit = reason.call,
                     .other_sites = {NONE, NONE}};
}

static inline bool facts_have_role(const Facts *facts, Index call, unsigned roles)
{
    return call != NONE && facts->roles->of_call[call] & roles;
}

/* Whether what waits for room or a copy engine is communication, or much smaller than what it waits for. */
bool finding_is_small_work(const Trace *trace, const Reason *reason, Index waiter);

/* Notes another place of its calls. */
void finding_add_site(const Trace *trace, Finding *finding, Index site);

/* Makes it a finding about this stall, if that is not NULL. */
void finding_take_stall(Finding *finding, const Stall *stall);

/* Takes in another that has the same cure. */
void finding_absorb(const Trace *trace, Finding *whole, Finding *part);
void finding_free(Finding *finding);

#endif
