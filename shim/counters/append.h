/* Adds COUNTER and COUNTING rows to a trace, in chunks after its own. */
#ifndef SHIM_COUNTERS_APPEND_H
#define SHIM_COUNTERS_APPEND_H

#include "counters/feed.h"

/* Says what goes wrong; the trace is then as it was. It never grows past `size_cap` bytes. */
void append_counters(const char *path, Feeds *feeds, uint64_t size_cap);

/* Waits for another ccshim-counters to do that, and says if none does. */
void append_await(const char *path);

#endif
