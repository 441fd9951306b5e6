/* After a window has closed: waits, without synchronizing, for the calls begun in it to return and for their work to
 * be reported. For the writer thread. */
#ifndef SHIM_WRITE_SETTLING_H
#define SHIM_WRITE_SETTLING_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    SETTLING_WAITS,
    SETTLING_DONE,
    SETTLING_GAVE_UP
} SettlingResult;

/* All zeros has not begun. */
typedef struct {
    uint64_t closed, began, last_fetch;
    unsigned fetches_left;
    bool calls_have_returned;
    SettlingResult result;
} Settling;

/* Whether to fetch CUPTI's records now, for a window that has closed then. Starts anew when that time changes. */
bool settling_wants_fetch(Settling *settling, uint64_t closed);

/* After that fetch, and before its records are read. `patience` counts from when it began. */
void settling_judge(Settling *settling, uint64_t patience);

/* When the oldest call in progress began, of those whose name begins so; UINT64_MAX if there is none. */
uint64_t settling_oldest_call(const char *prefix);

#endif
