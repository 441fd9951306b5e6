#include "replay/sample.h"

#include "base/sort.h"

/* Counts of operations. A report replays its sample some thirty times, which at this size costs as much as reading a
 * few hundred thousand kernels. */
enum {
    MOST_WHOLE = 24000,
    EXCERPT_OPS = 14000,
    LEAST_PIECE = 1000, /* so that where a piece is cut matters little */
    MOST_PIECE = 6000,  /* a longer step is cut */
    LEAD_IN = 1100,     /* before a piece: the driver's queue holds about a thousand launches */
    LEAST_PIECES = 3,   /* this and the next count pieces and GPUs */
    MOST_SHARING = 4    /* GPUs that divide the sizes above among them */
};

typedef struct {
    Stretch stretch;
    Time time;
} Piece;

typedef ARRAY(Piece) Pieces;

/* Where only the host's share of the early time is warm-up, the early work counts, as it does in the ledger. */
static bool is_timed(const Selected *selected, Index op)
{
    const Op *own = trace_op(selected->trace, op);
    bool counts = selected->gpus[own->gpu].has_start_up ? selected_is_steady(selected, op) : selected->ops[op];
    return counts && !op_is_migration(selected->trace, own);
}

/* Cuts the steady work into pieces, of whole steps where those are short enough. */
static Pieces cut_into_pieces(const Selected *selected, const Indices *by_issue, const GpuSelected *gpu)
{
    const Trace *trace = selected->trace;
    Pieces pieces = {0};
    Time ended = LONG_AGO, from = 0;
    size_t next_step = 0, last_window = 0;
    bool is_open = false;
    for (Index place = 0; place < by_issue->count; place++) {
        const Op *op = trace_op(trace, by_issue->items[place]);
        bool begins_step = !gpu->steps.all.count;
        for (; next_step < gpu->steps.all.count &&
               gpu->steps.all.items[next_step].issue.start <= step_issue_time(trace, op);
             next_step++)
            begins_step = true;
        if (!is_timed(selected, by_issue->items[place])) {
            is_open = false;
        } else {
            size_t window = (size_t)max_of(1, (int64_t)COUNT_BELOW(gpu->windows, op->start + 1)) - 1;
            Index size = is_open ? place - ARRAY_LAST(pieces)->stretch.first : 0;
            if (!is_open || window > last_window || size >= (begins_step ? LEAST_PIECE : MOST_PIECE)) {
                bool follows = ended >= max_of(gpu->windows.items[window].start, gpu->steady.start);
                ARRAY_ADD(pieces, {{place, place, follows, 1}, 0});
                from = follows ? ended : op->start;
            }
            is_open = true;
            last_window = window;
            ARRAY_LAST(pieces)->stretch.end = place + 1;
            ARRAY_LAST(pieces)->time = max_of(ARRAY_LAST(pieces)->time, op->end - from);
        }
        ended = max_of(ended, op->end);
    }
    return pieces;
}

/* Lines the pieces up by pace, and takes those at even distances in time: so slow steps count by what they cost. */
static void choose_pieces(Pieces *pieces, double budget)
{
    KeyedArray line = {0};
    double total = 0, ops = 0;
    FOR_EACH (piece, *pieces) {
        Index size = piece->stretch.end - piece->stretch.first;
        ARRAY_ADD(line, {piece->time / size, (Index)line.count});
        total += (double)piece->time;
        ops += size;
    }
    SORT(line, NULL);
    size_t wanted = (size_t)greater(LEAST_PIECES, budget / (ops / greater(1, (double)line.count) + LEAD_IN)), taken = 0;
    double stride = total / (double)wanted, passed = 0;
    for (size_t i = 0; line.count > wanted && i < line.count; i++) {
        Piece *piece = &pieces->items[line.items[i].index];
        passed += (double)piece->time;
        piece->stretch.weight = 0;
        for (; taken < wanted && ((double)taken + 0.5) * stride < passed; taken++)
            piece->stretch.weight += stride / (double)piece->time;
    }
    free(line.items);
}

static Intervals host_times_of(const Trace *trace, const Indices *by_issue, const Pieces *pieces)
{
    Intervals times = {0};
    FOR_EACH (piece, *pieces) {
        Interval time = {NEVER, LONG_AGO};
        if (piece->stretch.weight <= 0)
            continue;
        for (int64_t place = max_of(0, (int64_t)piece->stretch.first - LEAD_IN); place < piece->stretch.end; place++) {
            Time issued = step_issue_time(trace, trace_op(trace, by_issue->items[place]));
            time = (Interval){min_of(time.start, issued), max_of(time.end, issued)};
        }
        ARRAY_ADD(times, time);
    }
    sort_and_merge(&times);
    return times;
}

/* Keeps the calls that began in `times`, and their work. Returns where each operation went, or NONE. */
static Index *take_excerpt(Sample *sample, const Trace *whole, const Roles *roles, const Intervals *times)
{
    Trace *trace = &sample->trace;
    trace->ops = (__typeof__(trace->ops)){0};
    trace->calls = (__typeof__(trace->calls)){0};
    trace->gpus = (__typeof__(trace->gpus)){0};
    KeyedArray runs = {0}; /* the first call of each, and its place in the excerpt */
    ARRAY(uint16_t) kept_roles = {0};
    Intervals kept_calls = {0};
    FOR_EACH (time, *times) {
        size_t first = COUNT_BELOW(whole->calls, time->start), end = COUNT_BELOW(whole->calls, time->end + 1);
        ARRAY_ADD(runs, {(int64_t)first, (Index)trace->calls.count});
        ARRAY_ADD(kept_calls, {(Time)first, (Time)end});
        for (size_t i = first; i < end; i++) {
            ARRAY_ADD(trace->calls, whole->calls.items[i]);
            ARRAY_ADD(kept_roles, roles->of_call[i]);
        }
    }
    sample->roles.of_call = kept_roles.items;
    Index *places = memory_new_indices(whole->ops.count);
    size_t run = 0; /* how many begin at or before the operation's call */
    FOR_EACH (gpu, whole->gpus) {
        ARRAY_ADD(trace->gpus, *gpu);
        ARRAY_LAST(trace->gpus)->first_op = (Index)trace->ops.count;
        for (Index i = gpu->first_op; i < gpu->end_op; i++) {
            Op op = whole->ops.items[i];
            bool is_in_last_run =
                (!run || runs.items[run - 1].key <= op.call) && (run == runs.count || op.call < runs.items[run].key);
            run = op.call == NONE ? 0 : is_in_last_run ? run : COUNT_BELOW(runs, (int64_t)op.call + 1);
            if (op.call == NONE ? !intervals_touch(times, op.start, op.start)
                                : !run || op.call >= kept_calls.items[run - 1].end)
                continue;
            op.call = run ? runs.items[run - 1].index + op.call - (Index)runs.items[run - 1].key : NONE;
            places[i] = (Index)trace->ops.count;
            ARRAY_ADD(trace->ops, op);
        }
        ARRAY_LAST(trace->gpus)->end_op = (Index)trace->ops.count;
    }
    free(runs.items);
    free(kept_calls.items);
    return places;
}

/* `places` is NULL for a whole trace. */
static void keep_stretches(Sample *sample, const Indices *by_issue, const Pieces *pieces, const Index *places)
{
    Index place = 0;
    FOR_EACH (piece, *pieces) {
        if (piece->stretch.weight <= 0)
            continue;
        for (; place < piece->stretch.end; place++)
            if (!places || places[by_issue->items[place]] != NONE)
                ARRAY_ADD(sample->by_issue, places ? places[by_issue->items[place]] : by_issue->items[place]);
        Index end = (Index)sample->by_issue.count, first = end - (piece->stretch.end - piece->stretch.first);
        ARRAY_ADD(sample->stretches, {first, end, piece->stretch.follows && first, piece->stretch.weight});
    }
}

/* Takes `places`. */
static void keep_places(Sample *sample, const Selected *selected, Index *places)
{
    const Trace *trace = selected->trace;
    sample->is_selected = memory_new(sample->trace.ops.count, sizeof(bool));
    for (Index i = 0; i < trace->ops.count; i++)
        if (selected->ops[i] && (!places || places[i] != NONE))
            sample->is_selected[places ? places[i] : i] = true;
    sample->places = places;
    sample->origins = places ? memory_new(sample->trace.ops.count, sizeof(Index)) : NULL;
    for (Index i = 0; places && i < trace->ops.count; i++)
        if (places[i] != NONE)
            sample->origins[places[i]] = i;
}

Sample *sample_of_times(const Selected *selected, const Roles *roles, Index gpu, const Intervals *times)
{
    Sample *sample = memory_new(1, sizeof *sample);
    *sample = (Sample){.trace = *selected->trace, .gpu = gpu, .roles = *roles};
    keep_places(sample, selected, take_excerpt(sample, selected->trace, roles, times));
    return sample;
}

Sample *sample_new(const Schedule *schedule, const Selected *selected, const Roles *roles, Index gpu, bool wants_all)
{
    const Trace *trace = schedule->trace;
    const Indices *by_issue = &schedule->gpus[gpu].by_issue;
    size_t sharing = 0;
    FOR_EACH (each, trace->gpus)
        sharing += each->end_op > each->first_op && sharing < MOST_SHARING;
    Sample *sample = memory_new(1, sizeof *sample);
    *sample = (Sample){.trace = *trace,
                       .is_whole = wants_all || trace->ops.count * sharing <= MOST_WHOLE,
                       .gpu = gpu,
                       .roles = *roles};
    Pieces pieces = cut_into_pieces(selected, by_issue, &selected->gpus[gpu]);
    Index *places = NULL;
    if (!sample->is_whole) {
        choose_pieces(&pieces, EXCERPT_OPS / (double)sharing * (double)by_issue->count / (double)trace->ops.count);
        Intervals times = host_times_of(trace, by_issue, &pieces);
        places = take_excerpt(sample, trace, roles, &times);
        free(times.items);
    }
    keep_stretches(sample, by_issue, &pieces, places);
    keep_places(sample, selected, places);
    free(pieces.items);
    return sample;
}

void sample_free(Sample *sample)
{
    void *excerpt[] = {sample->trace.ops.items, sample->trace.calls.items, sample->trace.gpus.items,
                       sample->roles.of_call};
    for (size_t i = 0; !sample->is_whole && i < COUNT_OF(excerpt); i++)
        free(excerpt[i]);
    free(sample->origins);
    free(sample->places);
    free(sample->is_selected);
    free(sample->by_issue.items);
    free(sample->stretches.items);
    free(sample);
}

Interval *sample_time_stretches(const Sample *sample, const Interval *times)
{
    Interval *result = memory_new(sample->stretches.count, sizeof *result), *next = result;
    Time ended = LONG_AGO;
    Index place = 0;
    FOR_EACH (stretch, sample->stretches) {
        for (; place < stretch->first; place++)
            ended = max_of(ended, times[sample->by_issue.items[place]].end);
        Time before = ended, first_start = NEVER;
        for (; place < stretch->end; place++) {
            first_start = min_of(first_start, times[sample->by_issue.items[place]].start);
            ended = max_of(ended, times[sample->by_issue.items[place]].end);
        }
        *next++ = (Interval){stretch->follows ? before : max_of(before, first_start), ended};
    }
    return result;
}

Time sample_steady_time(const Sample *sample, const Interval *times)
{
    Interval *stretches = sample_time_stretches(sample, times);
    double total = 0;
    for (size_t i = 0; i < sample->stretches.count; i++)
        total += sample->stretches.items[i].weight * (double)(stretches[i].end - stretches[i].start);
    free(stretches);
    return (Time)lesser(total, (double)NEVER);
}

Time sample_span(const Sample *sample, const Interval *times)
{
    Interval all = {NEVER, LONG_AGO};
    for (Index i = 0; i < sample->trace.ops.count; i++)
        if (sample->is_selected[i])
            all = (Interval){min_of(all.start, times[i].start), max_of(all.end, times[i].end)};
    return max_of(0, all.end - all.start);
}
