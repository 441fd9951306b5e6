/* What two kernels would take side by side, with the GPU to themselves, by what counters measured of each. */
#ifndef REPLAY_PAIRING_H
#define REPLAY_PAIRING_H

#include "gpu/demand.h"
#include "trace/trace.h"

/* Whether both were measured, and could share one GPU. */
bool pairing_is_known(const Trace *trace, Index a, Index b);

/* Of such a pair, launched in this order, if they take these times alone. */
Time pairing_time(const Trace *trace, const Index ops[2], const Time alone[2], Case which);

#endif
