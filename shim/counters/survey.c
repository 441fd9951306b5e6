#include "counters/survey.h"

#include "counters/chunk_reader.h"

_Static_assert((int)CCT_WORK_DEVICE < ROW_WIDTH && (int)CCT_DEVICE_UUID < ROW_WIDTH, "a row is too narrow");

/* Zeros unless the row is of work that has times. */
static Span span_of_work(const Row *row)
{
    uint64_t start = row->values[CCT_WORK_START], end = start + row->values[CCT_WORK_DURATION];
    bool is_work = row->table == CCT_KERNEL || row->table == CCT_TRANSFER;
    return is_work && start && end >= start && row->values[CCT_WORK_DEVICE] < MAX_DEVICES ? (Span){start, end}
                                                                                          : (Span){0};
}

static void widen(Span *span, Span by)
{
    span->from = span->from && span->from < by.from ? span->from : by.from;
    span->until = span->until > by.until ? span->until : by.until;
}

/* One that finds no memory is sampled through. */
static void add_pause(Survey *survey, Span pause)
{
    Span *pauses = realloc(survey->pauses, (survey->pause_count + 1) * sizeof *pauses);
    if (pauses) {
        pauses[survey->pause_count++] = pause;
        survey->pauses = pauses;
    }
}

static void note_row(void *context, const Row *row)
{
    Survey *survey = context;
    Span work = span_of_work(row);
    if (work.from)
        widen(&survey->devices[row->values[CCT_WORK_DEVICE]].work, work);
    else if (row->table == CCT_CHUNK)
        memcpy(survey->last_chunk, row->values, sizeof survey->last_chunk);
    else if (row->table == CCT_PROCESS)
        survey->pid = (pid_t)row->values[CCT_PROCESS_PID];
    else if (row->table == CCT_DEVICE && row->values[CCT_DEVICE_ID] < MAX_DEVICES)
        chunk_reader_text(row, CCT_DEVICE_UUID, survey->devices[row->values[CCT_DEVICE_ID]].uuid, UUID_TEXT_SIZE);
    else if (row->table == CCT_PAUSE && row->values[CCT_PAUSE_FROM])
        add_pause(survey, (Span){row->values[CCT_PAUSE_FROM], row->values[CCT_PAUSE_UNTIL]});
    survey->is_finished |= row->table == CCT_END;
    survey->has_counters |= row->table == CCT_COUNTING || row->table == CCT_COUNTER;
}

/* Work that was launched in a window is recorded however late it runs, and so is work that runs into one. */
static void shorten_pauses(void *context, const Row *row)
{
    Survey *survey = context;
    Span work = span_of_work(row);
    size_t low = 0;
    for (size_t high = survey->pause_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (survey->pauses[middle].until > work.from)
            high = middle;
        else
            low = middle + 1;
    }
    for (Span *pause = survey->pauses + low; pause < survey->pauses + survey->pause_count && pause->from < work.until;
         pause++)
        if (work.until < pause->until)
            pause->from = work.until;
        else
            pause->until = work.from > pause->from ? work.from : pause->from;
}

static int compare_spans(const void *left, const void *right)
{
    const Span *a = left, *b = right;
    return (a->from > b->from) - (a->from < b->from);
}

static bool read_chunks(Survey *survey, int file, RowSink *sink)
{
    survey->end = chunk_reader_first(file);
    for (off_t next; survey->end && (next = chunk_reader_end(file, survey->end)); survey->end = next)
        if (!chunk_reader_read(file, survey->end, next, sink, survey))
            return false;
    return survey->end > 0;
}

/* A kill or a full disk leaves the beginning of one chunk. Anything else may hide chunks that a reader can use. */
static bool has_only_a_cut_after(int file, off_t end)
{
    enum {
        BLOCK_SIZE = 4096
    };
    char block[BLOCK_SIZE];
    for (ssize_t size; (size = pread(file, block, sizeof block, end + 1)) >= CCT_MARKER_SIZE;
         end += size - (CCT_MARKER_SIZE - 1))
        if (memmem(block, (size_t)size, CCT_CHUNK_MARKER, CCT_MARKER_SIZE))
            return false;
    return true;
}

bool survey_take(Survey *survey, int file)
{
    *survey = (Survey){0};
    if (!read_chunks(survey, file, note_row) || !has_only_a_cut_after(file, survey->end))
        return false;
    if (!survey->pause_count)
        return true;
    qsort(survey->pauses, survey->pause_count, sizeof *survey->pauses, compare_spans);
    off_t end = survey->end;
    return read_chunks(survey, file, shorten_pauses) && survey->end == end;
}

void survey_free(Survey *survey)
{
    free(survey->pauses);
}

static void note_end(void *is_finished, const Row *row)
{
    *(bool *)is_finished |= row->table == CCT_END || row->table == CCT_COUNTING;
}

bool survey_peek(int file, off_t *seen)
{
    off_t last = 0;
    if (!*seen)
        *seen = chunk_reader_first(file);
    for (off_t next; *seen && (next = chunk_reader_end(file, *seen)); *seen = next)
        last = *seen;
    bool is_finished = false;
    return last && chunk_reader_read(file, last, *seen, note_end, &is_finished) && is_finished;
}
