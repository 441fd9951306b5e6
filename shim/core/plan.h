/* What is to be recorded. Times are in nanoseconds, and sizes in bytes. */
#ifndef SHIM_CORE_PLAN_H
#define SHIM_CORE_PLAN_H

#include "core/bell.h"
#include "core/say.h"

#include <limits.h>

#define NO_LIMIT UINT64_MAX

/* One stretch of time in which the shim holds CUPTI. */
typedef struct {
    uint64_t delay, duration, size_cap;
    uint64_t keep_last, stall; /* 0 for no ring, and for no watch on stalls */
    uint64_t max_files;        /* of stalls */
    bool follows_profiler;
    bool stands_by, stands_by_attached;
    bool rests;   /* outside its windows, at LEVEL_WATCHING */
    bool is_late; /* begins on request, while the program runs */
} Plan;

/* Reads the variables, or says what is wrong with them. */
bool plan_read(Plan *plan);

typedef enum {
    ORDER_WAITING,
    ORDER_OPEN, /* the file is there */
    ORDER_DONE
} OrderState;

/* One trace. Whoever asks for it fills in the first part, and keeps it alive until it is done. */
typedef struct {
    char output[PATH_MAX]; /* as CCSHIM_OUTPUT */
    char tag[32];          /* goes before the extension */
    uint64_t size_cap;
    uint64_t duration; /* from when it opens */
    bool wants_past;   /* of a ring */
    bool is_requested; /* what the shim would say of it goes in `message` */
    _Atomic uint64_t asked_at, close_at;
    _Atomic bool has_listener; /* that has yet to tell the requester how it went */

    _Atomic OrderState state;
    Bell changed;
    _Atomic bool has_path, is_whole;
    char path[PATH_MAX]; /* absolute */
    char message[SAY_SIZE];
} Order;

void order_reset(Order *order, const char *output);
void order_set_state(Order *order, OrderState state);

#endif
