/* Lines up two ranks' calls on one channel, and their clocks. Both go by this: the parts of a collective end together.
 */
#ifndef JOB_ALIGNMENT_H
#define JOB_ALIGNMENT_H

#include "base/sort.h"
#include "job/web.h"

/* One rank on one channel. */
typedef struct {
    WebRank *rank;
    const SketchChannel *channel;
    KeyedArray calls; /* its sketch's, by number */
    int64_t shift;    /* added to its numbers, it gives those of the others */
    bool is_matched;
} Member;

/* Gives `member` its shift, and its rank a clock unless it has one. `known` has both. `of_host` is the clock of
 * another rank on its host, or NULL. False if the two cannot be the parts of the same calls. */
bool alignment_find(Member *member, const Member *known, const Clock *of_host);

#endif
