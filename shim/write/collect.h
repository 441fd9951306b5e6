/* Gathers rows from the logs, CUPTI's buffers and the sampler. For the writer thread. */
#ifndef SHIM_WRITE_COLLECT_H
#define SHIM_WRITE_COLLECT_H

#include <stdint.h>

/* Forgets the losses from before the recording. */
void collect_begin(void);

/* What is ready. */
void collect_rows(void);

/* The same, with the calls that have been in progress for that many nanoseconds. Then it closes the chunk. */
void collect_all_and_write(uint64_t stuck_after);

/* Gives the trace the names of the threads that have made calls. */
void collect_thread_names(void);

/* Between recordings. */
void collect_while_idle(void);

#endif
