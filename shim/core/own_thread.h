/* Threads of the shim's own. */
#ifndef SHIM_CORE_OWN_THREAD_H
#define SHIM_CORE_OWN_THREAD_H

/* Detached, and with every signal blocked: the program's must never be delivered there. Returns 0 or an errno. */
int own_thread_start(void *(*run)(void *));

#endif
