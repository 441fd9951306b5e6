/* The report on one screen: for each GPU the answer and the ledger, then the findings worth reading. */
#include "answer/data.h"
#include "answer/headline.h"
#include "base/sort.h"
#include "base/words.h"
#include "findings/use_words.h"
#include "render/text/answers.h"
#include "render/text/hangs.h"

enum {
    SCREEN_LINES = 50, /* a laptop's terminal at full height */
    BAR_COLUMNS = 24,  /* this and the next two: what leaves room for the rest on that screen */
    LEDGER_ROWS = 6,
    FINDINGS_SHOWN = 3,
    USES_SHOWN = 3,
    RACES_SHOWN = 2,
    VERBOSE_FINDINGS_SHOWN = 20, /* this and the next: the JSON has all */
    PATH_ITEMS = 10,
    GPUS_IN_FULL = 2 /* more get only their headlines */
};
#define NEGLIGIBLE 0.01 /* of the time: it would print as 0% or 1% */

static size_t count_user_streams(const Report *report, const Gpu *gpu)
{
    bool *seen = memory_new(report->trace->streams.count, sizeof *seen);
    size_t count = 0;
    for (Index i = gpu->first_op; i < gpu->end_op; i++) {
        if (!report->selected->ops[i] || !op_computes(report->trace, trace_op(report->trace, i)))
            continue;
        Index stream = op_user_stream(report->trace, trace_op(report->trace, i));
        count += !seen[stream];
        seen[stream] = true;
    }
    free(seen);
    return count;
}

static void print_heading(const Screen *screen, const Report *report, Index index)
{
    const Trace *trace = report->trace;
    const Gpu *gpu = &trace->gpus.items[index];
    const Concurrency *figures = &report->usage->gpus[index];
    text_print(screen, STYLE_BOLD, "GPU %u  %.*s", gpu->id,
               WORDS_CUT(gpu->name ? trace_text(trace, gpu->name) : "of unknown model", 40));
    if (gpu->limits.sms)
        text_print(screen, STYLE_BOLD, ", %u SMs", gpu->limits.sms);
    text_print(screen, STYLE_PLAIN, "   ");
    if (figures->kernels || !figures->whole_graphs)
        text_print(screen, STYLE_PLAIN, "%s%s", units_counted(figures->kernels, "kernel").text,
                   figures->whole_graphs ? ", " : "");
    if (figures->whole_graphs)
        text_print(screen, STYLE_PLAIN, "%s", units_counted(figures->whole_graphs, "graph").text);
    text_print(screen, STYLE_PLAIN, " on %s in %s   ", units_counted(count_user_streams(report, gpu), "stream").text,
               units_time(figures->span).text);
    if (trace->lost_records)
        text_print(screen, STYLE_WARNING, "%s lost", units_counted(trace->lost_records, "record").text);
    else
        text_print(screen, trace->incomplete || trace->lacks_work ? STYLE_WARNING : STYLE_PLAIN,
                   trace->incomplete   ? "incomplete"
                   : trace->lacks_work ? "work missing"
                                       : "nothing lost");
    fputc('\n', screen->file);
}

static void print_ledger(const Screen *screen, const Ledger *ledger, bool verbose)
{
    static const char *const states[STATE_COUNT] = {"idle", "copying", "room", "full", "unknown"};
    Time span = ledger->steady_ns, steady[CAUSE_COUNT][STATE_COUNT];
    Time order_keys[CAUSE_COUNT];
    bool shown[STATE_COUNT] = {[STATE_IDLE] = true, [STATE_ROOM] = true, [STATE_FULL] = true};
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++) {
        for (GpuState state = 0; state < STATE_COUNT; state++) {
            steady[cause][state] = ledger_steady(ledger, cause, state);
            shown[state] |= share_of(steady[cause][state], span) >= NEGLIGIBLE / 2;
        }
        order_keys[cause] = -ledger_total(steady[cause]);
    }

    text_print(screen, STYLE_BOLD, "%-*s", 27 + BAR_COLUMNS,
               ledger->warm_up_ns ? "Where the recorded time went, after warm-up" : "Where the recorded time went");
    for (GpuState state = 0; state < STATE_COUNT; state++)
        if (shown[state])
            text_print(screen, STYLE_BOLD, "%9s", states[state]);
    fputc('\n', screen->file);
    Index *order = sort_order(order_keys, CAUSE_COUNT, sizeof *order_keys);
    for (size_t row = 0; row < (verbose ? CAUSE_COUNT : LEDGER_ROWS); row++) {
        const Time *times = steady[order[row]];
        double share = share_of(ledger_total(times), span);
        if (verbose ? !ledger_total(times) : share < NEGLIGIBLE / 2)
            break;
        fprintf(screen->file, "  %-18s %-*.*s %5s", causes[order[row]].name, BAR_COLUMNS,
                (int)(share * BAR_COLUMNS + 0.99), "########################", units_percent(share).text);
        for (GpuState state = 0; state < STATE_COUNT; state++)
            if (shown[state])
                fprintf(screen->file, "%9s", units_percent(share_of(times[state], span)).text);
        fputc('\n', screen->file);
    }
    free(order);
}

static void print_figures(const Screen *screen, const Ledger *ledger, const Concurrency *figures,
                          const StepFigures *steps)
{
    Time span = ledger->steady_ns;
    Words words = {0};
    if (steps->count)
        words_sentence(&words, "%s of %s as recorded; kernels overlapped for %s of the time.",
                       units_counted(steps->count, "step").text, units_time(steps->median).text,
                       units_percent(share_of(ledger_steady(ledger, CAUSE_CONCURRENT, STATE_COUNT), span)).text);
    if (figures->max_concurrency > 1)
        words_sentence(&words, "Up to %s ran at once, %.1f on average.",
                       units_counted(figures->max_concurrency, "kernel").text, figures->mean_concurrency);
    Cause most = CAUSE_NONE;
    for (Cause cause = CAUSE_DEFAULT_STREAM; cause < CAUSE_CONCURRENT; cause++)
        most = cause != CAUSE_GRAPH_EDGE && ledger->waiting[cause] > ledger->waiting[most] ? cause : most;
    if (share_of(ledger->waiting[most], span) >= NEGLIGIBLE)
        words_sentence(&words, "Meanwhile more waited (%s) for %s of the time.", causes[most].name,
                       units_percent(share_of(ledger->waiting[most], span)).text);
    if (share_of(ledger_steady(ledger, CAUSE_COUNT, STATE_COPYING) + figures->copy_overlap, span) >= NEGLIGIBLE)
        words_sentence(&words, "Kernels hid %s of the time in copies.",
                       units_percent(share_of(figures->copy_overlap, figures->copying)).text);
    if (figures->communicating)
        words_sentence(&words, "Compute hid %s of %s of communication.",
                       units_percent(share_of(figures->communication_overlap, figures->communicating)).text,
                       units_time(figures->communicating).text);
    if (figures->sms_covered > 0)
        words_sentence(&words, "By their shapes, kernels held %s of the SMs, %s of the warps and %s of the registers.",
                       units_percent(figures->sms_covered).text, units_percent(figures->held[RESOURCE_WARPS]).text,
                       units_percent(figures->held[RESOURCE_REGISTERS]).text);
    text_wrap(screen, STYLE_PLAIN, "  ", words.text ? words.text : "");
    free(words.text);
}

static void print_critical_path(const Screen *screen, const Trace *trace, const CriticalPath *path)
{
    Time span = path->length, order_keys[CAUSE_COUNT];
    Words words = {0};
    words_add(&words, "Critical path:");
    size_t listed = 0;
    if (share_of(path->by_kind[PATH_HOST], span) >= NEGLIGIBLE)
        words_add(&words, "%s the host's own work %s", listed++ ? "," : "",
                  units_percent(share_of(path->by_kind[PATH_HOST], span)).text);
    FOR_EACH (item, path->items)
        if (!listed || (listed < PATH_ITEMS && share_of(item->ns, span) >= NEGLIGIBLE))
            words_add(&words, "%s %s %s", listed++ ? "," : "", trace_text(trace, item->name),
                      units_percent(share_of(item->ns, span)).text);
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
        order_keys[cause] = -path->by_cause[cause];
    Index *order = sort_order(order_keys, CAUSE_COUNT, sizeof *order_keys);
    for (size_t i = 0; i < CAUSE_COUNT && share_of(path->by_cause[order[i]], span) >= NEGLIGIBLE; i++)
        words_add(&words, "%s %s %s", i ? "," : "; by cause,", causes[order[i]].name,
                  units_percent(share_of(path->by_cause[order[i]], span)).text);
    words_add(&words, ".");
    if (listed)
        text_wrap(screen, STYLE_PLAIN, "  ", words.text);
    free(order);
    free(words.text);
}

static void print_finding(const Screen *screen, const Report *report, const Finding *finding, size_t number,
                          bool name_gpu)
{
    char lead[24];
    snprintf(lead, sizeof lead, "%zu. ", number);
    fputc('\n', screen->file);
    text_wrap(screen, STYLE_BOLD, lead, finding->title);

    Words words = {0};
    if (name_gpu)
        words_add(&words, "GPU %u: ", report->trace->gpus.items[finding->gpu].id);
    char *gain = headline_of_gain(report, finding);
    words_add(&words, "%s", gain);
    free(gain);
    words_add(&words, "; %s, %s, %s", causes[finding->reason.cause].name, units_counted(finding->count, "time").text,
              confidence_name((Confidence)finding->reason.confidence));
    text_wrap(screen, STYLE_WARNING, "   ", words.text);
    free(words.text);
    render_finding_body(screen, report, finding);
}

static void print_findings(const Screen *screen, const Report *report, bool verbose, size_t limit, bool name_gpu)
{
    size_t shown = 0, left = 0, count = 0, guesses = 0;
    for (; count < report->findings.count && !report->findings.items[count].is_warm_up; count++) {
        const Finding *finding = &report->findings.items[count];
        bool explains = !count && finding->ledger_share >= NEGLIGIBLE && finding->reason.cause != CAUSE_TRACER;
        bool is_wanted = verbose || explains || gains_is_worth_reading(finding);
        /* One question is enough, and none if it is for less than a known cure wins. */
        bool is_guess = finding->cure.basis == BASIS_GUESSED;
        if (!verbose && is_guess && count &&
            (guesses || finding->gain_share <= report->findings.gpus[finding->gpu].gain_share))
            limit = (size_t)min_of((int64_t)limit, (int64_t)count);
        guesses += is_guess;
        shown = is_wanted && count < limit ? count + 1 : shown;
        left += is_wanted && count >= limit;
    }
    for (size_t i = 0; i < shown; i++)
        print_finding(screen, report, &report->findings.items[i], i + 1, name_gpu);
    if (left) {
        text_print(screen, STYLE_FAINT, "\n%s more: see %s.", units_count(left).text, verbose ? "--json" : "--verbose");
        fputc('\n', screen->file);
    }
}

/* GPUs with the same note share it. */
static void add_sampling_notes(Words *words, const Report *report)
{
    char *last = NULL;
    bool all_alike = true;
    Words each = {0};
    for (Index i = 0; i < report->trace->gpus.count; i++) {
        if (!selected_has_gpu(report->selected, i))
            continue;
        char *note = use_words_of_sampling(report->trace, i);
        all_alike &= !last || strcmp(note, last) == 0;
        if (*note)
            words_sentence(&each, "GPU %u: %s", report->trace->gpus.items[i].id, note);
        free(last);
        last = note;
    }
    if (each.text)
        words_sentence(words, "%s", all_alike ? last : each.text);
    free(last);
    free(each.text);
}

static void print_notes(const Screen *screen, const Report *report)
{
    Words words = {0};
    const Finding *largest = NULL;
    Index slowest = 0; /* to warm up */
    FOR_EACH (finding, report->findings)
        if (finding->is_warm_up && (!largest || finding->ns > largest->ns))
            largest = finding;
    for (Index i = 0; i < report->trace->gpus.count; i++)
        slowest = report->ledgers[i].warm_up_ns > report->ledgers[slowest].warm_up_ns ? i : slowest;
    Time warm_up = largest ? report->ledgers[slowest].warm_up_ns : 0;
    if (warm_up) {
        const GpuSelected *gpu = &report->selected->gpus[slowest];
        bool shuts_down =
            gpu->steady.end<ARRAY_LAST(gpu->windows)->end, warms_up = gpu->steady.start> gpu->windows.items[0].start;
        words_sentence(&words, "%s took %s",
                       !shuts_down ? "Warm-up"
                       : warms_up  ? "Warm-up and shut-down"
                                   : "Shut-down",
                       units_time(warm_up).text);
        if (ledger_total(report->ledgers[largest->gpu].warm_up[largest->reason.cause]) > warm_up / 2)
            words_add(&words, ", most of it %s", causes[largest->reason.cause].name);
        words_add(&words, ", and %s left out above.", shuts_down && warms_up ? "are" : "is");
        if (warms_up && gpu->has_start_up)
            words_sentence(&words, "The steady part starts at %.6fs.",
                           share_of(gpu->steady.start - report->trace->origin, SECOND));
    }
    bool managed = false;
    FOR_EACH (process, report->trace->processes)
        managed |= process->uses_managed_memory;
    if (managed)
        words_sentence(&words, "The program uses managed memory: time in page faults hides inside its kernels.");
    bool lacks_limits = false;
    for (size_t i = 0; i < report->trace->gpus.count; i++)
        lacks_limits |= selected_has_gpu(report->selected, i) && !report->trace->gpus.items[i].limits.sms;
    if (lacks_limits)
        words_sentence(&words, "The trace lacks the limits of an NVIDIA GPU, so room is not judged.");
    char *blind_spots = notes_of_blind_spots(report->trace);
    if (*blind_spots)
        words_sentence(&words, "%s", blind_spots);
    free(blind_spots);
    add_sampling_notes(&words, report);
    if (report->remedy)
        words_sentence(&words, "%s", report->remedy);
    if (words.text) {
        fputc('\n', screen->file);
        text_wrap(screen, STYLE_FAINT, "", words.text);
    }
    free(words.text);
}

static size_t count_selected_gpus(const Report *report)
{
    size_t count = 0;
    for (size_t i = 0; i < report->trace->gpus.count; i++)
        count += selected_has_gpu(report->selected, i);
    return count;
}

static void print_report(const Screen *screen, const Report *report, bool verbose, size_t most_findings,
                         size_t most_uses)
{
    size_t gpu_count = count_selected_gpus(report), printed = 0;
    render_hangs(screen, &report->hangs, verbose);
    FOR_EACH (stuck, report->stuck) {
        char *text = notes_of_stuck_call(report->trace, stuck);
        text_wrap(screen, STYLE_WARNING, "Stuck: ", text);
        free(text);
        fputc('\n', screen->file);
    }
    if (report->data)
        render_races(screen, report->data, verbose ? VERBOSE_FINDINGS_SHOWN : RACES_SHOWN, verbose);
    if (!gpu_count)
        fputs("No GPU work was recorded.\n", screen->file);
    bool in_full = verbose || gpu_count <= GPUS_IN_FULL;
    for (Index i = 0; i < report->trace->gpus.count; i++) {
        const Ledger *ledger = &report->ledgers[i];
        if (!selected_has_gpu(report->selected, i))
            continue;
        fputs(printed++ ? "\n" : "", screen->file);
        print_heading(screen, report, i);
        fputs(in_full ? "\n" : "", screen->file);
        char *headline = headline_of_gpu(report, i), *slow = in_full ? headline_of_slow_steps(report, i) : NULL;
        text_wrap(screen, STYLE_BOLD, "", headline);
        if (slow)
            text_wrap(screen, STYLE_PLAIN, "", slow);
        free(headline);
        free(slow);
        if (in_full) {
            fputc('\n', screen->file);
            print_ledger(screen, ledger, verbose);
            print_figures(screen, ledger, &report->usage->gpus[i], &report->selected->gpus[i].by_step);
            char *chain = report->flow ? data_chain_text(report->flow, i) : NULL;
            if (chain)
                text_wrap(screen, STYLE_PLAIN, "  ", chain);
            free(chain);
            if (verbose)
                print_critical_path(screen, report->trace, &report->paths->gpus[i]);
            render_uses(screen, report, i, most_uses);
        }
    }
    print_findings(screen, report, verbose, most_findings, gpu_count > 1);
    print_notes(screen, report);
    if (report->flow)
        render_data_notes(screen, report->flow, verbose);
    for (Index i = 0; verbose && i < report->trace->gpus.count; i++)
        if (selected_has_gpu(report->selected, i))
            render_tables(screen, report, i);
}

/* The caller frees it. */
static char *short_report(const Report *report, bool colour, size_t most_findings, size_t most_uses)
{
    char *text = NULL;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    if (!file)
        memory_exhausted();
    print_report(&(Screen){file, colour}, report, false, most_findings, most_uses);
    if (fclose(file) != 0)
        memory_exhausted();
    return text;
}

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

void render_report(const Screen *screen, const Report *report, bool verbose)
{
    if (verbose) {
        print_report(screen, report, true, VERBOSE_FINDINGS_SHOWN, USES_SHOWN);
        return;
    }
    size_t most_findings = FINDINGS_SHOWN - (count_selected_gpus(report) > 1);
    size_t most_uses = report->trace->uses ? USES_SHOWN : 0;
    char *text = short_report(report, screen->colour, most_findings, most_uses);
    while (count_lines(text) > SCREEN_LINES && (most_findings > 1 || most_uses)) {
        free(text);
        *(most_findings > 1 ? &most_findings : &most_uses) -= 1;
        text = short_report(report, screen->colour, most_findings, most_uses);
    }
    fputs(text, screen->file);
    free(text);
}
