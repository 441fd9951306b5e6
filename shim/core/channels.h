/* Counts a process's calls to NCCL from its start, recorded or not, and keeps the latest: a window that opens on a job
 * that already hangs sees no call. A channel is a communicator's collectives, or its messages to or from one peer. */
#ifndef SHIM_CORE_CHANNELS_H
#define SHIM_CORE_CHANNELS_H

#include <stdbool.h>
#include <stdint.h>

/* `rank` and `size` are as in a COLLECTIVE row. `members` is how many of its ranks this process has just made. */
void channels_note_communicator(uint64_t communicator, uint64_t rank, uint64_t size, unsigned members);

/* Gives a COLLECTIVE row its NUMBER, RANK and SIZE. Takes no lock, and allocates only for a channel's first call. */
void channels_count(uint64_t *row, bool is_logged);

/* The time of the latest call that got a number, or 0. */
uint64_t channels_last_call(void);

/* For the writer: the latest calls of each channel, as COLLECTIVE rows. */
void channels_list(void (*sink)(const uint64_t *row, bool is_logged));

#endif
