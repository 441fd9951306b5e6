/* Merges the verdicts and charges that repeat, and works out what removing each can win. */
#include "analysis/efficiency.h"
#include "analysis/ledger.h"
#include "analysis/stages.h"

/* Findings are merged where all of this is the same. */
typedef struct {
    uint8_t cause, detail, resources, is_warm_up;
    Index subject, object;
} Key;

typedef struct {
    Analysis *analysis;
    const Trace *trace;
    Index gpu;
    Map by_key;
    Key last_key;
    Index last_finding;
    Index *counted_in; /* this and the next two: for each operation */
    Time *room_used, *claimed;
} Collector;

static Text name_of(const Collector *collector, Index op)
{
    return op == NONE ? 0 : op_signature(collector->trace, analysis_op(collector->analysis, op))->name;
}

static bool is_communication(const Collector *collector, Index op)
{
    return op != NONE && op_signature(collector->trace, analysis_op(collector->analysis, op))->is_communication;
}

static bool is_chain(Cause cause)
{
    return cause == CAUSE_SAME_STREAM || cause == CAUSE_GRAPH_EDGE;
}

/* Links of one stream's chain differ only in what can be done about them. */
static Index chain_class(const Collector *collector, Index waiter, Index blocker)
{
    enum { WITH_ROOM, FULL, WITH_COPY };
    const Analysis *analysis = collector->analysis;
    if (blocker == NONE)
        return WITH_ROOM;
    const Op *ends[] = {analysis_op(analysis, waiter), analysis_op(analysis, blocker)};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (signature_crosses_the_bus(op_signature(collector->trace, ends[i])))
            return WITH_COPY;
    return analysis_fills_gpu(analysis, blocker, waiter) ? FULL : WITH_ROOM;
}

static Key key_of(const Collector *collector, const Reason *reason, Index waiter, Index site, bool is_warm_up)
{
    Key key = {reason->cause, reason->detail, reason->resources, is_warm_up, 0, 0};
    Cause cause = (Cause)reason->cause;
    if (reason->detail == DETAIL_EXPOSED_COMMUNICATION) {
        key.object = name_of(collector, reason->blocker);
    } else if (is_chain(cause)) {
        key.subject = op_user_stream(collector->trace, analysis_op(collector->analysis, waiter));
        key.object = chain_class(collector, waiter, reason->blocker);
    } else if (causes[cause].gate == GATE_HOST && reason->call != NONE) {
        key.object = collector->trace->calls.items[reason->call].name;
        key.subject = site == NONE ? name_of(collector, waiter) : NONE - site;
    } else if (cause != CAUSE_LAUNCH_LATENCY && cause != CAUSE_TIME_SLICE && cause != CAUSE_TRACER &&
               cause != CAUSE_UNEXPLAINED) {
        key.subject = name_of(collector, waiter);
        key.object = name_of(collector, reason->blocker);
    }
    if (is_warm_up)
        key.subject = 0, key.object = causes[cause].gate == GATE_HOST && reason->call != NONE ? key.object : 0;
    return key;
}

static Finding *finding_for(Collector *collector, Reason *reason, Index waiter, Index site, bool is_warm_up)
{
    Analysis *analysis = collector->analysis;
    if (causes[reason->cause].orders_data && is_communication(collector, reason->blocker))
        reason->detail = DETAIL_EXPOSED_COMMUNICATION;
    Key key = key_of(collector, reason, waiter, site, is_warm_up);
    if (collector->last_finding == NONE || memcmp(&key, &collector->last_key, sizeof key) != 0) {
        Index *slot = map_slot(&collector->by_key, &key, sizeof key);
        if (*slot == NONE) {
            *slot = (Index)analysis->findings.count;
            ARRAY_ADD(analysis->findings, {.reason = *reason, .waiter = waiter, .gpu = collector->gpu, .site = site,
                                           .is_warm_up = is_warm_up});
        }
        collector->last_key = key;
        collector->last_finding = *slot;
    }
    Finding *finding = &analysis->findings.items[collector->last_finding];
    finding->is_mixed |= name_of(collector, waiter) != name_of(collector, finding->waiter);
    return finding;
}

static void count_once(Collector *collector, Finding *finding, Index waiter)
{
    /* An operation's charges to one finding can be interrupted by another's, so the verdict's finding is kept too. */
    Index *last_two = &collector->counted_in[2 * (size_t)waiter];
    if (last_two[0] != collector->last_finding && last_two[1] != collector->last_finding) {
        finding->count++;
        last_two[1] = last_two[0];
        last_two[0] = collector->last_finding;
    }
}

/* Room is worth no more than the waiter takes to run, in the share of the GPU that is free. */
static Time room_gain(Collector *collector, const Charge *charge)
{
    const Analysis *analysis = collector->analysis;
    const Op *waiter = analysis_op(analysis, charge->waiter);
    if (charge->state != STATE_ROOM && charge->state != STATE_COPYING)
        return 0;
    /* Issued sooner, it would still have had to wait for its order. */
    if (causes[charge->reason.cause].gate == GATE_HOST && analysis->verdicts[charge->waiter].ordered > charge->time.start)
        return 0;
    Time *used = &collector->room_used[charge->waiter];
    Time usable = min_of(charge->time.end - charge->time.start, waiter->end - waiter->start - *used);
    *used += usable;
    return (Time)((double)usable * charge->free_share);
}

static void take_charge(void *context, const Charge *charge)
{
    Collector *collector = context;
    Reason reason = charge->reason;
    Cause cause = (Cause)reason.cause;
    bool host_launching = causes[cause].gate == GATE_HOST && !causes[cause].orders_data;
    if (charge->waiter == NONE || !collector->analysis->verdicts[charge->waiter].is_selected ||
        (charge->is_concurrent && (is_chain(cause) || host_launching || cause == CAUSE_UNEXPLAINED)))
        return;
    Finding *finding = finding_for(collector, &reason, charge->waiter, charge->site, charge->is_warm_up);
    count_once(collector, finding, charge->waiter);
    Time length = charge->time.end - charge->time.start;
    finding->ns += length;
    if (length > finding->example.end - finding->example.start) {
        finding->example = charge->time;
        finding->reason = reason;
        finding->waiter = charge->waiter;
        finding->site = charge->site;
    }
    if (cause == CAUSE_UNEXPLAINED || cause == CAUSE_TRACER)
        return;

    bool idle = charge->state == STATE_IDLE;
    Time gain = idle ? length : room_gain(collector, charge);
    finding->gain += gain;
    if (!causes[cause].orders_data || (idle && causes[cause].gate == GATE_HOST))
        finding->sure_gain += gain;
    if (!idle) {
        collector->claimed[charge->waiter] += gain;
        if (charge->running != NONE)
            collector->claimed[charge->running] += gain;
    }
}

/* A wait can be real and yet never be the one nearest to running. */
static void add_uncharged_verdict(Collector *collector, Index index)
{
    const Analysis *analysis = collector->analysis;
    const Verdict *verdict = &analysis->verdicts[index];
    const Op *op = analysis_op(analysis, index);
    Reason reason = verdict->reason;
    Cause cause = (Cause)reason.cause;
    bool on_host = causes[cause].gate == GATE_HOST;
    if (!verdict->is_selected || cause == CAUSE_NONE || is_chain(cause) || (on_host && cause != CAUSE_LAUNCH_QUEUE_FULL))
        return;
    bool is_warm_up = op->start <= analysis->gpus[collector->gpu].warm_up_end && ledger_is_warm_up_cause(cause);
    Index site = on_host ? collector->trace->calls.items[reason.call].site : NONE;
    count_once(collector, finding_for(collector, &reason, index, site, is_warm_up), index);
}

void findings_collect(Analysis *analysis, Index gpu)
{
    const Trace *trace = analysis->trace;
    Collector collector = {.analysis = analysis,
                           .trace = trace,
                           .gpu = gpu,
                           .last_finding = NONE,
                           .counted_in = memory_new_indices(2 * trace->ops.count),
                           .room_used = memory_new(trace->ops.count, sizeof(Time)),
                           .claimed = memory_new(trace->ops.count, sizeof(Time))};
    size_t first = analysis->findings.count;
    ledger_draw_up(analysis, gpu, take_charge, &collector);
    for (Index i = trace->gpus.items[gpu].first_op; i < trace->gpus.items[gpu].end_op; i++)
        add_uncharged_verdict(&collector, i);
    efficiency_find(analysis, gpu, collector.claimed);

    for (size_t i = first; i < analysis->findings.count; i++) {
        Finding *finding = &analysis->findings.items[i];
        finding->needs_independence = finding->gain > finding->sure_gain;
        finding->delays_small_work = analysis_is_small_work(analysis, &finding->reason, finding->waiter);
        if (!finding->is_warm_up && finding->reason.cause < CAUSE_CONTENTION) {
            analysis->gpus[gpu].gain += finding->gain;
            analysis->gpus[gpu].sure_gain += finding->sure_gain;
        }
    }
    map_free(&collector.by_key);
    free(collector.counted_in);
    free(collector.room_used);
    free(collector.claimed);
}
