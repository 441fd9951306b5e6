/* Holds the program's threads at the edges of their calls while callbacks are switched off.
 *
 * CUPTI counts each thread's calls in progress. If a call's callback goes off before it returns, the count never comes
 * down again, and all later work of that thread has one correlation id. So no callback may go off under a call. */
#ifndef SHIM_CAPTURE_GATE_H
#define SHIM_CAPTURE_GATE_H

#include "core/phase.h"
#include "core/thread_log.h"

void gate_pass(GateState waits_from);

/* In each callback of a driver call: first thing as it is entered, and last thing as it returns. */
static inline void gate_enter(ThreadLog *log, uint16_t id)
{
    uint8_t depth = atomic_load_explicit(&log->depth, memory_order_relaxed);
    if (!depth)
        atomic_store_explicit(&log->outer_callback, id, memory_order_relaxed);
    atomic_store_explicit(&log->depth, depth + 1, memory_order_release);
    if (atomic_load_explicit(&phase_state.gate, memory_order_relaxed))
        gate_pass(GATE_SHUT);
}

static inline void gate_leave(ThreadLog *log)
{
    uint8_t depth = atomic_load_explicit(&log->depth, memory_order_relaxed);
    atomic_store_explicit(&log->depth, depth ? depth - 1 : 0, memory_order_release);
    if (depth <= 1 && atomic_load_explicit(&phase_state.gate, memory_order_relaxed))
        gate_pass(GATE_CLOSING);
}

/* The first takes a few milliseconds, and does not wait out a long call. */
void gate_shut(void);
void gate_open(void);

/* While it is shut: whether a thread may be in a call with that callback. */
bool gate_has_call(uint16_t id);

#endif
