/* The order that data needs, for changes that honour it: a schedule in place of a stream's own order, and the data
 * edges in place of dropped waits. */
#ifndef REPLAY_LINKS_DATA_H
#define REPLAY_LINKS_DATA_H

#include "data/lanes.h"
#include "replay/links.h"

/* Links an operation or a marker to a later one. */
typedef void EdgeAdder(void *context, Index from, Index to, Cause cause);

typedef struct DataLinks DataLinks;

/* NULL if no change honours data. */
DataLinks *data_links_new(Network *network, EdgeAdder *add, void *context);

/* `links` may be NULL. */
void data_links_free(DataLinks *links);

/* Adds what takes the place of an edge, which may be itself. */
void data_links_route(DataLinks *links, Index from, Index to, Cause cause);

/* Call it for each node in the order of issue, once its own edges are routed. */
void data_links_add(DataLinks *links, Index node);

/* The schedule that these changes mean. Its arrays are NULL if none spreads streams by data. */
Lanes data_links_plan(const Change *changes, size_t count);

#endif
