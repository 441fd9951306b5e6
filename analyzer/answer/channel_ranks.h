/* Each rank's place in its communicators, where NCCL does not give it. */
#ifndef ANSWER_CHANNEL_RANKS_H
#define ANSWER_CHANNEL_RANKS_H

#include "trace/standings.h"

/* For each channel, or NONE. `is_left_out` is for each standing. The caller frees them. */
Index *channel_ranks_find(const Standings *standings, const bool *is_left_out);

#endif
