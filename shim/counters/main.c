/* ccshim-counters: samples the GPUs from outside the recorded program, which so pays nothing for decoding and cannot
 * be harmed by it. include/ccshim/counters.h says how it is driven. */
#include "core/base.h"
#include "core/clock.h"
#include "core/say.h"
#include "counters/append.h"
#include "counters/survey.h"

#include <ccshim/counters.h>
#include <ccshim/settings.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>

#define NO_SAMPLE "no sample came. Check nvidia-smi, then try another CCSHIM_CUPTI."

enum {
    EXIT_USAGE = 2,
    WATCH_PERIOD_MS = 250,
    WAKE_EARLY_S = 5, /* before a delay ends: time for eight GPUs to start in turn */
};

typedef struct Unfinished {
    struct Unfinished *next;
    off_t seen;
    char *path;
} Unfinished;

typedef struct {
    Feeds feeds;
    FILE *list; /* may be NULL */
    Unfinished *unfinished;
    bool has_served, has_one_window, was_told[MAX_DEVICES];
    uint64_t size_cap, wake_time;
} Watch;

static uint64_t setting(const char *variable, bool (*parse)(const char *, uint64_t *), uint64_t otherwise)
{
    const char *text = getenv(variable);
    uint64_t value;
    return text && parse(text, &value) ? value : otherwise;
}

/* GPUs that are refused for one reason share a line. */
static void tell_refusals(Watch *watch)
{
    const Feed *feeds = watch->feeds.items;
    for (size_t first = 0; first < watch->feeds.count; first++) {
        if (watch->was_told[first] || feeds[first].state != FEED_REFUSED)
            continue;
        char gpus[MAX_DEVICES * sizeof ", 255"];
        int length = 0;
        for (size_t i = first; i < watch->feeds.count; i++)
            if (feeds[i].state == FEED_REFUSED && strcmp(feeds[i].refusal.text, feeds[first].refusal.text) == 0) {
                length += sprintf(gpus + length, "%s%d", length ? ", " : "", feeds[i].gpu);
                watch->was_told[i] = true;
            }
        say("no counters on GPU %s: %s", gpus, feeds[first].refusal.text);
    }
}

/* A path that is only half written is left for the next time. */
static void read_paths(Watch *watch, FILE *from)
{
    for (;;) {
        char *path = NULL;
        ssize_t size = getdelim(&path, &(size_t){0}, '\0', from);
        Unfinished *trace = size > 0 && !path[size - 1] ? malloc(sizeof *trace) : NULL;
        if (!trace) {
            free(path);
            clearerr(from);
            fseek(from, size > 0 ? -size : 0, SEEK_CUR);
            return;
        }
        Unfinished *known = watch->unfinished;
        while (known && strcmp(known->path, path) != 0)
            known = known->next;
        if (known) {
            free(path);
            free(trace);
            continue;
        }
        *trace = (Unfinished){.next = watch->unfinished, .path = path};
        watch->unfinished = trace;
    }
}

/* Returns false if it is to be tried again. One that is gone was discarded, or gave way to a later stall's. */
static bool serve_trace(Watch *watch, Unfinished *trace, bool is_the_end)
{
    int file = open(trace->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0 && errno == ENOENT)
        return true;
    bool is_due = is_the_end || (file >= 0 && survey_peek(file, &trace->seen));
    if (file >= 0)
        close(file);
    if (is_due)
        append_counters(trace->path, &watch->feeds, watch->size_cap);
    watch->has_served |= is_due;
    return is_due;
}

static void serve_traces(Watch *watch, bool is_the_end)
{
    if (watch->list)
        read_paths(watch, watch->list);
    for (Unfinished **link = &watch->unfinished, *trace; (trace = *link);)
        if (serve_trace(watch, trace, is_the_end)) {
            *link = trace->next;
            free(trace->path);
            free(trace);
        } else {
            link = &trace->next;
        }
}

/* The GPUs are left alone before a delay can have ended, and once every process has had its window. */
static bool wants_samples(const Watch *watch)
{
    bool is_over = watch->has_one_window && watch->has_served && !watch->unfinished;
    return clock_read(CLOCK_MONOTONIC) + WAKE_EARLY_S * SECOND >= watch->wake_time && !is_over;
}

static int serve(uint64_t interval, const char *program, const char *list)
{
    static Watch watch;
    uint64_t kept = setting("CCSHIM_KEEP_LAST", setting_parse_time, UINT64_MAX);
    watch.list = *list ? fopen(list, "rbe") : NULL;
    /* A ring's cap is on its memory. */
    watch.size_cap = kept == UINT64_MAX ? setting("CCSHIM_MAX_SIZE", setting_parse_size, UINT64_MAX) : UINT64_MAX;
    watch.has_one_window = setting("CCSHIM_DURATION", setting_parse_time, 0) > 0;
    feeds_start(&watch.feeds, program, interval, kept);
    if (!watch.feeds.count)
        say("no counters: %s", watch.feeds.refusal.text);
    tell_refusals(&watch);
    for (const Feed *feed = watch.feeds.items; feed < watch.feeds.items + watch.feeds.count; feed++)
        if (feed->state == FEED_STARTING)
            say("no counters on GPU %d so far: " NO_SAMPLE, feed->gpu);
    watch.wake_time = watch.list ? clock_read(CLOCK_MONOTONIC) + setting("CCSHIM_DELAY", setting_parse_time, 0) : 0;
    putchar('\n');
    fflush(stdout);

    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, WATCH_PERIOD_MS) <= 0) {
        serve_traces(&watch, false);
        feeds_tend(&watch.feeds, wants_samples(&watch));
        tell_refusals(&watch);
    }
    read_paths(&watch, stdin);
    serve_traces(&watch, true);
    tell_refusals(&watch);
    feeds_stop(&watch.feeds);
    unlink(list); /* ccshim may have been killed */
    return 0;
}

static int await(void)
{
    char *path = NULL;
    for (size_t size = 0; getdelim(&path, &size, '\0', stdin) > 0;)
        append_await(path);
    free(path);
    return 0;
}

static int check(void)
{
    Feeds feeds;
    feeds_start(&feeds, "", COUNTERS_DEFAULT_INTERVAL_NS, 0);
    if (!feeds.count)
        printf("%c%s\n", COUNTERS_FAIL, feeds.refusal.text);
    for (Feed *feed = feeds.items; feed < feeds.items + feeds.count; feed++) {
        Reading reading = spool_newest(&feed->spool);
        int measured = 0;
        for (int i = 0; i < METRIC_COUNT; i++)
            measured += reading.values[i] != 0;
        if (measured)
            printf("%cGPU %d gives %d of %d\n", COUNTERS_WORK, feed->gpu, measured, METRIC_COUNT);
        else
            printf("%cGPU %d: %s\n", COUNTERS_FAIL, feed->gpu,
                   feed->state == FEED_REFUSED ? feed->refusal.text : NO_SAMPLE);
    }
    fflush(stdout);
    feeds_stop(&feeds);
    return 0;
}

int main(int argc, char **argv)
{
    /* The shim may have been preloaded here too, and must not record us. */
    setenv("CCSHIM_DISABLE", "1", 1);
    unsetenv("CUDA_INJECTION64_PATH");
    if (argc == 2 && strcmp(argv[1], "--check") == 0)
        return check();
    if (argc == 2 && strcmp(argv[1], "--await") == 0)
        return await();
    uint64_t interval = argc == 4 ? strtoull(argv[1], NULL, 10) : 0;
    if (interval < COUNTERS_MIN_INTERVAL_NS || interval > COUNTERS_MAX_INTERVAL_NS) {
        say(COUNTERS_PROGRAM " is not to be run by hand. Use: ccshim run --counters");
        return EXIT_USAGE;
    }
    /* A signal that ends the job must leave us to finish its traces. Our own end is that of standard input. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    return serve(interval, argv[2], argv[3]);
}
