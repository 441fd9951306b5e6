/* The tables that a timeline's columns refer to, and the table of kernels. */
#include "answer/why.h"
#include "base/words.h"
#include "findings/use_words.h"
#include "measure/kernel_table.h"
#include "render/page/parts.h"
#include "render/text/text.h"

/* The page puts each operation's own names and times between the marks. No name holds a control character. */
#define TERM(name) "\x01" name "\x01"

enum {
    MOST_FRAMES = 50000,  /* of the whole page: several times what a large model's step has */
    FEWEST_FRAMES = 5000, /* of one timeline */
    LONGEST_NAME = 400    /* bytes, of a frame's function or file: three lines on the screen */
};

static cJSON *append_to(PageLegend *legend, const char *table)
{
    return tree_append(cJSON_GetObjectItemCaseSensitive(legend->tree, table));
}

static void add_footprint(cJSON *entry, const Footprint *footprint)
{
    if (!footprint_is_known(footprint)) {
        cJSON_AddNullToObject(entry, "footprint");
        return;
    }
    cJSON *object = cJSON_AddObjectToObject(entry, "footprint"), *held = cJSON_AddObjectToObject(object, "held");
    cJSON_AddNumberToObject(object, "occupancy", footprint->occupancy.fraction);
    cJSON_AddNumberToObject(object, "waves", footprint->occupancy.waves);
    tree_add_integer(object, "sms", footprint->sms_covered);
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        cJSON_AddNumberToObject(held, resource_name(resource), footprint->held[resource]);
}

static void add_share(cJSON *shares, const char *label, double share)
{
    if (share < 0)
        return;
    cJSON *pair = cJSON_CreateArray();
    cJSON_AddItemToArray(pair, cJSON_CreateString(label));
    cJSON_AddItemToArray(pair, cJSON_CreateNumber(share));
    cJSON_AddItemToArray(shares, pair);
}

static void add_use(cJSON *entry, const Trace *trace, Index op)
{
    char *phrase = use_words_phrase(trace, op);
    const KernelUse *use = *phrase ? trace_use(trace, op) : NULL;
    cJSON *object = *phrase ? cJSON_AddObjectToObject(entry, "use") : NULL;
    if (object) {
        tree_add_text(object, "phrase", phrase);
        tree_add_text(object, "source", use ? use_source(use) : NULL);
        cJSON *shares = cJSON_AddArrayToObject(object, "shares");
        for (UseKind kind = USE_SMS; use && kind <= USE_WARPS; kind++)
            add_share(shares, use_label(kind), use->shares[kind]);
        for (Unit unit = 0; use && unit < UNIT_COUNT; unit++)
            add_share(shares, unit_label(unit), use_share(use, unit));
    }
    free(phrase);
}

Index legend_signature(PageLegend *legend, Index index)
{
    const Trace *trace = legend->report->trace;
    const Op *op = trace_op(legend->report->trace, index);
    if (legend->signatures[op->signature] != NONE)
        return legend->signatures[op->signature];
    const Signature *signature = op_signature(trace, op);
    bool has_shape = shape_blocks(&signature->shape) != 0;
    cJSON *entry = append_to(legend, "signatures");
    cJSON_AddStringToObject(entry, "name", op_name(trace, op));
    cJSON_AddStringToObject(entry, "full_name", trace_text(trace, signature->name));
    cJSON_AddBoolToObject(entry, "computes", op_computes(trace, op));
    tree_add_text(entry, "size", op_computes(trace, op) ? NULL : units_bytes(signature->bytes).text);
    tree_add_text(entry, "grid", has_shape ? text_dimensions(signature->shape.grid).text : NULL);
    tree_add_text(entry, "block", has_shape ? text_dimensions(signature->shape.block).text : NULL);
    tree_add_known(entry, "registers", has_shape, signature->shape.registers);
    tree_add_known(entry, "shared", has_shape, (int64_t)shape_shared(&signature->shape));
    add_footprint(entry, trace_footprint(legend->report->trace, index));
    add_use(entry, trace, index);
    return legend->signatures[op->signature] = legend->signature_count++;
}

Index legend_story(PageLegend *legend, Index op)
{
    static const StoryTerms terms = {TERM("call"),    TERM("thread"), TERM("issued"),       TERM("ordered"),
                                     TERM("blocker"), TERM("blamed"), TERM("order_blocker")};
    StoryPattern pattern = story_pattern(legend->report, op);
    Index *number = map_slot(&legend->stories, &pattern, sizeof pattern);
    if (*number != NONE)
        return *number;
    const Reason *reason = &legend->report->schedule->verdicts[op].reason;
    cJSON *entry = append_to(legend, "stories");
    tree_add_integer(entry, "cause", reason->cause);
    tree_add_text(entry, "detail", reason_detail(legend->report->trace, reason));
    tree_add_text(entry, "confidence", confidence_name((Confidence)reason->confidence));
    tree_add_text(entry, "full", reason->detail == DETAIL_RESOURCES ? resource_set_name(reason->resources) : NULL);
    cJSON *gates = cJSON_AddObjectToObject(entry, "gates");
    if (legend->with_gates) {
        Story story = {0};
        story_tell_gates(&story, legend->report, op, &terms);
        tree_add_text(gates, "host", story.host);
        tree_add_text(gates, "order", story.order);
        tree_add_text(gates, "queue", story.queue);
        tree_add_text(gates, "room", story.room);
        story_free(&story);
    }
    return *number = legend->story_count++;
}

Index legend_stream(PageLegend *legend, Index index)
{
    const Trace *trace = legend->report->trace;
    Op op = *trace_op(legend->report->trace, index);
    op.stream = op_user_stream(trace, &op);
    op.node = 0;
    Index *number = map_slot(&legend->streams, KEY(op.stream));
    if (*number == NONE) {
        tree_add_text(append_to(legend, "streams"), "name", trace_stream_name(trace, &op).text);
        *number = legend->stream_count++;
    }
    return *number;
}

Index legend_thread(PageLegend *legend, Index index)
{
    Index *number = map_slot(&legend->threads, KEY(index));
    if (*number == NONE) {
        const Thread *thread = &legend->report->trace->threads.items[index];
        cJSON *entry = append_to(legend, "threads");
        tree_add_integer(entry, "id", thread->id);
        tree_add_text(entry, "name", trace_text(legend->report->trace, thread->name));
        *number = legend->thread_count++;
    }
    return *number;
}

static Index add_text(PageLegend *legend, Text text)
{
    Index *number = map_slot(&legend->texts, KEY(text));
    if (*number == NONE) {
        char *cut = memory_printf("%.*s", WORDS_CUT(trace_text(legend->report->trace, text), LONGEST_NAME));
        cJSON_AddItemToArray(cJSON_GetObjectItemCaseSensitive(legend->tree, "texts"), cJSON_CreateString(cut));
        free(cut);
        *number = legend->text_count++;
    }
    return *number;
}

int64_t legend_frame(PageLegend *legend, Index innermost)
{
    const StackFrame *frames = legend->report->trace->frames.items;
    cJSON *table = cJSON_GetObjectItemCaseSensitive(legend->tree, "frames");
    for (Index i = innermost; i != NONE && legend->frames[i] == NONE; i = frames[i].parent) {
        legend->frames[i] = legend->frame_count++;
        Index parent = frames[i].parent; /* if it is new, it comes next */
        const int64_t values[] = {
            parent == NONE ? -1
                           : (int64_t)(legend->frames[parent] == NONE ? legend->frame_count : legend->frames[parent]),
            add_text(legend, frames[i].function), add_text(legend, frames[i].file), frames[i].line, frames[i].is_users};
        cJSON *row = cJSON_CreateArray();
        for (size_t j = 0; j < COUNT_OF(values); j++)
            cJSON_AddItemToArray(row, tree_integer(values[j]));
        cJSON_AddItemToArray(table, row);
    }
    return innermost == NONE ? -1 : (int64_t)legend->frames[innermost];
}

Index legend_label(PageLegend *legend, Text name, Index index)
{
    const Trace *trace = legend->report->trace;
    Site site = index == NONE ? (Site){0} : trace->sites.items[index];
    if (site.stack && legend->frames[site.stack - 1] == NONE && legend->frame_count >= legend->most_frames)
        site.stack = 0;
    Index *number = map_slot(&legend->labels, KEY(name, site.function, site.file, site.line, site.via, site.stack));
    if (*number == NONE) {
        cJSON *entry = append_to(legend, "labels");
        cJSON_AddStringToObject(entry, "name", trace_text(trace, name));
        render_site(entry, trace, index);
        tree_add_integer(entry, "stack", legend_frame(legend, site.stack - 1));
        *number = legend->label_count++;
    }
    return *number;
}

PageLegend legend_new(const Report *report, const PageExtent *extent, bool with_gates)
{
    static const char *const tables[] = {"signatures", "stories", "streams", "threads", "labels",
                                         "kernels",    "cases",   "frames",  "texts"};
    PageLegend legend = {.report = report,
                         .tree = tree_new(),
                         .with_gates = with_gates,
                         .frames = memory_new_indices(report->trace->frames.count),
                         .most_frames = extent_part(extent, MOST_FRAMES, FEWEST_FRAMES),
                         .signatures = memory_new_indices(report->trace->signatures.count)};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        cJSON_AddArrayToObject(legend.tree, tables[i]);
    KernelTable rows = kernel_table_new(report->schedule, report->selected, &report->trace->gpus.items[extent->gpu]);
    FOR_EACH (row, rows) {
        cJSON *entry = append_to(&legend, "kernels");
        tree_add_integer(entry, "signature", legend_signature(&legend, row->example));
        tree_add_integer(entry, "launches", (int64_t)row->launches);
        tree_add_integer(entry, "ns", -row->negated_time);
        tree_add_integer(entry, "cause", kernel_row_usual_cause(row));
    }
    free(rows.items);
    return legend;
}

void legend_write(PageLegend *legend, JsonWriter *writer)
{
    tree_write_open(writer, legend->tree);
    json_raw(writer, "}");
    Map *maps[] = {&legend->stories, &legend->streams, &legend->labels, &legend->threads, &legend->texts};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    free(legend->signatures);
    free(legend->frames);
}
