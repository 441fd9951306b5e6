#include "counters/append.h"

#include "core/say.h"
#include "counters/survey.h"
#include "write/encoder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>

enum {
    RESERVE = 1 << 11, /* bytes kept free under a size cap, for framing and the COUNTING rows */
    AWAIT_PERIOD_US = 20000,
    AWAIT_TRIES = 500, /* 10 s, besides the time in which the other writes */
};

typedef struct {
    uint64_t covered; /* nanoseconds of the recorded time that no sample is missing from */
    uint64_t recorded, last_start, interval;
    uint32_t processes;
} Tally;

typedef struct {
    const Survey *survey;
    Encoder *encoder;
    int file, error;
    uint64_t end, size_cap;
    bool is_full;
} Appender;

/* The clocks repeat those of the trace's last chunk, so that no reader sees a step or a later end. */
static void write_chunk(Appender *appender)
{
    const uint64_t *last = appender->survey->last_chunk;
    size_t size = 0;
    const uint8_t *bytes =
        encoder_close_chunk(appender->encoder, last[CCT_CHUNK_TIME], last[CCT_CHUNK_MONOTONIC_TIME], &size);
    if (!appender->error)
        appender->error = !bytes ? ENOMEM : appender->end + size > appender->size_cap ? EFBIG : 0;
    while (size && !appender->error) {
        ssize_t written = pwrite(appender->file, bytes, size, (off_t)appender->end);
        if (written <= 0) {
            appender->error = written ? errno : ENOSPC;
            return;
        }
        appender->end += (uint64_t)written;
        bytes += written;
        size -= (size_t)written;
    }
}

/* Rows are counted as if they did not compress, so that every chunk fits. */
static bool has_room(Appender *appender)
{
    size_t pending = encoder_pending(appender->encoder);
    if (appender->is_full || appender->error)
        return false;
    if (pending && (pending >= ENCODER_CHUNK_SIZE || appender->end + pending + RESERVE > appender->size_cap)) {
        write_chunk(appender);
        pending = 0;
    }
    appender->is_full = appender->end + pending + RESERVE > appender->size_cap;
    return !appender->is_full;
}

static void add_reading(Appender *appender, uint64_t device, const Reading *reading, Tally *tally)
{
    uint64_t row[CCT_COUNTER_WIDTH] = {reading->start, reading->duration, device};
    memcpy(row + CCT_COUNTER_SMS, reading->values, sizeof reading->values);
    encoder_add(appender->encoder, CCT_COUNTER, row);
    tally->last_start = reading->start;
    tally->interval = reading->duration;
    tally->processes = reading->processes > tally->processes ? reading->processes : tally->processes;
}

static void add_span(Appender *appender, uint64_t device, Feed *feed, Span span, Tally *tally)
{
    tally->recorded += span.until - span.from;
    for (Readings readings; span.from < span.until;) {
        spool_read(&feed->spool, span.from, &readings);
        if (!readings.count)
            return;
        for (const Reading *next = readings.items; next < readings.items + readings.count; next++) {
            if (next->start >= span.until || span.from >= span.until || !has_room(appender))
                return;
            if (next->start > tally->last_start) /* one can reach across a pause */
                add_reading(appender, device, next, tally);
            uint64_t until = reading_end(next) < span.until ? reading_end(next) : span.until;
            tally->covered += until - (next->start > span.from ? next->start : span.from);
            span.from = until;
        }
    }
}

static Tally add_readings(Appender *appender, uint64_t device, Feed *feed)
{
    const Survey *survey = appender->survey;
    Span left = survey->devices[device].work;
    Tally tally = {.interval = feed->interval};
    feed_await(feed, left.until);
    for (size_t i = 0; i < survey->pause_count && survey->pauses[i].from < left.until; i++) {
        Span pause = survey->pauses[i];
        if (pause.from > left.from)
            add_span(appender, device, feed, (Span){left.from, pause.from}, &tally);
        left.from = pause.until > left.from ? pause.until : left.from;
    }
    if (left.from < left.until)
        add_span(appender, device, feed, left, &tally);
    return tally;
}

static Feed *feed_of(Feeds *feeds, const char *uuid)
{
    for (Feed *feed = feeds->items; *uuid && feed < feeds->items + feeds->count; feed++)
        if (strcmp(feed->uuid, uuid) == 0)
            return feed;
    return NULL;
}

static void add_device(Appender *appender, uint64_t device, Feeds *feeds, const char *path)
{
    uint64_t row[CCT_COUNTING_WIDTH] = {device};
    Feed *feed = feed_of(feeds, appender->survey->devices[device].uuid);
    Tally tally = feed ? add_readings(appender, device, feed) : (Tally){0};
    if (!feeds->count) {
        row[CCT_COUNTING_REFUSAL] = row_text(feeds->refusal.text);
    } else if (!feed) {
        const char *hidden = "ccshim itself could not see this GPU. Widen its CUDA_VISIBLE_DEVICES.";
        row[CCT_COUNTING_REFUSAL] = row_text(hidden);
        say("no counters for GPU %" PRIu64 " of %s: %s", device, path, hidden);
    } else if (!tally.covered && feed->state == FEED_REFUSED) {
        row[CCT_COUNTING_REFUSAL] = row_text(feed->refusal.text);
    } else {
        row[CCT_COUNTING_LOST] = (tally.recorded - tally.covered + tally.interval / 2) / tally.interval;
        row[CCT_COUNTING_OTHERS] = tally.processes ? tally.processes - 1 : 0;
    }
    encoder_add(appender->encoder, CCT_COUNTING, row);
}

/* Returns 0 or an errno. The part of a chunk that a kill left goes first, or a reader would take it for damage. */
static int add_devices(const Survey *survey, int file, const char *path, Feeds *feeds, uint64_t size_cap)
{
    Appender appender = {survey, encoder_new(), file, 0, (uint64_t)survey->end, size_cap, false};
    if (!appender.encoder)
        return ENOMEM;
    encoder_resume(appender.encoder, survey->last_chunk[CCT_CHUNK_SEQUENCE] + 1);
    appender.error = ftruncate(file, survey->end) == 0 ? 0 : errno;
    for (uint64_t device = 0; device < MAX_DEVICES; device++)
        if (survey->devices[device].work.from)
            add_device(&appender, device, feeds, path);
    if (encoder_pending(appender.encoder))
        write_chunk(&appender);
    encoder_free(appender.encoder);
    if (appender.error && ftruncate(file, survey->end) != 0)
        return errno;
    if (appender.is_full && !appender.error)
        say("%s has reached --max-size, and lacks its later counters.", path);
    return appender.error;
}

static bool is_alive(pid_t pid)
{
    char path[sizeof "/proc/4294967295/exe"];
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    /* A zombie has no program. */
    return pid > 0 && kill(pid, 0) == 0 && (readlink(path, (char[1]){0}, 1) >= 0 || errno != ENOENT);
}

/* A lease is granted only while nobody has the file open for writing. Not every file system has them. */
static bool is_being_written(int file, pid_t writer)
{
    if (fcntl(file, F_SETLEASE, F_WRLCK) != 0)
        return is_alive(writer);
    fcntl(file, F_SETLEASE, F_UNLCK);
    return false;
}

static bool has_grown(int file, const Survey *survey)
{
    off_t seen = survey->end;
    survey_peek(file, &seen);
    return seen != survey->end;
}

void append_counters(const char *path, Feeds *feeds, uint64_t size_cap)
{
    int file = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC), error = file < 0 ? errno : 0;
    if (file >= 0) {
        flock(file, LOCK_EX); /* another sampler may serve it too, or wait for us */
        Survey survey;
        bool is_sound = survey_take(&survey, file);
        if (!survey.is_finished && (is_being_written(file, survey.pid) || (is_sound && has_grown(file, &survey))))
            say("no counters in %s: its process still runs. Have the program wait for it.", path);
        else if (!is_sound)
            say("no counters in %s: it is damaged, and is left as it is.", path);
        else if (!survey.has_counters)
            error = add_devices(&survey, file, path, feeds, size_cap);
        survey_free(&survey);
        close(file);
    }
    if (error && error != ENOENT) /* the program may have moved it */
        say("cannot add counters to %s: %s. The rest of it is whole.", path, strerror(error));
}

static bool lacks_counters(int file)
{
    Survey survey;
    bool has_work = false, is_sound = survey_take(&survey, file);
    for (size_t device = 0; device < MAX_DEVICES; device++)
        has_work |= survey.devices[device].work.from != 0;
    survey_free(&survey);
    return is_sound && has_work && !survey.has_counters;
}

void append_await(const char *path)
{
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return;
    bool is_waiting = true;
    for (off_t size = 0, tries = AWAIT_TRIES; is_waiting && tries--;) {
        flock(file, LOCK_SH);
        off_t size_now = lseek(file, 0, SEEK_END);
        is_waiting = size_now == size || lacks_counters(file);
        size = size_now;
        flock(file, LOCK_UN);
        usleep(is_waiting ? AWAIT_PERIOD_US : 0);
    }
    close(file);
    if (is_waiting)
        say("no counters in %s: the ccshim run that sampled for it has ended, or is stuck.", path);
}
