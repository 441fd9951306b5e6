#include "read/kineto/collectives.h"

#include <ctype.h>

#define MAX_ELEMENTS ((int64_t)1 << 50) /* more is damage, and would overflow */

static CctCollectiveKind kind_of(const char *name)
{
    /* The first that is a part of the name. A barrier is an all-reduce of one element. */
    static const struct {
        const char *part;
        CctCollectiveKind kind;
    } kinds[] = {{"allreduce", CCT_COLLECTIVE_ALL_REDUCE},
                 {"all_reduce", CCT_COLLECTIVE_ALL_REDUCE},
                 {"barrier", CCT_COLLECTIVE_ALL_REDUCE},
                 {"allgather", CCT_COLLECTIVE_ALL_GATHER},
                 {"all_gather", CCT_COLLECTIVE_ALL_GATHER},
                 {"reduce_scatter", CCT_COLLECTIVE_REDUCE_SCATTER},
                 {"all_to_all", CCT_COLLECTIVE_ALL_TO_ALL},
                 {"alltoall", CCT_COLLECTIVE_ALL_TO_ALL},
                 {"broadcast", CCT_COLLECTIVE_BROADCAST},
                 {"reduce", CCT_COLLECTIVE_REDUCE},
                 {"gather", CCT_COLLECTIVE_GATHER},
                 {"scatter", CCT_COLLECTIVE_SCATTER},
                 {"send", CCT_COLLECTIVE_SEND},
                 {"recv", CCT_COLLECTIVE_RECEIVE}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strstr(name, kinds[i].part))
            return kinds[i].kind;
    return CCT_COLLECTIVE_UNKNOWN;
}

/* 0 if not known. */
static int64_t element_size(const char *type)
{
    static const struct {
        const char *name;
        int bytes;
    } types[] = {{"Byte", 1},  {"Char", 1}, {"Bool", 1}, {"Short", 2},  {"Half", 2},         {"BFloat16", 2},
                 {"Float", 4}, {"Int", 4},  {"Long", 8}, {"Double", 8}, {"ComplexFloat", 8}, {"ComplexDouble", 16}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(type, types[i].name) == 0)
            return types[i].bytes;
    return strncmp(type, "Float8", strlen("Float8")) == 0;
}

/* As NCCL counts them: one rank's part. */
static int64_t elements_of(const KinetoCollective *call, CctCollectiveKind kind)
{
    if (kind == CCT_COLLECTIVE_REDUCE_SCATTER || kind == CCT_COLLECTIVE_SCATTER)
        return call->elements_out;
    return kind == CCT_COLLECTIVE_ALL_TO_ALL ? call->elements_in / max_of(1, call->size) : call->elements_in;
}

/* A long list is cut short, as in "[0, 8, 16, ..., 1016]". What was cut is taken to go on at the same stride. */
static Index place_in(const char *ranks, int64_t rank)
{
    int64_t place = 0, first = 0, stride = 0;
    for (char *next = (char *)ranks; rank >= 0 && *next && *next != '.';) {
        if (!isdigit((unsigned char)*next)) {
            next++;
            continue;
        }
        int64_t listed = strtoll(next, &next, 10);
        if (listed == rank)
            return (Index)place;
        first = place ? first : listed;
        stride = place++ == 1 ? listed - first : stride;
    }
    bool is_cut = strstr(ranks, "...") && stride > 0 && rank > first && (rank - first) % stride == 0;
    return is_cut ? (Index)((rank - first) / stride) : NONE;
}

/* FNV-1a. Groups of different ranks may share a name. */
static uint64_t hash_of(uint64_t hash, const char *text)
{
    do
        hash = (hash ^ (uint8_t)*text) * 0x100000001b3;
    while (*text++);
    return hash;
}

static void add(Import *import, const KinetoCollective *call)
{
    const Trace *trace = import->trace;
    CctCollectiveKind kind = kind_of(trace_text(trace, call->name));
    const char *ranks = trace_text(trace, call->ranks);
    int64_t elements = elements_of(call, kind);
    bool is_message = collective_has_peer(kind); /* whose numbers count all of the group's */
    if (!kind)
        return;
    ARRAY_ADD(import->collectives,
              {.issued = call->start,
               .process = NONE,
               .op = NONE,
               .communicator = hash_of(hash_of(0xcbf29ce484222325, trace_text(trace, call->group)), ranks),
               .number = is_message || call->sequence < 0 ? NO_NUMBER : (uint64_t)call->sequence,
               .bytes = elements > 0 && elements < MAX_ELEMENTS
                            ? (uint64_t)(elements * element_size(trace_text(trace, call->type)))
                            : 0,
               .rank = import->model.rank == NONE ? NONE : place_in(ranks, import->model.rank),
               .size = call->size > 0 && call->size < NONE ? (Index)call->size : NONE,
               .peer = is_message ? place_in(ranks, call->peer) : NONE,
               .kind = kind,
               .correlation = call->correlation});
}

void kineto_collectives_import(const KinetoCollectives *collectives, Import *import)
{
    FOR_EACH (call, *collectives)
        add(import, call);
}
