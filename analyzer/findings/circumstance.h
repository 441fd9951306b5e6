/* What, beyond its cause, decides a finding's title and cure. */
#ifndef FINDINGS_CIRCUMSTANCE_H
#define FINDINGS_CIRCUMSTANCE_H

#include "measure/roles.h"

typedef enum {
    FULL = 1 << 0,       /* the blocker keeps the waiter out anyway */
    SMALL_WORK = 1 << 1, /* something much smaller than its blocker waits */
    BUS_COPY = 1 << 2,   /* the waiter or the blocker is an upload or a download */
    PAGEABLE = 1 << 3,   /* the call, or else the waiter or the blocker, copies pageable memory */
    MIXED = 1 << 4,
    OPTIX = 1 << 5,
    ONE_QUEUE = 1 << 6, /* one connection; or for a copy, one engine */
    FRAMEWORK = 1 << 7,
    LIBRARY = 1 << 8, /* the waiter's grid is not the user's to change */
    NO_BLOCKER = 1 << 9,
    LOADS_CODE = 1 << 10,
    OUT_OF_SLOTS = 1 << 11, /* this and the next: the blocker has filled the GPU at half its warps or fewer */
    OUT_OF_STORAGE = 1 << 12,
    LONG_PAUSES = 1 << 13,  /* the GPU waits far longer for each late launch than a launch takes */
    LONG_WAITER = 1 << 14,  /* it runs far longer than a launch takes */
    FEW_LAUNCHES = 1 << 15, /* are late: a graph would cost more to build than it saves */
    NO_LIMITS = 1 << 16,
    BUS_FULL = 1 << 17,
    PARTITION = 1 << 18,
    PROGRAMMATIC = 1 << 19,
    DEVICE_MEMORY = 1 << 20, /* this and the next two: what the call is */
    PINNED_MEMORY = 1 << 21,
    BLOCKING_COPY = 1 << 22,
    HELD = 1 << 23, /* by another thread's call */
    ISSUES_WORK = 1 << 24,
    COPY_WAITS = 1 << 25,
    HAS_GRID = 1 << 26,     /* the detector has one to suggest */
    COMMUNICATES = 1 << 27, /* the waiter */
    UNCLEAR_DATA = 1 << 28,
    RELOADS_CODE = 1 << 29, /* the call loads or unloads code, in a program that keeps doing both */
} Circumstance;
#define ROLE(name) ((uint64_t)ROLE_##name << 32) /* that of the call, as a circumstance */

#endif
