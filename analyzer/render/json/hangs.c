#include "render/json/hangs.h"

#include <inttypes.h>
#include <stdio.h>

static void add_communicator(cJSON *object, uint64_t communicator)
{
    char text[sizeof "ffffffffffffffff"];
    snprintf(text, sizeof text, "%" PRIx64, communicator);
    tree_add_text(object, "communicator", text);
}

static void add_index(cJSON *object, const char *key, Index index)
{
    tree_add_known(object, key, index != NONE, index);
}

static void add_call(cJSON *object, const PastCall *call)
{
    tree_add_known(object, "number", call->number != NO_NUMBER, (int64_t)call->number);
    tree_add_text(object, "kind", collective_kind_name(call->kind));
    tree_add_integer(object, "bytes", (int64_t)call->bytes);
    add_index(object, "root", call->root);
    tree_add_integer(object, "age_ns", call->age);
}

static void add_channel(cJSON *object, const Standings *standings, const Channel *channel)
{
    add_communicator(object, channel->communicator);
    add_index(object, "rank", channel->rank);
    add_index(object, "size", channel->size);
    add_index(object, "peer", channel->peer);
    cJSON *calls = cJSON_AddArrayToObject(object, "calls");
    for (Index i = channel->first_call; i < channel->end_call; i++) {
        cJSON *call = tree_append(calls);
        add_call(call, &standings->calls.items[i]);
        cJSON_AddBoolToObject(call, "unfinished", standings->calls.items[i].is_unfinished);
    }
}

void render_standings_json(cJSON *ranks, const Standings *standings)
{
    Index process = 0, next = 0;
    for (cJSON *rank = ranks->child; rank && next < standings->channels.count; rank = rank->next, process++) {
        if (standings->channels.items[next].standing != process)
            continue;
        const Standing *standing = &standings->ranks.items[process];
        cJSON *object = cJSON_AddObjectToObject(rank, "standing");
        tree_add_integer(object, "end_us", standing->end / MICROSECOND);
        tree_add_text(object, "doing", strings_get(&standings->strings, standing->doing));
        cJSON_AddBoolToObject(object, "stuck", standing->is_stuck);
        cJSON *channels = cJSON_AddArrayToObject(object, "channels");
        for (; next < standings->channels.count && standings->channels.items[next].standing == process; next++)
            add_channel(tree_append(channels), standings, &standings->channels.items[next]);
    }
}

static void add_member(cJSON *object, const Standings *standings, const HangMember *member)
{
    const Standing *standing = &standings->ranks.items[member->standing];
    tree_add_known(object, "rank", standing->rank >= 0, standing->rank);
    tree_add_text(object, "host", strings_get(&standings->strings, standing->host));
    tree_add_integer(object, "pid", standing->pid);
    if (member->call)
        add_call(object, member->call);
    if (!member->has_joined)
        tree_add_text(object, "doing", member->doing);
}

void render_hangs_json(cJSON *tree, const Standings *standings, const Hangs *hangs)
{
    static const char *const reasons[] = {[HANG_DISAGREEMENT] = "disagreement",
                                          [HANG_ABSENCE] = "absence",
                                          [HANG_CONSEQUENCE] = "consequence",
                                          [HANG_UNFINISHED] = "unfinished"};
    cJSON *all = cJSON_AddArrayToObject(tree, "hangs");
    FOR_EACH (hang, *hangs) {
        cJSON *object = tree_append(all);
        tree_add_text(object, "reason", reasons[hang->kind]);
        add_communicator(object, hang->communicator);
        add_call(object, &hang->call);
        cJSON *joined = cJSON_AddArrayToObject(object, "joined"), *absent = cJSON_AddArrayToObject(object, "absent");
        FOR_EACH (member, hang->members)
            add_member(tree_append(member->has_joined ? joined : absent), standings, member);
        tree_add_integer(object, "unrecorded", hang->unrecorded);
        tree_add_text(object, "text", hang->text);
    }
}
