/* Whether this process records. */
#ifndef SHIM_CORE_PHASE_H
#define SHIM_CORE_PHASE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    PHASE_WAITING, /* CUDA has not started; only NVTX ranges are kept, in memory */
    PHASE_IDLE,    /* between recordings; the same */
    PHASE_RECORDING,
    PHASE_STOPPED, /* for good: it is exiting, or is a forked child of a process that had started CUDA */
} Phase;

/* How much CUPTI reports. */
typedef enum {
    LEVEL_OFF,
    LEVEL_WATCHING, /* what later windows need: streams, graphs and events, and no work */
    LEVEL_FULL
} Level;

/* Together, since every callback reads them. */
typedef struct {
    _Atomic Phase phase;
    _Atomic uint32_t epoch;       /* changes with the level: a call entered before that may never be seen to return */
    _Atomic bool is_resting;      /* at LEVEL_WATCHING */
    _Atomic uint64_t attached_at; /* of a recording that began while the program ran; else 0 */
} __attribute__((aligned(32))) PhaseState;

extern PhaseState phase_state;

static inline Phase phase_now(void)
{
    return atomic_load_explicit(&phase_state.phase, memory_order_acquire);
}

static inline uint32_t phase_epoch(void)
{
    return atomic_load_explicit(&phase_state.epoch, memory_order_relaxed);
}

/* Nothing follows PHASE_STOPPED. */
void phase_set(Phase phase);

#endif
