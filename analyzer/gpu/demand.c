#include "gpu/demand.h"

#include "base/base.h"

#include <math.h>

static bool is_of_the_gpu(Unit unit)
{
    return unit == UNIT_DRAM || unit == UNIT_L2;
}

Demand demand_of_use(const KernelUse *use, const Footprint *footprint, Case which)
{
    (void)which;
    Demand demand;
    double waves = ceil(footprint->occupancy.waves), blocks = (double)footprint->occupancy.blocks;
    double on_sm = ceil((double)footprint->resident / footprint->gpu.sms);
    for (Unit unit = 0; unit < UNIT_COUNT; unit++) {
        double sharing = is_of_the_gpu(unit) ? (double)footprint->resident : on_sm;
        double load = greater(0, use_load(use, unit)) * waves * sharing / blocks;
        load = lesser(0.99, is_of_the_gpu(unit) ? load : load * footprint->gpu.sms);
        demand.appetite[unit] = (float)(load / sqrt(1 - load * load) / sharing);
        demand.sensitivity[unit] = load > 0.003 ? 1 : 0;
    }
    return demand;
}

Demand demand_of_guess(double share, const Footprint *footprint, Case which)
{
    KernelUse use = {.shares = {[USE_DRAM_READ] = (float)share}};
    return demand_of_use(&use, footprint, which);
}

void demand_press_gpu(Pressure *pressure, const Demand *demand, double blocks)
{
    for (Unit unit = 0; is_of_the_gpu(unit); unit++)
        pressure->on[unit] += demand->appetite[unit] * blocks;
}

void demand_press_sm(Pressure *pressure, const Demand *demand, double blocks)
{
    for (Unit unit = UNIT_L1; unit < UNIT_COUNT; unit++)
        pressure->on[unit] += demand->appetite[unit] * blocks;
}

double demand_speed(const Demand *demand, const Pressure *pressure)
{
    double worst = 0;
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        worst = greater(worst, demand->sensitivity[unit] * pressure->on[unit]);
    return 1 / sqrt(1 + worst * worst);
}
