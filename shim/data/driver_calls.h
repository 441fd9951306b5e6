/* Records the program's driver calls, with the operations in them, on the program's threads. */
#ifndef SHIM_DATA_DRIVER_CALLS_H
#define SHIM_DATA_DRIVER_CALLS_H

#include "data/call.h"

void driver_calls_on_callback(Sanitizer_CallbackId id, const Sanitizer_CallbackData *data);

/* The call that this thread is in, if it is being recorded and is of this kind. */
Call *driver_calls_current(CctCallKind kind);

#endif
