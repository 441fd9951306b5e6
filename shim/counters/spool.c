#include "counters/spool.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int spool_open(Spool *spool, const char *folder, uint64_t capacity)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/ccshim-counters.XXXXXX", folder);
    *spool = (Spool){.lock = PTHREAD_MUTEX_INITIALIZER, .file = mkstemp(path), .capacity = capacity};
    return spool->file < 0 || unlink(path) != 0 ? errno : 0;
}

static off_t place_of(const Spool *spool, uint64_t number)
{
    return (off_t)(number % spool->capacity * sizeof(Reading));
}

/* How many of `wanted` lie side by side in the file, from that number on. */
static size_t in_a_row(const Spool *spool, uint64_t number, uint64_t wanted)
{
    uint64_t left = spool->capacity - number % spool->capacity;
    return left < wanted ? left : wanted;
}

static int write_in_order(Spool *spool, const Reading *next, size_t left)
{
    while (left) {
        size_t count = in_a_row(spool, spool->count, left), size = count * sizeof *next;
        ssize_t written = pwrite(spool->file, next, size, place_of(spool, spool->count));
        if (written != (ssize_t)size)
            return written < 0 ? errno : ENOSPC;
        spool->count += count;
        spool->newest = next[count - 1];
        next += count;
        left -= count;
    }
    return 0;
}

int spool_add(Spool *spool, const Readings *readings)
{
    Readings kept = {0};
    pthread_mutex_lock(&spool->lock);
    /* Any that go back in time are dropped, since reading searches by it. */
    const Reading *last = &spool->newest;
    for (const Reading *next = readings->items; next < readings->items + readings->count; next++)
        if (next->start > last->start && reading_end(next) > reading_end(last)) {
            kept.items[kept.count++] = *next;
            last = next;
        }
    int error = write_in_order(spool, kept.items, kept.count);
    pthread_mutex_unlock(&spool->lock);
    return error;
}

Reading spool_newest(Spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    Reading newest = spool->newest;
    pthread_mutex_unlock(&spool->lock);
    return newest;
}

void spool_read(Spool *spool, uint64_t time, Readings *readings)
{
    pthread_mutex_lock(&spool->lock);
    uint64_t low = spool->count > spool->capacity ? spool->count - spool->capacity : 0;
    for (uint64_t high = spool->count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        Reading reading;
        if (pread(spool->file, &reading, sizeof reading, place_of(spool, middle)) == sizeof reading &&
            reading_end(&reading) > time)
            high = middle;
        else
            low = middle + 1;
    }
    uint64_t left = spool->count - low;
    size_t count = in_a_row(spool, low, left < READINGS_AT_ONCE ? left : READINGS_AT_ONCE);
    ssize_t size = pread(spool->file, readings->items, count * sizeof(Reading), place_of(spool, low));
    readings->count = size > 0 ? (size_t)size / sizeof(Reading) : 0;
    pthread_mutex_unlock(&spool->lock);
}
