/* What the hardware counters show of one GPU's steady work. */
#ifndef MEASURE_COUNTED_H
#define MEASURE_COUNTED_H

#include "measure/selection.h"

typedef struct {
    uint64_t samples;
    Time interval;              /* their mean length */
    KernelUse mean;             /* over the steady time, idle or not */
    double bus_rates[BUS_WAYS]; /* bytes a second while a copy ran that way; negative if not known */
    Time kernel_time, by_bound[BOUND_COUNT];
    Time by_unit[UNIT_COUNT]; /* of the kernels that are bound by memory or by arithmetic */
} Counted;

/* All 0 without samples. */
Counted counted_measure(const Selected *selected, Index gpu);

/* What two kernels that overlap compete for. */
typedef struct {
    Unit unit;        /* UNIT_COUNT if the counters show none */
    bool is_of_both;  /* by the use of each alone; otherwise it was only seen to be busy while both ran */
    double shares[2]; /* of each alone; or else the first, of both together */
} Contest;

Contest counted_contest(const Trace *trace, Index op, Index other);

/* BOUND_UNKNOWN if its use is not known. */
Bound counted_bound(const Trace *trace, Index op);

#endif
