/* Asks CUPTI for the watched driver calls, and sends each the short way of launches or the long way of calls. */
#ifndef SHIM_CAPTURE_DISPATCH_H
#define SHIM_CAPTURE_DISPATCH_H

#include "core/libraries.h"
#include "core/phase.h"

/* Once CUPTI is loaded. */
void dispatch_prepare(void);

void dispatch_change_level(CUpti_SubscriberHandle subscriber, Level from, Level to);
void dispatch_on_callback(CUpti_CallbackId id, const CUpti_CallbackData *data);

#endif
