#include "job/figures.h"

#include "base/sort.h"
#include "job/columns.h"

#include <math.h>

static void measure_ranks(const Web *web)
{
    Across *across = web->across;
    double ranks = 0, waiting = 0, moving = 0, hidden = 0, slowed = 0;
    FOR_EACH (rank, web->ranks) {
        RankAcross *own = &across->ranks[rank->place];
        if (!rank->is_timed)
            continue;
        Time middle = rank->sketch->nodes.items[rank->sketch->nodes.count / 2].start;
        *own = (RankAcross){.is_matched = true, .clock_offset = clock_apply(&rank->clock, middle) - middle};
        double waits = 0, moves = 0;
        for (Index i = 0; i < rank->sketch->steps.count; i++) {
            const WebStep *step = &web->steps.items[rank->first_step + i];
            if (step->column == NONE)
                continue;
            across->cells[rank->place * across->steps.count + step->column] =
                (StepCell){columns_time(web, rank, i), step->idle, 0};
            waits += step->weight * (double)step->idle;
            moves += step->weight * (double)step->moving;
            hidden += step->weight * (double)step->hidden;
        }
        own->waiting = llround(waits);
        own->moving = llround(moves);
        ranks++;
        waiting += (double)own->waiting;
        moving += (double)own->moving;
        slowed += (double)rank->sketch->slowed;
        across->takes_turns |= rank->sharers > 1;
    }
    double all = greater(1, ranks * (double)across->step);
    across->waiting_share = waiting / all;
    across->moving_share = moving / all;
    across->hidden_share = lesser(1, hidden / greater(1, moving));
    across->slowed = (Time)(slowed / greater(1, ranks));
}

/* The bytes that cross each rank's link for one of a message, as nccl-tests counts. */
static double bus_factor(CctCollectiveKind kind, double ranks)
{
    switch (kind) {
    case CCT_COLLECTIVE_UNKNOWN:
        return 0;
    case CCT_COLLECTIVE_ALL_REDUCE:
        return 2 * (ranks - 1) / ranks;
    case CCT_COLLECTIVE_BROADCAST:
    case CCT_COLLECTIVE_REDUCE:
    case CCT_COLLECTIVE_SEND:
        return 1;
    default:
        return ranks - 1;
    }
}

typedef struct {
    TrafficRow row;
    double parts, waiting, moving, hidden;
    double bytes, sending; /* a kernel that serves a group moves the bytes of all its calls */
} Traffic;

static const SketchCall *calls_of(const Web *web, Index node)
{
    const WebRank *rank = &web->ranks.items[web->nodes.items[node].rank];
    return &rank->sketch->calls.items[web->nodes.items[node].first_call - rank->first_call];
}

/* The communicator's, which is more than the parts if a rank is missing. */
static Index size_of(const Web *web, const Meeting *meeting, Index index)
{
    Index node = web->part_nodes.items[meeting->first_part], size = meeting->end_part - meeting->first_part;
    const WebNode *own = &web->nodes.items[node];
    for (Index call = own->first_call; call < own[1].first_call && meeting->kind != CCT_COLLECTIVE_SEND; call++) {
        Index known = web->ranks.items[own->rank]
                          .sketch->channels.items[calls_of(web, node)[call - own->first_call].channel]
                          .size;
        if (web->calls[call].meeting == index && known != NONE)
            return (Index)max_of(size, known);
    }
    return size;
}

static void add_to_traffic(const Web *web, const Meeting *meeting, Traffic *traffic)
{
    traffic->row.count++;
    Time longest = 0, calls = 1;
    for (Index part = meeting->first_part; part < meeting->end_part; part++) {
        Index index = web->part_nodes.items[part];
        const WebNode *node = &web->nodes.items[index];
        Time waiting = node->joined - node->start, moving = node->end - node->joined;
        traffic->parts++;
        traffic->waiting += (double)waiting;
        traffic->moving += (double)moving;
        traffic->hidden +=
            greater(0, web_sketch_node(web, index)->hidden * (double)(waiting + moving) - (double)waiting);
        if (moving > longest) {
            longest = moving;
            calls = meeting->kind == CCT_COLLECTIVE_SEND ? 1 : node[1].first_call - node->first_call;
        }
    }
    traffic->bytes += (double)meeting->bytes;
    traffic->sending += (double)longest / (double)max_of(1, calls);
}

static int compare_rows(const void *left, const void *right)
{
    const TrafficRow *a = left, *b = right;
    double times[] = {(double)a->count * (double)a->moving * a->ranks, (double)b->count * (double)b->moving * b->ranks};
    return times[0] != times[1] ? (times[0] < times[1]) - (times[0] > times[1])
           : a->kind != b->kind ? compare(a->kind, b->kind)
                                : compare((int64_t)a->bytes, (int64_t)b->bytes);
}

static void measure_traffic(const Web *web)
{
    Across *across = web->across;
    ARRAY(Traffic) all = {0};
    Map places = {0};
    FOR_EACH (meeting, across->meetings) {
        meeting->step = web->steps.items[web_step_of(web, web->part_nodes.items[meeting->last])].column;
        if (meeting->step == NONE)
            continue;
        across->is_inferred |= meeting->is_inferred;
        Index size = size_of(web, meeting, (Index)(meeting - across->meetings.items));
        Index *place = map_slot(&places, KEY(meeting->kind, meeting->bytes, size));
        if (*place == NONE) {
            *place = (Index)all.count;
            ARRAY_ADD(all, {.row = {.kind = meeting->kind, .bytes = meeting->bytes, .ranks = size}});
        }
        add_to_traffic(web, meeting, &all.items[*place]);
    }
    FOR_EACH (traffic, all) {
        TrafficRow *row = &traffic->row;
        row->waiting = (Time)(traffic->waiting / traffic->parts);
        row->moving = (Time)(traffic->moving / traffic->parts);
        row->hidden_share = lesser(1, traffic->hidden / greater(1, traffic->moving));
        row->bus_bandwidth =
            traffic->sending > 0 ? traffic->bytes * bus_factor(row->kind, row->ranks) * SECOND / traffic->sending : 0;
        ARRAY_ADD(across->traffic, *row);
    }
    if (across->traffic.count)
        qsort(across->traffic.items, across->traffic.count, sizeof(TrafficRow), compare_rows);
    free(all.items);
    map_free(&places);
}

/* The lag that held a node longest, or NULL. */
static const SketchLag *binding_lag(const Web *web, Index node)
{
    const WebRank *rank = &web->ranks.items[web->nodes.items[node].rank];
    const SketchLags *lags = &rank->sketch->lags;
    const WebNode *nodes = web->nodes.items + rank->first_node;
    const SketchLag *best = NULL;
    for (Index i = lags->first[node - rank->first_node]; i < lags->first[node - rank->first_node + 1]; i++) {
        const SketchLag *lag = &lags->all.items[i];
        if (!best || nodes[lag->from].end + lag->lag > nodes[best->from].end + best->lag)
            best = lag;
    }
    return best;
}

/* Back from the end of a node to `until`. Returns how far it came. */
static Time walk_back(const Web *web, Index node, Time until)
{
    Across *across = web->across;
    Time now = web->nodes.items[node].end;
    for (size_t left = web->nodes.count; now > until && left; left--) {
        const WebNode *own = &web->nodes.items[node];
        if (own->awaited != NONE && own->joined < now)
            ARRAY_ADD(across->path,
                      {{max_of(own->joined, until), now}, web->ranks.items[own->rank].place, own->awaited, {0}});
        if (own->awaited != NONE) {
            now = min_of(now, own->joined);
            node = web->part_nodes.items[across->meetings.items[own->awaited].last];
        }
        const WebRank *rank = &web->ranks.items[web->nodes.items[node].rank];
        const SketchLag *lag = binding_lag(web, node);
        if (!lag)
            break;
        node = rank->first_node + lag->from;
        PathLeg leg = {{max_of(web->nodes.items[node].end, until), now}, rank->place, NONE, {0}};
        for (OwnKind kind = 0; kind < OWN_KINDS; kind++)
            leg.own[kind] = (Time)(lag->own[0][kind] + lag->own[1][kind]);
        if (leg.time.start < now)
            ARRAY_ADD(across->path, leg);
        now = min_of(now, leg.time.start);
    }
    return now;
}

static void find_path(const Web *web)
{
    const WebRank *rank = web->ranks.items;
    while (!rank->is_timed)
        rank++;
    const WebStep *steps = web->steps.items + rank->first_step;
    Time reached = NEVER;
    for (Index i = (Index)rank->sketch->steps.count; i-- > 1;) {
        if (steps[i].column == NONE || columns_time(web, rank, i).end > reached)
            continue;
        Index first = i;
        while (steps[first - 1].column != NONE)
            first--;
        reached = walk_back(web, web_last_node(rank, i), columns_time(web, rank, first).start);
    }
    SORT(web->across->path, NULL);
}

void figures_measure(const Web *web, size_t ranks)
{
    Across *across = web->across;
    across->ranks = memory_new(ranks, sizeof *across->ranks);
    across->cells = memory_new(ranks * across->steps.count, sizeof *across->cells);
    measure_ranks(web);
    measure_traffic(web);
    find_path(web);
}
