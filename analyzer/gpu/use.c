#include "gpu/use.h"

#include "base/base.h"

#define FEW_SMS 0.6        /* active: with fewer, no unit of an SM can bind */
#define CONTESTED 0.9      /* summed load: queues grow before a unit is quite full */
#define LEAST_LOAD 0.003   /* of the lighter of two: a pointer chase has this much, and a full DRAM starves it */
#define NEAR_TIE 0.9       /* of the highest load: a pipe this busy is its reason, since what feeds it keeps pace */
#define HALF_A_POINT 0.005 /* a share that prints as the threshold has reached it */

static const struct {
    const char *key, *label, *phrase;
    double attainable; /* the most that its counters read, on an H100 */
    double binding;    /* below 60% Nsight Compute too blames latency. L2 reads 40% when DRAM is full */
} units[UNIT_COUNT] = {
    [UNIT_DRAM] = {"dram", "DRAM", "DRAM bandwidth", 0.935, 0.6},
    [UNIT_L2] = {"l2", "L2", "L2 bandwidth", 0.61, 0.5},
    [UNIT_L1] = {"l1", "L1", "L1 and shared memory bandwidth", 1, 0.6},
    [UNIT_TENSOR] = {"tensor", "tensor", "the tensor cores", 0.935, 0.6},
    [UNIT_FP64] = {"fp64", "FP64", "the FP64 units", 1, 0.6},
    [UNIT_FMA] = {"fma", "FMA", "the FMA units", 1, 0.6},
    [UNIT_ISSUE] = {"issue", "issue", "the issue slots", 1, 0.6},
};

const char *use_key(UseKind kind)
{
    static const char *const keys[USE_COUNT] = {"sms",  "warps", "issue", "tensor",    "fma",
                                                "fp64", "l1",    "l2",    "dram_read", "dram_write"};
    return keys[kind];
}

const char *use_label(UseKind kind)
{
    static const char *const labels[USE_COUNT] = {"SMs active", "warps", "issue", "tensor",    "FMA",
                                                  "FP64",       "L1",    "L2",    "DRAM read", "DRAM write"};
    return labels[kind];
}

const char *unit_key(Unit unit)
{
    return units[unit].key;
}

const char *unit_label(Unit unit)
{
    return units[unit].label;
}

const char *unit_phrase(Unit unit)
{
    return units[unit].phrase;
}

const char *bound_key(Bound bound)
{
    static const char *const keys[BOUND_COUNT] = {NULL, "memory", "arithmetic", "latency", "size"};
    return keys[bound];
}

const char *bound_phrase(Bound bound)
{
    static const char *const phrases[BOUND_COUNT] = {NULL, "bound by memory bandwidth", "bound by arithmetic",
                                                     "bound by latency", "too small to fill the GPU"};
    return phrases[bound];
}

double use_share(const KernelUse *use, Unit unit)
{
    static const UseKind kinds[UNIT_COUNT] = {USE_DRAM_READ, USE_L2, USE_L1, USE_TENSOR, USE_FP64, USE_FMA, USE_ISSUE};
    double share = use->shares[kinds[unit]], written = use->shares[USE_DRAM_WRITE];
    return unit != UNIT_DRAM ? share : share < 0 || written < 0 ? -1 : lesser(1, share + written);
}

double use_load(const KernelUse *use, Unit unit)
{
    return use_share(use, unit) / units[unit].attainable;
}

static Unit highest(const double loads[UNIT_COUNT])
{
    Unit best = 0;
    for (Unit unit = 1; unit < UNIT_COUNT; unit++)
        best = loads[unit] > loads[best] ? unit : best;
    if (loads[UNIT_TENSOR] > NEAR_TIE * loads[best] && (best == UNIT_L1 || best == UNIT_L2))
        return UNIT_TENSOR;
    return best == UNIT_ISSUE && loads[UNIT_FMA] > NEAR_TIE * loads[best] ? UNIT_FMA : best;
}

static bool binds(const KernelUse *use, Unit unit)
{
    return use_share(use, unit) >= units[unit].binding - HALF_A_POINT;
}

bool use_is_binding(const KernelUse *use)
{
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        if (binds(use, unit))
            return true;
    return false;
}

Unit use_busiest(const KernelUse *use)
{
    double loads[UNIT_COUNT];
    bool any_binds = use_is_binding(use);
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        loads[unit] = any_binds && !binds(use, unit) && unit != UNIT_TENSOR ? 0 : lesser(1, use_load(use, unit));
    return highest(loads);
}

Bound use_bound(const KernelUse *use, const Footprint *footprint)
{
    if (use_is_binding(use))
        return use_busiest(use) <= UNIT_L1 ? BOUND_MEMORY : BOUND_ARITHMETIC;
    bool has_few_sms = use->shares[USE_SMS] >= 0 && use->shares[USE_SMS] < FEW_SMS;
    if (use->is_shared) /* time in others' turns looks like idle units */
        return has_few_sms && footprint->sms_covered < FEW_SMS * footprint->gpu.sms ? BOUND_SIZE : BOUND_UNKNOWN;
    /* SMs that rest under a grid that fills them show a long tail, and no lack of blocks. */
    if (has_few_sms && footprint->occupancy.waves <= 1 && footprint->share < FEW_SMS)
        return BOUND_SIZE;
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        if (unit != UNIT_FMA && use_share(use, unit) < 0) /* the issue slots show what FMA would */
            return BOUND_UNKNOWN;
    return use->shares[USE_SMS] < 0 ? BOUND_UNKNOWN : BOUND_LATENCY;
}

Unit use_contested(const KernelUse *a, const KernelUse *b)
{
    double loads[UNIT_COUNT];
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        loads[unit] =
            lesser(use_load(a, unit), use_load(b, unit)) < LEAST_LOAD ? 0 : use_load(a, unit) + use_load(b, unit);
    return loads[highest(loads)] >= CONTESTED ? highest(loads) : UNIT_COUNT;
}
