#include "answer/headline.h"

#include "base/sort.h"
#include "base/words.h"
#include "findings/use_words.h"
#include "findings/wording.h"
#include "job/lone_rank.h"

#define MOSTLY_FULL 0.5 /* of the time */

typedef struct {
    const Finding *guess, *small_work, *contention;
    double best_share; /* that any cure wins, guessed or not */
    bool is_partitioned;
} Highlights;

static Highlights find_highlights(const Report *report, Index gpu)
{
    Highlights best = {0};
    FOR_EACH (finding, report->findings) {
        if (finding->gpu != gpu || finding->is_warm_up)
            continue;
        bool is_notable = finding->ledger_share >= WORTH_A_CHANGE && !finding->is_in_headline;
        best.best_share = greater(best.best_share, finding->gain_share);
        if (!best.guess && finding->cure.basis == BASIS_GUESSED && finding->gain_share >= WORTH_A_CHANGE)
            best.guess = finding;
        if (!best.small_work && is_notable && finding->delays_small_work)
            best.small_work = finding;
        if (!best.contention && is_notable && finding->reason.cause == CAUSE_CONTENTION)
            best.contention = finding;
    }
    const Gpu *own = &report->trace->gpus.items[gpu];
    Time in_partitions = 0, all = 0;
    for (Index i = own->first_op; i < own->end_op; i++) {
        const Op *op = trace_op(report->trace, i);
        Time duration = op->is_kernel && report->selected->ops[i] ? op->end - op->start : 0;
        time_add(&all, duration);
        time_add(&in_partitions, trace_footprint(report->trace, i)->is_in_partition ? duration : 0);
    }
    best.is_partitioned = 2 * in_partitions > all;
    return best;
}

char *headline_of_limit(const Trace *trace, const Limit *limit)
{
    static const char *const names[LIMIT_COUNT] = {"the kernels", "the bus", "the host", "communication"};
    if (limit->kind == LIMIT_HOST)
        return memory_printf("the host (%s of the critical path, most of it %s)", units_percent(limit->share).text,
                             causes[limit->cause].name);
    if (limit->kind == LIMIT_KERNELS && limit->longest)
        return memory_printf("the kernels (%s is %s of the critical path)", trace_text(trace, limit->longest),
                             units_percent(limit->longest_share).text);
    return memory_printf("%s (%s of the critical path)", names[limit->kind], units_percent(limit->share).text);
}

/* The cures of the headline, and then what those need that are not sure. */
static void add_cures(Words *words, const Report *report, Index gpu)
{
    size_t count = 0, written = 0;
    FOR_EACH (finding, report->findings)
        count += finding->gpu == gpu && finding->is_in_headline;
    const char *stated = NULL;
    Words conditions = {0};
    FOR_EACH (finding, report->findings) {
        if (finding->gpu != gpu || !finding->is_in_headline)
            continue;
        char *phrase = wording_phrase(report->trace, finding), *condition = wording_condition(report->trace, finding);
        words_add(words, "%s%s",
                  !written                              ? " if "
                  : written + 1 < count                 ? ", "
                  : count > 2 || finding->cure.kinds[1] ? ", and "
                                                        : " and ",
                  phrase);
        written++;
        const char *form = cure_kinds[finding->cure.kinds[0]].condition;
        if (finding->cure.basis == BASIS_DECLARED && (!stated || form != stated)) {
            words_add(&conditions, "%s%s", conditions.text ? " and " : ", provided that ", condition);
            stated = form;
        }
        free(phrase);
        free(condition);
    }
    words_add(words, "%s.", conditions.text ? conditions.text : "");
    free(conditions.text);
}

static void add_gain(Words *words, const Report *report, Index gpu, Yardstick yardstick)
{
    const Prospect *prospect = &report->findings.gpus[gpu];
    words_sentence(words, "It would take %s (%s less)",
                   units_time((Time)((double)yardstick.time * (1 - prospect->gain_share))).text,
                   units_percent(prospect->gain_share).text);
    add_cures(words, report, gpu);
    char *limit = headline_of_limit(report->trace, &prospect->limit);
    words_sentence(words, "The limit is then %s.", limit);
    free(limit);
}

static void add_no_gain(Words *words, const Report *report, Index gpu, const Highlights *best)
{
    const Ledger *ledger = &report->ledgers[gpu];
    const Concurrency *figures = &report->usage->gpus[gpu];
    const Prospect *prospect = &report->findings.gpus[gpu];
    Time span = ledger->steady_ns;
    bool is_full = share_of(ledger_steady(ledger, CAUSE_COUNT, STATE_FULL), span) >= MOSTLY_FULL && !best->small_work &&
                   share_of(ledger_steady(ledger, CAUSE_COUNT, STATE_COPYING), span) < WORTH_A_CHANGE &&
                   share_of(figures->communicating - figures->communication_overlap, figures->span) < WORTH_A_CHANGE;
    if (!prospect->is_replayed) {
        words_sentence(words, "No gain can be predicted: the records contradict each other on what came first.");
    } else if (best->guess) {
        words_sentence(words, "No change is known to win %s; finding %td asks whether one could.",
                       units_percent(WORTH_A_CHANGE).text, best->guess - report->findings.items + 1);
    } else if (is_full) {
        words_sentence(words, "%s is full: more streams will not help.",
                       best->is_partitioned ? "The green context's partition" : "The GPU");
    } else if (ledger_bus_is_full(ledger)) {
        words_sentence(words, "The bus is full: more streams will not help.");
    } else if (share_of(ledger_steady(ledger, CAUSE_UNEXPLAINED, STATE_COUNT), span) < MOSTLY_FULL) {
        char *limit = headline_of_limit(report->trace, &prospect->limit);
        words_sentence(words, "No change that ccshim can predict wins %s. The limit is %s.",
                       units_percent(WORTH_A_CHANGE).text, limit);
        free(limit);
    }
}

/* What the counters show of the limit that no change lifts. */
static void add_measured_limit(Words *words, const Report *report, Index gpu)
{
    const Prospect *prospect = &report->findings.gpus[gpu];
    Counted counted = counted_measure(report->selected, gpu);
    bool is_bus = ledger_bus_is_full(&report->ledgers[gpu]) || prospect->limit.kind == LIMIT_BUS;
    if (!prospect->is_replayed ||
        (!is_bus && (prospect->limit.kind != LIMIT_KERNELS || prospect->gain_share >= WORTH_A_CHANGE)))
        return;
    char *text = is_bus ? use_words_of_bus(&counted) : use_words_of_gpu(&counted);
    if (*text)
        words_sentence(words, "%s", text);
    free(text);
}

static void add_wait_for_ranks(Words *words, const Report *report, Index gpu, Yardstick yardstick)
{
    LoneWait wait = lone_wait_measure(report->selected, gpu);
    Time span = report->ledgers[gpu].steady_ns;
    double share = lesser(1, share_of(wait.waiting, span));
    if (report->is_beside_job || share_of(wait.exposed, span) < WORTH_A_CHANGE)
        return;
    if (share >= WORTH_A_CHANGE)
        words_sentence(words, "It waits %s %s%s (%s) for other ranks, to judge by its quickest collectives.",
                       wait.has_sizes ? "about" : "up to", units_time((Time)(share * (double)yardstick.time)).text,
                       yardstick.is_step ? " a step" : "", units_percent(share).text);
    words_sentence(words, "To see who waits for whom, %s.",
                   report->trace->has_several_workers ? "give this report's --json to ccshim merge"
                                                      : "report a folder with every rank's trace");
}

char *headline_of_gpu(const Report *report, Index gpu)
{
    const Ledger *ledger = &report->ledgers[gpu];
    const Prospect *prospect = &report->findings.gpus[gpu];
    Yardstick yardstick = report_yardstick(report, gpu);
    Time span = ledger->steady_ns;
    Figure time = units_time(yardstick.time),
           overlap = units_percent(share_of(ledger_steady(ledger, CAUSE_CONCURRENT, STATE_COUNT), span));
    const char *untraced = prospect->tracer_share >= WORTH_A_WORD ? " without tracing" : "";
    Words words = {0};
    if (yardstick.is_step)
        words_sentence(&words, "A step takes %s%s%s.", time.text, yardstick.is_mean ? " on average" : "", untraced);
    else
        words_sentence(&words, "Kernels overlapped for %s of the time. The run takes %s%s%s.", overlap.text, time.text,
                       ledger->warm_up_ns ? " after warm-up" : "",
                       *untraced && ledger->warm_up_ns ? ", without tracing" : untraced);
    if (report->is_predicted)
        return words_take(&words);
    Highlights best = find_highlights(report, gpu);
    if (prospect->gain_share >= WORTH_A_CHANGE)
        add_gain(&words, report, gpu, yardstick);
    else
        add_no_gain(&words, report, gpu, &best);
    add_measured_limit(&words, report, gpu);
    add_wait_for_ranks(&words, report, gpu, yardstick);
    if (best.small_work)
        words_sentence(&words, "Small work (%s) waits behind larger work, and can start sooner.",
                       trace_op_name(report->trace, best.small_work->waiter));
    if (share_of(ledger_steady(ledger, CAUSE_TIME_SLICE, STATE_COUNT), span) >= WORTH_A_CHANGE)
        words_sentence(&words, "Contexts take turns on this GPU, and only seem to overlap.");
    if (best.contention)
        words_sentence(&words, "Kernels slow each other down, so the overlap wins less than it seems.");
    double unexplained = share_of(ledger_steady(ledger, CAUSE_UNEXPLAINED, STATE_COUNT), span);
    if (unexplained >= WORTH_A_WORD)
        words_sentence(&words, "%s is unexplained%s.", units_percent(unexplained).text,
                       report->trace->lacks_work ? ": work is missing from the trace" : "");
    return words_take(&words);
}

/* The time that the host was held, by cause, while a step was issued and run. `longest` gets each cause's longest. */
static void sum_host(const GpuSchedule *gpu, const Step *step, int sign, Time totals[CAUSE_COUNT],
                     const HostStretch *longest[CAUSE_COUNT])
{
    size_t first = COUNT_BELOW(gpu->host, step->time.start);
    if (!gpu->host.count)
        return;
    for (const HostStretch *stretch = gpu->host.items + first - (first > 0);
         stretch < gpu->host.items + gpu->host.count && stretch->start < step->time.end; stretch++) {
        Cause cause = (Cause)stretch->reason.cause;
        Time length = min_of(stretch->end, step->time.end) - max_of(stretch->start, step->time.start);
        if (length <= 0 || causes[cause].orders_data) /* a wait only mirrors the GPU's work */
            continue;
        totals[cause] += sign * length;
        if (sign > 0 &&
            (!longest[cause] || stretch->end - stretch->start > longest[cause]->end - longest[cause]->start))
            longest[cause] = stretch;
    }
}

static void add_difference(Words *words, const Report *report, Index gpu)
{
    const Trace *trace = report->trace;
    const GpuSelected *selected = &report->selected->gpus[gpu];
    const StepFigures *figures = &selected->by_step;
    const Step *slow = &selected->steps.all.items[figures->slow],
               *typical = &selected->steps.all.items[figures->typical];
    Time totals[CAUSE_COUNT] = {0}, extra = step_duration(slow) - step_duration(typical),
         more_work = slow->work - typical->work;
    const HostStretch *longest[CAUSE_COUNT] = {0};
    sum_host(&report->schedule->gpus[gpu], slow, 1, totals, longest);
    sum_host(&report->schedule->gpus[gpu], typical, -1, totals, longest);
    Cause most = CAUSE_NONE;
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
        most = totals[cause] > totals[most] ? cause : most;
    words_sentence(words, "Step %u", figures->slow + 1);
    if (most != CAUSE_NONE && totals[most] > more_work && 4 * totals[most] > extra) {
        Index call = longest[most]->reason.call;
        words_add(words, " has %s more of %s", units_time(totals[most]).text, causes[most].name);
        if (call != NONE)
            words_add(words, " (%s)", trace_text(trace, trace->calls.items[call].name));
        if (figures->slow_adds_is_new)
            words_add(words, ", and adds %s", trace_text(trace, figures->slow_adds));
    } else if (figures->slow_adds && (4 * more_work > extra || slow->ops > typical->ops)) {
        words_add(words, " has %s more GPU work in %s operations against %s; %s %s",
                  units_time(max_of(0, more_work)).text, units_count(slow->ops).text, units_count(typical->ops).text,
                  figures->slow_adds_is_new ? "it adds" : "most of it is", trace_text(trace, figures->slow_adds));
    } else {
        words_add(words, " has the same work, issued more slowly");
    }
    words_add(words, ": see --step %u.", figures->slow + 1);
}

char *headline_of_slow_steps(const Report *report, Index gpu)
{
    const GpuSelected *selected = &report->selected->gpus[gpu];
    const StepFigures *figures = &selected->by_step;
    if (!figures->slow_count ||
        (!figures->slow_every && share_of(figures->mean - figures->median, figures->mean) < WORTH_A_WORD))
        return NULL;
    Words words = {0};
    words_add(&words, "%s of %s %s slow", units_count(figures->slow_count).text,
              units_counted(figures->count, "step").text, figures->slow_count == 1 ? "is" : "are");
    if (figures->slow_every)
        words_add(&words, ", one in every %u", figures->slow_every);
    words_add(&words, ": %s against %s, as recorded.",
              units_time(step_duration(&selected->steps.all.items[figures->slow])).text,
              units_time(figures->median).text);
    add_difference(&words, report, gpu);
    return words_take(&words);
}

char *headline_of_gain(const Report *report, const Finding *finding)
{
    if (!finding->gain) {
        bool has_cure =
            cure_kinds[finding->cure.kinds[0]].names[0] || finding->reason.detail == DETAIL_EXPOSED_COMMUNICATION;
        return memory_printf(finding->delays_small_work        ? "it can start sooner"
                             : has_cure && !finding->is_priced ? "gain not predicted"
                                                               : "no gain");
    }
    Yardstick yardstick = report_yardstick(report, finding->gpu);
    Words words = {0};
    words_add(&words, "%s %s%s (%s)", finding->cure.basis == BASIS_GUESSED ? "could win" : "wins",
              units_time((Time)(finding->gain_share * (double)yardstick.time)).text, yardstick.is_step ? " a step" : "",
              units_percent(finding->gain_share).text);
    if (finding->cure.basis == BASIS_GUESSED) {
        words_add(&words, ", a guess");
    } else if (finding->cure.basis == BASIS_PROVED) {
        words_add(&words, ", proved for this run");
    } else if (finding->cure.basis == BASIS_DECLARED) {
        char *condition = wording_condition(report->trace, finding);
        words_add(&words, " if %s", condition);
        free(condition);
        if (finding->sure_gain_share >= WORTH_A_WORD)
            words_add(&words, ", and %s if not", units_percent(finding->sure_gain_share).text);
    }
    return words_take(&words);
}
