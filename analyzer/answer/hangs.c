/* Hosts run ahead of their GPUs, and a stuck kernel leaves no record. So a hang shows in the calls: on one channel some
 * ranks have made more than others, and all have long been quiet. */
#include "answer/hangs.h"

#include "answer/channel_ranks.h"
#include "answer/hang_words.h"

enum {
    MAX_HANGS = 16 /* more only repeat the first, for each pair of ranks */
};

/* The channels of all ranks that take part in the same calls. */
typedef struct {
    Indices channels;
    Index silent_peer; /* of a message: the standing of the other end, if it has no such channel; or NONE */
} Party;

typedef struct {
    const Standings *standings;
    ARRAY(Party) parties;
    Hangs hangs;
} Finder;

static const PastCall *last_call(const Standings *standings, const Channel *channel)
{
    return &standings->calls.items[channel->end_call - 1];
}

static const PastCall *find_call(const Standings *standings, const Channel *channel, uint64_t number)
{
    for (Index i = channel->first_call; i < channel->end_call; i++)
        if (standings->calls.items[i].number == number)
            return &standings->calls.items[i];
    return NULL;
}

static uint64_t calls_made(const Standings *standings, const Channel *channel)
{
    for (Index i = channel->end_call; i-- > channel->first_call;)
        if (standings->calls.items[i].number != NO_NUMBER)
            return standings->calls.items[i].number + 1;
    return 0;
}

/* Of a process's several traces, as of its stalls, only the last tells. The caller frees them. */
static bool *find_outdated(const Standings *standings)
{
    bool *outdated = memory_new(standings->ranks.count, sizeof *outdated);
    Map latest = {0};
    for (Index i = 0; i < standings->ranks.count; i++) {
        const Standing *own = &standings->ranks.items[i];
        Index *other = map_slot(&latest, KEY(own->host, (uint64_t)own->pid, (uint64_t)own->rank));
        bool is_later = *other == NONE || own->end > standings->ranks.items[*other].end;
        if (*other != NONE)
            outdated[is_later ? *other : i] = true;
        *other = is_later ? i : *other;
    }
    map_free(&latest);
    return outdated;
}

static void find_parties(Finder *finder)
{
    const Standings *standings = finder->standings;
    bool *outdated = find_outdated(standings);
    Map parties = {0}, places = {0};
    Index *ranks = channel_ranks_find(standings, outdated);
    FOR_EACH (channel, standings->channels) {
        bool is_message = channel->peer != NONE, sends = last_call(standings, channel)->kind == CCT_COLLECTIVE_SEND;
        Index rank = ranks[channel - standings->channels.items];
        if (outdated[channel->standing] || (is_message && rank == NONE))
            continue;
        *map_slot(&places, KEY(channel->communicator, rank)) = channel->standing;
        Index own = is_message ? rank : NONE;
        Index *party =
            map_slot(&parties, KEY(channel->communicator, sends ? own : channel->peer, sends ? channel->peer : own));
        if (*party == NONE) {
            *party = (Index)finder->parties.count;
            ARRAY_ADD(finder->parties, {.silent_peer = NONE});
        }
        ARRAY_ADD(finder->parties.items[*party].channels, (Index)(channel - standings->channels.items));
    }
    FOR_EACH (party, finder->parties) {
        const Channel *channel = &standings->channels.items[party->channels.items[0]];
        if (channel->peer != NONE && party->channels.count == 1 && channel->peer != ranks[party->channels.items[0]])
            party->silent_peer = map_find(&places, KEY(channel->communicator, channel->peer));
    }
    map_free(&parties);
    map_free(&places);
    free(ranks);
    free(outdated);
}

static bool agree(const PastCall *a, const PastCall *b)
{
    return (a->kind == b->kind || collective_has_peer(a->kind)) && a->bytes == b->bytes && a->root == b->root;
}

/* The first call that two of them made differently, or NULL. */
static const PastCall *find_disagreement(const Standings *standings, const Party *party)
{
    const PastCall *first = NULL;
    Map seen = {0};
    FOR_EACH (index, party->channels) {
        const Channel *channel = &standings->channels.items[*index];
        for (Index i = channel->first_call; i < channel->end_call; i++) {
            const PastCall *call = &standings->calls.items[i];
            Index *other = map_slot(&seen, KEY(call->number));
            *other = *other == NONE ? i : *other;
            if (call->number != NO_NUMBER && !agree(call, &standings->calls.items[*other]) &&
                (!first || call->number < first->number))
                first = &standings->calls.items[*other];
        }
    }
    map_free(&seen);
    return first;
}

/* The first that some rank has not made, unless that is seen to have ended; or else the first not seen to end. */
static uint64_t find_awaited(const Standings *standings, const Party *party)
{
    uint64_t fewest = party->silent_peer == NONE ? NO_NUMBER : 0, most = 0, ended = 0;
    FOR_EACH (index, party->channels) {
        const Channel *channel = &standings->channels.items[*index];
        uint64_t count = calls_made(standings, channel), done = count;
        for (Index i = channel->end_call; i-- > channel->first_call;)
            if (standings->calls.items[i].is_unfinished && standings->calls.items[i].number != NO_NUMBER)
                done = standings->calls.items[i].number;
        fewest = count < fewest ? count : fewest;
        most = count > most ? count : most;
        ended = done > ended ? done : ended;
    }
    return fewest < most && fewest > ended ? fewest : ended < most ? ended : NO_NUMBER;
}

static Hang gather(const Standings *standings, const Party *party, uint64_t number)
{
    Hang hang = {.call = {.number = number, .root = NONE}};
    Index size = 0;
    FOR_EACH (index, party->channels) {
        const Channel *channel = &standings->channels.items[*index];
        const PastCall *call = find_call(standings, channel, number);
        bool has_joined = number == NO_NUMBER ? call && standings->ranks.items[channel->standing].is_stuck
                                              : calls_made(standings, channel) > number;
        ARRAY_ADD(hang.members, {channel->standing, has_joined ? call : NULL, has_joined, NONE, 0, NULL});
        const PastCall *oldest = call ? call : &standings->calls.items[channel->first_call];
        if (has_joined && oldest->is_unfinished && oldest->age > hang.call.age)
            hang.call = call ? *call : (PastCall){number, 0, oldest->age, CCT_COLLECTIVE_UNKNOWN, NONE, true};
        hang.may_be_later |= number != NO_NUMBER && calls_made(standings, channel) > number + 1;
        hang.communicator = channel->communicator;
        size = channel->peer != NONE   ? 2 - (channel->peer == channel->rank)
               : channel->size == NONE ? size
                                       : channel->size;
    }
    if (party->silent_peer != NONE)
        ARRAY_ADD(hang.members, {party->silent_peer, NULL, false, NONE, 0, NULL});
    hang.unrecorded = size > hang.members.count ? size - (Index)hang.members.count : 0;
    return hang;
}

/* A rank that is stuck proves a hang. So does one that was recorded for long enough without joining. */
static bool judge(const Standings *standings, Hang *hang)
{
    Time issued = NEVER;
    bool is_proved = false, has_absence = false;
    FOR_EACH (member, hang->members) {
        const Standing *standing = &standings->ranks.items[member->standing];
        if (member->has_joined)
            issued = min_of(issued, standing->end - (member->call ? member->call->age : hang->call.age));
        is_proved |= member->has_joined && standing->is_stuck;
    }
    FOR_EACH (member, hang->members) {
        if (member->has_joined)
            continue;
        has_absence = true;
        Time end = standings->ranks.items[member->standing].end;
        member->early = end < issued + HANG_AFTER ? max_of(0, issued + hang->call.age - end) : 0;
        is_proved |= end >= issued + HANG_AFTER;
    }
    hang->kind = has_absence ? HANG_ABSENCE : HANG_UNFINISHED;
    hang->may_be_later &= !has_absence;
    return is_proved && hang->call.age >= HANG_AFTER;
}

static bool keep_if_hung(Finder *finder, const Party *party, uint64_t number)
{
    Hang hang = gather(finder->standings, party, number);
    bool is_hung = judge(finder->standings, &hang);
    if (is_hung)
        ARRAY_ADD(finder->hangs, hang);
    else
        free(hang.members.items);
    return is_hung;
}

static void examine(Finder *finder, const Party *party)
{
    const PastCall *disputed = find_disagreement(finder->standings, party);
    if (disputed) {
        Hang hang = gather(finder->standings, party, disputed->number);
        hang.kind = HANG_DISAGREEMENT;
        hang.call = *disputed;
        hang.may_be_later = false;
        ARRAY_ADD(finder->hangs, hang);
        return;
    }
    uint64_t awaited = find_awaited(finder->standings, party);
    if (awaited == NO_NUMBER || !keep_if_hung(finder, party, awaited) ||
        ARRAY_LAST(finder->hangs)->kind != HANG_ABSENCE)
        keep_if_hung(finder, party, NO_NUMBER);
}

/* For each standing: the first hang that it has joined and that lacks a rank, or NONE. The caller frees them. */
static Index *find_waits(const Finder *finder)
{
    Index *waits = memory_new_indices(finder->standings->ranks.count);
    for (size_t i = finder->hangs.count; i-- > 0;)
        FOR_EACH (member, finder->hangs.items[i].members)
            if (member->has_joined && finder->hangs.items[i].kind != HANG_UNFINISHED)
                waits[member->standing] = (Index)i;
    return waits;
}

/* A rank that is absent only because it waits elsewhere is not the cause. */
static void mark_consequences(Finder *finder)
{
    Index *waits = find_waits(finder);
    FOR_EACH (hang, finder->hangs) {
        bool has_cause = hang->kind != HANG_ABSENCE;
        FOR_EACH (member, hang->members) {
            member->waits_in = member->has_joined ? NONE : waits[member->standing];
            has_cause |= !member->has_joined && member->waits_in == NONE;
        }
        hang->kind = has_cause ? hang->kind : HANG_CONSEQUENCE;
    }
    free(waits);
}

static int compare_hangs(const void *left, const void *right)
{
    const Hang *a = left, *b = right;
    if (a->kind != b->kind || a->call.age != b->call.age)
        return a->kind != b->kind ? compare(a->kind, b->kind) : compare(b->call.age, a->call.age);
    return (a->communicator > b->communicator) - (a->communicator < b->communicator);
}

Hangs hangs_find(const Standings *standings)
{
    Finder finder = {.standings = standings};
    find_parties(&finder);
    FOR_EACH (party, finder.parties) {
        examine(&finder, party);
        free(party->channels.items);
    }
    free(finder.parties.items);
    Hangs *hangs = &finder.hangs;
    if (!hangs->count)
        return *hangs;
    mark_consequences(&finder);
    qsort(hangs->items, hangs->count, sizeof(Hang), compare_hangs);
    mark_consequences(&finder); /* again, for the new places */
    /* Where a rank is missing, work that all have joined only queues behind that. */
    while (hangs->count > 1 && ARRAY_LAST(*hangs)->kind == HANG_UNFINISHED && hangs->items[0].kind != HANG_UNFINISHED)
        hang_free(&hangs->items[--hangs->count]);
    for (size_t i = 0; i < hangs->count && i < MAX_HANGS; i++)
        hang_words_add(standings, hangs, &hangs->items[i]);
    while (hangs->count > MAX_HANGS)
        hang_free(&hangs->items[--hangs->count]);
    return *hangs;
}
