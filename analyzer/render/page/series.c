/* The rows of the timeline that are step functions: the counters and the ledger. */
#include "measure/ledger.h"
#include "measure/sweep.h"
#include "render/page/parts.h"
#include "trace/counters.h"

#include <math.h>

#define WORTH_A_ROW 0.1     /* of its peak, in some sample: less is a line of one pixel */
#define BUS_WORTH_A_ROW 1.0 /* GB/s: launches alone send less */
enum {
    MOST_SAMPLES = 50000,  /* of the whole page: past that they are joined, since they would be most of its size */
    FEWEST_SAMPLES = 2000, /* of one timeline: one for each pixel of a wide screen */
    FIRST_UNIT_ROW = 1,    /* after the SMs */
    FIRST_BUS_ROW = FIRST_UNIT_ROW + UNIT_COUNT,
    MEASURED_ROWS = FIRST_BUS_ROW + BUS_WAYS
};

typedef struct {
    SpanColumns columns;
    Interval step; /* this and the next: not yet written, since it may grow */
    int64_t value;
    double area; /* within the bin */
} Series;

typedef struct {
    const PageExtent *extent;
    Interval bin;
    size_t count;
    Series series[CAUSE_COUNT];
} Binner;

static void end_step(Series *series)
{
    if (series->value && series->step.start < series->step.end)
        spans_add(&series->columns, series->step.start, series->step.end, series->value);
}

static void end_bin(Binner *binner)
{
    Interval step = {extent_ticks(binner->extent, binner->bin.start), extent_ticks(binner->extent, binner->bin.end)};
    for (Series *series = binner->series; series < binner->series + binner->count; series++) {
        if (series->area <= 0)
            continue;
        int64_t value = llround(1000 * series->area / (double)(binner->bin.end - binner->bin.start));
        if (value != series->value || step.start != series->step.end) {
            end_step(series);
            series->step.start = step.start;
        }
        series->step.end = step.end;
        series->value = value;
        series->area = 0;
    }
    binner->bin.start = binner->bin.end;
}

/* Call this before adding to the areas. */
static void advance(Binner *binner, Interval time)
{
    const PageExtent *extent = binner->extent;
    if (time.start != binner->bin.end || time.end - binner->bin.start > extent->bin ||
        intervals_touch(&extent->cases, time.start, time.end)) {
        end_bin(binner);
        binner->bin.start = time.start;
    }
    binner->bin.end = time.end;
}

static void write_all(Binner *binner, JsonWriter *writer)
{
    end_bin(binner);
    for (size_t i = 0; i < binner->count; i++) {
        end_step(&binner->series[i]);
        spans_write(&binner->series[i].columns, writer);
    }
}

static void add_charge(void *context, const Charge *charge)
{
    Binner *binner = context;
    advance(binner, charge->time);
    binner->series[charge_cause(charge)].area += (double)(charge->time.end - charge->time.start);
}

void page_write_series(JsonWriter *writer, const Report *report, const PageExtent *extent, bool with_ledger)
{
    Binner counters = {.extent = extent, .count = 2}, ledger = {.extent = extent, .count = CAUSE_COUNT};
    Sweep sweep = sweep_open(report->selected, extent->gpu, NULL);
    for (const Slice *slice; (slice = sweep_next(&sweep));) {
        advance(&counters, (Interval){slice->start, slice->end});
        counters.series[0].area += (double)(slice->end - slice->start) * slice->depth;
        counters.series[1].area += (double)(slice->end - slice->start) * lesser(1, slice->sms_covered);
    }
    write_all(&counters, writer);
    if (with_ledger)
        ledger_sweep(report->schedule, report->selected, extent->gpu, add_charge, &ledger);
    write_all(&ledger, writer);
}

/* Shares, and for the bus GB/s. */
static void read_rows(const CounterSample *sample, double values[MEASURED_ROWS])
{
    KernelUse use = {0};
    for (UseKind kind = 0; kind < USE_COUNT; kind++)
        use.shares[kind] = (float)counter_share(sample, kind);
    values[0] = use.shares[USE_SMS];
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        values[FIRST_UNIT_ROW + unit] = use_share(&use, unit);
    for (BusWay way = 0; way < BUS_WAYS; way++)
        values[FIRST_BUS_ROW + way] = counter_bus_rate(sample, way);
}

/* Lists the rows that show anything in `table`, and returns how many they are. */
static size_t choose_rows(CounterSpan samples, cJSON *table, int rows[MEASURED_ROWS])
{
    static const char *const ways[BUS_WAYS] = {"PCIe in", "PCIe out"};
    double most[MEASURED_ROWS] = {0}, values[MEASURED_ROWS];
    FOR_EACH (sample, samples) {
        read_rows(sample, values);
        for (int row = 0; row < MEASURED_ROWS; row++)
            most[row] = greater(most[row], values[row]);
    }
    size_t count = 0;
    for (int row = 0; row < MEASURED_ROWS; row++) {
        bool is_rate = row >= FIRST_BUS_ROW;
        if (most[row] < (is_rate ? BUS_WORTH_A_ROW : WORTH_A_ROW) && (row || most[row] <= 0))
            continue;
        cJSON *entry = tree_append(table);
        tree_add_text(entry, "name",
                      is_rate ? ways[row - FIRST_BUS_ROW]
                      : row   ? unit_label((Unit)(row - FIRST_UNIT_ROW))
                              : "SMs");
        cJSON_AddBoolToObject(entry, "is_rate", is_rate);
        cJSON_AddNumberToObject(entry, "most", is_rate ? ceil(most[row]) : 1);
        rows[count++] = row;
    }
    return count;
}

void page_write_measured(JsonWriter *writer, PageLegend *legend, const PageExtent *extent)
{
    CounterSpan samples = counters_during(legend->report->trace, extent->gpu, extent->shown);
    int rows[MEASURED_ROWS];
    size_t count = choose_rows(samples, cJSON_AddArrayToObject(legend->tree, "measured"), rows);
    if (!count)
        return;
    PageExtent binned = *extent;
    size_t most = extent_part(extent, MOST_SAMPLES, FEWEST_SAMPLES);
    binned.bin = samples.count > most ? (extent->shown.end - extent->shown.start) / (Time)most * 2 : 0;
    Binner binner = {.extent = &binned, .count = 1 + count};
    FOR_EACH (sample, samples) {
        Interval time = {max_of(sample->start, extent->shown.start), min_of(sample->end, extent->shown.end)};
        double values[MEASURED_ROWS], length = (double)(time.end - time.start);
        read_rows(sample, values);
        advance(&binner, time);
        binner.series[0].area += length;
        for (size_t i = 0; i < count; i++)
            binner.series[1 + i].area += length * greater(0, values[rows[i]]);
    }
    write_all(&binner, writer);
}
