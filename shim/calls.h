/* Records driver calls, on the application's threads. */
#ifndef SHIM_CALLS_H
#define SHIM_CALLS_H

#include "libraries.h"

/* Enables the callback of every watched call. */
CUptiResult calls_enable(CUpti_SubscriberHandle subscriber);

void calls_on_callback(CUpti_CallbackId id, const CUpti_CallbackData *data);

#endif
