/* Traces out of the ring, one at a time: on request, after a stall, and at exit. */
#ifndef SHIM_WRITE_DUMPS_H
#define SHIM_WRITE_DUMPS_H

#include "core/plan.h"

/* `own` is the order for the trace at exit. False when out of memory. */
bool dumps_prepare(const Plan *plan, Order *own);

/* On any thread. False while another request has not been served. */
bool dumps_ask(Order *order);

/* The rest is for the writer thread. In each of its turns: whether to fetch CUPTI's records; after any fetch; and once
 * the rows have been collected. */
bool dumps_want_fetch(void);
void dumps_note_fetch(void);
void dumps_advance(void);

/* At exit, once every row is in the ring. */
void dumps_finish(void);

#endif
