#include "core/phase.h"

PhaseState phase_state;

void phase_set(Phase phase)
{
    Phase now = phase_now();
    while (now != PHASE_STOPPED && !atomic_compare_exchange_weak(&phase_state.phase, &now, phase))
        continue;
}
