#include "answer/check.h"

#include "answer/data.h"
#include "answer/diff.h"
#include "answer/headline.h"
#include "base/sort.h"
#include "base/words.h"

enum {
    BLOCKER_NAME_LENGTH = 80, /* bytes: about a line */
    RACES_NAMED = 10,         /* about a screen; the report has the rest */
    RECURRING = 2             /* slow steps: a single one is as likely the machine's as the program's */
};

static Time limit_of(const Amount *limit, Time whole)
{
    return limit->is_time ? limit->time : (Time)(limit->share * (double)whole);
}

/* `cause` CAUSE_COUNT stands for any. */
static void add_top_finding(Words *words, const Report *report, Index gpu, Cause cause)
{
    FOR_EACH (finding, report->findings) {
        if (finding->gpu == gpu && !finding->is_warm_up && (cause == CAUSE_COUNT || finding->reason.cause == cause)) {
            char *gain = headline_of_gain(report, finding);
            words_sentence(words, "Most of all: %s (%s). %s: %s", finding->title, gain,
                           finding->cure.basis == BASIS_GUESSED ? "Question" : "Change", finding->advice);
            free(gain);
            return;
        }
    }
}

static Time cost_of_cause(const Report *report, Index gpu, Cause cause)
{
    Time cost = ledger_steady(&report->ledgers[gpu], cause, STATE_COUNT);
    FOR_EACH (finding, report->findings)
        cost += cause >= CAUSE_CONTENTION && finding->gpu == gpu && finding->reason.cause == cause ? finding->ns : 0;
    return cost;
}

/* Every GPU must meet it. */
static void judge_figure(CheckRule *rule, const Report *report, Words *words)
{
    for (Index i = 0; i < report->trace->gpus.count; i++) {
        const Ledger *ledger = &report->ledgers[i];
        if (!selected_has_gpu(report->selected, i))
            continue;
        Time span = ledger->steady_ns, limit = limit_of(&rule->limit, span);
        Time time = rule->kind == RULE_MAX_IDLE
                        ? ledger_steady(ledger, CAUSE_COUNT, STATE_IDLE)
                        : cost_of_cause(report, i, rule->kind == RULE_MIN_OVERLAP ? CAUSE_CONCURRENT : rule->cause);
        bool passed = rule->kind == RULE_MIN_OVERLAP ? time >= limit : time <= limit;
        words_sentence(words, "GPU %u: %s of %s (%s).", report->trace->gpus.items[i].id, units_time(time).text,
                       units_time(span).text, units_percent(share_of(time, span)).text);
        if (!passed && rule->passed)
            add_top_finding(words, report, i, rule->kind == RULE_MAX_CAUSE ? rule->cause : CAUSE_COUNT);
        rule->passed &= passed;
    }
}

static bool is_named(const Report *report, Index index, const char *name)
{
    const Op *op = trace_op(report->trace, index);
    return report->selected->ops[index] &&
           (strstr(op_name(report->trace, op), name) ||
            strstr(trace_text(report->trace, op_signature(report->trace, op)->name), name));
}

/* The limit is a share of the time in which the less busy of the two runs. */
static void judge_kernels(CheckRule *rule, const Report *report, Words *words)
{
    const Trace *trace = report->trace;
    Time together = 0, busy[2] = {0}, counted_until = LONG_AGO;
    Index last[2] = {NONE, NONE}; /* of each name, the one that ends last so far */
    for (Index i = 0; i < trace->ops.count; i++) {
        const Op *op = &trace->ops.items[i];
        bool named[2] = {is_named(report, i, rule->names[0]), is_named(report, i, rule->names[1])};
        counted_until = i == trace->gpus.items[op->gpu].first_op ? LONG_AGO : counted_until;
        for (int side = 0; side < 2; side++) {
            const Op *other = named[side] ? trace_op(report->trace, last[!side]) : NULL;
            if (!other || other->gpu != op->gpu || op_context(trace, other)->turn != op_context(trace, op)->turn)
                continue;
            Time until = min_of(op->end, other->end);
            if (until - op->start > END_BLUR)
                time_add(&together, max_of(0, until - max_of(op->start, counted_until)));
            counted_until = max_of(counted_until, until);
        }
        for (int side = 0; side < 2; side++) {
            const Op *own = trace_op(report->trace, last[side]);
            Time covered = own && own->gpu == op->gpu ? max_of(own->end, op->start) : op->start;
            if (named[side] && (op->end > covered || !own)) {
                time_add(&busy[side], op->end - covered);
                last[side] = i;
            }
        }
    }
    if (last[0] == NONE || last[1] == NONE) {
        rule->passed = false;
        words_add(words, "No kernel or copy has '%s' in its name.", rule->names[last[0] != NONE]);
        return;
    }
    Time shorter = min_of(busy[0], busy[1]);
    rule->passed = together > 0 && together >= limit_of(&rule->limit, shorter);
    words_add(words, "They ran together for %s, %s of the shorter one's time.", units_time(together).text,
              units_percent(share_of(together, shorter)).text);
    Index later = (Index)max_of(last[0], last[1]);
    const char *blocker = reason_blocker_name(trace, &report->schedule->verdicts[later].reason);
    if (!rule->passed)
        words_sentence(words, "The verdict on the last %s is %s%s%.*s.", trace_op_name(report->trace, later),
                       causes[report->schedule->verdicts[later].reason.cause].name, blocker ? ", behind " : "",
                       WORDS_CUT(blocker ? blocker : "", BLOCKER_NAME_LENGTH));
}

/* A margin that is a time is for the whole run, like every other amount. */
static bool is_within_margin(const Amount *margin, Time before, Time after, double steps)
{
    return after <= before + (margin->is_time ? (Time)((double)margin->time / steps) : limit_of(margin, before));
}

static void judge_against_baseline(CheckRule *rule, const Report *report, Words *words)
{
    Comparison comparison = comparison_new(rule->baseline, report, 0);
    const Pace *paces = comparison.paces;
    Time before = comparison.times[BEFORE];
    double steps = comparison.is_by_step ? paces[BEFORE].steps : 1;
    rule->passed = before > 0 && is_within_margin(&rule->limit, before, comparison.times[AFTER], steps);
    if (comparison.mean_differs && paces[AFTER].figures->slow_count >= RECURRING)
        rule->passed &= is_within_margin(&rule->limit, paces[BEFORE].mean, paces[AFTER].mean, steps);
    words_add(words, "%s", before > 0 ? comparison.headline : "The baseline has no GPU work.");
    Cause most = comparison.grew_most;
    if (!rule->passed && most != CAUSE_NONE)
        words_sentence(words, "%s grew most, from %s to %s%s.", causes[most].name,
                       units_time(comparison.shown[BEFORE].by_cause[most]).text,
                       units_time(comparison.shown[AFTER].by_cause[most]).text, comparison.is_by_step ? " a step" : "");
    comparison_free(&comparison);
}

static void judge_step(CheckRule *rule, const Report *report, Words *words)
{
    Pace pace = pace_of(report);
    rule->passed = pace.figures && pace.median <= rule->limit.time;
    if (!pace.figures) {
        words_add(words, "No steps were found. Record several, or put an NVTX range named 'step' around each. "
                         "A selection must hold a whole steady step, and --range leaves none.");
        return;
    }
    words_add(words, "GPU %u: a step takes %s without tracing, at the median of %s.",
              report->trace->gpus.items[pace.gpu].id, units_time(pace.median).text,
              units_count(pace.figures->count).text);
    if (pace.figures->slow_count)
        words_sentence(words, "With %s, the mean is %s.", units_counted(pace.figures->slow_count, "slow step").text,
                       units_time(pace.mean).text);
    if (!rule->passed)
        add_top_finding(words, report, pace.gpu, CAUSE_COUNT);
}

/* A race that is only possible is named, and fails nothing. A run that is mostly unknown vouches for nothing. */
static void judge_races(CheckRule *rule, const DataRun *run, Words *words)
{
    rule->passed = !run->races.sure && !run->races.is_partial && 2 * run->all_unknown <= run->effects.order.count;
    for (size_t i = 0; i < run->races.count && i < RACES_NAMED; i++) {
        const Race *race = &run->races.items[i];
        char *title = data_race_title(run, race), *advice = data_race_advice(run, race);
        words_sentence(words, "%s: %s %s", race->doubt ? "Possible race" : "Race", title, advice);
        free(title);
        free(advice);
    }
    if (run->races.count > RACES_NAMED)
        words_sentence(words, "ccshim report --json has %zu more.", run->races.count - RACES_NAMED);
    char *coverage = data_coverage(run);
    words_sentence(words, "%s%s", run->races.count || !rule->passed ? "" : "No race was found. ", coverage);
    if (2 * run->all_unknown > run->effects.order.count)
        words_sentence(words, "That is too many to pass.");
    free(coverage);
}

static void judge_completeness(CheckRule *rule, const Report *report, Words *words)
{
    const Trace *traces[] = {report->trace, report->flow ? report->data->trace : NULL,
                             rule->baseline ? rule->baseline->trace : NULL};
    for (size_t i = 0; i < COUNT_OF(traces); i++) {
        const Trace *trace = traces[i];
        if (!trace)
            continue;
        rule->passed &= !trace->incomplete;
        for (size_t w = 0; trace->incomplete && w < trace->warnings.count; w++)
            words_sentence(words, "%s.", trace_text(trace, trace->warnings.items[w]));
    }
    words_sentence(words, rule->passed ? "Nothing was lost." : "Pass --allow-incomplete to judge what there is.");
}

void rule_judge(CheckRule *rule, const Report *report)
{
    Words words = {0};
    rule->passed = report->trace->ops.count > 0;
    if (!rule->passed)
        words_add(&words, "The trace has no GPU work.");
    else if (rule->kind == RULE_COMPLETE)
        judge_completeness(rule, report, &words);
    else if (rule->kind == RULE_NO_RACES)
        judge_races(rule, report->data, &words);
    else if (rule->kind == RULE_KERNELS_OVERLAP)
        judge_kernels(rule, report, &words);
    else if (rule->kind == RULE_BASELINE)
        judge_against_baseline(rule, report, &words);
    else if (rule->kind == RULE_MAX_STEP)
        judge_step(rule, report, &words);
    else
        judge_figure(rule, report, &words);
    rule->evidence = words_take(&words);
}
