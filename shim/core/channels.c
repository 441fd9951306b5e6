#include "core/channels.h"

#include "core/base.h"

#include <ccshim/format.h>
#include <errno.h>
#include <stdatomic.h>

enum {
    LISTS = 1024,
    MAX_CHANNELS = 65536,  /* some tens of MB; the calls of any more go without numbers */
    COLLECTIVES_KEPT = 64, /* a host runs about a step ahead of the one that hangs */
    MESSAGES_KEPT = 4      /* fewer, since an exchange among all ranks has two channels for each */
};

typedef struct {
    _Atomic uint64_t number; /* as in a row; 0 while the rest changes */
    _Atomic uint64_t time, bytes;
    _Atomic uint32_t thread, peer;
    _Atomic uint8_t kind;
    _Atomic bool is_logged;
} KeptCall;

/* These live as long as the process. */
typedef struct Channel {
    struct Channel *next;
    uint64_t communicator, route; /* see route_of */
    _Atomic uint64_t count;
    _Atomic uint64_t rank, size; /* these three only in the channel of the collectives */
    _Atomic unsigned members;
    KeptCall kept[];
} Channel;

static _Atomic(Channel *) lists[LISTS];
static _Atomic size_t channel_count;
static _Atomic uint64_t last_call;

/* 0 for a collective. */
static uint64_t route_of(const uint64_t *row)
{
    uint64_t kind = row[CCT_COLLECTIVE_KIND];
    return kind == CCT_COLLECTIVE_SEND || kind == CCT_COLLECTIVE_RECEIVE
               ? row[CCT_COLLECTIVE_PEER] * CCT_COLLECTIVE_KINDS + kind
               : 0;
}

static size_t capacity_of(uint64_t route)
{
    return route ? MESSAGES_KEPT : COLLECTIVES_KEPT;
}

static Channel *find(Channel *channel, uint64_t communicator, uint64_t route)
{
    while (channel && (channel->communicator != communicator || channel->route != route))
        channel = channel->next;
    return channel;
}

/* NULL if there is no room. */
static Channel *find_or_add(uint64_t communicator, uint64_t route)
{
    _Atomic(Channel *) *list = &lists[(communicator + route) % LISTS];
    Channel *first = *list, *found = find(first, communicator, route);
    if (found || channel_count >= MAX_CHANNELS)
        return found;
    int saved_errno = errno;
    Channel *added = calloc(1, sizeof *added + capacity_of(route) * sizeof *added->kept);
    errno = saved_errno;
    if (!added)
        return NULL;
    added->communicator = communicator;
    added->route = route;
    do {
        added->next = first;
        if (atomic_compare_exchange_strong(list, &first, added)) {
            channel_count++;
            return added;
        }
    } while (!(found = find(first, communicator, route)));
    free(added);
    return found;
}

void channels_note_communicator(uint64_t communicator, uint64_t rank, uint64_t size, unsigned members)
{
    Channel *channel = communicator ? find_or_add(communicator, 0) : NULL;
    if (!channel)
        return;
    channel->rank = rank;
    channel->size = size;
    channel->members += members;
}

static void keep(KeptCall *kept, const uint64_t *row, bool is_logged)
{
    atomic_store_explicit(&kept->number, 0, memory_order_relaxed);
    atomic_store_explicit(&kept->time, row[CCT_COLLECTIVE_TIME], memory_order_release);
    atomic_store_explicit(&kept->bytes, row[CCT_COLLECTIVE_BYTES], memory_order_release);
    atomic_store_explicit(&kept->thread, (uint32_t)row[CCT_COLLECTIVE_THREAD], memory_order_release);
    atomic_store_explicit(&kept->peer, (uint32_t)row[CCT_COLLECTIVE_PEER], memory_order_release);
    atomic_store_explicit(&kept->kind, (uint8_t)row[CCT_COLLECTIVE_KIND], memory_order_release);
    atomic_store_explicit(&kept->is_logged, is_logged, memory_order_release);
    atomic_store_explicit(&kept->number, row[CCT_COLLECTIVE_NUMBER], memory_order_release);
}

void channels_count(uint64_t *row, bool is_logged)
{
    uint64_t communicator = row[CCT_COLLECTIVE_COMMUNICATOR], route = route_of(row);
    Channel *whole = communicator ? find_or_add(communicator, 0) : NULL;
    if (!whole)
        return;
    row[CCT_COLLECTIVE_SIZE] = whole->size;
    if (whole->members > 1) /* a call does not say which of them it is for */
        return;
    row[CCT_COLLECTIVE_RANK] = whole->rank;
    Channel *channel = route ? find_or_add(communicator, route) : whole;
    if (!channel)
        return;
    uint64_t number = row[CCT_COLLECTIVE_NUMBER] = ++channel->count;
    keep(&channel->kept[number % capacity_of(route)], row, is_logged);
    atomic_store_explicit(&last_call, row[CCT_COLLECTIVE_TIME], memory_order_relaxed);
}

uint64_t channels_last_call(void)
{
    return last_call;
}

static void list_calls(const Channel *channel, void (*sink)(const uint64_t *row, bool is_logged))
{
    const Channel *whole = find(lists[channel->communicator % LISTS], channel->communicator, 0);
    uint64_t count = channel->count, capacity = capacity_of(channel->route);
    for (uint64_t number = count > capacity ? count - capacity + 1 : 1; number <= count; number++) {
        const KeptCall *kept = &channel->kept[number % capacity];
        if (kept->number != number)
            continue;
        const uint64_t row[CCT_COLLECTIVE_WIDTH] = {
            [CCT_COLLECTIVE_TIME] = kept->time,
            [CCT_COLLECTIVE_THREAD] = kept->thread,
            [CCT_COLLECTIVE_COMMUNICATOR] = channel->communicator,
            [CCT_COLLECTIVE_KIND] = kept->kind,
            [CCT_COLLECTIVE_BYTES] = kept->bytes,
            [CCT_COLLECTIVE_NUMBER] = number,
            [CCT_COLLECTIVE_RANK] = whole->rank,
            [CCT_COLLECTIVE_SIZE] = whole->size,
            [CCT_COLLECTIVE_PEER] = kept->peer,
        };
        bool is_logged = kept->is_logged;
        if (kept->number == number)
            sink(row, is_logged);
    }
}

void channels_list(void (*sink)(const uint64_t *row, bool is_logged))
{
    for (size_t i = 0; i < LISTS; i++)
        for (const Channel *channel = lists[i]; channel; channel = channel->next)
            list_calls(channel, sink);
}
