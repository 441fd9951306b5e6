#include "read/cctrace/clock_steps.h"

/* The shim may be descheduled between its two readings, for a time slice. Time daemons step by 100 ms or more. */
#define SMALLEST_STEP (10 * MILLISECOND)
/* How long after its time a record may reach the file: a flush of CUPTI and a chunk, with room to spare. */
#define LATEST_RECORD (2 * SECOND)
/* Ten years. Sums of larger steps could overflow. */
#define LARGEST_OFFSET (SECOND * 3600 * 24 * 3650)

enum {
    MAX_DRIFT_ONE_IN = 1000, /* the raw clock, which CUPTI uses under WSL, drifts from the monotonic by half of this */
    MAX_STEPS = 256          /* each new lane passes them all; more than any real run has */
};

enum {
    NO_COLUMN = CCT_MAX_COLUMNS
};

/* Where each table has its times. `lane` is the thread or stream. */
static const struct {
    CctTable table;
    unsigned time, duration, lane;
} timed_columns[] = {
    {CCT_KERNEL, CCT_KERNEL_START, CCT_KERNEL_DURATION, CCT_KERNEL_STREAM},
    {CCT_TRANSFER, CCT_TRANSFER_START, CCT_TRANSFER_DURATION, CCT_TRANSFER_STREAM},
    {CCT_CALL, CCT_CALL_START, CCT_CALL_DURATION, CCT_CALL_THREAD},
    {CCT_OVERHEAD, CCT_OVERHEAD_START, CCT_OVERHEAD_DURATION, CCT_OVERHEAD_THREAD},
    {CCT_RANGE, CCT_RANGE_TIME, NO_COLUMN, CCT_RANGE_THREAD},
    {CCT_FRAME, CCT_FRAME_CALL_START, NO_COLUMN, CCT_FRAME_THREAD},
    {CCT_SCRIPT, CCT_SCRIPT_CALL_START, NO_COLUMN, CCT_SCRIPT_THREAD},
    {CCT_CALLER, CCT_CALLER_CALL_START, NO_COLUMN, CCT_CALLER_THREAD},
    {CCT_SAMPLE, CCT_SAMPLE_START, CCT_SAMPLE_DURATION, CCT_SAMPLE_THREAD},
    {CCT_COUNTER, CCT_COUNTER_START, CCT_COUNTER_DURATION, CCT_COUNTER_DEVICE},
    {CCT_COLLECTIVE, CCT_COLLECTIVE_TIME, NO_COLUMN, CCT_COLLECTIVE_THREAD},
    {CCT_LOSS, CCT_LOSS_FROM, NO_COLUMN, NO_COLUMN},
    {CCT_LOSS, CCT_LOSS_UNTIL, NO_COLUMN, NO_COLUMN},
    {CCT_PAUSE, CCT_PAUSE_FROM, NO_COLUMN, NO_COLUMN},
    {CCT_PAUSE, CCT_PAUSE_UNTIL, NO_COLUMN, NO_COLUMN},
    {CCT_END, CCT_END_TIME, NO_COLUMN, NO_COLUMN},
};

static bool is_a_time(uint64_t stored)
{
    return stored && stored < NEVER;
}

static Time offset_after(const ClockSteps *clock, size_t steps)
{
    return steps ? clock->steps.items[steps - 1].offset : 0;
}

static void note_chunk(ClockSteps *clock, Time wall, Time monotonic)
{
    Time offset = offset_after(clock, clock->steps.count), passed = monotonic - clock->monotonic_time;
    Time size = wall - offset - clock->chunk_time - passed;
    if (clock->monotonic_time && passed >= 0 && llabs(size) > SMALLEST_STEP + passed / MAX_DRIFT_ONE_IN &&
        llabs(offset + size) < LARGEST_OFFSET && clock->steps.count < MAX_STEPS) {
        offset += size;
        ARRAY_ADD(clock->steps, {size, offset, {clock->chunk_time, clock->chunk_time + passed}});
    }
    clock->chunk_time = wall - offset;
    clock->monotonic_time = monotonic;
}

/* Whether a time was read after the lane's next step. Where both sides fit, the lane's order decides. */
static bool is_after_step(const ClockSteps *clock, const ClockLane *lane, Time time)
{
    const ClockStep *step = &clock->steps.items[lane->steps_passed];
    Time if_after = time - step->offset, if_before = if_after + step->size;
    if (if_before > step->window.end)
        return true;
    if (step->size > 0)
        return if_after >= max_of(step->window.start, lane->last);
    return if_before < max_of(step->window.start - LATEST_RECORD, lane->last) && if_after >= step->window.start &&
           if_after <= clock->chunk_time;
}

static Time correct(const ClockSteps *clock, ClockLane *lane, Time time)
{
    while (lane->steps_passed < clock->steps.count && is_after_step(clock, lane, time))
        lane->steps_passed++;
    /* A call that blocked, or a long kernel, comes after later records of its lane. */
    Index passed = lane->steps_passed;
    while (passed && clock->steps.items[passed - 1].size > 0 &&
           time - offset_after(clock, passed) < clock->steps.items[passed - 1].window.start)
        passed--;
    return lane->last = time - offset_after(clock, passed);
}

static ClockLane *lane_of(ClockSteps *clock, size_t kind, uint64_t id)
{
    Index *index = map_slot(&clock->lane_ids, KEY(kind, id));
    if (*index == NONE) {
        *index = (Index)clock->lanes.count;
        ARRAY_ADD(clock->lanes, {0});
    }
    return &clock->lanes.items[*index];
}

static void correct_column(ClockSteps *clock, size_t kind)
{
    uint64_t *row = clock->row;
    unsigned time = timed_columns[kind].time, duration = timed_columns[kind].duration, id = timed_columns[kind].lane;
    if (!is_a_time(row[time]))
        return;
    ClockLane *lane = lane_of(clock, kind, id == NO_COLUMN ? 0 : row[id]);
    Time start = correct(clock, lane, (Time)row[time]);
    /* The clock may have stepped between the two ends. If it went back, the duration has wrapped. */
    if (duration != NO_COLUMN && is_a_time(row[time] + row[duration])) {
        ClockLane ahead = *lane;
        row[duration] = (uint64_t)(correct(clock, &ahead, (Time)(row[time] + row[duration])) - start);
    }
    row[time] = (uint64_t)start;
}

const uint64_t *clock_steps_follow(ClockSteps *clock, CctTable table, const uint64_t *row)
{
    bool is_reading = table == CCT_CHUNK && is_a_time(row[CCT_CHUNK_TIME]) && is_a_time(row[CCT_CHUNK_MONOTONIC_TIME]);
    if (is_reading)
        note_chunk(clock, (Time)row[CCT_CHUNK_TIME], (Time)row[CCT_CHUNK_MONOTONIC_TIME]);
    if (!clock->steps.count)
        return row;
    memcpy(clock->row, row, cct_schema(table)->width * sizeof *row);
    if (is_reading)
        clock->row[CCT_CHUNK_TIME] = (uint64_t)clock->chunk_time;
    for (size_t kind = 0; kind < COUNT_OF(timed_columns); kind++)
        if (timed_columns[kind].table == table)
            correct_column(clock, kind);
    return clock->row;
}

void clock_steps_report(const ClockSteps *clock, Trace *trace, Process *process)
{
    Time largest = 0;
    bool is_unsure = false;
    FOR_EACH (step, clock->steps) {
        largest = llabs(step->size) > llabs(largest) ? step->size : largest;
        Time length = step->window.end - step->window.start;
        if (step->size > length || -step->size > length + LATEST_RECORD)
            continue;
        ARRAY_ADD(process->holes, {step->window.start + min_of(step->size, 0), step->window.end});
        is_unsure = true;
    }
    if (clock->steps.count)
        trace_warn(trace, "%s: the wall clock was set %s while recording, %s%s %s. That is taken out%s",
                   trace_text(trace, process->path), units_counted(clock->steps.count, "time").text,
                   clock->steps.count > 1 ? "by up to " : "", units_time(llabs(largest)).text,
                   largest > 0 ? "forward" : "back", is_unsure ? ", and the time around it is not judged" : "");
}

void clock_steps_free(ClockSteps *clock)
{
    free(clock->steps.items);
    free(clock->lanes.items);
    map_free(&clock->lane_ids);
}
