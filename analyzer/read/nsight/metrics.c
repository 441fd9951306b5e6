#include "read/nsight/metrics.h"

#include "base/sort.h"
#include "trace/counters.h"

enum {
    MAX_GPU_NUMBERS = 256, /* a metric's type has its GPU in the low byte */
    GAP_AFTER = 2          /* times the usual interval: samples were dropped, or collection paused */
};

typedef struct {
    Map kinds;                                     /* from a type and a metric */
    ARRAY(CounterSample) samples[MAX_GPU_NUMBERS]; /* with only one end, in `start` */
} Metrics;

/* Older releases give no unit. PCIe comes only as a share of a peak that the export does not state. */
static void add_name(void *context, sqlite3_stmt *row)
{
    static const struct {
        const char *name;
        UseKind kind;
    } names[] = {
        {"SMs Active", USE_SMS},
        {"SM Active", USE_SMS},
        {"Compute Warps in Flight", USE_WARPS},
        {"SM Issue", USE_ISSUE},
        {"Tensor Active", USE_TENSOR},
        {"DRAM Read Bandwidth", USE_DRAM_READ},
        {"DRAM Write Bandwidth", USE_DRAM_WRITE},
    };
    Metrics *metrics = context;
    const char *name = (const char *)sqlite3_column_text(row, 2);
    for (size_t i = 0; name && i < COUNT_OF(names); i++) {
        size_t length = strlen(names[i].name);
        if (strncasecmp(name, names[i].name, length) == 0 &&
            (!name[length] || strcmp(name + length, " [Throughput %]") == 0))
            *map_slot(&metrics->kinds, KEY((uint64_t)integer(row, 0), (uint64_t)integer(row, 1))) = names[i].kind;
    }
}

static void add_value(void *context, sqlite3_stmt *row)
{
    enum {
        TYPE,
        METRIC,
        TIME,
        VALUE
    };
    Metrics *metrics = context;
    Index kind = map_find(&metrics->kinds, KEY((uint64_t)integer(row, TYPE), (uint64_t)integer(row, METRIC)));
    Time time = integer(row, TIME);
    if (kind == NONE || !has(row, TIME) || !has(row, VALUE) || !import_is_timed((Interval){time, time}))
        return;
    __typeof__(*metrics->samples) *samples = &metrics->samples[small(row, TYPE) % MAX_GPU_NUMBERS];
    if (!samples->count || ARRAY_LAST(*samples)->start != time)
        ARRAY_ADD(*samples, {.start = time, .bus_bytes = {-1, -1}});
    ARRAY_LAST(*samples)->shares[kind] = counter_stored(sqlite3_column_double(row, VALUE) / 100);
}

/* Sorts them, and joins those of one time. Returns how many are left. */
static size_t join_values(CounterSample *samples, size_t count)
{
    sort_items(samples, count, sizeof *samples, NULL);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!kept || samples[kept - 1].start != samples[i].start)
            samples[kept++] = samples[i];
        for (UseKind kind = 0; kind < USE_COUNT; kind++)
            if (samples[i].shares[kind])
                samples[kept - 1].shares[kind] = samples[i].shares[kind];
    }
    return kept;
}

static Time usual_interval(const CounterSample *samples, size_t count)
{
    Time *intervals = memory_new(count - 1, sizeof *intervals);
    for (size_t i = 1; i < count; i++)
        intervals[i - 1] = samples[i].start - samples[i - 1].start;
    sort_items(intervals, count - 1, sizeof *intervals, NULL);
    Time usual = intervals[(count - 1) / 2];
    free(intervals);
    return usual;
}

static void add_samples(const Import *import, Device *device, const CounterSample *samples, size_t count)
{
    Trace *trace = import->trace;
    Time usual = usual_interval(samples, count);
    for (size_t i = 1; i < count && samples[i].start < NEVER - import->base; i++) {
        CounterSample sample = samples[i - 1];
        Time length = samples[i].start - sample.start;
        if (length >= GAP_AFTER * usual)
            continue;
        sample.start += import->base;
        sample.end = sample.start + length;
        sample.device = (Index)(device - trace->devices.items);
        ARRAY_ADD(trace->counters, sample);
    }
}

void nsight_read_metrics(Reader *reader)
{
    Metrics metrics = {0};
    database_read(&reader->database, "TARGET_INFO_GPU_METRICS", "typeId metricId metricName", add_name, &metrics);
    database_read(&reader->database, "GPU_METRICS", "typeId metricId timestamp value", add_value, &metrics);
    FOR_EACH (device, reader->import.trace->devices) {
        if (device->process < reader->import.first_process || device->id >= MAX_GPU_NUMBERS)
            continue;
        CounterSample *samples = metrics.samples[device->id].items;
        size_t count = samples ? join_values(samples, metrics.samples[device->id].count) : 0;
        if (count > 1)
            add_samples(&reader->import, device, samples, count);
        metrics.samples[device->id].count = 0; /* once for a GPU is enough */
    }
    for (size_t i = 0; i < MAX_GPU_NUMBERS; i++)
        free(metrics.samples[i].items);
    map_free(&metrics.kinds);
}
