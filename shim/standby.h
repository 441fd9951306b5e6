/* Waits for `ccshim record`, on a local socket. */
#ifndef SHIM_STANDBY_H
#define SHIM_STANDBY_H

#include "core/plan.h"

/* Starts its two threads, or says why it cannot. */
void standby_start(const Plan *plan);

#endif
