/* CUPTI's PM sampling of one GPU. A GPU allows one such session, whoever holds it. */
#ifndef SHIM_COUNTERS_SESSION_H
#define SHIM_COUNTERS_SESSION_H

#include "counters/reading.h"

typedef struct Session Session;

/* NULL, with a refusal, if it cannot sample. */
Session *session_open(int gpu, uint64_t interval, Refusal *refusal);
void session_close(Session *session);

/* The next samples, in order; call again at once if they fill `readings`. False if the session is broken, as it is
 * once the hardware's buffer has overflowed. */
bool session_read(Session *session, Readings *readings);

#endif
