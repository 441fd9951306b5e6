/* Quantiles of values that are gathered one by one. */
#ifndef JOB_QUANTILE_H
#define JOB_QUANTILE_H

#include "base/sort.h"

typedef ARRAY(int64_t) Values;

static inline int values_compare(const void *left, const void *right)
{
    return compare(*(const int64_t *)left, *(const int64_t *)right);
}

static inline void values_sort(Values *values)
{
    if (values->count)
        qsort(values->items, values->count, sizeof *values->items, values_compare);
}

/* Of sorted values: the lower of two neighbours, and 0 if there are none. */
static inline int64_t values_at(const Values *values, double share)
{
    return values->count ? values->items[(size_t)(share * (double)(values->count - 1))] : 0;
}

/* Leaves them empty, to be filled again. */
static inline int64_t values_take(Values *values, double share)
{
    values_sort(values);
    int64_t value = values_at(values, share);
    values->count = 0;
    return value;
}

static inline int64_t values_take_median(Values *values)
{
    return values_take(values, 0.5);
}

#endif
