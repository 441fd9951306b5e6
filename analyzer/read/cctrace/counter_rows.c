#include "read/cctrace/counter_rows.h"

#include "read/names.h"

_Static_assert(CCT_COUNTER_SMS + USE_DRAM_WRITE == CCT_COUNTER_DRAM_WRITE, "UseKind follows the columns");

void counter_rows_add_sample(Trace *trace, Index process, const uint64_t *row)
{
    uint64_t start = row[CCT_COUNTER_START], duration = row[CCT_COUNTER_DURATION];
    Index device = trace_find_device(trace, process, (uint32_t)row[CCT_COUNTER_DEVICE]);
    if (device == NONE || !start || start >= NEVER || !duration || duration >= NEVER - start)
        return;
    CounterSample sample = {.start = (Time)start, .end = (Time)(start + duration), .device = device};
    for (UseKind kind = 0; kind < USE_COUNT; kind++) {
        uint64_t stored = row[CCT_COUNTER_SMS + kind];
        sample.shares[kind] = (uint16_t)(stored > COUNTER_FULL ? COUNTER_FULL + 1 : stored);
    }
    for (BusWay way = 0; way < BUS_WAYS; way++)
        sample.bus_bytes[way] = (float)row[CCT_COUNTER_PCIE_TO_DEVICE + way] - 1;
    ARRAY_ADD(trace->counters, sample);
}

void counter_rows_add_counting(Trace *trace, Index process, const uint64_t *row)
{
    Index device = trace_find_device(trace, process, (uint32_t)row[CCT_COUNTING_DEVICE]);
    if (device == NONE)
        return;
    Counting *counting = &trace->devices.items[device].counting;
    const char *refusal = trace_text(trace, (Text)row[CCT_COUNTING_REFUSAL]);
    counting->lost += (uint32_t)row[CCT_COUNTING_LOST];
    counting->others = (uint32_t)max_of(counting->others, (uint32_t)row[CCT_COUNTING_OTHERS]);
    if (*refusal)
        counting->refusal = strings_take(&trace->strings, names_one_line(refusal, strlen(refusal)));
}
