#include "answer/whatif.h"

#include "answer/headline.h"
#include "answer/plan.h"
#include "base/task.h"
#include "base/words.h"
#include "findings/choice.h"
#include "replay/workload.h"

#include <math.h>

#define HOST_DOUBT 0.05 /* of the time that the host sets, which differs most from run to run */
enum {
    MAX_CURES = 12 /* two screens of them */
};

static const char contention[] =
    "The trace does not show whether these kernels slow each other down. The range reaches from not at all to both "
    "being bound by the same memory bandwidth or arithmetic units.";

static void assume(Prediction *prediction, const char *assumption)
{
    FOR_EACH (known, prediction->assumptions)
        if (strcmp(*known, assumption) == 0)
            return;
    ARRAY_ADD(prediction->assumptions, assumption);
}

static void add_command(Words *words, const Report *report, const Change *change, const Finding *finding)
{
    words_sentence(words, "--%s", change_kinds[change->kind].option);
    if (change_kinds[change->kind].value)
        words_add(words, " %.10g", change->value);
    if (change->kernel)
        words_add(words, " --kernel %s", change->kernel);
    if (change->call)
        words_add(words, " --call %s", change->call);
    if (change->stream >= 0)
        words_add(words, " --stream %lld", (long long)change->stream);
    if (finding)
        words_add(words, " --finding %td", finding - report->findings.items + 1);
}

/* Whether two of a finding's changes are of one kind, so that only its number can name them. */
static bool repeats_a_kind(const Prediction *prediction)
{
    for (size_t i = 0; i < prediction->count; i++)
        for (size_t j = 0; j < i; j++)
            if (prediction->findings[i] && prediction->findings[i] == prediction->findings[j] &&
                prediction->changes[i].kind == prediction->changes[j].kind)
                return prediction->count == prediction->findings[i]->cure.count;
    return false;
}

static void list_assumptions(const WhatIf *result, Prediction *prediction)
{
    Words command = {0};
    for (size_t i = 0; i < prediction->count; i++) {
        if (!repeats_a_kind(prediction))
            add_command(&command, result->report, &prediction->changes[i], prediction->findings[i]);
        else if (!i)
            words_add(&command, "--finding %td", prediction->findings[i] - result->report->findings.items + 1);
        assume(prediction, change_assumption(&prediction->changes[i]));
    }
    prediction->command = words_take(&command);
    if (prediction->adds_overlap)
        assume(prediction, contention);
    const Trace *trace = result->report->trace;
    if (prediction->adds_overlap && prediction->shares_sms && !trace->uses)
        assume(prediction, "They would share SMs: ccshim run --counters will settle it.");
    if (prediction->uses_counters)
        assume(prediction, "Kernels that run together slow each other by what the counters measured of each.");
    FOR_EACH (signature, trace->signatures)
        if (signature->is_communication)
            assume(prediction, "Communication takes as long as it did, although that depends on the other ranks.");
    FOR_EACH (process, trace->processes)
        if (process->other_tracer)
            assume(prediction, "This source lacks some orders between streams. One that held nothing up in the trace "
                               "is not replayed.");
    if (share_of(result->carried, result->measured) >= TIME_DOUBT)
        assume(prediction, "Unexplained waits stay as long as they were.");
}

/* The whole run's length, under tracing. What a sample leaves out is taken to change as the sample does. */
static Time whole_run(const WhatIf *result, const Baseline *baseline, Outcome outcome)
{
    return baseline->sample->is_whole ? outcome.span
                                      : max_of(0, result->measured + outcome.steady - baseline->recorded);
}

typedef struct {
    const Baseline *baseline;
    const Prediction *prediction;
    Outcome outcomes[CASE_COUNT];
} Cases;

static void *replay_cases(void *context)
{
    Cases *cases = context;
    for (Case which = 0; which < CASE_COUNT; which++)
        cases->outcomes[which] = estimate_outcome(cases->baseline, cases->prediction->changes, cases->prediction->count,
                                                  (Terms){.which = which});
    return NULL;
}

static void set_range(const WhatIf *result, const Baseline *baseline, Prediction *prediction,
                      const Outcome outcomes[CASE_COUNT], double host_share)
{
    Time steady[] = {NEVER, 0}, likely = outcomes[CASE_LIKELY].steady;
    prediction->predicted = whole_run(result, baseline, outcomes[CASE_LIKELY]);
    prediction->low = NEVER;
    double counted = 0;
    for (Case which = 0; which < CASE_COUNT; which++) {
        Outcome outcome = outcomes[outcomes[which].is_whole ? which : CASE_LIKELY];
        const Overlap *before = &baseline->traced.overlap, *after = &outcome.overlap;
        prediction->adds_overlap |= estimate_new_overlap(baseline, before->guessed, after->guessed) > TIME_DOUBT;
        prediction->shares_sms |=
            estimate_new_overlap(baseline, before->on_shared_sms, after->on_shared_sms) > TIME_DOUBT;
        counted = greater(counted, estimate_new_overlap(baseline, before->from_counters, after->from_counters));
        prediction->low = min_of(prediction->low, whole_run(result, baseline, outcome));
        prediction->high = max_of(prediction->high, whole_run(result, baseline, outcome));
        steady[0] = min_of(steady[0], outcome.steady);
        steady[1] = max_of(steady[1], outcome.steady);
    }
    double error = lesser(1, share_of(llabs(baseline->traced.steady - baseline->recorded), baseline->recorded));
    double doubt = estimate_doubt(baseline->traced.steady, likely) + error + HOST_DOUBT * host_share;
    double spread = share_of(steady[1] - steady[0], likely),
           below = doubt + estimate_counters_doubt(counted, spread, false),
           above = doubt + estimate_counters_doubt(counted, spread, true);
    prediction->uses_counters = counted > TIME_DOUBT;
    prediction->low = max_of(0, prediction->low - (Time)(below * (double)prediction->predicted));
    prediction->high += (Time)(above * (double)prediction->predicted);
    double left = 1 - prediction->gain_share;
    prediction->high_share = 1 - left * greater(0, (likely ? share_of(steady[0], likely) : 1) - below);
    prediction->low_share = 1 - left * ((likely ? share_of(steady[1], likely) : 1) + above);
}

static char *refuse_shapes(const Baseline *baseline, const Prediction *prediction)
{
    const Trace *trace = baseline->model->trace;
    Edits edits = edits_new(baseline->model, prediction->changes, prediction->count);
    char *error = NULL;
    for (Index i = 0; !error && i < trace->ops.count; i++) {
        Shape shape = workload_shape(trace, &edits, i);
        const GpuLimits *gpu = &trace_footprint(trace, i)->gpu;
        if (!edits_reshaping(&edits, i) || occupancy_of(gpu, &shape).capacity)
            continue;
        char *why = plan_refusal(gpu, &shape);
        error = memory_printf("%s would not launch: %s", trace_op_name(trace, i), why ? why : "no block fits");
        free(why);
    }
    edits_free(&edits);
    return error;
}

static char *refuse(const WhatIf *result, const Baseline *baseline, const Prediction *prediction, Outcome outcome)
{
    if (outcome.unmatched) {
        size_t first = (size_t)__builtin_ctz(outcome.unmatched);
        Words words = {0};
        add_command(&words, result->report, &prediction->changes[first], prediction->findings[first]);
        words_add(&words, " matches no %s in this trace. See what it has with: ccshim report --verbose",
                  change_kinds[prediction->changes[first].kind].subject);
        return words_take(&words);
    }
    char *error = refuse_shapes(baseline, prediction);
    if (!error && !outcome.is_whole)
        error = memory_printf("with these changes, some work would wait for itself. Limit them to less of the run.");
    return error;
}

static bool is_one_cure(const Prediction *prediction)
{
    const Finding *finding = prediction->findings[0];
    bool is_same = finding && prediction->count == finding->cure.count;
    for (size_t i = 0; is_same && i < prediction->count; i++)
        is_same = prediction->changes[i].kind == finding->cure.changes[i].kind &&
                  prediction->changes[i].value == finding->cure.changes[i].value;
    return is_same;
}

static char *predict(WhatIf *result, const Baseline *baseline, Prediction prediction)
{
    Cases cases = {baseline, &prediction, {{0}}};
    Task task = task_start(replay_cases, &cases);
    Outcome outcome = estimate_outcome(baseline, prediction.changes, prediction.count, UNTRACED);
    char *error = refuse(result, baseline, &prediction, outcome);
    Limit limit = error ? (Limit){0} : estimate_limit(baseline, prediction.changes, prediction.count);
    task_finish(task);
    if (error)
        return error;
    prediction.untraced = baseline->untraced.steady;
    prediction.gain = prediction.untraced - outcome.steady;
    if (is_one_cure(&prediction) && share_of(prediction.gain, prediction.untraced) < NO_GAIN)
        prediction.gain = 0;
    prediction.gain_share = lesser(1, share_of(prediction.gain, prediction.untraced));
    set_range(result, baseline, &prediction, cases.outcomes, limit.host_share);
    char *words = headline_of_limit(result->report->trace, &limit);
    prediction.next_limit = memory_printf("%s.", words);
    free(words);
    list_assumptions(result, &prediction);
    ARRAY_ADD(result->predictions, prediction);
    return NULL;
}

static void add_cure(Prediction *prediction, const Finding *finding, const Change *limits)
{
    for (size_t i = 0; i < finding->cure.count && prediction->count < MAX_CHANGES; i++) {
        Change *change = &prediction->changes[prediction->count];
        *change = finding->cure.changes[i];
        prediction->findings[prediction->count++] = finding;
        if (limits->kernel || limits->call || limits->stream >= 0) { /* they are meant for its main change */
            change->kernel = limits->kernel;
            change->call = limits->call;
            change->stream = limits->stream;
            return;
        }
    }
}

static char *grant(Prediction *prediction, const Report *report, const Wish *wish)
{
    if (wish->finding > report->findings.count ||
        (wish->finding && report->findings.items[wish->finding - 1].is_warm_up))
        return memory_printf("the report has no finding %llu", (unsigned long long)wish->finding);
    const Finding *finding = wish->finding ? &report->findings.items[wish->finding - 1] : NULL;
    bool is_cure = finding && wish->change.kind == CHANGE_COUNT;
    if (is_cure && !finding->cure.count)
        return memory_printf("finding %llu has no cure to replay. Name a change before --finding.",
                             (unsigned long long)wish->finding);
    if (prediction->count + (is_cure ? finding->cure.count : 1) > MAX_CHANGES)
        return memory_printf("whatif takes at most %d changes, and a cure can be several", MAX_CHANGES);
    Facts facts = report_facts(report);
    if (is_cure) {
        add_cure(prediction, finding, &wish->change);
    } else {
        prediction->changes[prediction->count] = finding ? choice_limit(&facts, finding, wish->change) : wish->change;
        prediction->findings[prediction->count++] = finding;
    }
    prediction->gpu = finding ? finding->gpu : prediction->gpu;
    return NULL;
}

/* The selected GPU that works longest, and the span of all. */
static Index find_last_gpu(const Selected *selected, Time *span)
{
    const Trace *trace = selected->trace;
    Interval all = {NEVER, LONG_AGO};
    Index gpu = NONE;
    FOR_EACH (op, trace->ops) {
        if (!selected->ops[op - trace->ops.items])
            continue;
        gpu = op->end > all.end ? op->gpu : gpu;
        all = (Interval){min_of(all.start, op->start), max_of(all.end, op->end)};
    }
    *span = max_of(0, all.end - all.start);
    return gpu;
}

static Baseline *baseline_of(const Report *report, Index gpu, unsigned wants)
{
    return baseline_new(report->schedule, report->selected, &report->roles, gpu, wants);
}

static void take_baseline(WhatIf *result, const Baseline *baseline)
{
    result->replayed = whole_run(result, baseline, baseline->traced);
    result->untraced = baseline->untraced.steady;
    result->carried = baseline->carried;
    result->is_sampled = !baseline->sample->is_whole;
    result->ops = baseline->ops;
    result->corrected = baseline->corrected;
    memcpy(result->corrections, baseline->corrections, sizeof result->corrections);
}

static void rank_cures(WhatIf *result, Baseline *lead)
{
    const Report *report = result->report;
    Baseline **baselines = memory_new(report->trace->gpus.count, sizeof *baselines);
    baselines[lead->sample->gpu] = lead;
    FOR_EACH (finding, report->findings) {
        if (!finding->is_priced || result->predictions.count == MAX_CURES)
            continue;
        if (!baselines[finding->gpu])
            baselines[finding->gpu] = baseline_of(report, finding->gpu, WANTS_RANGE);
        Prediction prediction = {.gpu = finding->gpu};
        add_cure(&prediction, finding, &(Change){.stream = -1});
        char *error = predict(result, baselines[finding->gpu], prediction);
        if (error)
            ARRAY_ADD(result->refusals, error);
    }
    for (size_t i = 0; i < report->trace->gpus.count; i++)
        baseline_free(baselines[i] == lead ? NULL : baselines[i]);
    free(baselines);
}

char *what_if_run(WhatIf *result, const Report *report, const Wish *wishes, size_t count)
{
    *result = (WhatIf){.report = report, .is_ranking = !count};
    Prediction prediction = {.gpu = find_last_gpu(report->selected, &result->measured)};
    if (prediction.gpu == NONE)
        return memory_printf("the trace has no GPU work to replay");
    char *error = NULL;
    for (size_t i = 0; i < count && !error; i++)
        error = grant(&prediction, report, &wishes[i]);
    if (error)
        return error;
    Baseline *baseline = baseline_of(report, prediction.gpu, WANTS_RANGE);
    /* What typical steps lack may still be in the trace. */
    if (!baseline->sample->is_whole &&
        estimate_outcome(baseline, prediction.changes, prediction.count, UNTRACED).unmatched) {
        baseline_free(baseline);
        baseline = baseline_of(report, prediction.gpu, WANTS_RANGE | WANTS_ALL);
    }
    take_baseline(result, baseline);
    if (!baseline->traced.is_whole || !baseline->untraced.is_whole)
        error = memory_printf("the trace cannot be replayed: its records contradict each other on what came first");
    else if (count)
        error = predict(result, baseline, prediction);
    else
        rank_cures(result, baseline);
    baseline_free(baseline);
    return error;
}

void what_if_free(WhatIf *result)
{
    FOR_EACH (prediction, result->predictions) {
        free(prediction->command);
        free(prediction->next_limit);
        free(prediction->assumptions.items);
    }
    FOR_EACH (refusal, result->refusals)
        free(*refusal);
    free(result->predictions.items);
    free(result->refusals.items);
}

Predicted *what_if_timeline(const WhatIf *result)
{
    const Report *report = result->report;
    const Prediction *best = result->predictions.items;
    Time span;
    Sample *sample =
        sample_new(report->schedule, report->selected, &report->roles, find_last_gpu(report->selected, &span), true);
    Model *model = model_new(sample, false);
    Edits edits = edits_new(model, best ? best->changes : NULL, best ? best->count : 0);
    Replay replay = replay_run(model, &edits, (Terms){.which = CASE_LIKELY});
    Predicted *predicted = replay.is_whole ? predicted_new(&replay) : NULL;
    replay_free(&replay);
    edits_free(&edits);
    model_free(model);
    sample_free(sample);
    return predicted;
}

char *what_if_outcome(const WhatIf *result, const Prediction *prediction)
{
    double time = (double)report_yardstick(result->report, prediction->gpu).time, gain = prediction->gain_share;
    Words words = {0};
    words_add(&words, "%s (%s to %s): ", units_time((Time)(time * (1 - gain))).text,
              units_time((Time)(time * (1 - prediction->high_share))).text,
              units_time((Time)(time * (1 - prediction->low_share))).text);
    if (fabs(gain) < NO_GAIN)
        words_add(&words, "no gain");
    else
        words_add(&words, "%s %s", units_percent(fabs(gain)).text, gain > 0 ? "less" : "more");
    if (gain >= NO_GAIN && prediction->low_share <= 0)
        words_add(&words, ", but perhaps no gain");
    return words_take(&words);
}

char *what_if_headline(const WhatIf *result)
{
    const Prediction *best = result->predictions.items;
    if (!best)
        return memory_printf(
            "No finding has a cure that can be replayed. Name a change to try: see ccshim whatif --help.");
    Yardstick yardstick = report_yardstick(result->report, best->gpu);
    char *outcome = what_if_outcome(result, best);
    char *headline = memory_printf("With %s, %s of %s would take %s.", best->command,
                                   yardstick.is_step ? "a step" : "the run", units_time(yardstick.time).text, outcome);
    free(outcome);
    return headline;
}
