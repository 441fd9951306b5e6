#include "answer/job_whatif.h"

#include "answer/job_words.h"
#include "job/own_time.h"

#include <math.h>

char *job_what_if_name_findings(JobWhatIf *result, const Job *job)
{
    for (size_t i = 0; i < result->asked.count; i++) {
        const Wish *wish = &result->asked.wishes[i];
        if (!wish->finding)
            continue;
        if (wish->finding > job->findings.count)
            return memory_printf("the job's report has no finding %llu", (unsigned long long)wish->finding);
        const JobFinding *finding = &job->findings.items[wish->finding - 1];
        if (finding->is_straggler && wish->change.kind != CHANGE_COUNT)
            return memory_printf("finding %llu is the straggler, which limits no change. Use --balance.",
                                 (unsigned long long)wish->finding);
        result->cures[i] = finding->is_straggler ? memory_printf("%s", "")
                                                 : sketch_cure_name(job_text(job, finding->key),
                                                                    job_text(job, finding->file), finding->line);
        result->asked.balances |= finding->is_straggler;
        result->is_granted[i] = finding->is_straggler;
    }
    return NULL;
}

/* The number that a finding of the job has in a rank's report, or 0. */
static uint64_t number_in_rank(const Report *report, const char *cure)
{
    FOR_EACH (finding, report->findings) {
        char *name = own_cure_name(report->trace, finding);
        bool is_it = !finding->is_warm_up && strcmp(name, cure) == 0;
        free(name);
        if (is_it)
            return (uint64_t)(finding - report->findings.items) + 1;
    }
    return 0;
}

/* Those that reach something on this rank. Returns how many. */
static size_t choose_wishes(JobWhatIf *result, const Report *report, Wish wishes[MAX_CHANGES])
{
    size_t count = 0;
    for (size_t i = 0; i < result->asked.count; i++) {
        Wish wish = result->asked.wishes[i];
        if (wish.finding && !(wish.finding = number_in_rank(report, result->cures[i])))
            continue;
        WhatIf alone;
        char *refusal = what_if_run(&alone, report, &wish, 1);
        what_if_free(&alone);
        result->is_granted[i] |= !refusal;
        if (!refusal)
            wishes[count++] = wish;
        else if (!result->refusals[i])
            result->refusals[i] = refusal;
        else
            free(refusal);
    }
    return count;
}

static void count_corrections(WhatIf *sums, const Report *report)
{
    for (Index gpu = 0; gpu < report->trace->gpus.count; gpu++) {
        if (!selected_has_gpu(report->selected, gpu))
            continue;
        Baseline *baseline = baseline_new(report->schedule, report->selected, &report->roles, gpu, 0);
        sums->carried = max_of(sums->carried, baseline->carried);
        sums->ops += baseline->ops;
        sums->corrected += baseline->corrected;
        for (Correction kind = 0; kind < CORRECTION_COUNT; kind++)
            sums->corrections[kind] += baseline->corrections[kind];
        baseline_free(baseline);
    }
}

static void assume_once(JobWhatIf *result, const char *assumption)
{
    FOR_EACH (known, result->assumptions)
        if (*known == assumption)
            return;
    ARRAY_ADD(result->assumptions, assumption);
}

void job_what_if_see_rank(void *context, Report *report)
{
    JobWhatIf *result = context;
    Wish wishes[MAX_CHANGES];
    size_t count = choose_wishes(result, report, wishes);
    WhatIf all = {0};
    char *error = count ? what_if_run(&all, report, wishes, count) : NULL;
    const Prediction *made = error ? NULL : all.predictions.items;
    for (size_t i = 0; made && i < made->count; i++)
        assume_once(result, change_assumption(&made->changes[i]));
    result->adds_overlap |= made && made->adds_overlap;
    result->uses_counters |= made && made->uses_counters;
    if (result->adds_overlap)
        assume_once(result, "Kernels that now run together slow each other by a guess from their shapes.");
    bool is_ranking = !result->asked.count && !job_wishes_need_job(&result->asked);
    report_add_sketches(report, is_ranking ? NULL : &(Asked){made ? made->changes : NULL, made ? made->count : 0});
    if (report->sketches.count)
        count_corrections(&result->ranks, report);
    if (result->error)
        free(error);
    else
        result->error = error;
    what_if_free(&all);
}

static char *command_of(const JobWishes *asked)
{
    Words words = {0};
    for (const Wish *wish = asked->wishes; asked->count && wish < asked->wishes + asked->count; wish++) {
        const Change *change = &wish->change;
        if (change->kind != CHANGE_COUNT)
            words_sentence(&words, "--%s", change_kinds[change->kind].option);
        if (change->kind != CHANGE_COUNT && change_kinds[change->kind].value)
            words_add(&words, " %.10g", change->value);
        if (wish->finding)
            words_sentence(&words, "--finding %llu", (unsigned long long)wish->finding);
        if (change->kernel)
            words_add(&words, " --kernel %s", change->kernel);
        if (change->call)
            words_add(&words, " --call %s", change->call);
        if (change->stream >= 0)
            words_add(&words, " --stream %lld", (long long)change->stream);
    }
    if (asked->balances)
        words_sentence(&words, "--balance");
    if (asked->network > 0)
        words_sentence(&words, "--network %.10g", asked->network);
    if (asked->starts_early)
        words_sentence(&words, "--early-collectives");
    return words_take(&words);
}

static void add_prediction(JobWhatIf *result, const JobWishes *asked, const char *title, const JobFinding *finding,
                           double gain)
{
    const Across *across = &result->job->across;
    JobPrediction prediction = {finding, title, command_of(asked), gain, 0, {0}};
    prediction.doubt =
        estimate_doubt(across->untraced_step, (Time)lesser((1 - gain) * (double)across->untraced_step, (double)NEVER)) +
        fabs(share_of(across->replayed_step - across->step, across->step));
    FOR_EACH (assumption, result->assumptions)
        ARRAY_ADD(prediction.assumptions, *assumption);
    if (asked->balances)
        ARRAY_ADD(prediction.assumptions, "What the late ranks do beyond the median rank goes away. If it is work that "
                                          "the others take over, the gain is less.");
    if (asked->starts_early)
        ARRAY_ADD(prediction.assumptions, "The inputs of reductions that run back to back are made at an even pace, "
                                          "over the last two thirds of the compute before them. That is a guess.");
    ARRAY_ADD(prediction.assumptions,
              asked->network > 0 ? "All of a collective's time after the last rank has joined scales, its latency too."
                                 : "Once the last rank has joined, a collective takes as long as it did.");
    if (across->is_inferred)
        ARRAY_ADD(prediction.assumptions, "Collectives are matched by their order.");
    if (across->takes_turns)
        ARRAY_ADD(prediction.assumptions, "Ranks that share a GPU lose as much to each other's turns as they did.");
    size_t place = result->predictions.count;
    ARRAY_ADD(result->predictions, prediction);
    /* The job's findings keep their order, in which guesses come last. */
    for (JobPrediction *all = result->predictions.items;
         place && !finding && !all[place - 1].finding && all[place - 1].gain_share < gain; place--) {
        all[place] = all[place - 1];
        all[place - 1] = prediction;
    }
}

static void rank_cures(JobWhatIf *result)
{
    const Job *job = result->job;
    FOR_EACH (finding, job->findings) {
        Wish wish = {{.kind = CHANGE_COUNT, .stream = -1}, (uint64_t)(finding - job->findings.items) + 1};
        JobWishes asked = {&wish, !finding->is_straggler, .balances = finding->is_straggler};
        if (finding->job_share > 0 && !finding->is_stragglers_own)
            add_prediction(result, &asked, job_text(job, finding->title), finding, finding->job_share);
    }
    const double *gains = job->across.gains;
    if (gains[JOB_FASTER_NETWORK] >= NO_GAIN && !job->across.takes_turns)
        add_prediction(result, &(JobWishes){.network = 2}, "A network twice as fast", NULL, gains[JOB_FASTER_NETWORK]);
    if (gains[JOB_EARLY_COLLECTIVES] >= NO_GAIN && !job->across.takes_turns)
        add_prediction(result, &(JobWishes){.starts_early = true},
                       "Collectives that start as soon as their input is ready", NULL, gains[JOB_EARLY_COLLECTIVES]);
}

const char *job_what_if_run(JobWhatIf *result, Job *job, const Together *together)
{
    const JobWishes *asked = &result->asked;
    result->job = job;
    result->is_ranking = !asked->count && !job_wishes_need_job(asked);
    FOR_EACH (rank, job->ranks)
        result->measured = max_of(result->measured, rank->span);
    for (size_t i = 0; i < asked->count; i++)
        if (!result->is_granted[i])
            return result->refusals[i] ? result->refusals[i]
                                       : "that finding is of no one rank, and has no cure to replay";
    if (result->error)
        return result->error;
    if (result->is_ranking)
        rank_cures(result);
    else
        add_prediction(result, asked, NULL, NULL,
                       together_gain(together, (Trial){strings_add(&job->strings, CURE_NAME_ASKED),
                                                       asked->balances ? together->balance : NULL, asked->network,
                                                       asked->starts_early}));
    return NULL;
}

void job_what_if_free(JobWhatIf *result)
{
    for (size_t i = 0; i < MAX_CHANGES; i++) {
        free(result->cures[i]);
        free(result->refusals[i]);
    }
    FOR_EACH (prediction, result->predictions) {
        free(prediction->command);
        free((void *)prediction->assumptions.items);
    }
    free(result->predictions.items);
    free((void *)result->assumptions.items);
    free(result->error);
}

Time job_what_if_whole_run(const JobWhatIf *result, double gain_share)
{
    const Across *across = &result->job->across;
    double in_steps = lesser((double)result->measured, (double)across->step * (double)across->all_steps);
    double after = in_steps * share_of(across->replayed_step, across->step) * greater(0, 1 - gain_share);
    return (Time)lesser((double)result->measured - in_steps + after, (double)NEVER);
}

char *job_what_if_outcome(const JobWhatIf *result, const JobPrediction *prediction)
{
    const Across *across = &result->job->across;
    double after = (1 - prediction->gain_share) * (double)across->untraced_step;
    if (fabs(prediction->gain_share) < NO_GAIN)
        return memory_printf("%s (no gain)", job_words_time(across, after).text);
    return memory_printf("%s (%s %s; %s to %s)", job_words_time(across, after).text,
                         units_percent(fabs(prediction->gain_share)).text, prediction->gain_share > 0 ? "less" : "more",
                         job_words_time(across, after * greater(0, 1 - prediction->doubt)).text,
                         job_words_time(across, after * (1 + prediction->doubt)).text);
}

char *job_what_if_headline(const JobWhatIf *result)
{
    const Across *across = &result->job->across;
    Words words = {0};
    words_add(&words, "%s of the job takes %s.", across->has_steps ? "A step" : "The steady part",
              job_words_time(across, (double)across->untraced_step).text);
    if (result->predictions.count) {
        char *outcome = job_what_if_outcome(result, result->predictions.items);
        words_sentence(&words, "With %s it would take %s.", result->predictions.items[0].command, outcome);
        free(outcome);
    } else {
        words_sentence(&words, "No change that ccshim can predict would shorten it.");
    }
    job_words_add_absent(&words, result->job);
    return words_take(&words);
}
