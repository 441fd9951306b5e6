/* What a data run shows, as text. */
#include "answer/data.h"
#include "render/text/answers.h"

enum {
    ALONE_SHOWN = 5, /* of each kind, on the screen of a data run by itself */
    VERBOSE_SHOWN = 50
};

/* Frees `text`. */
static void print_taken(const Screen *screen, Style style, const char *lead, char *text)
{
    text_wrap(screen, style, lead, text);
    free(text);
}

static void print_rest(const Screen *screen, size_t count, size_t most)
{
    if (count > most) {
        text_print(screen, STYLE_FAINT, "%s more: see %s.", units_count(count - most).text,
                   most > ALONE_SHOWN ? "--json" : "--verbose");
        fputc('\n', screen->file);
    }
}

void render_races(const Screen *screen, const DataRun *run, size_t most, bool with_possible)
{
    size_t count = with_possible ? run->races.count : run->races.sure;
    for (size_t i = 0; i < count && i < most; i++) {
        const Race *race = &run->races.items[i];
        char *title = data_race_title(run, race), *advice = data_race_advice(run, race);
        print_taken(screen, race->doubt ? STYLE_PLAIN : STYLE_WARNING,
                    race->doubt ? "Possible race: " : "Race: ", memory_printf("%s %s", title, advice));
        free(title);
        free(advice);
    }
    print_rest(screen, count, most);
    fputs(count ? "\n" : "", screen->file);
}

static void print_needless(const Screen *screen, const DataRun *run, size_t most)
{
    size_t count = 0;
    FOR_EACH (wait, run->waits)
        if (data_wait_is_needless(wait) && count++ < most)
            print_taken(screen, STYLE_PLAIN, "Needless: ", data_wait_text(run, wait));
    FOR_EACH (repeat, run->repeats.groups)
        if (count++ < most)
            print_taken(screen, STYLE_PLAIN, "Needless: ", data_repeat_text(run, repeat));
    print_rest(screen, count, most);
}

void render_data_notes(const Screen *screen, const Flow *flow, bool verbose)
{
    const DataRun *run = flow->run;
    size_t needless = run->repeats.groups.count, possible = run->races.count - run->races.sure;
    FOR_EACH (wait, run->waits)
        needless += data_wait_is_needless(wait);
    Words words = {0};
    char *coverage = data_coverage(run);
    words_add(&words, "%s%s", run->races.count ? "" : "No race was found. ", coverage);
    if (!verbose && (needless || possible)) {
        words_sentence(&words, "--verbose lists");
        if (possible)
            words_add(&words, " %s%s", units_counted(possible, "possible race").text, needless ? " and" : "");
        if (needless)
            words_add(&words, " %s with a needless wait or upload", units_counted(needless, "place").text);
        words_add(&words, ".");
    }
    fputc('\n', screen->file);
    print_taken(screen, STYLE_FAINT, "", words_take(&words));
    free(coverage);
    if (verbose)
        print_needless(screen, run, VERBOSE_SHOWN);
}

void render_data_run(const Screen *screen, const DataRun *run, bool verbose)
{
    size_t most = verbose ? VERBOSE_SHOWN : ALONE_SHOWN;
    char *coverage = data_coverage(run);
    const char *none = run->races.count ? "No sure race was found" : "No race was found";
    print_taken(
        screen, STYLE_BOLD, "",
        memory_printf("%s. %s", run->races.sure ? units_counted(run->races.sure, "race").text : none, coverage));
    free(coverage);
    fputc('\n', screen->file);
    render_races(screen, run, most, true);
    print_needless(screen, run, most);
    FOR_EACH (wait, run->waits)
        if (verbose && wait->kind == DATA_WAIT_HOST && wait->worth != WORTH_UNKNOWN && wait->orders_work)
            print_taken(screen, STYLE_PLAIN, "Host: ", data_wait_text(run, wait));
    text_wrap(screen, STYLE_FAINT, "",
              "A data run's times mean nothing. For gains and a schedule, name a timed run before it.");
}

void render_data_story(const Screen *screen, const DataRun *run, const Flow *flow, Index op, Index other)
{
    print_taken(screen, STYLE_BOLD, "Data: ",
                other != NONE ? data_pair_text(run, flow, op, other)
                : flow        ? data_needs_text(flow->trace, &flow->needs, op)
                              : data_needs_text(run->trace, &run->needs, op));
}
