/* Which calls get a stack. A loop repeats, so the analyzer can give the others that of a like call. */
#ifndef SHIM_CAPTURE_STACK_PLAN_H
#define SHIM_CAPTURE_STACK_PLAN_H

#include "core/thread_log.h"

/* A call that has returned, and is logged. */
typedef struct {
    uint64_t start, duration;
    uint64_t name; /* the address of its kernel's name, or else of its own */
    uint32_t correlation;
    CctCallKind kind;
} FinishedCall;

/* Each has a budget of its own, so that none crowds out another. */
typedef enum {
    STACK_WAITED,    /* for the GPU */
    STACK_SLOW,      /* any other call that blocked */
    STACK_NEW,       /* work not seen before after the same two calls, or captured into a graph */
    STACK_NOTABLE,   /* it ends a gap, or blocked when the first two budgets were spent */
    STACK_IDLE_SYNC, /* torch.profiler synchronizes as it stops, and only the stack shows that: see rivals.h */
    STACK_BURST,     /* one of a run of consecutive calls */
    STACK_NONE
} StackReason;

void stack_plan_prepare(void);

/* As a launch begins: fetches what stack_plan_decide will need at its end. */
void stack_plan_expect_work(const ThreadLog *log);

/* Takes every call that is logged. */
StackReason stack_plan_decide(ThreadLog *log, const FinishedCall *call);

/* Whether a stack that has Python frames is worth the far dearer native ones too. */
bool stack_plan_wants_native(StackReason reason, const FinishedCall *call);

/* `cost` is in nanoseconds. */
void stack_plan_charge(StackReason reason, const FinishedCall *call, uint64_t cost);

/* A stream capture has begun, or ended. */
void stack_plan_note_capture(bool begins);

#endif
