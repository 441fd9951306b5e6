/* A split communicator's ranks go by their keys, and then by their parent's. NCCL 2.28 does not even give the keys, and
 * frameworks keep the job's order. */
#include "answer/channel_ranks.h"

#include "base/sort.h"

typedef struct {
    int64_t communicator;
    int64_t key, job_rank;
    Index standing, channel;
} Member;

static int compare_members(const void *left, const void *right)
{
    const Member *a = left, *b = right;
    if (a->key != b->key)
        return compare(a->key, b->key);
    return a->job_rank != b->job_rank ? compare(a->job_rank, b->job_rank) : compare(a->standing, b->standing);
}

/* A peer that is the rank itself, or beyond the last, shows that a member is missing. */
static void rank_by_order(const Standings *standings, const Member *first, const Member *end, Index *ranks)
{
    Index count = 0;
    for (const Member *member = first; member < end; member++) {
        count += member == first || member->standing != member[-1].standing;
        ranks[member->channel] = count - 1;
    }
    bool fits = true;
    for (const Member *member = first; member < end; member++) {
        Index peer = standings->channels.items[member->channel].peer;
        fits &= member->job_rank >= 0 && (peer == NONE || (peer < count && peer != ranks[member->channel]));
    }
    for (const Member *member = first; !fits && member < end; member++)
        ranks[member->channel] = NONE;
}

Index *channel_ranks_find(const Standings *standings, const bool *is_left_out)
{
    Index *ranks = memory_new_indices(standings->channels.count);
    ARRAY(Member) members = {0};
    for (Index i = 0; i < standings->channels.count; i++) {
        const Channel *channel = &standings->channels.items[i];
        if (channel->size != NONE)
            ranks[i] = channel->rank;
        else if (!is_left_out[channel->standing])
            ARRAY_ADD(members, {(int64_t)channel->communicator, channel->rank,
                                standings->ranks.items[channel->standing].rank, channel->standing, i});
    }
    SORT(members, compare_members);
    for (size_t first = 0, end; first < members.count; first = end) {
        for (end = first; end < members.count && members.items[end].communicator == members.items[first].communicator;)
            end++;
        rank_by_order(standings, members.items + first, members.items + end, ranks);
    }
    free(members.items);
    return ranks;
}
