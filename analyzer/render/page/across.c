/* A job's map of ranks against steps, and its path across ranks. browser/across.js reads it. */
#include "base/sort.h"
#include "render/page/parts.h"

enum {
    MOST_LANES = 12, /* of one step's path: they leave the report below on the first screen */
    FEWEST_LANES = 8 /* ranks that are off the path fill up to this many, to show who waits meanwhile */
};

static const StepCell *cell_of(const Across *across, Index rank, Index step)
{
    return &across->cells[rank * across->steps.count + step];
}

/* From the first rank's start to the last one's end. */
static Interval step_time(const Job *job, Index step)
{
    Interval all = {NEVER, LONG_AGO};
    for (Index rank = 0; rank < job->ranks.count; rank++) {
        Interval time = cell_of(&job->across, rank, step)->time;
        if (time.end > time.start)
            all = (Interval){min_of(all.start, time.start), max_of(all.end, time.end)};
    }
    return all.start < all.end ? all : (Interval){0};
}

/* The ranks that are late in it, then those that hold the path longest, then the first others. */
static void choose_lanes(const Job *job, Index step, Interval time, bool *has_lane)
{
    const Across *across = &job->across;
    int64_t *keys = memory_new(job->ranks.count, sizeof *keys);
    FOR_EACH (leg, across->path)
        keys[leg->rank] -= max_of(0, min_of(leg->time.end, time.end) - max_of(leg->time.start, time.start));
    for (Index rank = 0; rank < job->ranks.count; rank++)
        keys[rank] -= cell_of(across, rank, step)->late_by ? time.end - time.start : 0;
    Index *order = sort_order(keys, job->ranks.count, sizeof *keys);
    for (Index i = 0, lanes = 0; i < job->ranks.count && lanes < (keys[order[i]] ? MOST_LANES : FEWEST_LANES); i++) {
        const StepCell *cell = cell_of(across, order[i], step);
        lanes += has_lane[order[i]] = cell->time.end > cell->time.start;
    }
    free(order);
    free(keys);
}

static void write_row(JsonWriter *writer, bool is_first, const int64_t *values, size_t count)
{
    json_raw(writer, is_first ? "[" : ",[");
    for (size_t i = 0; i < count; i++)
        json_integer(writer, i ? "," : "", values[i]);
    json_raw(writer, "]");
}
#define WRITE_ROW(writer, is_first, ...) \
    write_row(writer, is_first, (const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__})))

static void write_parts(JsonWriter *writer, const Across *across, Index step, Time origin, const bool *has_lane)
{
    size_t written = 0;
    FOR_EACH (meeting, across->meetings)
        for (Index i = meeting->first_part; meeting->step == step && i < meeting->end_part; i++) {
            const MeetingPart *part = &across->parts.items[i], *last = &across->parts.items[meeting->last];
            if (has_lane[part->rank])
                WRITE_ROW(writer, !written++, part->rank, part->time.start - origin, part->time.end - origin,
                          min_of(last->time.start, part->time.end) - origin, last->rank, meeting->kind);
        }
}

/* Each with its OwnKind, or OWN_KINDS while data moves. A leg knows only the sums of its kinds, so they are laid out
 * in the order in which a step mostly has them. */
static void write_path(JsonWriter *writer, const Across *across, Interval shown)
{
    static const OwnKind order[] = {OWN_STALLS, OWN_LAUNCHING, OWN_KERNELS, OWN_KINDS};
    size_t written = 0;
    FOR_EACH (leg, across->path) {
        Time all = leg->own[OWN_STALLS] + leg->own[OWN_LAUNCHING] + leg->own[OWN_KERNELS], start = leg->time.start;
        for (const OwnKind *kind = order; start < leg->time.end; kind++) {
            bool takes_rest = *kind == (leg->meeting == NONE ? OWN_KERNELS : OWN_KINDS);
            Time end = takes_rest
                           ? leg->time.end
                           : start + (Time)(share_of(leg->own[*kind], all) * (double)(leg->time.end - leg->time.start));
            Interval cut = {max_of(start, shown.start), min_of(end, shown.end)};
            if (cut.start < cut.end)
                WRITE_ROW(writer, !written++, leg->rank, cut.start - shown.start, cut.end - shown.start, *kind);
            start = end;
        }
    }
}

/* Its times count from its own start. */
static void write_step(JsonWriter *writer, const Job *job, Index step)
{
    const Across *across = &job->across;
    Interval time = step_time(job, step);
    bool *has_lane = memory_new(job->ranks.count, sizeof *has_lane);
    choose_lanes(job, step, time, has_lane);
    json_integer(writer, step ? ",{\"number\":" : "{\"number\":", across->steps.items[step]);
    json_integer(writer, ",\"ns\":", time.end - time.start);
    json_raw(writer, ",\"cells\":[");
    for (Index rank = 0; rank < job->ranks.count; rank++) {
        const StepCell *cell = cell_of(across, rank, step);
        WRITE_ROW(writer, !rank, cell->time.end - cell->time.start, cell->waiting, cell->late_by);
    }
    json_raw(writer, "],\"lanes\":[");
    for (Index rank = 0, written = 0; rank < job->ranks.count; rank++)
        if (has_lane[rank])
            json_integer(writer, written++ ? "," : "", rank);
    json_raw(writer, "],\"parts\":[");
    write_parts(writer, across, step, time.start, has_lane);
    json_raw(writer, "],\"path\":[");
    write_path(writer, across, time);
    json_raw(writer, "]}");
    free(has_lane);
}

void page_write_across(JsonWriter *writer, const Job *job)
{
    const Across *across = &job->across;
    json_raw(writer, across->has_steps ? "{\"has_steps\":true,\"kinds\":[" : "{\"has_steps\":false,\"kinds\":[");
    for (CctCollectiveKind kind = 0; kind < CCT_COLLECTIVE_KINDS; kind++)
        json_string(writer, kind ? "," : "", kind ? collective_kind_name(kind) : "a collective");
    json_raw(writer, "],\"late\":[");
    FOR_EACH (late, across->late) {
        json_integer(writer, late == across->late.items ? "{\"rank\":" : ",{\"rank\":", late->rank);
        json_string(writer, ",\"text\":", job_text(job, late->text));
        json_raw(writer, "}");
    }
    json_raw(writer, "],\"steps\":[");
    for (Index step = 0; step < across->steps.count; step++)
        write_step(writer, job, step);
    json_raw(writer, "]}");
}
