#include "core/own_thread.h"

#include <pthread.h>
#include <signal.h>

int own_thread_start(void *(*run)(void *))
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (!error)
        pthread_detach(thread);
    return error;
}
