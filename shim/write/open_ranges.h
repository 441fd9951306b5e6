/* The NVTX ranges that have begun and not ended, for a window that opens inside them. For the writer thread. */
#ifndef SHIM_WRITE_OPEN_RANGES_H
#define SHIM_WRITE_OPEN_RANGES_H

#include <ccshim/format.h>
#include <stdbool.h>

/* Gets the RANGE row that began one. `closing` is NULL for one that is still open. */
typedef void RangeSink(const uint64_t *opening, const uint64_t *closing);

/* Takes every RANGE row, and passes on each range as it ends. */
void open_ranges_note(const uint64_t *row, RangeSink *sink);

void open_ranges_list(RangeSink *sink);

static inline bool range_row_opens(const uint64_t *row)
{
    return row[CCT_RANGE_ACTION] == CCT_RANGE_PUSH || row[CCT_RANGE_ACTION] == CCT_RANGE_START;
}

#endif
