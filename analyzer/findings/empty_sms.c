/* Kernels that run alone and leave most SMs empty: throughout, in their last wave, or outside their partition. */
#include "findings/evidence.h"

#include <math.h>

#define MOST_SMS_EMPTY 0.5 /* of the SMs are in use, or fewer */
#define NOTABLE_TAIL 0.1   /* of the kernel's time */
enum {
    PARTITION_STEP = 8 /* SMs: an H100 splits in these */
};

/* The long launches of one signature that ran alone and held up nothing. */
typedef struct {
    uint64_t lonely_count;
    Time lonely_time;
    Index longest_lonely;
} Launches;

/* Kernels that wait for, or hold up, another stream's work have a finding that says more. */
static bool *mark_entangled(const Schedule *schedule, const Gpu *gpu)
{
    bool *entangled = memory_new(schedule->trace->ops.count, sizeof *entangled);
    for (Index i = gpu->first_op; i < gpu->end_op; i++) {
        const Reason *reason = &schedule->verdicts[i].reason;
        GateKind gate = causes[reason->cause].gate;
        if (gate == GATE_NONE || gate == GATE_HOST || cause_is_chain((Cause)reason->cause))
            continue;
        entangled[i] = true;
        if (reason->blocker != NONE)
            entangled[reason->blocker] = true;
    }
    return entangled;
}

static void add_empty_sms(FindingList *findings, const Trace *trace, Index gpu, const Launches *launches)
{
    const Footprint *footprint = trace_footprint(trace, launches->longest_lonely);
    bool has_tail = footprint->occupancy.waves > 1;
    double used = (double)(has_tail ? footprint->last_wave : footprint->sms_covered) / footprint->gpu.sms;
    double time_share = has_tail ? footprint->last_wave_time : 1;
    if (used >= MOST_SMS_EMPTY || time_share * (1 - used) < NOTABLE_TAIL)
        return;
    Finding finding =
        finding_of(reason_of(has_tail ? CAUSE_TAIL : CAUSE_UNDERFILLED, DETAIL_NONE, CONFIDENCE_MODELLED, NONE, NONE),
                   launches->longest_lonely, gpu);
    finding.count = launches->lonely_count;
    finding.ns = (Time)((double)launches->lonely_time * time_share);
    finding.values[0] = (double)(has_tail ? footprint->occupancy.blocks - footprint->last_wave : footprint->gpu.sms);
    ARRAY_ADD(*findings, finding);
}

typedef struct {
    Time busy;
    uint64_t count;
    Index longest;
} PartitionUse;

/* A partition's busy time with this many SMs, if all its kernels scale as the longest does. */
static double time_with_sms(const Trace *trace, const PartitionUse *use, uint32_t sms)
{
    const Footprint *footprint = trace_footprint(trace, use->longest);
    double blocks = (double)footprint->occupancy.blocks;
    return (double)use->busy * ceil(blocks / sms) / ceil(blocks / footprint->gpu.sms);
}

static PartitionUse *measure_partitions(const Facts *facts, const Gpu *gpu)
{
    const Trace *trace = facts->trace;
    PartitionUse *uses = memory_new(trace->contexts.count, sizeof *uses);
    for (Index i = gpu->first_op; i < gpu->end_op; i++) {
        const Footprint *footprint = trace_footprint(trace, i);
        if (!footprint->is_in_partition || !footprint_is_known(footprint) || !selected_is_steady(facts->selected, i))
            continue;
        PartitionUse *use = &uses[trace->streams.items[trace_op(trace, i)->stream].context];
        time_add(&use->busy, trace_duration(trace, i));
        if (!use->count++ || trace_duration(trace, i) > trace_duration(trace, use->longest))
            use->longest = i;
    }
    return uses;
}

/* The busiest green context gets the SMs of no other, and as many of the idlest one's as lets both end soonest. */
static void add_partition(FindingList *findings, const Facts *facts, Index gpu)
{
    const Trace *trace = facts->trace;
    PartitionUse *uses = measure_partitions(facts, &trace->gpus.items[gpu]);
    const PartitionUse *busiest = NULL, *idlest = NULL, *end = uses + trace->contexts.count;
    for (const PartitionUse *use = uses; use < end; use++)
        busiest = use->count && (!busiest || use->busy > busiest->busy) ? use : busiest;
    for (const PartitionUse *use = uses; use < end; use++)
        idlest = use->count && use != busiest && (!idlest || use->busy < idlest->busy) ? use : idlest;
    int64_t shared = trace->gpus.items[gpu].limits.sms;
    for (const PartitionUse *use = uses; use < end; use++)
        shared -= use->count && use != busiest && use != idlest ? trace_footprint(trace, use->longest)->gpu.sms : 0;
    uint32_t best = 0, most = (uint32_t)max_of(0, shared - (idlest ? PARTITION_STEP : 0));
    double shortest = busiest ? (1 - WORTH_A_CHANGE) * (double)busiest->busy : 0;
    for (uint32_t sms = PARTITION_STEP; busiest && sms <= most; sms += PARTITION_STEP) {
        double time = greater(time_with_sms(trace, busiest, sms),
                              idlest ? time_with_sms(trace, idlest, (uint32_t)shared - sms) : 0);
        best = time < shortest ? sms : best;
        shortest = lesser(shortest, time);
    }
    if (best) {
        Finding finding = finding_of(
            reason_of(CAUSE_UNDERFILLED, DETAIL_PARTITION, CONFIDENCE_MODELLED, idlest ? idlest->longest : NONE, NONE),
            busiest->longest, gpu);
        finding.count = busiest->count;
        finding.ns = busiest->busy - (idlest ? idlest->busy : 0);
        finding.values[0] = best;
        finding.values[1] = greater(1, (double)(shared - best));
        ARRAY_ADD(*findings, finding);
    }
    free(uses);
}

static void collect(FindingList *findings, const Facts *facts, Index gpu)
{
    const Trace *trace = facts->trace;
    const Gpu *slice = &trace->gpus.items[gpu];
    Launches *all = memory_new(trace->signatures.count, sizeof *all);
    bool *entangled = mark_entangled(facts->schedule, slice);
    for (Index i = slice->first_op; i < slice->end_op; i++) {
        Time duration = trace_duration(trace, i);
        if (!detector_weighs_kernel(facts, i) || facts->usage->alone[i] < duration || entangled[i])
            continue;
        Launches *launches = &all[trace_op(trace, i)->signature];
        time_add(&launches->lonely_time, duration);
        if (!launches->lonely_count++ || duration > trace_duration(trace, launches->longest_lonely))
            launches->longest_lonely = i;
    }
    for (size_t i = 0; i < trace->signatures.count; i++)
        if (all[i].lonely_count)
            add_empty_sms(findings, trace, gpu, &all[i]);
    add_partition(findings, facts, gpu);
    free(entangled);
    free(all);
}

static void describe(Words *words, const Facts *facts, const Finding *finding)
{
    const Trace *trace = facts->trace;
    const Footprint *footprint = trace_footprint(trace, finding->waiter);
    if (finding->reason.detail == DETAIL_PARTITION) {
        words_sentence(words, "It has %s for %u of the GPU's %u SMs.",
                       units_counted(footprint->occupancy.blocks, "block").text, footprint->gpu.sms,
                       trace->gpus.items[finding->gpu].limits.sms);
        if (finding->reason.blocker != NONE)
            words_sentence(words, "The partition of %s has %u, and less to do.",
                           trace_op_name(trace, finding->reason.blocker),
                           trace_footprint(trace, finding->reason.blocker)->gpu.sms);
    } else if (finding->reason.cause == CAUSE_TAIL) {
        evidence_of_filling(words, facts, finding->waiter);
        words_sentence(words, "That leaves %s for the last wave.", units_counted(footprint->last_wave, "block").text);
    } else {
        words_sentence(words, "By its shape it covers %u of %u SMs, for %s, and nothing runs beside it.",
                       footprint->sms_covered, footprint->gpu.sms,
                       units_time(trace_duration(trace, finding->waiter)).text);
    }
}

const Detector empty_sms_detector = {collect, describe};
