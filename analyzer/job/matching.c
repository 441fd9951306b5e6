#include "job/matching.h"

#include "job/alignment.h"
#include "job/quantile.h"

#define QUORUM 0.9 /* of a channel's ranks: in a large job, the few that kept other steps change little */
#define EAGER 0.1  /* of a channel's sends: if so many are buffered, one that was not seen to wait never does */

typedef struct {
    ARRAY(Member) members;
    bool is_queued;
} Channel;

typedef struct {
    Web *web;
    ARRAY(Channel) channels;
    Indices *of_rank;  /* its channels */
    Indices queues[2]; /* of channels that have a rank with a clock: those of collectives, and then the others */
    Map hosts;         /* to a rank there that has a clock */
} Matcher;

static void number_through(Web *web)
{
    Index calls = 0;
    Map gpus = {0};
    FOR_EACH (rank, web->ranks) {
        const Sketch *sketch = rank->sketch;
        rank->first_node = (Index)web->nodes.count;
        rank->first_call = calls;
        rank->first_step = (Index)web->steps.count;
        for (Index node = 0, call = 0; node < sketch->nodes.count; node++) {
            while (call < sketch->calls.count && sketch->calls.items[call].node < node)
                call++;
            ARRAY_ADD(web->nodes,
                      {.rank = (Index)(rank - web->ranks.items), .first_call = calls + call, .awaited = NONE});
        }
        for (size_t i = 0; i < sketch->steps.count; i++)
            ARRAY_ADD(web->steps, {.column = NONE});
        calls += (Index)sketch->calls.count;
        Index *count = map_slot(&gpus, KEY(sketch->gpu));
        *count = *count == NONE ? 1 : *count + 1;
    }
    ARRAY_ADD(web->nodes, {.first_call = calls});
    web->calls = memory_new(calls, sizeof *web->calls);
    for (Index i = 0; i < calls; i++)
        web->calls[i].meeting = NONE;
    FOR_EACH (rank, web->ranks)
        rank->sharers = rank->sketch->gpu ? map_find(&gpus, KEY(rank->sketch->gpu)) : 1;
    map_free(&gpus);
}

typedef struct {
    int64_t key;
    uint64_t communicator, rank;
} Membership;

/* From a communicator and a rank of the web to its rank there. A split's ranks are in the order of their keys, and else
 * in that of the job. With some missing, keys that are small enough to be the ranks say more. */
static Map rank_in_communicators(const Web *web)
{
    Map places = {0}, counts = {0};
    ARRAY(Membership) all = {0};
    FOR_EACH (rank, web->ranks)
        FOR_EACH (channel, rank->sketch->channels)
            ARRAY_ADD(all, {channel->key, channel->communicator, (uint64_t)(rank - web->ranks.items)});
    SORT(all, NULL);
    FOR_EACH (each, all) {
        Index *place = map_slot(&places, KEY(each->communicator, each->rank));
        if (*place == NONE)
            *place = ++*map_slot(&counts, KEY(each->communicator)); /* the first goes from NONE to 0 */
    }
    size_t missing = web->across->missing.count;
    FOR_EACH (each, all)
        if (missing && (size_t)each->key <= map_find(&counts, KEY(each->communicator)) + missing)
            *map_slot(&places, KEY(each->communicator, each->rank)) = (Index)each->key;
    free(all.items);
    map_free(&counts);
    return places;
}

static void gather_channels(Matcher *matcher)
{
    Map places = {0}, ranks = rank_in_communicators(matcher->web);
    FOR_EACH (rank, matcher->web->ranks) {
        const Sketch *sketch = rank->sketch;
        KeyedArray *calls = memory_new(sketch->channels.count, sizeof *calls);
        for (Index i = 0; i < sketch->calls.count; i++)
            ARRAY_ADD(calls[sketch->calls.items[i].channel], {(int64_t)sketch->calls.items[i].number, i});
        for (size_t i = 0; i < sketch->channels.count; i++) {
            const SketchChannel *own = &sketch->channels.items[i];
            if (!calls[i].count)
                continue;
            Index there = map_find(&ranks, KEY(own->communicator, (uint64_t)(rank - matcher->web->ranks.items)));
            Index *place = map_slot(&places, KEY(own->communicator, own->from == OWN_RANK ? there : own->from,
                                                 own->to == OWN_RANK ? there : own->to, own->is_inferred));
            if (*place == NONE) {
                *place = (Index)matcher->channels.count;
                ARRAY_ADD(matcher->channels, {0});
            }
            SORT(calls[i], NULL);
            ARRAY_ADD(matcher->channels.items[*place].members, {rank, own, calls[i], 0, false});
            ARRAY_ADD(matcher->of_rank[rank - matcher->web->ranks.items], *place);
        }
        free(calls);
    }
    map_free(&ranks);
    map_free(&places);
}

static const Clock *clock_of_host(const Matcher *matcher, const WebRank *rank)
{
    Index other = rank->host ? map_find(&matcher->hosts, KEY(rank->host)) : NONE;
    return other == NONE ? NULL : &matcher->web->ranks.items[other].clock;
}

static void spread_from(Matcher *matcher, const WebRank *rank)
{
    Index place = (Index)(rank - matcher->web->ranks.items), *first = map_slot(&matcher->hosts, KEY(rank->host));
    *first = *first == NONE ? place : *first;
    FOR_EACH (index, matcher->of_rank[place]) {
        Channel *channel = &matcher->channels.items[*index];
        const SketchChannel *own = channel->members.items[0].channel;
        if (!channel->is_queued)
            ARRAY_ADD(matcher->queues[own->from != own->to || own->is_inferred], *index);
        channel->is_queued = true;
    }
}

static void align_channel(Matcher *matcher, Channel *channel)
{
    Member *known = NULL;
    FOR_EACH (member, channel->members)
        if (member->rank->has_clock && (!known || member->calls.count > 2 * known->calls.count))
            known = member;
    if (!known)
        return;
    known->is_matched = true;
    FOR_EACH (member, channel->members) {
        bool had_clock = member->rank->has_clock;
        if (member != known && alignment_find(member, known, clock_of_host(matcher, member->rank)) && !had_clock)
            spread_from(matcher, member->rank);
    }
}

static void align_from(Matcher *matcher, WebRank *root)
{
    const Clock *of_host = clock_of_host(matcher, root);
    root->clock = of_host ? *of_host : (Clock){0};
    root->has_clock = true;
    matcher->queues[0].count = matcher->queues[1].count = 0;
    spread_from(matcher, root);
    for (size_t next[] = {0, 0}; next[0] < matcher->queues[0].count || next[1] < matcher->queues[1].count;) {
        size_t which = next[0] == matcher->queues[0].count;
        align_channel(matcher, &matcher->channels.items[matcher->queues[which].items[next[which]++]]);
    }
}

/* The first rank gives its clock to the job, unless it has far less of the run than the second. */
static void align_all(Matcher *matcher)
{
    WebRank *ranks = matcher->web->ranks.items;
    if (matcher->web->ranks.count > 1 && 2 * ranks[0].sketch->steps.count < ranks[1].sketch->steps.count)
        align_from(matcher, &ranks[1]);
    FOR_EACH (rank, matcher->web->ranks) {
        if (!rank->has_clock)
            align_from(matcher, rank);
        for (Index i = 0; i < rank->sketch->nodes.count; i++) {
            WebNode *node = &matcher->web->nodes.items[rank->first_node + i];
            node->joined = node->start = clock_apply(&rank->clock, rank->sketch->nodes.items[i].start);
            node->end = clock_apply(&rank->clock, rank->sketch->nodes.items[i].end);
        }
    }
}

typedef struct {
    int64_t number;
    const WebRank *rank;
    Index call; /* of its sketch */
} Entry;

static const SketchCall *call_of(const Entry *entry)
{
    return &entry->rank->sketch->calls.items[entry->call];
}

static void add_meeting(Web *web, const SketchChannel *channel, const Entry *entries, size_t count, size_t members)
{
    Across *across = web->across;
    bool is_spoilt = (double)count < QUORUM * (double)members;
    Meeting meeting = {channel->communicator,      (uint64_t)entries->number,
                       call_of(entries)->bytes,    call_of(entries)->kind,
                       (Index)across->parts.count, (Index)(across->parts.count + count),
                       (Index)across->parts.count, NONE,
                       channel->is_inferred};
    meeting.kind = collective_has_peer(meeting.kind) ? CCT_COLLECTIVE_SEND : meeting.kind;
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        Index node = entry->rank->first_node + call_of(entry)->node;
        is_spoilt |= entry->rank->sketch->steps.items[web_sketch_node(web, node)->step].role == STEP_ANCHOR;
        if (count < 2)
            continue;
        ARRAY_ADD(across->parts, {{web->nodes.items[node].start, web->nodes.items[node].end}, entry->rank->place});
        ARRAY_ADD(web->part_nodes, node);
        if (web->nodes.items[node].start > across->parts.items[meeting.last].time.start)
            meeting.last = (Index)across->parts.count - 1;
        web->calls[entry->rank->first_call + entry->call].meeting = (Index)across->meetings.count;
    }
    for (const Entry *entry = entries; entry < entries + count; entry++)
        web->steps.items[web_step_of(web, entry->rank->first_node + call_of(entry)->node)].is_spoilt |= is_spoilt;
    if (count >= 2)
        ARRAY_ADD(across->meetings, meeting);
}

static Time last_start(const Web *web, Index meeting)
{
    return web->across->parts.items[web->across->meetings.items[meeting].last].time.start;
}

/* Whether a send was over long before its message arrived. */
static bool was_buffered(const Web *web, Index meeting, Index node)
{
    const WebNode *send = &web->nodes.items[node];
    Index peer = web_peer_of(web, meeting, node);
    return peer != NONE && web->nodes.items[peer].end - send->end > send->end - last_start(web, meeting) + CLOCK_BLUR;
}

static void find_waits(Web *web, const Entry *entries, size_t count)
{
    size_t sends = 0, early = 0;
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        WebCall *call = &web->calls[entry->rank->first_call + entry->call];
        if (call->meeting == NONE)
            continue;
        CctCollectiveKind kind = call_of(entry)->kind;
        call->awaits =
            kind_needs_all(kind) || kind == CCT_COLLECTIVE_RECEIVE ||
            web->nodes.items[entry->rank->first_node + call_of(entry)->node].end >= last_start(web, call->meeting);
        sends += kind == CCT_COLLECTIVE_SEND;
        early += kind == CCT_COLLECTIVE_SEND &&
                 (!call->awaits || was_buffered(web, call->meeting, entry->rank->first_node + call_of(entry)->node));
    }
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        WebCall *call = &web->calls[entry->rank->first_call + entry->call];
        WebNode *node = &web->nodes.items[entry->rank->first_node + call_of(entry)->node];
        call->awaits &= call_of(entry)->kind != CCT_COLLECTIVE_SEND || (double)early <= EAGER * (double)sends ||
                        (call->awaits && last_start(web, call->meeting) > node->start);
        if (call->awaits && last_start(web, call->meeting) >= node->joined) {
            node->joined = min_of(last_start(web, call->meeting), node->end);
            node->awaited = call->meeting;
        }
    }
}

static void add_meetings(Web *web, const Channel *channel)
{
    ARRAY(Entry) entries = {0};
    size_t members = 0, expected = 0;
    Values counts = {0};
    FOR_EACH (member, channel->members)
        ARRAY_ADD(counts, (int64_t)member->calls.count);
    size_t usual = (size_t)values_take_median(&counts);
    free(counts.items);
    FOR_EACH (member, channel->members) {
        members += member->is_matched;
        expected += member->is_matched && 2 * member->calls.count >= usual; /* one with far fewer was cut short */
        for (size_t i = 0; member->is_matched && i < member->calls.count; i++)
            ARRAY_ADD(entries,
                      {member->calls.items[i].key + member->shift, member->rank, member->calls.items[i].index});
    }
    /* Order is all that says that these ranks meet, and it has failed for too many of them. */
    if (!channel->members.items[0].channel->communicator && 2 * members <= channel->members.count)
        entries.count = 0;
    SORT(entries, NULL);
    for (size_t first = 0, end = 0; first < entries.count; first = end) {
        while (end < entries.count && entries.items[end].number == entries.items[first].number)
            end++;
        add_meeting(web, channel->members.items[0].channel, entries.items + first, end - first, expected);
    }
    if (entries.count)
        find_waits(web, entries.items, entries.count);
    free(entries.items);
}

void matching_join(Web *web)
{
    number_through(web);
    Matcher matcher = {.web = web, .of_rank = memory_new(web->ranks.count, sizeof(Indices))};
    gather_channels(&matcher);
    align_all(&matcher);
    FOR_EACH (channel, matcher.channels) {
        add_meetings(web, channel);
        FOR_EACH (member, channel->members)
            free(member->calls.items);
        free(channel->members.items);
    }
    for (size_t i = 0; i < web->ranks.count; i++)
        free(matcher.of_rank[i].items);
    free(matcher.of_rank);
    free(matcher.channels.items);
    free(matcher.queues[0].items);
    free(matcher.queues[1].items);
    map_free(&matcher.hosts);
}
