#include "job/together.h"

#include "job/blame.h"
#include "job/columns.h"
#include "job/figures.h"
#include "job/matching.h"

enum {
    MOST_RANKS = 1 << 20 /* a larger number is no rank's */
};

static void gather_ranks(Web *web, const Job *job)
{
    Map sketches = {0};
    for (Index i = 0; i < job->sketches.count; i++)
        *map_slot(&sketches, KEY(job->sketches.items[i].identity)) = i;
    FOR_EACH (rank, job->ranks) {
        Index *sketch = map_slot(&sketches, KEY(rank->identity));
        if (*sketch != NONE)
            ARRAY_ADD(web->ranks, {.sketch = &job->sketches.items[*sketch],
                                   .place = (Index)(rank - job->ranks.items),
                                   .host = rank->host ? rank->host : job->sketches.items[*sketch].gpu});
        *sketch = NONE;
    }
    map_free(&sketches);
}

/* The numbers below the highest, or below the size of a communicator, that no rank has. */
static void find_missing(Job *job)
{
    int64_t size = 0, next = 0;
    FOR_EACH (rank, job->ranks) {
        if (rank->rank < 0 || rank->rank >= MOST_RANKS)
            return;
        size = max_of(size, rank->rank + 1);
    }
    FOR_EACH (sketch, job->sketches)
        FOR_EACH (channel, sketch->channels)
            size = channel->size <= MOST_RANKS ? max_of(size, channel->size) : size;
    for (size_t i = 0; i <= job->ranks.count; i++) {
        int64_t present = i < job->ranks.count ? job->ranks.items[i].rank : size;
        for (; next < present; next++)
            ARRAY_ADD(job->across.missing, (Index)next);
        next = present + 1;
    }
}

Together together_new(Job *job)
{
    Across *across = &job->across;
    Together together = {.web = {.across = across}};
    Web *web = &together.web;
    gather_ranks(web, job);
    if (web->ranks.count)
        find_missing(job);
    if (web->ranks.count < 2)
        return together;
    matching_join(web);
    across->untraced_step = columns_find(web) ? joint_replay(web, (Trial){0}).step : 0;
    across->is_matched = across->untraced_step > 0;
    if (!across->is_matched) {
        across->steps.count = across->meetings.count = across->parts.count = 0;
        return together;
    }
    across->step = joint_recorded(web);
    across->replayed_step = joint_replay(web, (Trial){.cure = strings_add(&job->strings, CURE_NAME_TRACED)}).step;
    figures_measure(web, job->ranks.count);
    together.balance = blame_find(web);
    across->gains[JOB_FASTER_NETWORK] = greater(0, together_gain(&together, (Trial){.network = 2}));
    across->gains[JOB_EARLY_COLLECTIVES] = greater(0, together_gain(&together, (Trial){.starts_early = true}));
    return together;
}

void together_free(Together *together)
{
    Web *web = &together->web;
    void *arrays[] = {web->ranks.items, web->nodes.items,      web->calls,
                      web->steps.items, web->part_nodes.items, together->balance};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

double together_gain(const Together *together, Trial trial)
{
    Time before = together->web.across->untraced_step;
    return share_of(before - joint_replay(&together->web, trial).step, before);
}

size_t together_count_cured(const Together *together, Text cure)
{
    size_t count = 0;
    FOR_EACH (rank, together->web.ranks)
        count += sketch_find_cure(rank->sketch, cure) != NULL;
    return count;
}
