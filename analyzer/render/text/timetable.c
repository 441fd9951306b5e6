/* A schedule, as the calls of one step. */
#include "answer/timetable.h"
#include "base/words.h"
#include "render/text/answers.h"

enum {
    ROWS_SHOWN = 60, /* this and the next two: what fits a long screen. The JSON has all */
    PLACE_COLUMNS = 24,
    NAME_COLUMNS = 44
};

static Figure stream_of(const Timetable *table, const Action *action)
{
    const Trace *trace = table->flow->trace;
    Op op = *trace_op(trace, action->op);
    op.stream = op_user_stream(trace, &op);
    op.node = 0;
    Figure name = trace_stream_name(trace, &op);
    if (action->side)
        snprintf(name.text, sizeof name.text, "new stream %u", action->side);
    return name;
}

static Figure place_of(const Timetable *table, Index op)
{
    const Trace *trace;
    Index index = flow_site(table->flow, op, &trace);
    const Site *site = site_has_place(trace, index) ? &trace->sites.items[index] : NULL;
    Figure place = {""};
    if (site && site->line)
        snprintf(place.text, sizeof place.text, "%.*s:%u",
                 WORDS_CUT(basename(trace_text(trace, site->file)), PLACE_COLUMNS - 7), site->line);
    else if (site)
        snprintf(place.text, sizeof place.text, "%.*s",
                 WORDS_CUT(trace_text(trace, site->function), PLACE_COLUMNS - 1));
    return place;
}

/* Launches in a row from one line onto one stream share a row. */
static bool shares_row(const Timetable *table, const Action *first, const Action *next)
{
    const Trace *trace = table->flow->trace;
    if (first->kind != ACTION_LAUNCH || next->kind != ACTION_LAUNCH)
        return false;
    Figure place = place_of(table, first->op);
    return !strcmp(stream_of(table, first).text, stream_of(table, next).text) &&
           !strcmp(place.text, place_of(table, next->op).text) &&
           (*place.text || !strcmp(trace_op_name(trace, first->op), trace_op_name(trace, next->op)));
}

static void print_row(const Screen *screen, const Timetable *table, const Action *action, size_t count)
{
    const Trace *trace = table->flow->trace;
    if (action->kind != ACTION_LAUNCH) {
        fprintf(screen->file, "  %-16s%-*s", stream_of(table, action).text, PLACE_COLUMNS, "");
        text_print(screen, STYLE_WARNING, "%s event %u", action->kind == ACTION_WAIT ? "wait for" : "record",
                   action->event);
    } else {
        fprintf(screen->file, "  %-16s%-*s%.*s", stream_of(table, action).text, PLACE_COLUMNS,
                place_of(table, action->op).text, WORDS_CUT(trace_op_name(trace, action->op), NAME_COLUMNS));
        if (count > 1)
            fprintf(screen->file, " and %zu more", count - 1);
    }
    fputc('\n', screen->file);
}

void render_timetable(const Screen *screen, const Timetable *table)
{
    fputc('\n', screen->file);
    if (!table->sides || !table->wins) {
        text_wrap(screen, STYLE_PLAIN, "Schedule:   ",
                  table->sides ? "it wins nothing, and is only in --json." : "the data leaves nothing to move.");
        return;
    }
    text_print(screen, STYLE_BOLD, "The schedule of %s: %s, non-blocking, and %s, untimed",
               table->chain->step ? "a step" : "the run", units_counted(table->sides, "new stream").text,
               units_counted(table->events, "event").text);
    fputc('\n', screen->file);
    size_t done = 0;
    for (size_t rows = 0, count; done < table->actions.count && rows < ROWS_SHOWN; rows++, done += count) {
        const Action *action = &table->actions.items[done];
        for (count = 1; done + count < table->actions.count && shares_row(table, action, action + count);)
            count++;
        print_row(screen, table, action, count);
    }
    if (done < table->actions.count)
        fprintf(screen->file, "  %s more: see --json.\n", units_count(table->actions.count - done).text);
    bool is_in_graph = false;
    FOR_EACH (action, table->actions)
        is_in_graph |= action->side && trace_op(table->flow->trace, action->op)->node;
    if (is_in_graph)
        text_wrap(screen, STYLE_PLAIN, "  ", "For a graph's work, make these calls in its capture.");
    if (table->has_reuse)
        text_wrap(
            screen, STYLE_PLAIN, "  ",
            "It ignores conflicts that come only from reused memory or a stream's workspace, so each stream needs "
            "its own. PyTorch sees to that; call record_stream on a tensor that another stream uses.");
}
