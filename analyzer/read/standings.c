#include "read/standings.h"

#include "read/names.h"

#define LARGEST 9e15 /* what a double holds exactly */

static const cJSON *member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

/* -1 for anything but a number from 0 up to `limit`. */
static int64_t number_below(const cJSON *object, const char *key, double limit)
{
    const cJSON *item = member(object, key);
    return cJSON_IsNumber(item) && item->valuedouble >= 0 && item->valuedouble < limit ? (int64_t)item->valuedouble
                                                                                       : -1;
}

static Index index_of(const cJSON *object, const char *key)
{
    return (Index)number_below(object, key, NONE);
}

static Text text_of(Standings *standings, const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(member(object, key));
    return text ? strings_take(&standings->strings, names_one_line(text, strlen(text))) : 0;
}

static CctCollectiveKind kind_of(const char *name)
{
    for (CctCollectiveKind kind = 0; name && kind < CCT_COLLECTIVE_KINDS; kind++)
        if (strcmp(name, collective_kind_name(kind)) == 0)
            return kind;
    return CCT_COLLECTIVE_UNKNOWN;
}

static void read_channel(Standings *standings, const cJSON *object)
{
    const char *communicator = cJSON_GetStringValue(member(object, "communicator"));
    if (!communicator)
        return;
    Index first = (Index)standings->calls.count;
    const cJSON *call;
    cJSON_ArrayForEach (call, member(object, "calls"))
        ARRAY_ADD(standings->calls, {.number = (uint64_t)number_below(call, "number", LARGEST),
                                     .bytes = (uint64_t)max_of(0, number_below(call, "bytes", LARGEST)),
                                     .age = max_of(0, number_below(call, "age_ns", LARGEST)),
                                     .kind = kind_of(cJSON_GetStringValue(member(call, "kind"))),
                                     .root = index_of(call, "root"),
                                     .is_unfinished = cJSON_IsTrue(member(call, "unfinished"))});
    if (standings->calls.count > first)
        ARRAY_ADD(standings->channels,
                  {strtoull(communicator, NULL, 16), (Index)standings->ranks.count - 1, index_of(object, "rank"),
                   index_of(object, "size"), index_of(object, "peer"), first, (Index)standings->calls.count});
}

void standings_read(Standings *standings, const cJSON *rank)
{
    const cJSON *standing = member(rank, "standing"), *channel;
    if (!cJSON_IsObject(standing))
        return;
    ARRAY_ADD(standings->ranks, {.rank = number_below(rank, "rank", NONE),
                                 .pid = number_below(rank, "pid", NONE),
                                 .host = text_of(standings, rank, "host"),
                                 .doing = text_of(standings, standing, "doing"),
                                 .end = number_below(standing, "end_us", (double)NEVER / MICROSECOND) * MICROSECOND,
                                 .is_stuck = cJSON_IsTrue(member(standing, "stuck"))});
    cJSON_ArrayForEach (channel, member(standing, "channels"))
        read_channel(standings, channel);
}
