/* Lines up the ranks' steps as the job's, and weighs them: a rank's kept steps stand for all of its steady ones. */
#ifndef JOB_COLUMNS_H
#define JOB_COLUMNS_H

#include "job/web.h"

/* Fills in a joined web's steps, and `across->steps`. False if no two ranks have a step in common. */
bool columns_find(Web *web);

/* When a step of the rank, which is no anchor, lasted. */
static inline Interval columns_time(const Web *web, const WebRank *rank, Index step)
{
    return (Interval){web->nodes.items[web_last_node(rank, step - 1)].end,
                      web->nodes.items[web_last_node(rank, step)].end};
}

#endif
