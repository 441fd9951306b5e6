/* Kernels that run slower beside others, or that a neighbour pushes into an extra wave. */
#include "findings/detector.h"
#include "measure/counted.h"
#include "measure/demands.h"

#include <math.h>

#define HOLDS_LONG 0.25 /* of a kernel's time, its neighbour keeps some of its blocks out */
#define MODEST_CUT 0.5  /* of a grid must fit beside the neighbour, or the two simply take turns */
enum {
    NEIGHBOURHOOD = 64 /* operations on each side, for the one that overlaps most */
};

/* The long launches of one signature that found part of the SMs taken. */
typedef struct {
    uint64_t squeezed_count;
    Time squeezed_time, extra_wave;
    Index squeezed, squeezer;
    uint64_t room; /* blocks, beside the squeezer */
} Launches;

static Index find_neighbour(const Trace *trace, const Gpu *gpu, Index index)
{
    const Op *op = trace_op(trace, index);
    Index best = NONE, end = (Index)min_of(gpu->end_op, (int64_t)index + NEIGHBOURHOOD);
    Time longest = 0;
    for (Index i = (Index)max_of(gpu->first_op, (int64_t)index - NEIGHBOURHOOD); i < end; i++) {
        const Op *other = trace_op(trace, i);
        Time overlap = min_of(op->end, other->end) - max_of(op->start, other->start);
        if (i != index && other->is_kernel && other->stream != op->stream && overlap > longest &&
            op_context(trace, other)->turn == op_context(trace, op)->turn) {
            longest = overlap;
            best = i;
        }
    }
    return best;
}

/* Blocks of `own` that fit beside all of `other`'s; 0 if that is not known. */
static uint64_t room_beside(const Footprint *own, const Footprint *other)
{
    if (!footprint_is_known(own) || !footprint_is_known(other) || other->occupancy.waves > 1 || own->is_in_partition)
        return 0;
    Placement placement;
    placement_init(&placement, &own->gpu);
    fit_place(&placement, other, other->resident);
    return fit_among(&placement, 1, own).blocks;
}

/* The blocks of a one-wave kernel that find no room start when the neighbour ends, or when the others do. */
static void note_squeeze(Launches *launches, const Trace *trace, const Gpu *gpu, Index index)
{
    const Footprint *own = trace_footprint(trace, index);
    Index neighbour =
        own->occupancy.waves > 1 || own->sms_covered < own->gpu.sms / 2 ? NONE : find_neighbour(trace, gpu, index);
    if (neighbour >= index)
        return;
    uint64_t room = room_beside(own, trace_footprint(trace, neighbour));
    Time duration = trace_duration(trace, index),
         held = trace_op(trace, neighbour)->end - trace_op(trace, index)->start;
    if (room >= own->resident || (double)room < MODEST_CUT * (double)own->resident ||
        (double)held < HOLDS_LONG * (double)duration)
        return;
    launches->squeezed_count++;
    time_add(&launches->squeezed_time, duration);
    time_add(&launches->extra_wave, min_of(held, duration / 2));
    launches->squeezed = index;
    launches->squeezer = neighbour;
    launches->room = room;
}

static void add_extra_wave(FindingList *findings, Index gpu, const Launches *launches)
{
    Finding finding =
        finding_of(reason_of(CAUSE_CONTENTION, DETAIL_EXTRA_WAVE, CONFIDENCE_MODELLED, launches->squeezer, NONE),
                   launches->squeezed, gpu);
    finding.count = launches->squeezed_count;
    finding.ns = launches->extra_wave;
    finding.values[0] = (double)launches->room;
    finding.values[1] =
        round(100 * (double)launches->squeezed_time / (double)(launches->squeezed_time - launches->extra_wave)) / 100;
    ARRAY_ADD(*findings, finding);
}

static void add_contention(FindingList *findings, const Trace *trace, Index gpu, const Company *company)
{
    Time alone = company->alone_time / (Time)company->alone_count,
         beside = company->beside_time / (Time)company->beside_count;
    Index op = company->slowest_beside, neighbour = find_neighbour(trace, &trace->gpus.items[gpu], op);
    if (neighbour == NONE || beside - alone < HAND_OVER)
        return;
    const Occupancy *own = &trace_footprint(trace, op)->occupancy;
    uint64_t room = room_beside(trace_footprint(trace, op), trace_footprint(trace, neighbour));
    bool extra_wave = room && ceil((double)own->blocks / (double)room) > ceil(own->waves);
    Finding finding = finding_of(reason_of(CAUSE_CONTENTION, extra_wave ? DETAIL_EXTRA_WAVE : DETAIL_NONE,
                                           extra_wave ? CONFIDENCE_MODELLED : CONFIDENCE_INFERRED, neighbour, NONE),
                                 op, gpu);
    finding.count = company->beside_count;
    finding.usual_duration = alone;
    finding.ns = (beside - alone) * (Time)company->beside_count;
    ARRAY_ADD(*findings, finding);
}

static void collect(FindingList *findings, const Facts *facts, Index gpu)
{
    const Trace *trace = facts->trace;
    const Gpu *slice = &trace->gpus.items[gpu];
    Launches *launches = memory_new(trace->signatures.count, sizeof *launches);
    for (Index i = slice->first_op; i < slice->end_op; i++)
        if (detector_weighs_kernel(facts, i) && facts->usage->alone[i] < trace_duration(trace, i))
            note_squeeze(&launches[trace_op(trace, i)->signature], trace, slice, i);
    Company *company = demands_measure(facts->selected, facts->usage, gpu);
    for (size_t i = 0; i < trace->signatures.count; i++) {
        bool is_slower = demands_show_contention(&company[i]),
             is_unharmed = demands_slowdown(&company[i]) > 0 && !is_slower;
        if (launches[i].squeezed_count && !is_unharmed)
            add_extra_wave(findings, gpu, &launches[i]);
        else if (is_slower)
            add_contention(findings, trace, gpu, &company[i]);
    }
    free(launches);
    free(company);
}

static void describe_contest(Words *words, const Trace *trace, Index op, Index other)
{
    Contest contest = counted_contest(trace, op, other);
    if (contest.unit == UNIT_COUNT)
        return;
    if (contest.is_of_both)
        words_sentence(words, "Alone, they use %s and %s of %s (%s).", units_percent(contest.shares[0]).text,
                       units_percent(contest.shares[1]).text, unit_phrase(contest.unit),
                       use_source(trace_use(trace, trace_use(trace, op)->is_solved ? op : other)));
    else
        words_sentence(words, "Together they use %s of %s (measured).", units_percent(contest.shares[0]).text,
                       unit_phrase(contest.unit));
}

static void describe(Words *words, const Facts *facts, const Finding *finding)
{
    Time each = finding->ns / (Time)finding->count;
    if (finding->reason.detail == DETAIL_EXTRA_WAVE && !finding->usual_duration)
        words_sentence(words, "By their shapes only %s of its %s blocks fit beside %s, so the rest start %s later.",
                       units_count((uint64_t)finding->values[0]).text,
                       units_count(trace_footprint(facts->trace, finding->waiter)->occupancy.blocks).text,
                       trace_op_name(facts->trace, finding->reason.blocker), units_time(each).text);
    else
        words_sentence(words, "With the same shape it takes %s alone and %s beside another kernel, on average.",
                       units_time(finding->usual_duration).text, units_time(finding->usual_duration + each).text);
    if (finding->reason.detail != DETAIL_EXTRA_WAVE)
        describe_contest(words, facts->trace, finding->waiter, finding->reason.blocker);
}

const Detector contention_detector = {collect, describe};
