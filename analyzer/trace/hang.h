/* A collective in which a job hangs, or on which its ranks disagree. */
#ifndef TRACE_HANG_H
#define TRACE_HANG_H

#include "trace/standings.h"

/* In the order in which they explain one another. */
typedef enum {
    HANG_DISAGREEMENT, /* on its kind, size or root */
    HANG_ABSENCE,      /* a rank has not joined */
    HANG_CONSEQUENCE,  /* the same, but each such rank waits in another */
    HANG_UNFINISHED    /* all that left a record have joined */
} HangKind;

typedef struct {
    Index standing;
    const PastCall *call; /* what it joined with; NULL if it has not joined, or that call was not kept */
    bool has_joined;
    Index waits_in; /* of one that has not: another hang, or NONE */
    Time early;     /* of one that has not: if its trace ends too soon to tell, how much of the wait it lacks; else 0 */
    char *doing;    /* of one that has not: "sleeps at train.py:88" */
} HangMember;

typedef struct {
    HangKind kind;
    uint64_t communicator;
    PastCall call;     /* its age is the longest wait */
    bool may_be_later; /* this call may have ended unseen, and a later one be stuck */
    Index unrecorded;  /* ranks of it that left no record */
    ARRAY(HangMember) members;
    char *text;
} Hang;

typedef ARRAY(Hang) Hangs;

static inline void hang_free(Hang *hang)
{
    FOR_EACH (member, hang->members)
        free(member->doing);
    free(hang->members.items);
    free(hang->text);
}

static inline void hangs_free(Hangs *hangs)
{
    FOR_EACH (hang, *hangs)
        hang_free(hang);
    free(hangs->items);
}

#endif
