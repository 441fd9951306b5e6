/* A schedule: the work of each form dealt out over a few streams, in the order of its launches, with the events that
 * its data needs. Lane 0 is the stream that it is on now. */
#ifndef DATA_LANES_H
#define DATA_LANES_H

#include "data/regions.h"

typedef struct {
    Index first_wait, wait_count; /* slots on other lanes that it waits for */
    uint8_t lane;
    bool is_awaited; /* an event is recorded after it */
    bool is_joined;  /* the last of its lane, and lane 0 waits for it at the region's end */
} Placing;

typedef struct {
    Placing *of_slot;
    Indices waits;
    uint8_t *widths; /* for each form: how many lanes it uses. The new ones first wait for an event on lane 0 */
} Lanes;

/* `may_move` has a flag for each slot. `most` is from 1 to 128. `crossing` is what an event costs: less is no gain. */
Lanes lanes_plan(const Regions *regions, const bool *may_move, size_t most, Time crossing);
void lanes_free(Lanes *lanes);

#endif
