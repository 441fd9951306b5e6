#include "gpu/demand.h"

#include "base/base.h"

#include <math.h>

/* Loads that the counters understate, each in shares of a part for a share of a counter. */
#define TURNAROUND 0.2       /* DRAM that both reads and writes loses time between the two */
#define STREAMING_L2 0.35    /* L2's share over DRAM's: with less, DRAM fetches sectors that nobody asked for */
#define SCATTERED_L2 0.3     /* the same, for reads at random. They cost DRAM twice their bytes */
#define PORT_OF_L2 1.1       /* an SM can take about its own part of L2's peak */
#define PORT_OF_SCATTER 1.2  /* and waits longer for a miss at random */
#define PORT_OF_WRITES 0.5   /* its way out is narrower than its way in */
#define PORT_OF_SECTORS 3.5  /* a request for one sector holds it as long as one for four */
#define SECTORS_APART 1.4    /* L2's share over L1's: with less, each request brings one sector */
#define L1_OF_SECTORS 1.5    /* and holds L1 meanwhile */
#define JAMMING_ISSUE 0.2    /* over L2's share: with less, each instruction makes many requests, as atomics do */
#define JAMMING_L2 3.0       /* times DRAM's share: with more, those requests end in L2 */
#define L2_OF_JAMS 2.0       /* they fill it at half the share of a stream */
#define JAM_BACKLOG 8.0      /* and far more of them queue: see `parts` */
#define ISSUE_OF_FP64 0.3    /* such an instruction holds its slot for longer */
#define SPECIAL_OF_ISSUE 9.0 /* special functions run at an eighth of the rate, each beside a multiplication */

/* Shares of a counter. One that was solved for is out by about half a percent. */
#define NOISE 0.005
#define SURE_TRAFFIC 0.015   /* of memory; less counts only beside as little issue */
#define TRAFFIC_OF_ISSUE 0.3 /* "as little" */
#define TELLING_TRAFFIC 0.06 /* with less, the ratio of two counters says nothing */
#define LOOP_OVERHEAD 0.05   /* of the issue slots that are used: counting and branching */
#define WAITING_ISSUE 0.45   /* load: integer arithmetic would reach a half, so with less and no other work it waits */
#define LEAST_LOAD 0.0005    /* below it, a kernel does not use the part at all */
#define LEAST_ISSUE_RATIO 0.01 /* of its highest load: every kernel issues something */

#define MANY_WARPS 16.0     /* on an SM: enough to hide most latency */
#define WAITS_ON_MISSES 2.5 /* a kernel feels DRAM's queue through L2, even where it mostly hits */
#define DEFERENCE 8.0F      /* at most, an older block gets so many times more than a younger one */
#define FULL_DEFERENCE 1.9  /* pressure at which it does */
#define BUSY_PIPE 0.85      /* load from which the older blocks on an SM get ahead, and end first */
#define FEW_WAVES 1.5       /* with more, the order in which the first blocks end is soon forgotten */
#define STAGGER 0.5         /* of pure arithmetic in few waves */
#define LIGHT_STAGGER 0.3   /* of other kernels with a busy pipe */
#define PILING_BLOCKS 3.2   /* on an SM: up to so many that wait for memory end as one */
#define PILING_FALL 0.2     /* the power by which that falls with more */

static const struct {
    double backlog; /* how much more than it has a kernel asks of a part that it fills, with MANY_WARPS on an SM */
    double reach;   /* with those warps, it is taken to be full from 1 / reach: not all traffic can attain the peak */
    double slack;   /* the power of a load, over the kernel's highest, that gives its sensitivity */
} parts[PART_COUNT] = {
    [PART_DRAM] = {4, 2, 0.4},       [PART_L2] = {1, 2, 0.2},           [PART_PORT] = {2.4, 2, 2},
    [PART_L1] = {2.2, 2, 0.12},      [PART_TENSOR] = {0.7, 1.05, 1.3},  [PART_FP64] = {0.7, 1.05, 1.3},
    [PART_ISSUE] = {2.5, 1.05, 0.3}, [PART_SPECIAL] = {0.7, 1.05, 1.3},
};

/* Factors on the loads, and on the slack. */
static const double load_doubts[CASE_COUNT] = {1, 0.9, 1.5}, slack_doubts[CASE_COUNT] = {1, 1, 0.3};

static bool is_of_the_gpu(GpuPart part)
{
    return part < PART_PORT;
}

static double within_one(double value)
{
    return lesser(greater(value, 0), 1);
}

static double fourth_power(double value)
{
    return value * value * value * value;
}

/* The blocks that share a part, while the kernel is at its fullest. */
static double blocks_sharing(const Footprint *footprint, GpuPart part)
{
    double resident = (double)footprint->resident;
    return is_of_the_gpu(part) ? resident : ceil(resident / footprint->gpu.sms);
}

typedef struct {
    double loads[PART_COUNT], highest; /* of the GPU or its busiest SM, while the kernel is at its fullest */
    bool moves_data, jams_l2, only_waits;
} Profile;

static void add_memory_loads(Profile *profile, const KernelUse *use)
{
    const float *shares = use->shares;
    double read = shares[USE_DRAM_READ], written = shares[USE_DRAM_WRITE], l1 = shares[USE_L1], l2 = shares[USE_L2];
    double scattered = read > TELLING_TRAFFIC && l2 > 0
                           ? read * within_one((STREAMING_L2 - l2 / (read + written)) / (STREAMING_L2 - SCATTERED_L2))
                           : 0;
    double dram = use_load(use, UNIT_DRAM) *
                  (1 + (TURNAROUND * lesser(read, written) + scattered) / greater(read + written, LEAST_LOAD));
    profile->moves_data =
        greater(dram, use_load(use, UNIT_L2)) > lesser(SURE_TRAFFIC, TRAFFIC_OF_ISSUE * shares[USE_ISSUE]);
    if (!profile->moves_data)
        return;
    bool takes_sectors =
        shares[USE_TENSOR] < TELLING_TRAFFIC && 2 * shares[USE_ISSUE] < l1 && l2 < SECTORS_APART * l1 && read < l2;
    profile->loads[PART_DRAM] = dram;
    profile->jams_l2 = shares[USE_TENSOR] < TELLING_TRAFFIC && shares[USE_ISSUE] < JAMMING_ISSUE * l2 &&
                       l2 > JAMMING_L2 * (read + written);
    profile->loads[PART_L2] = use_load(use, UNIT_L2) * (profile->jams_l2 ? L2_OF_JAMS : 1);
    profile->loads[PART_L1] += takes_sectors ? L1_OF_SECTORS * lesser(l1, l2) : 0;
    profile->loads[PART_PORT] = PORT_OF_L2 * l2 + PORT_OF_SCATTER * scattered + PORT_OF_WRITES * written +
                                (takes_sectors ? PORT_OF_SECTORS * lesser(l1, l2) : 0);
}

static Profile profile_of(KernelUse use, const Footprint *footprint)
{
    const float *shares = use.shares;
    bool has_fma = shares[USE_FMA] >= 0;
    for (UseKind kind = 0; kind < USE_COUNT; kind++)
        use.shares[kind] = (float)within_one(shares[kind]);
    Profile profile = {.loads = {[PART_L1] = use_load(&use, UNIT_L1),
                                 [PART_TENSOR] = use_load(&use, UNIT_TENSOR),
                                 [PART_FP64] = use_load(&use, UNIT_FP64),
                                 [PART_ISSUE] = use_load(&use, UNIT_ISSUE) + ISSUE_OF_FP64 * shares[USE_FP64]},
                       .highest = LEAST_LOAD};
    add_memory_loads(&profile, &use);
    double uncounted =
        (1 - LOOP_OVERHEAD) * shares[USE_ISSUE] - shares[USE_FMA] - shares[USE_FP64] / 2 - shares[USE_L1];
    if (!profile.moves_data)
        profile.loads[PART_SPECIAL] = SPECIAL_OF_ISSUE * greater(0, lesser(shares[USE_FMA], uncounted));

    double per_block = ceil(footprint->occupancy.waves) / (double)footprint->occupancy.blocks;
    for (GpuPart part = 0; part < PART_COUNT; part++) {
        double fullest = per_block * blocks_sharing(footprint, part) * (is_of_the_gpu(part) ? 1 : footprint->gpu.sms);
        profile.loads[part] = lesser(1, profile.loads[part] * fullest);
        profile.highest = greater(profile.highest, profile.loads[part]);
    }
    double work = shares[USE_FMA] + shares[USE_FP64] + shares[USE_TENSOR] + shares[USE_L1];
    profile.only_waits = has_fma && !profile.moves_data && work < NOISE && profile.loads[PART_ISSUE] < WAITING_ISSUE;
    return profile;
}

/* demand_speed turned round: what the blocks ask for, if they get this load. A full part hides how much more. */
static double appetite_for(const Profile *profile, GpuPart part, const Footprint *footprint, Case which)
{
    double load = profile->loads[part] * load_doubts[which];
    double backlog = part == PART_L2 && profile->jams_l2 ? JAM_BACKLOG : parts[part].backlog;
    double warps = blocks_sharing(footprint, PART_PORT) * footprint->occupancy.per_block[RESOURCE_WARPS] / MANY_WARPS;
    double most = 1 + backlog * (is_of_the_gpu(part) ? 1 : sqrt(warps));
    warps *= is_of_the_gpu(part) ? (double)footprint->sms_covered / footprint->gpu.sms : 1;
    double spare = 1 - fourth_power(load * (1 + (parts[part].reach - 1) * lesser(1, warps)));
    return load * (spare * fourth_power(most) > 1 ? 1 / sqrt(sqrt(spare)) : most);
}

static double sensitivity_of(const Profile *profile, GpuPart part, Case which)
{
    double load = profile->loads[part];
    if (part == PART_DRAM && profile->moves_data)
        load = greater(load, WAITS_ON_MISSES * greater(profile->loads[PART_L2], profile->loads[PART_PORT]));
    else if (part == PART_ISSUE)
        load = greater(load, LEAST_ISSUE_RATIO * profile->highest);
    else if (load < LEAST_LOAD)
        return 0;
    if (profile->only_waits && which != CASE_WORST)
        return 0;
    return pow(lesser(1, load / profile->highest), parts[part].slack * slack_doubts[which]);
}

static Demand demand_of_profile(const Profile *profile, const Footprint *footprint, Case which)
{
    Demand demand = {.deference = which == CASE_BEST ? 0 : DEFERENCE, .piling = which == CASE_WORST ? 1 : 0};
    double pipe = 0;
    for (GpuPart part = 0; part < PART_COUNT; part++) {
        demand.appetite[part] =
            (float)(appetite_for(profile, part, footprint, which) / blocks_sharing(footprint, part));
        demand.sensitivity[part] = (float)sensitivity_of(profile, part, which);
        pipe = greater(pipe, part >= PART_L1 && part != PART_TENSOR ? profile->loads[part] : 0);
    }
    bool is_pure = !profile->moves_data && footprint->occupancy.waves < FEW_WAVES;
    if (pipe > BUSY_PIPE && which != CASE_WORST)
        demand.stagger = (float)(which == CASE_BEST ? 1 : is_pure ? STAGGER : LIGHT_STAGGER);
    if (profile->moves_data && which == CASE_LIKELY)
        demand.piling = (float)lesser(1, pow(PILING_BLOCKS / footprint->occupancy.blocks_per_sm, PILING_FALL));
    return demand;
}

Demand demand_of_use(const KernelUse *use, const Footprint *footprint, Case which)
{
    Profile profile = profile_of(*use, footprint);
    return demand_of_profile(&profile, footprint, which);
}

Demand demand_of_guess(double share, const Footprint *footprint, Case which)
{
    double load = within_one(share);
    Profile profile = {.loads = {[PART_DRAM] = load, [PART_ISSUE] = which == CASE_WORST ? load : 0},
                       .highest = greater(load, LEAST_LOAD),
                       .moves_data = load > 0,
                       .only_waits = load <= 0};
    return demand_of_profile(&profile, footprint, which);
}

void demand_press_gpu(Pressure *pressure, const Demand *demand, double blocks)
{
    for (GpuPart part = 0; is_of_the_gpu(part); part++)
        pressure->all[part] += demand->appetite[part] * blocks;
}

void demand_press_sm(Pressure *pressure, const Demand *demand, double blocks, int seniority)
{
    for (GpuPart part = PART_PORT; part < PART_COUNT; part++) {
        double appetite = demand->appetite[part] * blocks;
        pressure->all[part] += appetite;
        pressure->older[part] += seniority > 0 ? appetite : 0;
        pressure->younger[part] += seniority < 0 ? appetite : 0;
    }
}

/* A soft maximum of 1 and the pressures, since queues grow before a part is quite full. Weights that are each other's
 * inverse give the older blocks what the younger lose. */
double demand_speed(const Demand *demand, const Pressure *pressure)
{
    double sum = 1;
    for (GpuPart part = 0; part < PART_COUNT; part++) {
        double felt = pressure->all[part];
        if (part >= PART_L1 && pressure->older[part] + pressure->younger[part] > 0) {
            double weight = 1 + demand->deference * fourth_power(lesser(1, felt / FULL_DEFERENCE));
            felt += pressure->older[part] * (weight - 1) + pressure->younger[part] * (1 / weight - 1);
        }
        sum += fourth_power(demand->sensitivity[part] * felt);
    }
    return 1 / sqrt(sqrt(sum));
}
