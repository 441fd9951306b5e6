#include "model/sort.h"

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS
};

typedef struct __attribute__((packed)) {
    uint64_t key;
    Index index;
} Entry;

static int64_t key_at(const void *items, size_t index, size_t size)
{
    return *(const int64_t *)((const char *)items + index * size);
}

static void sort_by_digit(const Entry *from, Entry *to, size_t count, unsigned shift)
{
    size_t places[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        places[(from[i].key >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        places[digit] += places[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[places[(from[i].key >> shift) % DIGITS]++] = from[i];
}

Index *sort_order(const int64_t *first_key, size_t count, size_t size)
{
    Index *order = memory_new(count, sizeof *order);
    int64_t lowest = INT64_MAX, highest = INT64_MIN;
    bool sorted = true;
    for (size_t i = 0; i < count; i++) {
        int64_t key = key_at(first_key, i, size);
        sorted &= key >= highest;
        lowest = min_of(lowest, key);
        highest = max_of(highest, key);
        order[i] = (Index)i;
    }
    if (sorted)
        return order;

    Entry *entries = memory_new(count, sizeof *entries), *spare = memory_new(count, sizeof *spare);
    for (size_t i = 0; i < count; i++)
        entries[i] = (Entry){(uint64_t)key_at(first_key, i, size) - (uint64_t)lowest, (Index)i};
    for (unsigned shift = 0; shift < 64 && ((uint64_t)highest - (uint64_t)lowest) >> shift; shift += DIGIT_BITS) {
        sort_by_digit(entries, spare, count, shift);
        Entry *done = spare;
        spare = entries;
        entries = done;
    }
    for (size_t i = 0; i < count; i++)
        order[i] = entries[i].index;
    free(entries);
    free(spare);
    return order;
}

void sort_apply(void *items, size_t count, size_t size, Index *order)
{
    char *bytes = items, *held = memory_new(1, size);
    for (size_t first = 0; first < count; first++) {
        if (order[first] == first)
            continue;
        memcpy(held, bytes + first * size, size);
        for (size_t place = first, source = order[first];; place = source, source = order[source]) {
            order[place] = (Index)place;
            memcpy(bytes + place * size, source == first ? held : bytes + source * size, size);
            if (source == first)
                break;
        }
    }
    free(held);
    free(order);
}

void sort_items(void *items, size_t count, size_t size, int (*break_tie)(const void *, const void *))
{
    sort_apply(items, count, size, sort_order(items, count, size));
    for (size_t first = 0, end; break_tie && first < count; first = end) {
        for (end = first + 1; end < count && key_at(items, end, size) == key_at(items, first, size);)
            end++;
        if (end - first > 1)
            qsort((char *)items + first * size, end - first, size, break_tie);
    }
}

size_t sort_count_below(const void *items, size_t count, size_t size, int64_t key)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (key_at(items, middle, size) < key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

void sort_and_merge(Intervals *intervals)
{
    SORT(*intervals, NULL);
    size_t kept = 0;
    FOR_EACH (interval, *intervals) {
        if (kept && interval->start <= intervals->items[kept - 1].end)
            intervals->items[kept - 1].end = max_of(intervals->items[kept - 1].end, interval->end);
        else
            intervals->items[kept++] = *interval;
    }
    intervals->count = kept;
}

bool intervals_touch(const Intervals *intervals, Time start, Time end)
{
    size_t before = COUNT_BELOW(*intervals, end + 1);
    return before && intervals->items[before - 1].end >= start;
}

bool intervals_hold(const Intervals *intervals, Time start, Time end)
{
    size_t before = COUNT_BELOW(*intervals, start + 1);
    return before && intervals->items[before - 1].end >= end;
}
