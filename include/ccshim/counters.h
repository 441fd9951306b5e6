/* How ccshim drives ccshim-counters, the program that samples the GPU's hardware counters:
 *
 *     ccshim-counters INTERVAL_NS PROGRAM LIST
 *     ccshim-counters --await
 *     ccshim-counters --check
 *
 * PROGRAM is the one to be recorded, near which a CUPTI may lie. LIST is the file that COUNTERS_LIST names to the shim,
 * which adds each trace's path to it, and a zero. Either may be empty.
 *
 * It writes one byte to standard output once it samples, or has said why not. It adds counters to each listed trace as
 * that finishes. Standard input brings more paths; at its end, the traces that are left get their counters.
 *
 * With --await it samples nothing, and exits once another has served the traces on standard input. With --check it
 * samples for a moment, and prints lines that begin with COUNTERS_WORK or COUNTERS_FAIL. */
#ifndef CCSHIM_COUNTERS_H
#define CCSHIM_COUNTERS_H

#define COUNTERS_PROGRAM "ccshim-counters"
#define COUNTERS_LIST "CCSHIM_COUNTERS_LIST"
#define COUNTERS_INTERVAL_EXAMPLES "a time from 100us to 100ms"

enum {
    COUNTERS_WORK = '+',
    COUNTERS_FAIL = '-',
};

enum {
    COUNTERS_DEFAULT_INTERVAL_NS = 1000000,
    COUNTERS_MIN_INTERVAL_NS = 100000,    /* CUPTI takes about that long to decode a sample */
    COUNTERS_MAX_INTERVAL_NS = 100000000, /* a longer one saves nothing */
};

#endif
