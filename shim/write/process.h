/* Who is being recorded. */
#ifndef SHIM_WRITE_PROCESS_H
#define SHIM_WRITE_PROCESS_H

#include "write/encoder.h"

const char *process_name(void);
const char *process_host(void);

/* The rank that a job launcher gave this process, or NULL. */
const char *process_rank(void);

enum {
    PROCESS_THREAD_NAME_SIZE = 32 /* bytes; Linux keeps 16 */
};

/* On the writer thread. False if that thread has ended. */
bool process_thread_name(uint32_t thread, char name[PROCESS_THREAD_NAME_SIZE]);

/* Asks the loader and the driver what process_encode needs, which the writer could wait long for. */
void process_prepare(void);

/* Adds the process's row and its CUDA variables. */
void process_encode(Encoder *encoder, uint64_t start);

#endif
