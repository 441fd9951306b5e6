#include "write/open_ranges.h"

#include "core/base.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

enum {
    MAX_OPEN = 16384 /* some MiB; only a program that never ends its ranges has more, and its oldest are forgotten */
};

typedef struct {
    uint64_t thread, domain, key; /* the first two are 0 for a range that any thread may end */
} Key;

typedef struct {
    UT_hash_handle hh;
    Key key;
    uint64_t row[CCT_RANGE_WIDTH];
    char name[];
} OpenRange;

static OpenRange *ranges;

static void forget(OpenRange *range)
{
    HASH_DELETE(hh, ranges, range);
    free(range);
}

static void remember(const Key *key, unsigned hash, const uint64_t *row)
{
    const char *name = (const char *)(uintptr_t)row[CCT_RANGE_NAME];
    size_t size = strlen(name) + 1;
    OpenRange *range = malloc(sizeof *range + size);
    if (!range)
        return;
    range->key = *key;
    memcpy(range->row, row, sizeof range->row);
    range->row[CCT_RANGE_NAME] = row_text(memcpy(range->name, name, size));
    HASH_ADD_BYHASHVALUE(hh, ranges, key, sizeof *key, hash, range);
    if (!range->hh.tbl)
        free(range);
}

void open_ranges_note(const uint64_t *row, RangeSink *sink)
{
    bool is_nested = row[CCT_RANGE_ACTION] <= CCT_RANGE_POP;
    Key key = {is_nested ? row[CCT_RANGE_THREAD] : 0, is_nested ? row[CCT_RANGE_DOMAIN] : 0, row[CCT_RANGE_KEY]};
    unsigned hash = (unsigned)((key.thread << 32 ^ key.domain ^ key.key) * 0x9e3779b97f4a7c15U >> 32);
    OpenRange *range;
    HASH_FIND_BYHASHVALUE(hh, ranges, &key, sizeof key, hash, range);
    if (range_row_opens(row))
        remember(&key, hash, row);
    else if (range)
        sink(range->row, row);
    if (range || HASH_COUNT(ranges) > MAX_OPEN)
        forget(range ? range : ranges);
}

void open_ranges_list(RangeSink *sink)
{
    for (const OpenRange *range = ranges; range; range = range->hh.next)
        sink(range->row, NULL);
}
