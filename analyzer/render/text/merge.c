/* A job's ranks and their merged findings, as text. */
#include "answer/job_words.h"
#include "render/text/answers.h"
#include "render/text/hangs.h"

enum {
    RANKS_SHOWN = 16,
    MATCHED_RANKS_SHOWN = 8, /* the report has more to say of those */
    TRAFFIC_SHOWN = 20,
    FINDINGS_SHOWN = 3,
    VERBOSE_FINDINGS_SHOWN = 20
};

static Figure number_or_dash(int64_t number)
{
    Figure figure = {"-"};
    if (number >= 0)
        snprintf(figure.text, sizeof figure.text, "%lld", (long long)number);
    return figure;
}

static void print_ranks(const Screen *screen, const Job *job, bool verbose)
{
    text_print(screen, STYLE_BOLD, "%5s  %-16s %8s %3s %11s %9s %8s %8s  %s", "rank", "host", "pid", "GPU", "kernels",
               "span", "compute", "comm.", "top finding");
    fputc('\n', screen->file);
    size_t shown = 0;
    FOR_EACH (rank, job->ranks) {
        bool straggles = rank == job->straggler;
        if (!verbose && !straggles && shown >= RANKS_SHOWN)
            continue;
        shown++;
        text_print(screen, straggles ? STYLE_WARNING : STYLE_PLAIN, "%5s%c %-16.*s %8s %3s %11s %9s %8s %8s  %.20s",
                   number_or_dash(rank->rank).text, straggles ? '*' : ' ',
                   WORDS_CUT(rank->host ? job_text(job, rank->host) : "-", 16), number_or_dash(rank->pid).text,
                   number_or_dash(rank->device).text, units_count((uint64_t)rank->kernels).text,
                   units_time(rank->span).text, units_percent(share_of(rank->compute, rank->span)).text,
                   units_percent(share_of(rank->communication, rank->span)).text,
                   rank->top_cause ? job_text(job, rank->top_cause) : "-");
        fputc('\n', screen->file);
    }
    if (shown < job->ranks.count)
        fprintf(screen->file, "  and %s more: see --verbose.\n", units_count(job->ranks.count - shown).text);
}

static void print_matched_rank(const Screen *screen, const Job *job, Index place, const LateRank *late, bool verbose)
{
    const JobRank *rank = &job->ranks.items[place];
    const RankAcross *own = &job->across.ranks[place];
    const Figure dash = {"-"};
    Time step = job->across.step;
    text_print(screen, late ? STYLE_WARNING : STYLE_PLAIN, "%5s%c %-16.*s %3s %11s %8s %8s %9s  ",
               number_or_dash(rank->rank).text, late ? '*' : ' ',
               WORDS_CUT(rank->host ? job_text(job, rank->host) : "-", 16), number_or_dash(rank->device).text,
               units_count((uint64_t)rank->kernels).text,
               (own->is_matched ? units_percent(share_of(own->waiting, step)) : dash).text,
               (own->is_matched ? units_percent(share_of(own->moving, step)) : dash).text,
               (late ? units_percent(share_of(late->cost, step)) : dash).text);
    if (verbose)
        fprintf(screen->file, "%c%-9s  ", own->clock_offset < 0 ? '-' : '+', units_time(llabs(own->clock_offset)).text);
    fprintf(screen->file, "%.20s\n",
            late              ? job_words_reason_name(late->reason)
            : own->is_matched ? "-"
                              : "not matched");
}

/* The worst of the late ranks, and the first of the others. */
static void print_matched_ranks(const Screen *screen, const Job *job, bool verbose)
{
    text_print(screen, STYLE_BOLD, "%5s  %-16s %3s %11s %8s %8s %9s  %sreason", "rank", "host", "GPU", "kernels",
               "waiting", "moving", "late by", verbose ? "clock       " : "");
    fputc('\n', screen->file);
    const Across *across = &job->across;
    Index *lates = memory_new_indices(job->ranks.count);
    size_t limit = verbose || job->ranks.count <= MATCHED_RANKS_SHOWN ? job->ranks.count : MATCHED_RANKS_SHOWN;
    size_t late_shown =
        (size_t)min_of((int64_t)across->late.count, (int64_t)(limit < job->ranks.count ? limit * 3 / 4 : limit));
    size_t others = limit - late_shown, shown = 0;
    for (Index i = 0; i < across->late.count; i++)
        lates[across->late.items[i].rank] = i;
    for (Index i = 0; i < job->ranks.count; i++) {
        if (lates[i] == NONE ? !others : lates[i] >= late_shown)
            continue;
        others -= lates[i] == NONE;
        shown++;
        print_matched_rank(screen, job, i, lates[i] == NONE ? NULL : &across->late.items[lates[i]], verbose);
    }
    if (shown < job->ranks.count)
        fprintf(screen->file, "  and %s more: see --verbose.\n", units_count(job->ranks.count - shown).text);
    free(lates);
    char *text = job_words_of_traffic(job);
    text_wrap(screen, STYLE_PLAIN, "  ", text);
    free(text);
}

static void print_traffic(const Screen *screen, const Across *across)
{
    text_print(screen, STYLE_BOLD, "\n%-15s %9s %6s %8s %9s %9s %12s %7s", "collective", "size", "ranks", "count",
               "waiting", "moving", "bus, each s", "hidden");
    fputc('\n', screen->file);
    for (size_t i = 0; i < across->traffic.count && i < TRAFFIC_SHOWN; i++) {
        const TrafficRow *row = &across->traffic.items[i];
        fprintf(screen->file, "%-15s %9s %6u %8s %9s %9s %12s %7s\n", collective_kind_name(row->kind),
                row->bytes ? units_bytes(row->bytes).text : "-", row->ranks, units_count(row->count).text,
                units_time(row->waiting).text, units_time(row->moving).text,
                row->bus_bandwidth > 0 ? units_bytes((uint64_t)lesser(row->bus_bandwidth, (double)NEVER)).text : "-",
                units_percent(row->hidden_share).text);
    }
}

/* The caller frees it. */
static char *gain_on_each(const Job *job, const JobFinding *finding)
{
    int64_t gpus = max_of(1, finding->gpus);
    const char *condition = finding->is_guessed                  ? ", a guess"
                            : finding->gain > finding->sure_gain ? " if independent"
                                                                 : "";
    return memory_printf(
        "on %s: %s %s on each%s, and %s%s%s%s on the worst; %s, %s", units_counted((uint64_t)gpus, "GPU").text,
        finding->is_guessed ? "could win" : "wins", units_time(finding->gain / gpus).text, condition,
        units_time(finding->best_gain).text, finding->best_share > 0 ? " (" : "",
        finding->best_share > 0 ? units_percent(finding->best_share).text : "", finding->best_share > 0 ? ")" : "",
        job_text(job, finding->cause), job_text(job, finding->confidence));
}

static void print_finding(const Screen *screen, const Job *job, const JobFinding *finding, size_t number)
{
    char lead[24];
    snprintf(lead, sizeof lead, "%zu. ", number);
    fputc('\n', screen->file);
    text_wrap(screen, STYLE_BOLD, lead, job_text(job, finding->title));
    char *text = job->across.is_matched ? job_words_of_gain(job, finding) : gain_on_each(job, finding);
    text_wrap(screen, STYLE_WARNING, "   ", text);
    free(text);
    if (finding->is_straggler)
        text_wrap(screen, STYLE_PLAIN, "   ", job_text(job, finding->evidence));
    else if (finding->file && finding->line)
        fprintf(screen->file, "   Called from %s:%lld.\n", basename(job_text(job, finding->file)),
                (long long)finding->line);
    text_wrap(screen, STYLE_GOOD,
              finding->is_guessed ? "   Question: " : "   Change: ", job_text(job, finding->advice));
}

/* Of a matched job, a short report shows only what the job would gain by. */
static size_t count_shown(const Job *job, bool verbose)
{
    size_t count = 0;
    FOR_EACH (finding, job->findings) {
        if (count == (verbose ? VERBOSE_FINDINGS_SHOWN : FINDINGS_SHOWN) ||
            (!verbose && job->across.is_matched && !finding->is_straggler &&
             (finding->is_stragglers_own || finding->job_share < WORTH_A_WORD)))
            break;
        count++;
    }
    return count;
}

void render_job(const Screen *screen, const Job *job, bool verbose)
{
    text_print(screen, STYLE_BOLD, "%s on %s", units_counted(job->ranks.count, "rank").text,
               units_counted(job->devices.count, "GPU").text);
    text_print(screen, job->incomplete || job->work_missing ? STYLE_WARNING : STYLE_PLAIN, "   %s",
               job->incomplete     ? "incomplete"
               : job->work_missing ? "work missing"
                                   : "nothing lost");
    fputs("\n\n", screen->file);
    render_hangs(screen, &job->hangs, verbose);
    if (job->hangs.count && job->hangs.items[0].call.is_unfinished && !verbose) {
        fputs("--verbose adds each rank's stuck calls, and the time before.\n", screen->file);
        return;
    }
    text_wrap(screen, STYLE_BOLD, "", job_text(job, job->conclusion));
    fputc('\n', screen->file);
    for (size_t i = 0; i < job->stuck.count && (verbose || i < FINDINGS_SHOWN); i++) {
        text_wrap(screen, STYLE_WARNING, "Stuck: ", job_text(job, job->stuck.items[i].text));
        fputc('\n', screen->file);
    }
    if (job->across.is_matched)
        print_matched_ranks(screen, job, verbose);
    else
        print_ranks(screen, job, verbose);
    if (job->across.is_matched && verbose)
        print_traffic(screen, &job->across);
    size_t limit = count_shown(job, verbose);
    for (size_t i = 0; i < job->findings.count && i < limit; i++)
        print_finding(screen, job, &job->findings.items[i], i + 1);
    if (job->findings.count > limit)
        fprintf(screen->file, "\n%s more: see %s.\n", units_count(job->findings.count - limit).text,
                verbose ? "--json" : "--verbose");
}
