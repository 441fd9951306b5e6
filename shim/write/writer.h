/* The background thread that drains every buffer, and alone touches the file. Each recording has one. */
#ifndef SHIM_WRITE_WRITER_H
#define SHIM_WRITE_WRITER_H

#include "core/plan.h"

/* How it has CUPTI report more or less. */
typedef struct {
    uint64_t (*wake)(void);
    void (*rest)(void);
    void (*detach)(void);
} WriterSwitches;

/* Starts the thread, and gives it a moment to create the file. False, after saying why, if that failed. With a ring,
 * the order is for the trace at exit. */
bool writer_start(const Plan *plan, Order *order, WriterSwitches switches);

/* One of these follows: recording has begun, and its times count from `start`; or it has not and the file is to go. */
void writer_begin(uint64_t start);
void writer_abandon(void);

bool writer_is_running(void);

/* Waits until the order has got that far. False if the writer has stalled. */
bool writer_await(Order *order, OrderState state);

/* At exit: has it write what is left and the trailer, then names the trace. Gives up on a stalled writer. Safe to
 * repeat. */
void writer_finish(void);

/* Whether a recording that begins so wants CUPTI at LEVEL_WATCHING. */
bool writer_begins_at_rest(const Plan *plan);

#endif
