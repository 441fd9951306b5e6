/* Notices a stall: a call or a piece of GPU work that lasts too long, or as long a time in which no work is launched
 * and none ends. For the writer thread. */
#ifndef SHIM_WRITE_STALLS_H
#define SHIM_WRITE_STALLS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t start; /* 0 for none */
    uint64_t end;   /* as far as it has been seen to last */
    bool is_over;
    const char *call; /* NULL for the GPU */
} Stall;

/* In nanoseconds; 0 for no watch. */
void stalls_configure(uint64_t limit);

void stalls_note_row(unsigned table, const uint64_t *row);

/* When work was last launched, or 0. */
uint64_t stalls_last_launch(void);

/* Whether work seems to have stopped. Fetch CUPTI's records, and then call the second. */
bool stalls_suspect(uint64_t now);
void stalls_check(uint64_t fetched_at);

/* The first that has not been dealt with. */
const Stall *stalls_first(void);

/* A trace has it, and any other that began before then. */
void stalls_dismiss(uint64_t until);

#endif
