#include "answer/merge.h"

#include "answer/hangs.h"
#include "answer/job_words.h"
#include "base/sort.h"
#include "base/units.h"
#include "findings/finding.h"
#include "job/quantile.h"

#define NOTABLE_WAIT 0.02 /* of the span: less is lost in the difference between two runs */
#define NEAR 0.1          /* of the larger: ranks that do the same work differ by less */

enum {
    MOST_REPLAYED = 12,      /* cures: more than a verbose report is read for */
    LEAST_REPLAYED = 3,      /* as many as a short one shows */
    NODES_REPLAYED = 8000000 /* for the others, in all: a second or two */
};

static int compare_ranks(const void *left, const void *right, void *job)
{
    const JobRank *a = left, *b = right;
    return a->rank != b->rank ? compare(a->rank, b->rank) : strcmp(job_text(job, a->record), job_text(job, b->record));
}

/* Any cure that is worth a change comes before a guess. */
static double job_finding_merit(const JobFinding *finding)
{
    return finding->job_share + (!finding->is_guessed && finding->job_share >= WORTH_A_CHANGE);
}

static int compare_findings(const void *left, const void *right, void *job)
{
    const JobFinding *a = left, *b = right;
    if (a->is_stragglers_own != b->is_stragglers_own || a->is_straggler != b->is_straggler)
        return a->is_straggler != b->is_straggler ? b->is_straggler - a->is_straggler
                                                  : a->is_stragglers_own - b->is_stragglers_own;
    double shares[] = {job_finding_merit(a), job_finding_merit(b)};
    if (shares[0] != shares[1])
        return (shares[0] < shares[1]) - (shares[0] > shares[1]);
    bool wins[] = {!a->is_guessed && a->best_share >= WORTH_A_CHANGE,
                   !b->is_guessed && b->best_share >= WORTH_A_CHANGE};
    if (wins[0] != wins[1])
        return wins[1] - wins[0];
    if (a->gain != b->gain || a->ns != b->ns)
        return a->gain != b->gain ? compare(b->gain, a->gain) : compare(b->ns, a->ns);
    return strcmp(job_text(job, a->title), job_text(job, b->title));
}

static void absorb(const Job *job, JobFinding *whole, const JobFinding *part)
{
    int order = part->best_gain != whole->best_gain
                    ? compare(part->best_gain, whole->best_gain)
                    : strcmp(job_text(job, part->evidence), job_text(job, whole->evidence));
    JobFinding sum = order > 0 ? *part : *whole;
    bool same_gpu = part->report == whole->report && part->device == whole->device;
    sum.gpus = same_gpu ? whole->gpus : min_of(whole->gpus + part->gpus, NEVER);
    sum.count = min_of(whole->count + part->count, NEVER);
    sum.ns = min_of(whole->ns + part->ns, NEVER);
    sum.gain = min_of(whole->gain + part->gain, NEVER);
    sum.sure_gain = min_of(whole->sure_gain + part->sure_gain, NEVER);
    sum.report = part->report;
    sum.device = part->device;
    *whole = sum;
}

static int compare_sources(const void *left, const void *right)
{
    const JobFinding *a = left, *b = right;
    return a->report != b->report ? compare(a->report, b->report) : compare(a->device, b->device);
}

static void merge_findings(Job *job)
{
    if (!job->findings.count)
        return;
    qsort(job->findings.items, job->findings.count, sizeof(JobFinding), compare_sources);
    Map merged = {0};
    size_t kept = 0;
    FOR_EACH (finding, job->findings) {
        Index *place =
            map_slot(&merged, KEY(finding->cause, finding->detail, finding->key ? finding->key : finding->advice,
                                  finding->file, (uint64_t)finding->line));
        if (*place == NONE)
            job->findings.items[ *place = (Index)kept++] = *finding;
        else
            absorb(job, &job->findings.items[*place], finding);
    }
    map_free(&merged);
    job->findings.count = kept;
    qsort_r(job->findings.items, kept, sizeof(JobFinding), compare_findings, job);
}

static bool is_near(int64_t a, int64_t b)
{
    return (double)llabs(a - b) <= NEAR * (double)max_of(a, b);
}

/* The ranks that ran kernels, with the likeliest straggler first. */
static KeyedArray line_up(const Job *job, bool by_communication)
{
    KeyedArray line = {0};
    FOR_EACH (rank, job->ranks)
        if (rank->kernels)
            ARRAY_ADD(line,
                      {by_communication ? rank->communication : -rank->compute, (Index)(rank - job->ranks.items)});
    SORT(line, NULL);
    return line;
}

static char *name_straggler(const Job *job, bool by_communication)
{
    const JobRank *rank = job->straggler;
    char *name = rank->rank < 0 ? memory_printf("process %lld", (long long)rank->pid)
                                : memory_printf("rank %lld", (long long)rank->rank);
    char *text =
        memory_printf(by_communication ? "The others wait for %s%s%s: they spend %s longer in communication kernels "
                                         "(%s of the run), which end only when the last rank has joined."
                                       : "The others probably wait for %s%s%s: its kernels run %s longer (%s of the "
                                         "run). That is inferred, since the ranks do not communicate through kernels.",
                      name, rank->host ? " on " : "", job_text(job, rank->host), units_time(job->straggler_wait).text,
                      units_percent(share_of(job->straggler_wait, rank->span)).text);
    free(name);
    return text;
}

/* For reports without sketches. Needs no common clock: whoever joins each collective last spends the least time in it.
 */
static char *find_straggler(Job *job)
{
    bool communicates = false;
    FOR_EACH (rank, job->ranks)
        communicates |= rank->communication_kernels > 0;
    KeyedArray line = line_up(job, communicates);
    if (line.count < 2) {
        free(line.items);
        return memory_printf("Fewer than two ranks ran kernels.");
    }
    const JobRank *first = &job->ranks.items[line.items[0].index];
    bool alike = true;
    FOR_EACH (entry, line) {
        const JobRank *rank = &job->ranks.items[entry->index];
        alike &= communicates ? is_near(rank->communication_kernels, first->communication_kernels)
                              : rank->rank >= 0 && is_near(rank->span, first->span);
    }
    int64_t typical = line.items[1 + (line.count - 1) / 2].key, wait = typical - line.items[0].key;
    free(line.items);
    if (!alike)
        return memory_printf("The ranks %s, so the traces do not show who waits for whom.",
                             communicates ? "run different numbers of communication kernels"
                                          : "run no communication kernels, and are not seen to keep in step");
    if (share_of(wait, first->span) < NOTABLE_WAIT || is_near(llabs(typical), llabs(typical - wait)))
        return memory_printf(communicates
                                 ? "No one rank holds the others up: they spend about as long in communication."
                                 : "No rank's kernels take notably longer. The ranks do not communicate through "
                                   "kernels, so a wait for one rank's host would not show.");
    job->straggler = first;
    job->straggler_wait = wait;
    return name_straggler(job, communicates);
}

/* A launcher can start CUDA only to count the GPUs. */
static void drop_launchers(Job *job)
{
    size_t kept = 0;
    FOR_EACH (rank, job->ranks)
        if (rank->rank >= 0 || rank->device >= 0)
            job->ranks.items[kept++] = *rank;
    job->ranks.count = kept;
}

static void price_findings(Job *job, const Together *together)
{
    int64_t left = min_of(MOST_REPLAYED, LEAST_REPLAYED + NODES_REPLAYED / (int64_t)together->web.nodes.count);
    FOR_EACH (finding, job->findings) {
        Text cure = strings_take(
            &job->strings, sketch_cure_name(job_text(job, finding->key), job_text(job, finding->file), finding->line));
        FOR_EACH (late, job->across.late)
            finding->is_stragglers_own |= late->cure == cure;
        if (!together_count_cured(together, cure) || left-- <= 0)
            continue;
        double share = together_gain(together, (Trial){.cure = cure});
        finding->cure = cure;
        finding->job_share = share < NO_GAIN ? 0 : share;
    }
}

static void add_straggler(Job *job)
{
    Across *across = &job->across;
    FOR_EACH (late, across->late)
        late->text = strings_take(&job->strings, job_words_of_late_rank(job, late));
    Values waits = {0};
    for (size_t i = 0; i < job->ranks.count; i++)
        if (across->ranks[i].is_matched && (across->rotates || !across->ranks[i].is_late))
            ARRAY_ADD(waits, across->ranks[i].waiting);
    const LateRank *worst = across->late.items;
    job->straggler = &job->ranks.items[worst->rank];
    /* The first step waits for the others' start-up. */
    job->straggler_wait =
        (Time)lesser((double)values_take_median(&waits) * (double)max_of(1, across->all_steps - 1), (double)NEVER);
    free(waits.items);

    const JobFinding *own = NULL;
    FOR_EACH (finding, job->findings) {
        char *cure = sketch_cure_name(job_text(job, finding->key), job_text(job, finding->file), finding->line);
        own = !own && finding->job_share > 0 && strcmp(cure, job_text(job, worst->cure)) == 0 ? finding : own;
        free(cure);
    }
    double share = across->gains[JOB_BALANCED];
    Time gain = (Time)lesser(share * (double)across->untraced_step * (double)across->steady_steps, (double)NEVER);
    ARRAY_ADD(job->findings, {.key = strings_add(&job->strings, "straggler/"),
                              .cause = strings_add(&job->strings, "straggler"),
                              .detail = strings_add(&job->strings, job_words_reason_name(worst->reason)),
                              .confidence = strings_add(&job->strings, across->is_inferred ? "inferred" : "observed"),
                              .title = strings_take(&job->strings, job_words_title(job)),
                              .evidence = strings_take(&job->strings, job_words_evidence(job)),
                              .advice = own ? own->advice : strings_add(&job->strings, job_words_advice(worst->reason)),
                              .record = own ? own->record : 0,
                              .file = worst->file,
                              .line = worst->line,
                              .count = (int64_t)(worst->step_share * (double)across->steady_steps + 0.5),
                              .gpus = (int64_t)across->late.count,
                              .ns = job->straggler_wait,
                              .gain = gain,
                              .sure_gain = gain,
                              .best_gain = gain,
                              .best_share = share,
                              .sure_share = share,
                              .job_share = share,
                              .is_straggler = true});
}

Together job_conclude(Job *job)
{
    drop_launchers(job);
    job->hangs = hangs_find(&job->standings);
    if (job->ranks.count)
        qsort_r(job->ranks.items, job->ranks.count, sizeof(JobRank), compare_ranks, job);
    merge_findings(job);
    Together together = together_new(job);
    if (job->across.is_matched)
        price_findings(job, &together);
    if (job->across.late.count)
        add_straggler(job);
    if (job->findings.count)
        qsort_r(job->findings.items, job->findings.count, sizeof(JobFinding), compare_findings, job);
    Words words = {0};
    char *text = together.web.ranks.count < 2 ? find_straggler(job) : job_words_headline(job);
    words_add(&words, "%s", text);
    free(text);
    job_words_add_absent(&words, job);
    job->conclusion = strings_take(&job->strings, words_take(&words));
    return together;
}
