#include "counters/feed.h"

#include "core/base.h"
#include "core/clock.h"
#include "counters/profiler.h"
#include "counters/session.h"
#include "counters/sharing.h"
#include "counters/tenants.h"

enum {
    DECODE_PERIOD_MS = 20, /* a twentieth of what the hardware's buffer holds */
    POLL_PERIOD_MS = 2,
    REOPEN_TRIES = 10, /* the driver may not yet have ended the session of a holder that was killed */
    REOPEN_PAUSE_MS = 100,
    MAX_BARREN_SESSIONS = 3,  /* in a row, that broke before they gave a reading */
    START_LIMIT_MS = 20000,   /* for the first reading; a GPU takes 0.5 s, and they start in turn */
    CATCH_UP_LIMIT_MS = 3000, /* a new holder takes over within a second */
    STOP_LIMIT_S = 5,
    MAX_SPOOL_SIZE = 1 << 30, /* bytes: 2.6 hours at 1 ms */
    SPOOL_MARGIN_S = 600,     /* the time kept counts back from the last launch, and a program may idle after that */
};

static void pause_for(uint64_t milliseconds)
{
    usleep((useconds_t)(milliseconds * MILLISECOND / MICROSECOND));
}

static const char *scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static void refuse_for_spool(Feed *feed, int error)
{
    profiler_refuse(&feed->refusal, "cannot keep samples in %s: %s. Set TMPDIR to a folder with room.",
                    scratch_folder(), strerror(error));
    feed->state = FEED_REFUSED;
}

static bool goes_on(const Feed *feed)
{
    return feed->is_wanted && !feed->must_end && feed->state != FEED_REFUSED;
}

static void keep(Feed *feed, Readings *readings)
{
    for (size_t i = 0; i < readings->count; i++)
        readings->items[i].processes = feed->processes;
    int error = spool_add(&feed->spool, readings);
    if (error)
        refuse_for_spool(feed, error);
    else if (readings->count)
        feed->state = FEED_FLOWING;
}

static Session *open_session(Feed *feed, int tries)
{
    Session *session;
    while (!(session = session_open(feed->gpu, feed->interval, &feed->refusal)) && --tries && goes_on(feed))
        pause_for(REOPEN_PAUSE_MS);
    return session;
}

/* Returns whether any reading came. */
static bool sample(Feed *feed, Session *session, Sharing *sharing)
{
    bool has_given = false;
    for (Readings readings; goes_on(feed) && session_read(session, &readings);) {
        has_given |= readings.count > 0;
        sharing_send(sharing, &readings);
        keep(feed, &readings);
        if (readings.count < READINGS_AT_ONCE)
            pause_for(DECODE_PERIOD_MS);
    }
    return has_given;
}

/* A session that breaks is replaced, and the samples in between are lost. */
static void hold(Feed *feed, Sharing *sharing)
{
    for (int barren = 0; goes_on(feed);) {
        Session *session = open_session(feed, feed->state == FEED_FLOWING ? REOPEN_TRIES : 1);
        if (session) {
            barren = sample(feed, session, sharing) ? 0 : barren + 1;
            session_close(session);
        }
        if (session && barren == MAX_BARREN_SESSIONS)
            profiler_refuse(&feed->refusal, "CUPTI cannot decode the samples. Try a longer --counters-interval.");
        if (!session || barren == MAX_BARREN_SESSIONS)
            feed->state = FEED_REFUSED;
    }
}

static void follow(Feed *feed, Sharing *sharing)
{
    for (Readings readings; goes_on(feed) && sharing_receive(sharing, &readings);)
        keep(feed, &readings);
    pause_for(POLL_PERIOD_MS); /* a holder that has no room turns us away at once */
}

static void *run(void *context)
{
    Feed *feed = context;
    while (!feed->must_end && feed->state != FEED_REFUSED) {
        if (!feed->is_wanted) {
            feed->state = FEED_RESTING;
            pause_for(DECODE_PERIOD_MS);
            continue;
        }
        if (feed->state == FEED_RESTING)
            feed->state = FEED_STARTING;
        Sharing sharing;
        sharing_join(&sharing, feed->uuid);
        (sharing.is_following ? follow : hold)(feed, &sharing);
        sharing_leave(&sharing);
    }
    return NULL;
}

static void start(Feed *feed, uint64_t kept)
{
    uint64_t most = MAX_SPOOL_SIZE / sizeof(Reading);
    uint64_t needed = kept == UINT64_MAX ? most : (kept + SPOOL_MARGIN_S * SECOND) / feed->interval;
    profiler_gpu_uuid(feed->gpu, feed->uuid);
    int error = spool_open(&feed->spool, scratch_folder(), needed < most ? needed : most);
    if (error) {
        refuse_for_spool(feed, error);
        return;
    }
    error = pthread_create(&feed->thread, NULL, run, feed);
    feed->has_thread = !error;
    if (error) {
        profiler_refuse(&feed->refusal, "cannot start a thread: %s. Raise the limit on threads.", strerror(error));
        feed->state = FEED_REFUSED;
    }
}

void feeds_start(Feeds *feeds, const char *program, uint64_t interval, uint64_t kept)
{
    static Feed items[MAX_DEVICES]; /* a thread that is stuck in the driver outlives feeds_stop */
    *feeds = (Feeds){.items = items};
    int count = profiler_load(program, &feeds->refusal);
    for (int gpu = 0; gpu < count && gpu < MAX_DEVICES; gpu++) {
        items[feeds->count++] = (Feed){.gpu = gpu, .interval = interval, .is_wanted = true};
        start(&items[gpu], kept);
    }
    feeds_tend(feeds, true);
    uint64_t limit = clock_read(CLOCK_MONOTONIC) + START_LIMIT_MS * MILLISECOND;
    for (Feed *feed = items; feed < items + feeds->count; feed++)
        while (feed->state == FEED_STARTING && clock_read(CLOCK_MONOTONIC) < limit)
            pause_for(POLL_PERIOD_MS);
}

void feeds_tend(Feeds *feeds, bool are_wanted)
{
    for (Feed *feed = feeds->items; feed < feeds->items + feeds->count; feed++) {
        feed->is_wanted = are_wanted;
        if (goes_on(feed))
            feed->processes = tenants_count(feed->uuid);
    }
}

void feeds_stop(Feeds *feeds)
{
    for (size_t i = 0; i < feeds->count; i++)
        feeds->items[i].must_end = true;
    struct timespec limit = {.tv_sec = time(NULL) + STOP_LIMIT_S};
    for (size_t i = 0; i < feeds->count; i++)
        if (feeds->items[i].has_thread)
            pthread_timedjoin_np(feeds->items[i].thread, NULL, &limit);
}

void feed_await(Feed *feed, uint64_t time)
{
    uint64_t limit = clock_read(CLOCK_MONOTONIC) + CATCH_UP_LIMIT_MS * MILLISECOND;
    while (feed->state == FEED_FLOWING && clock_read(CLOCK_MONOTONIC) < limit) {
        Reading newest = spool_newest(&feed->spool);
        if (reading_end(&newest) >= time)
            return;
        pause_for(POLL_PERIOD_MS);
    }
}
