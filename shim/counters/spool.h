/* One GPU's readings, in order, in a file that has no name. When it is full the oldest give way. One thread may add
 * while another reads. */
#ifndef SHIM_COUNTERS_SPOOL_H
#define SHIM_COUNTERS_SPOOL_H

#include "counters/reading.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t lock;
    int file;
    uint64_t capacity, count; /* readings; the count includes those that gave way */
    Reading newest;
} Spool;

/* Both return 0 or an errno. */
int spool_open(Spool *spool, const char *folder, uint64_t capacity);
int spool_add(Spool *spool, const Readings *readings);

/* All zeros if there is none. */
Reading spool_newest(Spool *spool);

/* The first few that end after `time`. */
void spool_read(Spool *spool, uint64_t time, Readings *readings);

#endif
