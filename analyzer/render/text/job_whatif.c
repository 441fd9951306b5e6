/* A job's predictions, as text. */
#include "answer/job_words.h"
#include "render/text/answers.h"

enum {
    CURES_SHOWN = 6
};

void render_job_what_if(const Screen *screen, const JobWhatIf *result)
{
    char *headline = job_what_if_headline(result);
    text_wrap(screen, STYLE_BOLD, "", headline);
    free(headline);
    const JobPrediction *best = result->predictions.items;
    if (best) {
        fputc('\n', screen->file);
        FOR_EACH (assumption, best->assumptions)
            text_wrap(screen, STYLE_PLAIN, assumption == best->assumptions.items ? "Assumes:    " : "            ",
                      *assumption);
    }
    if (best && result->is_ranking) {
        text_print(screen, STYLE_BOLD, "\nEach cure by itself, on every rank that needs it");
        fputc('\n', screen->file);
    }
    for (size_t i = 0; best && result->is_ranking && i < result->predictions.count && i < CURES_SHOWN; i++) {
        char *outcome = job_what_if_outcome(result, &best[i]),
             *line = memory_printf("%s   %s", outcome, best[i].command);
        text_wrap(screen, STYLE_PLAIN, "  ", best[i].title);
        text_wrap(screen, STYLE_WARNING, "      ", line);
        free(outcome);
        free(line);
    }
    if (result->predictions.count > CURES_SHOWN)
        fprintf(screen->file, "  %zu more: see --json.\n", result->predictions.count - CURES_SHOWN);
    const Across *across = &result->job->across;
    char *check = memory_printf("Times above are without tracing, from %s replayed together. Unchanged and traced, "
                                "that gives %s against %s measured (%+.1f%%).",
                                units_counted(result->job->sketches.count, "rank").text,
                                job_words_time(across, (double)across->replayed_step).text,
                                job_words_time(across, (double)across->step).text,
                                100 * share_of(across->replayed_step - across->step, across->step));
    fputc('\n', screen->file);
    text_wrap(screen, STYLE_FAINT, "", check);
    free(check);
}
