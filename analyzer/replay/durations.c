#include "replay/durations.h"

#include "base/heap.h"
#include "replay/jobs.h"

#define BESIDE_ONE 0.5 /* the demand at which two like kernels just do not slow each other */
enum {
    MAX_CROWD = 256 /* kernels: more than any GPU runs */
};

static double warps_per_sm(const Footprint *footprint)
{
    return (double)footprint->resident * footprint->occupancy.per_block[RESOURCE_WARPS] / footprint->sms_covered;
}

double durations_guess_demand(const Footprint *footprint, Case which)
{
    if (which != CASE_LIKELY || !footprint_is_known(footprint))
        return which != CASE_BEST;
    return (double)footprint->sms_covered / footprint->gpu.sms * lesser(1, warps_per_sm(footprint) / SATURATING_WARPS);
}

static void find_demands(Durations *durations, const Company *company, Case which)
{
    static const double doubts[CASE_COUNT] = {1, 0.8, 1.25}; /* the neighbour's own demand is not known */
    const Trace *trace = durations->trace;
    for (size_t i = 0; i < trace->signatures.count; i++) {
        double demand = durations_guess_demand(&trace->footprints[i], which), slowdown = demands_slowdown(&company[i]);
        durations->has_evidence[i] = slowdown > 0;
        if (slowdown > 0)
            demand = demands_show_contention(&company[i]) ? lesser(1, slowdown * BESIDE_ONE * doubts[which])
                                                          : lesser(demand, BESIDE_ONE);
        durations->demands[i] = trace->signatures.items[i].is_communication ? 0 : (float)demand;
    }
}

Runner durations_runner(const Durations *durations, Index index)
{
    const Trace *trace = durations->trace;
    const Op *op = &trace->ops.items[index];
    const Signature *signature = op_signature(trace, op);
    const Footprint *footprint = trace_footprint(durations->trace, index);
    return (Runner){.op = index,
                    .turn = op_context(trace, op)->turn,
                    .footprint = footprint,
                    .priority = op_priority(trace, op),
                    .demand = durations->demands[op->signature],
                    .ignores_room = durations->loads[index].ignores_room,
                    .is_in_last_wave = footprint->occupancy.waves <= 1,
                    .is_communication = signature->is_communication,

                    .placed = 1};
}

static void credit(Durations *durations, const Crowd *crowd, Time length)
{
    FOR_EACH (runner, *crowd) {
        Load *load = &durations->loads[runner->op];
        *(runner->is_in_last_wave ? &load->last_wave : &load->early_waves) += runner->rate * (double)length;
    }
}

static void end_phase(Crowd *crowd, KeyedArray *phase_ends, const Op *ops)
{
    Index op = heap_pop(phase_ends);
    Runner *runner = crowd->items;
    while (runner->op != op)
        runner++;
    if (runner->is_in_last_wave) {
        crowd_remove(crowd, runner);
        return;
    }
    runner->is_in_last_wave = true;
    heap_push(phase_ends, (Keyed){ops[op].end, op});
}

/* Runs the model of sharing over the recorded times, to take the effect of company out of each duration. */
static void measure_loads(Durations *durations, const Schedule *schedule, const Indices *kernels)
{
    const Op *ops = durations->trace->ops.items;
    Crowd crowd = {0};
    KeyedArray phase_ends = {0};
    Time now = LONG_AGO;
    for (size_t place = 0; place < kernels->count || phase_ends.count;) {
        Index next = place < kernels->count ? kernels->items[place] : NONE;
        bool starts = next != NONE && (!phase_ends.count || ops[next].start < phase_ends.items[0].key);
        Time time = max_of(now, starts ? ops[next].start : phase_ends.items[0].key);
        credit(durations, &crowd, crowd.count ? time - now : 0);
        now = time;
        place += starts;
        if (!starts) {
            end_phase(&crowd, &phase_ends, ops);
        } else if (crowd.count == MAX_CROWD) {
            durations->loads[next] = (Load){0, (double)(ops[next].end - ops[next].start), true};
        } else {
            Runner runner = durations_runner(durations, next);
            bool waited_for_room = causes[schedule->verdicts[next].reason.cause].gate == GATE_ROOM;
            runner.ignores_room = durations->loads[next].ignores_room =
                !waited_for_room && !crowd_admits(&crowd, &runner, false);
            ARRAY_ADD(crowd, runner);
            heap_push(&phase_ends, (Keyed){footprint_last_wave_start(runner.footprint, &ops[next]), next});
        }
        crowd_set_rates(&crowd);
    }
    free(crowd.items);
    free(phase_ends.items);
}

Durations *durations_new(const Schedule *schedule, const Company *company, Case which)
{
    const Trace *trace = schedule->trace;
    Durations *durations = memory_new(1, sizeof *durations);
    *durations = (Durations){.trace = trace,
                             .which = which,
                             .loads = memory_new(trace->ops.count, sizeof(Load)),
                             .demands = memory_new(trace->signatures.count, sizeof(float)),
                             .has_evidence = memory_new(trace->signatures.count, sizeof(bool)),
                             .has_floor = memory_new(machine_count(trace), sizeof(bool))};
    find_demands(durations, company, which);
    jobs_prepare(durations);
    Indices *by_machine = memory_new(machine_count(trace), sizeof *by_machine);
    for (Index i = 0; i < trace->ops.count; i++) {
        const Op *op = trace_op(trace, i);
        if (op->is_kernel)
            ARRAY_ADD(by_machine[machine_of(trace, op)], i);
        else
            durations->loads[i].last_wave = (double)(op->end - op->start);
    }
    for (size_t i = 0; i < machine_count(trace); i++) {
        durations->has_floor[i] = durations->has_floor[i] && jobs_measure_loads(durations, schedule, &by_machine[i]);
        if (!durations->has_floor[i])
            measure_loads(durations, schedule, &by_machine[i]);
        free(by_machine[i].items);
    }
    free(by_machine);
    return durations;
}

void durations_free(Durations *durations)
{
    if (!durations)
        return;
    free(durations->loads);
    free(durations->demands);
    free(durations->has_evidence);
    free(durations->has_floor);
    free(durations->blocks);
    free(durations);
}
