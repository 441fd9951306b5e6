/* What a report and a story both show of a finding. */
#include "base/words.h"
#include "render/text/answers.h"

static void add_other_places(Words *words, const Trace *trace, const Finding *finding, const Site *main)
{
    const Index sites[] = {finding->second.title_form ? finding->second.site : NONE, finding->other_sites[0],
                           finding->other_sites[1]};
    const Site *listed[COUNT_OF(sites) + 1] = {main};
    size_t count = 1;
    for (size_t i = 0; i < COUNT_OF(sites); i++) {
        const Site *site = sites[i] == NONE ? main : &trace->sites.items[sites[i]];
        bool is_new = site->line > 0;
        for (size_t other = 0; other < count; other++)
            is_new &= site->file != listed[other]->file || site->line != listed[other]->line;
        if (is_new) {
            words_add(words, "%s%s:%u", count > 1 ? ", " : "; also from ", basename(trace_text(trace, site->file)),
                      site->line);
            listed[count++] = site;
        }
    }
}

static void add_place(Words *words, const Trace *trace, const Finding *finding)
{
    const Site *site = finding->site == NONE ? &(Site){0} : &trace->sites.items[finding->site];
    bool is_ours = !op_process(trace, &trace->ops.items[finding->waiter])->other_tracer;
    const char *via = trace_text(trace, site->via);
    if (site->file) {
        words_sentence(words, "%s %s",
                       !finding->stall                  ? "Called from"
                       : finding->stall->holder != NONE ? "The holder is at"
                                                        : "At",
                       basename(trace_text(trace, site->file)));
        if (site->line)
            words_add(words, ":%u", site->line);
        if (site->function)
            words_add(words, " in %s", trace_text(trace, site->function));
        words_add(words, "%s%s", *via ? ", through " : "", via);
        add_other_places(words, trace, finding, site);
        words_add(words, ".");
    } else if (*via) {
        words_sentence(words, "Called by %s.", via);
        if (!finding->range && strstr(via, "aten::") && is_ours)
            words_sentence(words, "Run it under torch.autograd.profiler.emit_nvtx() to see where.");
    }
    if (finding->range)
        words_sentence(words, "%s %s \"%.*s\".", finding->is_mixed ? "This case is in" : "In",
                       is_ours ? "NVTX range" : "range", WORDS_CUT(trace_text(trace, finding->range), 60));
}

void render_finding_body(const Screen *screen, const Report *report, const Finding *finding)
{
    render_picture(screen, report, finding);
    Words words = {0};
    add_place(&words, report->trace, finding);
    if (*finding->evidence)
        words_sentence(&words, "%s", finding->evidence);
    char *text = words_take(&words);
    text_wrap(screen, STYLE_PLAIN, "   ", text);
    free(text);
    text_wrap(screen, STYLE_GOOD,
              finding->cure.basis == BASIS_GUESSED ? "   Question: " : "   Change: ", finding->advice);
}
