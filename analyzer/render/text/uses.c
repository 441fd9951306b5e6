/* What the kernels use, by the hardware counters: the longest few for the screen, and the table of --verbose. */
#include "findings/use_words.h"
#include "measure/kernel_table.h"
#include "render/text/answers.h"

enum {
    NAME_COLUMNS = 40, /* a whole short name, with its tag */
    TABLE_ROWS = 60    /* as the table of shapes has */
};

void render_uses(const Screen *screen, const Report *report, Index gpu, size_t most_rows)
{
    const Trace *trace = report->trace;
    Counted counted = counted_measure(report->selected, gpu);
    if (!counted.kernel_time || !most_rows)
        return;
    KernelTable rows = kernel_table_new(report->schedule, report->selected, &trace->gpus.items[gpu]);
    Time all = 0;
    FOR_EACH (row, rows)
        time_add(&all, -row->negated_time);
    fputc('\n', screen->file);
    text_print(screen, STYLE_BOLD, "%-*s%6s  by hardware counters, every %s", NAME_COLUMNS + 2,
               rows.count > most_rows ? "What the longest kernels use" : "What the kernels use", "time",
               units_time(counted.interval).text);
    fputc('\n', screen->file);
    for (size_t i = 0; i < rows.count && i < most_rows; i++) {
        char *phrase = use_words_phrase(trace, rows.items[i].example);
        fprintf(screen->file, "  %-*.*s%6s  %s\n", NAME_COLUMNS,
                WORDS_CUT(trace_op_name(trace, rows.items[i].example), NAME_COLUMNS),
                units_percent(share_of(-rows.items[i].negated_time, all)).text, phrase);
        free(phrase);
    }
    free(rows.items);
}

static void print_share(const Screen *screen, double share)
{
    if (share < 0)
        fprintf(screen->file, " %6s", "-");
    else
        fprintf(screen->file, " %5.0f%%", 100 * share);
}

static void print_row(const Screen *screen, const Trace *trace, const KernelRow *row)
{
    const KernelUse *use = trace_use(trace, row->example);
    fprintf(screen->file, "  %-40s %8s", trace_op_name(trace, row->example), units_time(-row->negated_time).text);
    for (UseKind kind = USE_SMS; kind <= USE_WARPS; kind++)
        print_share(screen, use ? use->shares[kind] : -1);
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        print_share(screen, use ? use_share(use, unit) : -1);
    char *phrase = use_words_phrase(trace, row->example);
    fprintf(screen->file, "  %s\n", phrase);
    free(phrase);
}

void render_use_table(const Screen *screen, const Report *report, Index gpu)
{
    const Trace *trace = report->trace;
    if (!counted_measure(report->selected, gpu).kernel_time)
        return;
    KernelTable rows = kernel_table_new(report->schedule, report->selected, &trace->gpus.items[gpu]);
    fputc('\n', screen->file);
    text_print(screen, STYLE_BOLD,
               "What they use alone, of the GPU's peak (measured, or solved for from samples that kernels share)");
    fprintf(screen->file, "\n  %-40s %8s %6s %6s", "name", "time", "SMs", "warps");
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        fprintf(screen->file, " %6s", unit_label(unit));
    fputc('\n', screen->file);
    for (size_t i = 0; i < rows.count && i < TABLE_ROWS; i++)
        print_row(screen, trace, &rows.items[i]);
    free(rows.items);
}
