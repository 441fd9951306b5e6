/* What hardware counters measured: of each GPU, of each kernel, and sample by sample. */
#include "trace/counters.h"
#include "base/sort.h"
#include "findings/use_words.h"
#include "measure/kernel_table.h"
#include "render/json/json.h"

#include <math.h>

enum {
    KERNELS_LISTED = 50, /* of each GPU: --kernels has all */
    DECIMALS = 4         /* of a share, as COUNTER_FULL has */
};

static const char *const bus_keys[BUS_WAYS] = {"pcie_to_device", "pcie_to_host"};

static void add_shares(cJSON *object, const KernelUse *use)
{
    for (UseKind kind = 0; kind < USE_COUNT; kind++)
        cJSON_AddItemToObject(object, use_key(kind),
                              use->shares[kind] < 0
                                  ? cJSON_CreateNull()
                                  : cJSON_CreateNumber(round((double)use->shares[kind] * COUNTER_FULL) / COUNTER_FULL));
}

static const char *busiest_key(const KernelUse *use)
{
    return use_share(use, use_busiest(use)) < 0 ? NULL : unit_key(use_busiest(use));
}

static void add_kernel(cJSON *kernels, const Trace *trace, const KernelRow *row)
{
    const KernelUse *use = trace_use(trace, row->example);
    cJSON *entry = tree_append(kernels);
    tree_add_text(entry, "name", trace_text(trace, op_signature(trace, trace_op(trace, row->example))->name));
    tree_add_integer(entry, "id", row->example);
    tree_add_integer(entry, "count", (int64_t)row->launches);
    tree_add_integer(entry, "ns", -row->negated_time);
    cJSON *object = use ? cJSON_AddObjectToObject(entry, "use") : cJSON_AddNullToObject(entry, "use");
    if (!use)
        return;
    tree_add_text(object, "source", use_source(use));
    tree_add_text(object, "bound", bound_key(counted_bound(trace, row->example)));
    tree_add_text(object, "busiest", busiest_key(use));
    add_shares(object, use);
}

void render_counters_json(cJSON *device, const Report *report, Index gpu)
{
    const Trace *trace = report->trace;
    const Counting *counting = &trace->gpus.items[gpu].counting;
    Counted counted = counted_measure(report->selected, gpu);
    char *note = use_words_of_sampling(trace, gpu);
    tree_add_text(device, "counters_note", report->is_predicted ? NULL : note);
    free(note);
    if (!counted.samples) {
        cJSON_AddNullToObject(device, "counters");
        return;
    }
    cJSON *object = cJSON_AddObjectToObject(device, "counters");
    tree_add_integer(object, "samples", (int64_t)counted.samples);
    tree_add_integer(object, "interval_ns", counted.interval);
    tree_add_integer(object, "lost", (int64_t)counting->lost);
    tree_add_integer(object, "other_processes", counting->others);
    add_shares(cJSON_AddObjectToObject(object, "mean"), &counted.mean);
    cJSON *rates = cJSON_AddObjectToObject(object, "bytes_per_s");
    for (BusWay way = 0; way < BUS_WAYS; way++)
        tree_add_known(rates, bus_keys[way], counted.bus_rates[way] >= 0,
                       (int64_t)lesser(counted.bus_rates[way], (double)NEVER));
    cJSON *kernels = cJSON_AddArrayToObject(object, "kernels");
    KernelTable rows = kernel_table_new(report->schedule, report->selected, &trace->gpus.items[gpu]);
    for (size_t i = 0; i < rows.count && i < KERNELS_LISTED; i++)
        add_kernel(kernels, trace, &rows.items[i]);
    free(rows.items);
}

/* Null if it is negative. */
static void write_amount(JsonWriter *writer, const char *key, double amount, int decimals)
{
    json_string(writer, ",", key);
    if (amount < 0)
        json_raw(writer, ":null");
    else if (decimals)
        json_decimal(writer, ":", llround(amount * COUNTER_FULL), decimals);
    else
        json_integer(writer, ":", (int64_t)lesser(amount, (double)NEVER));
}

void render_op_use(JsonWriter *writer, const Trace *trace, Index op)
{
    if (!trace->uses || !trace_op(trace, op)->is_kernel)
        return;
    const KernelUse *use = trace_use(trace, op);
    if (!use) {
        json_raw(writer, ",\"use\":null");
        return;
    }
    json_string(writer, ",\"use\":{\"source\":", use_source(use));
    json_string(writer, ",\"bound\":", bound_key(counted_bound(trace, op)));
    json_string(writer, ",\"busiest\":", busiest_key(use));
    for (UseKind kind = 0; kind < USE_COUNT; kind++)
        write_amount(writer, use_key(kind), use->shares[kind], DECIMALS);
    json_raw(writer, "}");
}

void render_counter_rows(JsonWriter *writer, const Report *report)
{
    const Trace *trace = report->trace;
    const char *opening = "\n{\"device\":";
    json_raw(writer, ",\n\t\"counter_samples\":\t[");
    for (Index gpu = 0; gpu < trace->gpus.count; gpu++) {
        CounterSpan samples = counters_of_gpu(trace, gpu);
        FOR_EACH (sample, samples) {
            if (!intervals_overlap(&report->selected->gpus[gpu].windows, sample->start, sample->end))
                continue;
            json_integer(writer, opening, trace->gpus.items[gpu].id);
            json_integer(writer, ",\"start_ns\":", sample->start - trace->origin);
            json_integer(writer, ",\"end_ns\":", sample->end - trace->origin);
            for (UseKind kind = 0; kind < USE_COUNT; kind++)
                write_amount(writer, use_key(kind), counter_share(sample, kind), DECIMALS);
            for (BusWay way = 0; way < BUS_WAYS; way++)
                write_amount(writer, bus_keys[way], sample->bus_bytes[way], 0);
            json_raw(writer, "}");
            opening = ",\n{\"device\":";
        }
    }
    json_raw(writer, "]");
}
