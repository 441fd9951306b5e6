#include "job/calls.h"

#include "base/sort.h"
#include "measure/steps.h"

#include <ctype.h>

enum {
    NAME_LETTERS = 200 /* a kernel's name says its kind before its arguments */
};

static CctCollectiveKind kind_by_name(const char *name)
{
    static const struct {
        const char *letters;
        CctCollectiveKind kind;
    } kinds[] = {{"allreduce", CCT_COLLECTIVE_ALL_REDUCE},         {"crossdevicereduce", CCT_COLLECTIVE_ALL_REDUCE},
                 {"allgather", CCT_COLLECTIVE_ALL_GATHER},         {"alltoall", CCT_COLLECTIVE_ALL_TO_ALL},
                 {"reducescatter", CCT_COLLECTIVE_REDUCE_SCATTER}, {"broadcast", CCT_COLLECTIVE_BROADCAST},
                 {"kernelreduce", CCT_COLLECTIVE_REDUCE}};
    char letters[NAME_LETTERS + 1] = {0};
    for (size_t count = 0; *name && count < NAME_LETTERS; name++)
        if (isalnum((unsigned char)*name))
            letters[count++] = (char)tolower((unsigned char)*name);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strstr(letters, kinds[i].letters))
            return kinds[i].kind;
    return CCT_COLLECTIVE_UNKNOWN;
}

static Index find_channel(RankCalls *calls, Map *places, SketchChannel channel)
{
    Index *place = map_slot(places, KEY(channel.communicator, channel.from, channel.to, channel.is_inferred));
    if (*place == NONE) {
        *place = (Index)calls->channels.count;
        ARRAY_ADD(calls->channels, channel);
    }
    return *place;
}

static SketchChannel channel_of(const Collective *collective)
{
    SketchChannel channel = {.communicator = collective->communicator,
                             .from = NONE,
                             .to = NONE,
                             .size = collective->size,
                             .key = collective->rank,
                             .is_inferred = collective->number == NO_NUMBER || collective->is_inferred};
    if (collective_has_peer(collective->kind)) {
        Index own = collective->rank == NONE || collective->size == NONE ? OWN_RANK : collective->rank;
        bool sends = collective->kind == CCT_COLLECTIVE_SEND;
        channel.from = sends ? own : collective->peer;
        channel.to = sends ? collective->peer : own;
    }
    return channel;
}

static void add_call(RankCalls *calls, const Trace *trace, Index op, SketchCall call)
{
    ARRAY_ADD(calls->all, {step_issue_time(trace, trace_op(trace, op)), trace_op(trace, op)->start, op, call});
}

static int compare_within_launch(const void *left, const void *right)
{
    const RankCall *a = left, *b = right;
    return a->op != b->op ? compare(a->op, b->op) : compare(a->call.node, b->call.node);
}

RankCalls rank_calls_find(const Trace *trace, Index process, Index gpu)
{
    RankCalls calls = {0};
    Map places = {0};
    const Gpu *own = &trace->gpus.items[gpu];
    bool *is_recorded = memory_new(own->end_op - own->first_op, sizeof *is_recorded);
    FOR_EACH (collective, trace->collectives) {
        if (collective->process != process || collective->op < own->first_op || collective->op >= own->end_op)
            continue;
        is_recorded[collective->op - own->first_op] = true;
        add_call(&calls, trace, collective->op,
                 (SketchCall){collective->number, collective->bytes, (Index)calls.all.count,
                              find_channel(&calls, &places, channel_of(collective)), collective->kind});
    }
    Index *kinds = memory_new_indices(trace->signatures.count);
    for (Index i = own->first_op; i < own->end_op; i++) {
        const Op *op = trace_op(trace, i);
        if (!op->is_kernel || !op_signature(trace, op)->is_communication || is_recorded[i - own->first_op] ||
            trace->streams.items[op->stream].process != process)
            continue;
        if (kinds[op->signature] == NONE)
            kinds[op->signature] = kind_by_name(trace_text(trace, op_signature(trace, op)->name));
        SketchChannel all = {.from = NONE, .to = NONE, .size = NONE, .key = NONE, .is_inferred = true};
        add_call(&calls, trace, i,
                 (SketchCall){.number = NO_NUMBER,
                              .channel = find_channel(&calls, &places, all),
                              .kind = (CctCollectiveKind)kinds[op->signature]});
    }
    SORT(calls.all, compare_within_launch);
    FOR_EACH (each, calls.all) {
        SketchChannel *channel = &calls.channels.items[each->call.channel];
        each->call.number = channel->is_inferred ? channel->total : each->call.number;
        channel->total++;
    }
    free(kinds);
    free(is_recorded);
    map_free(&places);
    return calls;
}

void rank_calls_free(RankCalls *calls)
{
    free(calls->channels.items);
    free(calls->all.items);
}
