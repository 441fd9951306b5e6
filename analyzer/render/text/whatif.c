/* Predictions, as text. */
#include "base/words.h"

#include "render/text/answers.h"

enum {
    CURES_SHOWN = 6
};

static void print_ranking(const Screen *screen, const WhatIf *result)
{
    text_print(screen, STYLE_BOLD, "\nThe cure of each finding, by itself");
    fputc('\n', screen->file);
    for (size_t i = 0; i < result->predictions.count && i < CURES_SHOWN; i++) {
        const Prediction *prediction = &result->predictions.items[i];
        char *outcome = what_if_outcome(result, prediction),
             *line = memory_printf("%s   %s", outcome, prediction->command);
        text_wrap(screen, STYLE_PLAIN, "  ", prediction->findings[0]->title);
        text_wrap(screen, STYLE_WARNING, "      ", line);
        free(outcome);
        free(line);
    }
    if (result->predictions.count > CURES_SHOWN)
        fprintf(screen->file, "  %zu more: see --json.\n", result->predictions.count - CURES_SHOWN);
}

void render_what_if(const Screen *screen, const WhatIf *result)
{
    char *headline = what_if_headline(result);
    text_wrap(screen, STYLE_BOLD, "", headline);
    free(headline);
    const Prediction *best = result->predictions.items;
    if (best) {
        fputc('\n', screen->file);
        text_wrap(screen, STYLE_PLAIN, "Next limit: ", best->next_limit);
        FOR_EACH (assumption, best->assumptions)
            text_wrap(screen, STYLE_PLAIN, assumption == best->assumptions.items ? "Assumes:    " : "            ",
                      *assumption);
    }
    Timetable table = result->is_ranking ? (Timetable){0} : timetable_of(result);
    if (table.flow)
        render_timetable(screen, &table);
    free(table.actions.items);
    if (best && result->is_ranking)
        print_ranking(screen, result);
    char *check = memory_printf(
        "Times above are without tracing%s. Unchanged and traced, the whole run replays in %s against %s measured "
        "(%+.1f%%), with %s of unexplained waits carried over, and something copied from the trace for %s of the "
        "operations.",
        result->is_sampled ? ", from typical stretches" : "", units_time(result->replayed).text,
        units_time(result->measured).text, 100 * share_of(result->replayed - result->measured, result->measured),
        units_time(result->carried).text, units_percent(share_of((Time)result->corrected, (Time)result->ops)).text);
    fputc('\n', screen->file);
    text_wrap(screen, STYLE_FAINT, "", check);
    free(check);
}
