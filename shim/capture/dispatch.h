/* Asks CUPTI for the watched driver calls, and sends each the short way of launches or the long way of calls. */
#ifndef SHIM_CAPTURE_DISPATCH_H
#define SHIM_CAPTURE_DISPATCH_H

#include "core/libraries.h"
#include "core/phase.h"

/* Once CUPTI is loaded. */
void dispatch_prepare(void);

void dispatch_raise_level(CUpti_SubscriberHandle subscriber, Level to);

/* While the gate is shut. False if some callbacks had to stay on, because threads are in those calls. */
bool dispatch_lower_level(CUpti_SubscriberHandle subscriber, Level to);

void dispatch_on_callback(CUpti_CallbackId id, const CUpti_CallbackData *data);

#endif
