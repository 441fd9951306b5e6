/* Asks CUPTI for the watched driver calls, and sends each the short way of launches or the long way of calls. */
#ifndef SHIM_CAPTURE_DISPATCH_H
#define SHIM_CAPTURE_DISPATCH_H

#include "core/libraries.h"
#include "core/phase.h"

/* Once CUPTI is loaded. */
void dispatch_prepare(void);

/* No callback is ever switched off but by unsubscribing. CUPTI would miss the return of a call in progress, and give
 * all later work of that thread one correlation id. */
void dispatch_raise_level(CUpti_SubscriberHandle subscriber, Level to);

void dispatch_on_callback(CUpti_CallbackId id, const CUpti_CallbackData *data);

#endif
