/* What the page's renderers share. analyzer/render/page/browser/parts.js and recording.js read what they write. */
#ifndef RENDER_PAGE_PARTS_H
#define RENDER_PAGE_PARTS_H

#include "render/json/json.h"

/* A part is deflated and in base64, so nothing from a trace ever meets the HTML parser. */
typedef struct PagePart PagePart;
PagePart *part_open(JsonWriter *page, const char *kind);
JsonWriter *part_writer(PagePart *part);
void part_close(PagePart *part);

/* Zigzag varints. Zeroed, a column is empty. */
typedef ARRAY(char) Column;
void column_add(Column *column, int64_t value);

/* Writes its size and its bytes, and frees them. */
void column_write(Column *column, JsonWriter *writer);

/* Stretches of time, each with a value. A start is counted from the end before it. */
typedef struct {
    Column gaps, lengths, values;
    int64_t end;
} SpanColumns;

void spans_add(SpanColumns *spans, int64_t start, int64_t end, int64_t value);
void spans_write(SpanColumns *spans, JsonWriter *writer);

/* How much of one GPU's timeline a page holds. */
typedef struct {
    Index gpu;
    Interval shown;
    Time tick;            /* times are rounded down to this */
    Time bin;             /* outside `cases`, the ledger and the counters are means over this long; or 0 */
    Time least_span;      /* shorter ranges, and shorter calls that launch nothing, are left out */
    Intervals cases;      /* around the start and the findings' examples, and `whole` */
    Intervals whole;      /* the typical and the slow step, of which nothing is left out */
    bool only_cases;      /* operations and calls outside them are left out */
    double share_of_page; /* by its operations */
    char *note;           /* what was summarised, or NULL */
} PageExtent;

/* `page_ops` is the number of operations that the whole page is asked to hold. */
PageExtent extent_choose(const Report *report, Index gpu, size_t page_ops);
bool extent_holds(const PageExtent *extent, Time start, Time end);
void extent_free(PageExtent *extent);

/* Its part of a limit for the whole page. */
static inline size_t extent_part(const PageExtent *extent, size_t of_page, size_t least)
{
    return (size_t)greater((double)of_page * extent->share_of_page, (double)least);
}

static inline int64_t extent_ticks(const PageExtent *extent, Time time)
{
    return (time - extent->shown.start) / extent->tick;
}

/* In thousandths: kernels running, the share of SMs covered, and then each cause's share of the ledger. */
void page_write_series(JsonWriter *writer, const Report *report, const PageExtent *extent, bool with_ledger);

/* What rows of operations refer to by number. Each function adds an entry to `tree` for what it has not met. */
typedef struct {
    const Report *report;
    cJSON *tree;
    bool with_gates;
    Map stories, streams, labels, threads, texts;
    Index *frames, frame_count, text_count;
    size_t most_frames; /* past it, labels get no new stacks */
    Index *signatures, story_count, stream_count, label_count, thread_count, signature_count;
} PageLegend;

PageLegend legend_new(const Report *report, const PageExtent *extent, bool with_gates);
Index legend_signature(PageLegend *legend, Index op);
Index legend_story(PageLegend *legend, Index op);
Index legend_stream(PageLegend *legend, Index op);
Index legend_thread(PageLegend *legend, Index thread);
Index legend_label(PageLegend *legend, Text name, Index site);

/* With its callers. -1 for NONE. */
int64_t legend_frame(PageLegend *legend, Index frame);

/* Writes the tree, and frees everything. */
void legend_write(PageLegend *legend, JsonWriter *writer);

/* The samples of the processes that `has_work_here` marks; the longest, if they are too many. */
void page_write_samples(JsonWriter *writer, PageLegend *legend, const PageExtent *extent, const bool *has_work_here);

/* In thousandths: the time that was sampled, and then each row that it adds to the legend as "measured". */
void page_write_measured(JsonWriter *writer, PageLegend *legend, const PageExtent *extent);

/* The data edges among `ops`, whose `rows` are given for all operations. Empty without a data run. */
void page_write_conflicts(JsonWriter *writer, PageLegend *legend, const Indices *ops, const Index *rows);

/* Adds "flame" and "states" to the legend. */
void page_add_flame(PageLegend *legend, const PageExtent *extent);

/* Of a job whose ranks are matched. */
void page_write_across(JsonWriter *writer, const Job *job);

/* Adds two parts: "columns", and their "legend". */
void page_add_timeline(JsonWriter *page, const Report *report, const PageExtent *extent, bool is_predicted);

#endif
