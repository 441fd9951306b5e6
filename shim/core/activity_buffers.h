/* The buffers that CUPTI fills with activity records, and their queue to the writer. No locks: CUPTI calls in here
 * while it holds its own. */
#ifndef SHIM_CORE_ACTIVITY_BUFFERS_H
#define SHIM_CORE_ACTIVITY_BUFFERS_H

#include "core/libraries.h"

/* Once: readies the pool. */
void activity_buffers_prepare(void);

/* The first hands CUPTI its callbacks. The second undoes what would harm the next tool. */
CUptiResult activity_buffers_register(void);
void activity_buffers_release(void);

/* Marks those that CUPTI holds now. Work has its record from its launch on, so once they are back it has all ended. */
void activity_buffers_mark(void);
bool activity_buffers_marked_are_back(void);

/* How much CUPTI may hold. It falls behind when many threads replay graphs at once, and then never catches up. */
void activity_buffers_limit(size_t bytes);

/* On the writer thread: takes the buffers that CUPTI has completed; then passes on their records and recycles them. */
struct ActivityBuffer *activity_buffers_take(void);
void activity_buffers_read(struct ActivityBuffer *oldest, void (*sink)(const CUpti_Activity *record));

#endif
