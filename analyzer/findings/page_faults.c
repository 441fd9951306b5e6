/* Kernels that wait for managed memory: by recorded migrations, or else by a pause in which the host may touch it. */
#include "findings/detector.h"

static void collect(FindingList *findings, const Facts *facts, Index gpu)
{
    const Trace *trace = facts->trace;
    Finding finding = {0};
    Time covered_until = 0;
    const Op *kernel = NULL; /* the last to have started */
    bool follows_fault = false;
    for (Index i = trace->gpus.items[gpu].first_op; i < trace->gpus.items[gpu].end_op; i++) {
        const Op *op = trace_op(trace, i);
        bool is_migration = op_is_migration(trace, op), goes_on = follows_fault && !op->is_kernel;
        follows_fault =
            selected_is_steady(facts->selected, i) &&
            (is_migration ? kernel && op->start < kernel->end : facts_have_role(facts, op->call, ROLE_MAY_FAULT));
        kernel = op->is_kernel ? op : kernel;
        if (!follows_fault)
            continue;
        if (!finding.count) {
            Confidence confidence = is_migration ? CONFIDENCE_OBSERVED : CONFIDENCE_INFERRED;
            const Op *subject = is_migration ? kernel : op;
            finding = finding_of(reason_of(CAUSE_PAGE_FAULTS, DETAIL_NONE, confidence, NONE, NONE),
                                 (Index)(subject - trace->ops.items), gpu);
            finding.site = op_call(trace, subject) ? op_call(trace, subject)->site : NONE;
        }
        finding.count++;
        finding.amount += op_signature(trace, op)->bytes;
        time_add(&finding.ns, max_of(0, op->end - (goes_on ? covered_until : op->start)));
        covered_until = max_of(covered_until, op->end);
    }
    if (finding.count)
        ARRAY_ADD(*findings, finding);
}

static void describe(Words *words, const Facts *facts, const Finding *finding)
{
    if (finding->amount)
        words_sentence(words, "The driver moved %s in %s while kernels ran.", units_bytes(finding->amount).text,
                       units_counted(finding->count, "migration").text);
    else
        words_sentence(words,
                       "Page faults are not recorded. This holds only if the host touches the managed memory (%s) "
                       "in the pause before the launch.",
                       units_bytes(facts->roles->managed_bytes).text);
}

const Detector page_faults_detector = {collect, describe};
