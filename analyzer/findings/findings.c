#include "findings/findings.h"

#include "base/task.h"
#include "findings/choice.h"
#include "findings/copies.h"
#include "findings/evidence.h"
#include "findings/keys.h"
#include "findings/partners.h"
#include "findings/proofs.h"
#include "findings/waits.h"
#include "findings/wording.h"

static const Detector *const detectors[CAUSE_COUNT] = {
#define CAUSE(...)
#define FOUND_CAUSE(id, name, meaning, gate, orders, title, cure, detector) [CAUSE_##id] = &(detector),
#include "verdict/cause_list.h"
};

typedef struct {
    const Facts *facts;
    Index gpu;
    FindingList found;
} Search;

static void *find_patterns(void *context)
{
    Search *search = context;
    copies_collect(&search->found, search->facts, search->gpu);
    for (Cause cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++)
        if (detectors[cause] && detectors[cause] != detectors[cause - 1])
            detectors[cause]->collect(&search->found, search->facts, search->gpu);
    return NULL;
}

FindingList findings_detect(const Facts *facts, Index gpu, Ledger *ledger)
{
    Search patterns = {facts, gpu, {0}};
    Task task = task_start(find_patterns, &patterns);
    FindingList findings = {0};
    *ledger = waits_collect(&findings, facts, gpu);
    task_finish(task);
    FOR_EACH (finding, patterns.found)
        ARRAY_ADD(findings, *finding);
    free(patterns.found.items);
    return findings;
}

static uint64_t count_threads(const Facts *facts, const Finding *finding)
{
    const Trace *trace = facts->trace;
    bool *seen = memory_new(trace->threads.count, sizeof *seen);
    Index stream = op_user_stream(trace, trace_op(trace, finding->waiter));
    const GpuSelected *gpu = &facts->selected->gpus[finding->gpu];
    Interval time = gpu->by_step.count ? gpu->steps.all.items[gpu->by_step.typical].issue : gpu->steady_issue;
    uint64_t count = 0;
    FOR_EACH (op, trace->ops) {
        const Call *call = op_call(trace, op);
        if (call && op_user_stream(trace, op) == stream && call->start >= time.start && call->start < time.end) {
            count += !seen[call->thread];
            seen[call->thread] = true;
        }
    }
    free(seen);
    return (uint64_t)max_of(2, (int64_t)count);
}

/* For a gap, what the host was busy with says more than where it launched afterwards. */
static void place(const Trace *trace, Finding *finding)
{
    bool is_on_host = causes[finding->reason.cause].gate == GATE_HOST && finding->culprit != NONE;
    Index index = is_on_host ? finding->culprit : trace_op(trace, finding->waiter)->call;
    if (index == NONE)
        return;
    Call call = trace->calls.items[index];
    const Range *range = trace_range_around(trace, &call);
    if (finding->reason.cause == CAUSE_HOST_GAP) {
        Time quarter = (finding->example.end - finding->example.start) / 4;
        call.start = finding->example.start + quarter;
        call.end = finding->example.end - quarter;
        const Range *busy = trace_range_around(trace, &call);
        range = busy ? busy : range;
    } else if (finding->site == NONE && !finding->is_mixed && call_is_foreign(trace, &call)) {
        finding->site = call.site;
    }
    finding->range = range ? range->name : 0;
}

static void put_into_words(const Facts *facts, Finding *finding, bool with_evidence)
{
    place(facts->trace, finding);
    if (finding->reason.detail == DETAIL_THREADS)
        finding->amount = count_threads(facts, finding);
    finding->key = keys_of_finding(facts, finding);
    finding->title = wording_title(facts->trace, finding);
    finding->advice = wording_advice(facts->trace, finding);
    finding->evidence =
        with_evidence ? evidence_write(facts, finding, detectors[finding->reason.cause]) : memory_new(1, 1);
}

Findings findings_conclude(const Facts *facts, FindingList *detected)
{
    FindingList all = {0};
    Prospect *prospects = memory_new(facts->trace->gpus.count, sizeof *prospects);
    for (Index gpu = 0; gpu < facts->trace->gpus.count; gpu++) {
        FOR_EACH (finding, detected[gpu])
            choice_make(facts, finding);
        if (selected_has_gpu(facts->selected, gpu))
            prospects[gpu] = gains_price(&detected[gpu], facts, gpu);
        FOR_EACH (finding, detected[gpu]) {
            put_into_words(facts, finding, true);
            ARRAY_ADD(all, *finding);
        }
        free(detected[gpu].items);
    }
    free(detected);
    if (all.count)
        qsort(all.items, all.count, sizeof(Finding), gains_compare);
    return (Findings){all.items, all.count, prospects};
}

void findings_free(Findings *findings)
{
    FOR_EACH (finding, *findings)
        finding_free(finding);
    free(findings->items);
    free(findings->gpus);
}

Finding findings_of_op(const Facts *facts, Index index)
{
    const Trace *trace = facts->trace;
    const Op *op = trace_op(trace, index);
    const Verdict *verdict = &facts->schedule->verdicts[index];
    Finding finding = finding_of(verdict->reason, index, op->gpu);
    Reason *reason = &finding.reason;
    const HostStretch *gap = NULL;
    finding.count = 1;
    FOR_EACH (stretch, facts->schedule->gpus[op->gpu].host) {
        if (stretch->end <= verdict->issued && stretch->reason.cause == reason->cause &&
            stretch->reason.call == reason->call) {
            finding.site = stretch->site;
            finding.example = (Interval){stretch->start, stretch->end};
            gap = stretch;
        }
    }
    if (gap && reason->cause == CAUSE_HOST_GAP && facts->roles->stalls)
        finding_take_stall(&finding,
                           stalls_longest(facts->roles->stalls, gap->thread, gap->earlier_thread, finding.example));
    Index holder = reason->cause == CAUSE_SLOW_CALL && reason->call != NONE ? roles_holder(trace, reason->call) : NONE;
    finding.culprit = holder == NONE ? finding.culprit : holder;
    reason_mark_communication(trace, reason);
    if (reason->cause == CAUSE_SAME_STREAM && !reason->detail && facts_have_role(facts, op->call, ROLE_SHARES_STREAM))
        reason->detail = DETAIL_THREADS;
    finding.delays_small_work = finding_is_small_work(trace, reason, index);
    finding.is_programmatic = verdict->follows_programmatically;
    choice_make(facts, &finding);
    if (cause_is_chain((Cause)reason->cause) && finding.cure.basis == BASIS_GUESSED && reason->blocker != NONE &&
        trace_is_shut_out(trace, reason->blocker, index))
        finding.cure = choice_cure(facts, &finding, CURE_GPU_FULL);
    partners_judge_pair(facts, &finding);
    if (facts->flow)
        proofs_answer(facts, &finding);
    /* Launch latency's evidence is about the whole run. */
    put_into_words(facts, &finding, reason->cause != CAUSE_LAUNCH_LATENCY);
    return finding;
}
