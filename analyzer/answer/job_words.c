#include "answer/job_words.h"

#include "findings/finding.h"
#include "job/quantile.h"
#include "measure/host_profile.h"

#include <ctype.h>
#include <stdio.h>

#define LOPSIDED 0.1   /* of a step: ranks with equal work differ by less in their waiting */
#define EVERY_STEP 0.9 /* of the steps */
enum {
    RANKS_NAMED = 4, /* in a sentence */
    LATE_TOLD = 3    /* with their reasons */
};

const char *job_words_reason_name(LateReason reason)
{
    static const char *const names[LATE_REASONS] = {"host_gap", "slow_host", "more_work", "slower_kernels"};
    return names[reason];
}

const char *job_words_advice(LateReason reason)
{
    static const char *const advice[LATE_REASONS] = {
        "move that work off the launching thread, or let every rank do it in the same step.",
        "see what else runs on that host, and which cores the rank is bound to.",
        "give the ranks equal work: batches of like size and length, or stages of like cost.",
        ("check that GPU's clocks, power and temperature (nvidia-smi -q -d PERFORMANCE), and what else uses it. If "
         "the kernels' time depends on their data, spread that evenly.")};
    return advice[reason];
}

static void add_name(Words *words, const JobRank *rank)
{
    words_add(words, rank->rank < 0 ? "process %lld" : "rank %lld",
              (long long)(rank->rank < 0 ? rank->pid : rank->rank));
}

/* "rank 3", "ranks 1 and 3", "ranks 1, 2, 3, 4 and 9 more". Only the first few numbers are read. */
static void add_list(Words *words, const char *noun, const int64_t numbers[RANKS_NAMED], size_t count)
{
    words_add(words, "%s%s", noun, count == 1 ? "" : noun[strlen(noun) - 1] == 's' ? "es" : "s");
    for (size_t i = 0; i < count && i < RANKS_NAMED; i++)
        words_add(words, "%s%lld", !i ? " " : i + 1 == count ? " and " : ", ", (long long)numbers[i]);
    if (count > RANKS_NAMED)
        words_add(words, " and %s more", units_count(count - RANKS_NAMED).text);
}

static void add_ranks(Words *words, const Job *job, const Indices *places)
{
    int64_t numbers[RANKS_NAMED] = {0};
    bool has_ranks = true;
    FOR_EACH (place, *places)
        has_ranks &= job->ranks.items[*place].rank >= 0;
    for (size_t i = 0; i < places->count && i < RANKS_NAMED; i++)
        numbers[i] = has_ranks ? job->ranks.items[places->items[i]].rank : job->ranks.items[places->items[i]].pid;
    add_list(words, has_ranks ? "rank" : "process", numbers, places->count);
}

static void add_gap(Words *words, const Job *job, const LateRank *late, const char *time)
{
    static const char *const chores[CHORE_COUNT] = {[CHORE_LOGGING] = "logging",
                                                    [CHORE_PLANNING] = "on cuDNN's plans",
                                                    [CHORE_COMPILING] = "compiling",
                                                    [CHORE_SAVING] = "saving a checkpoint",
                                                    [CHORE_IMPORTING] = "importing"};
    Chore chore = CHORE_COUNT - 1;
    while (chore && strcmp(chore_name(chore), job_text(job, late->chore)) != 0)
        chore--;
    CctHostState state = CCT_HOST_STATE_COUNT - 1;
    while (state && strcmp(host_state_name(state), job_text(job, late->state)) != 0)
        state--;
    if (chore == CHORE_LOADING_DATA)
        words_add(words, "waits %s for its batch", time);
    else if (chore || state)
        words_add(words, "spends %s %s", time, chore ? chores[chore] : host_state_phrase(state));
    else if (late->is_in_call)
        words_add(words, "spends %s more in %s", time, job_text(job, late->name));
    else
        words_add(words, "spends %s more on the host%s%s", time, late->name ? " before it launches " : "",
                  job_text(job, late->name));
    if (late->file && late->line)
        words_add(words, " at %s:%lld", basename(job_text(job, late->file)), (long long)late->line);
}

/* What follows the rank's name. */
static void add_reason(Words *words, const Job *job, const LateRank *late)
{
    const Across *across = &job->across;
    Figure time = job_words_time(across, (double)(across->has_steps ? late->late_by : late->cost));
    if (late->reason == LATE_HOST_GAP)
        add_gap(words, job, late, time.text);
    else
        words_add(words,
                  late->reason == LATE_SLOW_HOST   ? "takes %s longer to launch its work"
                  : late->reason == LATE_MORE_WORK ? "has %s more work"
                                                   : "takes %s longer for the same kernels",
                  time.text);
    if (late->reason >= LATE_MORE_WORK && late->name)
        words_add(words, " (most of all %s)", job_text(job, late->name));
    if (across->has_steps && late->step_share < EVERY_STEP)
        words_add(words, ", in %s of the steps", units_percent(late->step_share).text);
}

char *job_words_of_late_rank(const Job *job, const LateRank *late)
{
    Words words = {0};
    add_name(&words, &job->ranks.items[late->rank]);
    words_add(&words, " ");
    add_reason(&words, job, late);
    return words_take(&words);
}

static char *capitalised(char *text)
{
    *text = (char)toupper((unsigned char)*text);
    return text;
}

/* A name that was cut short has its dots already. */
static void end_sentence(Words *words)
{
    words_add(words, words->text[strlen(words->text) - 1] == '.' ? "" : ".");
}

char *job_words_title(const Job *job)
{
    return capitalised(memory_printf("%s", job_text(job, job->across.late.items[0].text)));
}

char *job_words_evidence(const Job *job)
{
    const Across *across = &job->across;
    Words words = {0};
    for (size_t i = 1; i < across->late.count && i < LATE_TOLD; i++) {
        char *text = capitalised(memory_printf("%s", job_text(job, across->late.items[i].text)));
        words_sentence(&words, "%s", text);
        end_sentence(&words);
        free(text);
    }
    if (across->has_steps && across->late.items[0].step_share < EVERY_STEP &&
        2 * (int64_t)across->steps.count < across->steady_steps)
        words_sentence(&words, "That is judged from %s of the %s; other ranks may be late in others.",
                       units_count(across->steps.count).text,
                       units_counted((uint64_t)across->steady_steps, "step").text);
    if (across->late.count > 1 && !across->rotates)
        words_sentence(&words, "The gain is with all of them cured.");
    words_sentence(&words, "%s wait %s in collectives%s, which end only when the last rank has joined.",
                   across->rotates ? "The ranks" : "The others",
                   job_words_time(across, share_of(job->straggler_wait, max_of(1, across->all_steps - 1))).text,
                   across->has_steps ? " in the mean step" : "");
    return words_take(&words);
}

static void add_late_ranks(Words *words, const Job *job)
{
    const Across *across = &job->across;
    const LateRank *worst = across->late.items;
    Text host = job->ranks.items[worst->rank].host;
    Indices places = {0};
    for (Index i = 0; i < job->ranks.count; i++) {
        if (across->ranks[i].is_late) {
            ARRAY_ADD(places, i);
            host = job->ranks.items[i].host == host ? host : 0;
        }
    }
    words_sentence(words, across->rotates ? "The job waits for a different rank from step to step, among "
                                          : "The others wait for ");
    add_ranks(words, job, &places);
    words_add(words, "%s%s", host ? " on " : "", job_text(job, host));
    if (places.count == 1) {
        words_add(words, ", which ");
        add_reason(words, job, worst);
    } else {
        words_add(words, ": %s", job_text(job, worst->text));
    }
    double gain = across->gains[JOB_BALANCED];
    end_sentence(words);
    if (gain < NO_GAIN)
        words_sentence(words, "Something else sets the pace, so balancing alone wins nothing.");
    else
        words_sentence(words, "Balanced, it would take %s (%s less).",
                       job_words_time(across, (1 - gain) * (double)across->untraced_step).text,
                       units_percent(gain).text);
    free(places.items);
}

/* Ranks that are matched a step apart seem not to wait, and their clocks take up the difference. */
static bool has_split_clock(const Job *job)
{
    const Across *across = &job->across;
    Map firsts = {0};
    bool is_split = false;
    for (Index i = 0; across->is_inferred && i < job->ranks.count; i++) {
        if (!across->ranks[i].is_matched || !job->ranks.items[i].host)
            continue;
        Index *first = map_slot(&firsts, KEY(job->ranks.items[i].host));
        *first = *first == NONE ? i : *first;
        is_split |= 2 * llabs(across->ranks[i].clock_offset - across->ranks[*first].clock_offset) > across->step;
    }
    map_free(&firsts);
    return is_split;
}

/* Ranks that wait far less than the others join last, though their own time does not show why. Turns on a GPU do that.
 */
static void add_no_straggler(Words *words, const Job *job)
{
    const Across *across = &job->across;
    Values waits = {0};
    for (size_t i = 0; i < job->ranks.count; i++)
        if (across->ranks[i].is_matched)
            ARRAY_ADD(waits, -across->ranks[i].waiting);
    bool has_all = waits.count == job->ranks.count;
    Time usual = -values_take_median(&waits);
    Indices last = {0};
    for (Index i = 0; !across->takes_turns && i < job->ranks.count; i++)
        if (across->ranks[i].is_matched && 2 * across->ranks[i].waiting < usual &&
            share_of(across->ranks[i].waiting, across->step) < LOPSIDED &&
            share_of(usual - across->ranks[i].waiting, across->step) >= LOPSIDED)
            ARRAY_ADD(last, i);
    if (last.count) {
        words_sentence(words, "The others wait for ");
        add_ranks(words, job, &last);
        words_add(words, ", and the traces do not show why.%s", across->has_steps ? "" : " Record more steps.");
    } else if (across->waiting_share >= LOPSIDED) {
        words_sentence(
            words, "Ranks wait for the last one for %s of the time, and the traces do not show if one is to blame.%s",
            units_percent(across->waiting_share).text, across->has_steps ? "" : " Record more steps.");
    } else if (has_split_clock(job)) {
        words_sentence(words, "The collectives match only with clocks that differ within a host, so the traces do not "
                              "show who waits for whom.");
    } else {
        words_sentence(words, "No %s holds the others up.",
                       !has_all                ? "matched rank"
                       : across->missing.count ? "rank here"
                                               : "rank");
    }
    free(waits.items);
    free(last.items);
}

char *job_words_headline(const Job *job)
{
    const Across *across = &job->across;
    if (!across->is_matched)
        return memory_printf(
            "The ranks' collectives could not be matched, so the traces do not show who waits for whom. "
            "Record all ranks over the same steps, with ccshim run.");
    Words words = {0};
    words_add(&words, "%s takes %s%s.", across->has_steps ? "A step" : "The steady part",
              job_words_time(across, (double)across->untraced_step).text,
              share_of(across->replayed_step - across->untraced_step, across->replayed_step) >= WORTH_A_WORD
                  ? " without tracing"
                  : "");
    if (across->late.count)
        add_late_ranks(&words, job);
    else
        add_no_straggler(&words, job);
    return words_take(&words);
}

void job_words_add_absent(Words *words, const Job *job)
{
    const Across *across = &job->across;
    Indices unmatched = {0};
    for (Index i = 0; across->is_matched && i < job->ranks.count; i++)
        if (!across->ranks[i].is_matched)
            ARRAY_ADD(unmatched, i);
    if (unmatched.count) {
        words_sentence(words, "No collectives were matched for ");
        add_ranks(words, job, &unmatched);
        words_add(words, ".");
    }
    if (across->missing.count) {
        int64_t numbers[RANKS_NAMED] = {0};
        for (size_t i = 0; i < across->missing.count && i < RANKS_NAMED; i++)
            numbers[i] = across->missing.items[i];
        words_sentence(words, "%s", "");
        add_list(words, "Rank", numbers, across->missing.count);
        words_add(words, " %s missing.", across->missing.count == 1 ? "is" : "are");
    }
    if (across->is_matched && (unmatched.count || across->missing.count))
        words_sentence(words, "A wait for such a rank looks like moving data.");
    free(unmatched.items);
}

char *job_words_of_traffic(const Job *job)
{
    const Across *across = &job->across;
    Words words = {0};
    words_add(&words,
              "Collectives%s wait for the last rank for %s of the time, and move data for %s; compute hides %s of that",
              across->is_inferred ? ", matched by their order," : "", units_percent(across->waiting_share).text,
              units_percent(across->moving_share).text, units_percent(across->hidden_share).text);
    if (share_of(across->slowed, across->step) >= NO_GAIN && !across->takes_turns)
        words_add(&words, ", and takes %s longer beside them", job_words_time(across, (double)across->slowed).text);
    words_add(&words, ".");
    if (across->takes_turns) {
        words_sentence(&words, "Ranks take turns on a GPU, so those times are not a cluster's.");
        return words_take(&words);
    }
    const TrafficRow *most = across->traffic.items;
    if (most && most->bus_bandwidth > 0)
        words_sentence(&words, "Most is %s of %s, at a bus bandwidth of %s/s.", collective_kind_name(most->kind),
                       units_bytes(most->bytes).text,
                       units_bytes((uint64_t)lesser(most->bus_bandwidth, (double)NEVER)).text);
    if (across->gains[JOB_FASTER_NETWORK] >= WORTH_A_WORD && !across->missing.count)
        words_sentence(&words, "A network twice as fast would win %s.",
                       units_percent(across->gains[JOB_FASTER_NETWORK]).text);
    if (across->gains[JOB_EARLY_COLLECTIVES] >= WORTH_A_WORD)
        words_sentence(&words, "Starting each collective as soon as its input is ready could win %s, a guess.",
                       units_percent(across->gains[JOB_EARLY_COLLECTIVES]).text);
    return words_take(&words);
}

char *job_words_of_gain(const Job *job, const JobFinding *finding)
{
    const Across *across = &job->across;
    Words words = {0};
    if (finding->job_share >= NO_GAIN)
        words_add(&words, "%s the job %s%s (%s)%s", finding->is_guessed ? "could win" : "wins",
                  job_words_time(across, finding->job_share * (double)across->untraced_step).text,
                  across->has_steps ? " a step" : "", units_percent(finding->job_share).text,
                  finding->is_guessed                  ? ", a guess"
                  : finding->gain > finding->sure_gain ? " if independent"
                                                       : "");
    else
        words_add(&words,
                  finding->cure || finding->is_straggler ? "no gain for the job" : "the job's gain is not predicted");
    words_add(&words, "; %s, on %s, %s", job_text(job, finding->cause),
              units_counted((uint64_t)max_of(1, finding->gpus), "rank").text, job_text(job, finding->confidence));
    return words_take(&words);
}
