/* CUPTI cannot attach while a kernel hangs: it waits for that. A request on a job that hangs in a collective still gets
 * a trace, of the latest calls to NCCL, which is all that names the hang. */
#ifndef SHIM_RESCUE_H
#define SHIM_RESCUE_H

#include "core/plan.h"

/* Around the steps that may block. The second is true if the order has been answered meanwhile. */
void rescue_allow(const Order *order);
bool rescue_forbid(void);

/* From another thread. If attaching is overdue, writes that trace and returns its order, which is done. Else NULL. */
const Order *rescue_if_overdue(const Order *order);

#endif
