#include "render/page/page.h"

#include "render/page/parts.h"

/* The assembler reads the files, from the root of the source tree. */
#define FILE_OF(name) ".incbin \"analyzer/render/page/browser/" name "\"\n"
#define EMBED(symbol, files)                                                        \
    __asm__(".pushsection .rodata\n" #symbol ":\n" files ".byte 0\n.popsection\n"); \
    extern const char symbol[] __attribute__((visibility("hidden")))

EMBED(page_markup, FILE_OF("page.html"));
EMBED(page_style, FILE_OF("page.css"));
// clang-format off
EMBED(page_script, FILE_OF("text.js") FILE_OF("parts.js") FILE_OF("spans.js") FILE_OF("recording.js")
      FILE_OF("palette.js") FILE_OF("painter.js") FILE_OF("measured.js") FILE_OF("camera.js") FILE_OF("steps.js") FILE_OF("timeline.js") FILE_OF("details.js")
      FILE_OF("conflicts.js") FILE_OF("stacks.js") FILE_OF("flame.js") FILE_OF("summary.js") FILE_OF("tables.js") FILE_OF("across.js") FILE_OF("stage.js") FILE_OF("main.js"));
// clang-format on

#define STYLE_MARK "<!-- style -->"
#define PARTS_MARK "<!-- parts and script -->"

#define ADD_PART(writer, kind, render, ...)       \
    do {                                          \
        PagePart *part = part_open(writer, kind); \
        render(part_writer(part), __VA_ARGS__);   \
        part_close(part);                         \
    } while (0)

static void write_causes(JsonWriter *writer, const CauseInfo *all)
{
    static const char *const gates[] = {"none", "host", "order", "queue", "room"};
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++) {
        json_string(writer, cause ? ",{\"name\":" : "[{\"name\":", all[cause].name);
        json_string(writer, ",\"meaning\":", all[cause].meaning);
        json_string(writer, ",\"family\":",
                    cause == CAUSE_CONCURRENT    ? "good"
                    : cause == CAUSE_UNEXPLAINED ? "unknown"
                    : cause >= CAUSE_CONTENTION  ? "room"
                                                 : gates[all[cause].gate]);
        json_raw(writer, "}");
    }
    json_raw(writer, "]");
}

static void page_begin(JsonWriter *writer)
{
    const char *style = strstr(page_markup, STYLE_MARK), *body = style + strlen(STYLE_MARK);
    json_bytes(writer, page_markup, (size_t)(style - page_markup));
    json_raw(writer, "<style>\n");
    json_raw(writer, page_style);
    json_raw(writer, "</style>");
    json_bytes(writer, body, (size_t)(strstr(body, PARTS_MARK) - body));
    ADD_PART(writer, "causes", write_causes, causes);
}

void page_end(JsonWriter *writer)
{
    json_raw(writer, "<script>\n\"use strict\";\n");
    json_raw(writer, page_script);
    json_raw(writer, "</script>");
    json_raw(writer, strstr(page_markup, PARTS_MARK) + strlen(PARTS_MARK));
}

static void add_report(JsonWriter *writer, const Report *report, size_t of_how_many, bool is_predicted)
{
    size_t selected = 0;
    for (Index gpu = 0; gpu < report->trace->gpus.count; gpu++)
        for (Index i = report->trace->gpus.items[gpu].first_op; i < report->trace->gpus.items[gpu].end_op; i++)
            selected += report->selected->ops[i];
    ADD_PART(writer, "report", render_report_json, report, false);
    for (Index gpu = 0; gpu < report->trace->gpus.count; gpu++) {
        if (!selected_has_gpu(report->selected, gpu))
            continue;
        PageExtent extent = extent_choose(report, gpu, selected * of_how_many);
        page_add_timeline(writer, report, &extent, is_predicted);
        extent_free(&extent);
    }
}

void page_add_report(JsonWriter *writer, const Report *report, size_t of_how_many)
{
    add_report(writer, report, of_how_many, false);
}

void page_begin_job(JsonWriter *writer, const Job *job)
{
    page_begin(writer);
    ADD_PART(writer, "job", render_job_json, job);
    if (job->across.is_matched && job->across.steps.count)
        ADD_PART(writer, "across", page_write_across, job);
}

void page_of_report(JsonWriter *writer, const Report *report)
{
    page_begin(writer);
    add_report(writer, report, 1, false);
    page_end(writer);
}

void page_of_comparison(JsonWriter *writer, const Comparison *comparison)
{
    page_begin(writer);
    ADD_PART(writer, "diff", render_comparison_json, comparison);
    for (int side = 0; side < SIDES; side++)
        add_report(writer, comparison->sides[side], SIDES, false);
    page_end(writer);
}

static void write_outcomes(JsonWriter *writer, const WhatIf *result)
{
    json_raw(writer, "[");
    FOR_EACH (prediction, result->predictions) {
        char *outcome = what_if_outcome(result, prediction);
        json_string(writer, prediction == result->predictions.items ? "" : ",", outcome);
        free(outcome);
    }
    json_raw(writer, "]");
}

void page_of_what_if(JsonWriter *writer, const WhatIf *result, const Report *predicted)
{
    page_begin(writer);
    ADD_PART(writer, "whatif", render_what_if_json, result);
    ADD_PART(writer, "outcomes", write_outcomes, result);
    add_report(writer, result->report, SIDES, false);
    add_report(writer, predicted, SIDES, true);
    page_end(writer);
}
