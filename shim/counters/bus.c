#include "counters/bus.h"

/* Bytes. A packet holds as much as NVIDIA's GPUs allow; behind a host that allows only 128, copies read 5% high. */
enum {
    PAYLOAD = 256,
    REQUEST_HEADER = 16, /* of a write, or of a read, whose data comes back in a completion */
    COMPLETION_HEADER = 12,
};

/* The samples themselves cross the bus, and a busy SM sends more whenever a counter is about to wrap. Measured on an
 * H100; together they are 0.3% of its bus, which bounds the error on another GPU. */
#define OWN_BYTES_PER_SAMPLE 13312.0
#define OWN_BYTES_PER_BUSY_NS 0.146
#define ALL_SMS 10000.0

static uint64_t *value_of(Reading *reading, unsigned column)
{
    return &reading->values[column - CCT_COUNTER_SMS];
}

static double amount(uint64_t stored)
{
    return stored ? (double)(stored - 1) : 0;
}

static void replace(uint64_t *stored, double bytes)
{
    if (*stored)
        *stored = 1 + (bytes > 0 ? (uint64_t)(bytes + 0.5) : 0);
}

void bus_keep_payload(Reading *reading)
{
    uint64_t *to_device = value_of(reading, CCT_COUNTER_PCIE_TO_DEVICE);
    uint64_t *to_host = value_of(reading, CCT_COUNTER_PCIE_TO_HOST);
    double busy_ns = reading->duration * amount(*value_of(reading, CCT_COUNTER_SMS)) / ALL_SMS;
    double own = OWN_BYTES_PER_SAMPLE + OWN_BYTES_PER_BUSY_NS * busy_ns;
    double reads = amount(*to_device) / (PAYLOAD + COMPLETION_HEADER);
    double writes = (amount(*to_host) - own - reads * REQUEST_HEADER) / (PAYLOAD + REQUEST_HEADER);
    replace(to_device, reads * PAYLOAD);
    replace(to_host, writes * PAYLOAD);
}
