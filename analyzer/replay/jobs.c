#include "replay/jobs.h"

#include "base/heap.h"

#include <math.h>

#define MOSTLY_MEASURED 0.5 /* of the kernels' time: with less, guesses would decide all the same */
#define SETTLED 0.001       /* of the kernels' time: what a further pass would change is lost in the replay's error */
#define UNSETTLED 0.03      /* of the same: with more left to change, the floor cannot give what the trace shows */
#define OFTEN_WRONG 0.2     /* of the kernels ran where it finds no room: the same */
enum {
    MOST_PASSES = 16, /* they settle in a few, unless a kernel's end jumps with its length */
    MOST_READY = 256  /* kernels: more than any GPU runs */
};

/* The Floor knows neither partitions, nor contexts that take turns, nor kernels without a shape. */
static bool suits_floor(const Trace *trace, const Gpu *gpu)
{
    Time measured = 0, all = 0;
    Index turn = NONE;
    for (Index i = gpu->first_op; i < gpu->end_op; i++) {
        const Op *op = trace_op(trace, i);
        const Footprint *footprint = trace_footprint(trace, i);
        if (!op->is_kernel)
            continue;
        turn = turn == NONE ? op_context(trace, op)->turn : turn;
        if (op_context(trace, op)->sms || op_context(trace, op)->turn != turn || !footprint_is_known(footprint) ||
            footprint->gpu.sms != gpu->limits.sms)
            return false;
        time_add(&all, op->end - op->start);
        time_add(&measured, load_use(trace, trace_op(trace, i)->signature) ? op->end - op->start : 0);
    }
    return share_of(measured, all) >= MOSTLY_MEASURED;
}

void jobs_prepare(Durations *durations)
{
    const Trace *trace = durations->trace;
    if (!trace->uses)
        return;
    for (size_t i = 0; i < trace->gpus.count; i++)
        durations->has_floor[i] = suits_floor(trace, &trace->gpus.items[i]);
    durations->blocks = memory_new(trace->signatures.count, sizeof *durations->blocks);
    for (Index i = 0; i < trace->signatures.count; i++)
        if (footprint_is_known(&trace->footprints[i]))
            durations->blocks[i] = jobs_block_work(durations, i, &trace->footprints[i], 1);
}

BlockWork jobs_block_work(const Durations *durations, Index signature, const Footprint *footprint, double speed_up)
{
    const KernelUse *measured = load_use(durations->trace, signature);
    Demand demand = {0};
    if (measured) {
        KernelUse use = *measured;
        for (UseKind kind = 0; kind < USE_COUNT; kind++)
            use.shares[kind] *= (float)speed_up;
        demand = demand_of_use(&use, footprint, durations->which);
    } else {
        demand = demand_of_guess(durations->demands[signature] * speed_up, footprint, durations->which);
    }
    if (durations->trace->signatures.items[signature].is_communication)
        demand = (Demand){0};
    return (BlockWork){demand, floor_block_share(footprint, &demand)};
}

Job jobs_of_load(const Durations *durations, Index op, const Load *load)
{
    const Trace *trace = durations->trace;
    const BlockWork *block = &durations->blocks[trace_op(trace, op)->signature];
    return (Job){.op = op,
                 .footprint = trace_footprint(trace, op),
                 .demand = &block->demand,
                 .block_time = (load->early_waves + load->last_wave) * block->share,
                 .priority = op_priority(trace, trace_op(trace, op)),
                 .ignores_room = load->ignores_room};
}

/* How far one kernel's work is moved. The share halves each time that it overshoots. */
typedef struct {
    float last_step;
    uint8_t overshoots;
} Search;

typedef struct {
    Durations *durations;
    const Schedule *schedule;
    Search *searches; /* for each operation */
    Floor floor;
    KeyedArray ends; /* a heap of the kernels on it */
    double moved;    /* ns, by which this pass found the loads wrong */
} Pass;

static bool waited_for_room(const Schedule *schedule, Index op)
{
    return causes[schedule->verdicts[op].reason.cause].gate == GATE_ROOM;
}

static void arrive(Pass *pass, Index op)
{
    Load *load = &pass->durations->loads[op];
    if (pass->ends.count == MOST_READY) {
        load->ignores_room = true;
        return;
    }
    Job job = jobs_of_load(pass->durations, op, load);
    job.is_held = true;
    pass->floor.started.count = 0;
    floor_add(&pass->floor, &job);
    floor_settle(&pass->floor);
    if (!pass->floor.started.count && !job.ignores_room && !waited_for_room(pass->schedule, op)) {
        floor_evict(&pass->floor, op);
        job.ignores_room = load->ignores_room = true;
        floor_add(&pass->floor, &job);
    }
    heap_push(&pass->ends, (Keyed){trace_op(pass->durations->trace, op)->end, op});
}

static void leave(Pass *pass, Index op)
{
    Load *load = &pass->durations->loads[op];
    double factor = floor_evict(&pass->floor, op), was = load->last_wave;
    if (factor <= 0) {
        pass->moved += load->ignores_room ? 0 : was;
        load->ignores_room = true;
        return;
    }
    Search *search = &pass->searches[op];
    double step = log(factor);
    search->overshoots += step * search->last_step < 0 && 2 * fabs(step) > fabsf(search->last_step);
    search->last_step = (float)step;
    load->last_wave = lesser(was * exp(ldexp(step, -search->overshoots)), (double)NEVER);
    pass->moved += fabs(factor - 1) * was;
}

/* Runs the recorded arrivals and ends, and scales each kernel's work by how far it had got when it really ended. */
static double run_pass(Durations *durations, const Schedule *schedule, Search *searches, const KeyedArray *arrivals)
{
    Pass pass = {durations, schedule,
                 searches,  floor_new(&trace_footprint(durations->trace, arrivals->items->index)->gpu),
                 {0},       0};
    Time now = arrivals->items->key;
    for (size_t place = 0; place < arrivals->count || pass.ends.count;) {
        bool arrives =
            place < arrivals->count && (!pass.ends.count || arrivals->items[place].key < pass.ends.items[0].key);
        Time next = max_of(now, arrives ? arrivals->items[place].key : pass.ends.items[0].key);
        while (now < next) {
            Time step = (Time)lesser(ceil(floor_settle(&pass.floor)), (double)(next - now));
            step = min_of(max_of(1, step), next - now);
            floor_advance(&pass.floor, (double)step);
            now += step;
        }
        if (arrives)
            arrive(&pass, arrivals->items[place++].index);
        else
            leave(&pass, heap_pop(&pass.ends));
    }
    floor_free(&pass.floor);
    free(pass.ends.items);
    return pass.moved;
}

static bool room_is_often_wrong(const Durations *durations, const Indices *kernels)
{
    double count = 0;
    FOR_EACH (kernel, *kernels)
        count += durations->loads[*kernel].ignores_room;
    return count > greater(1, OFTEN_WRONG * (double)kernels->count);
}

bool jobs_measure_loads(Durations *durations, const Schedule *schedule, const Indices *kernels)
{
    const Trace *trace = durations->trace;
    KeyedArray arrivals = {0};
    double total = 0;
    FOR_EACH (kernel, *kernels) {
        const Verdict *verdict = &schedule->verdicts[*kernel];
        Time start = trace_op(trace, *kernel)->start, ready = max_of(verdict->issued, verdict->ordered);
        /* An inferred wait is replayed as an order, and not left to the floor. */
        bool has_waited =
            waited_for_room(schedule, *kernel) && verdict->reason.confidence != CONFIDENCE_INFERRED && ready > LONG_AGO;
        ARRAY_ADD(arrivals, {has_waited ? min_of(start, ready + HAND_OVER) : start, *kernel});
        total += durations->loads[*kernel].last_wave = (double)trace_duration(trace, *kernel);
    }
    SORT(arrivals, NULL);
    Search *searches = memory_new(trace->ops.count, sizeof *searches);
    double wrong = arrivals.count ? INFINITY : 0;
    for (int pass = 0; pass < MOST_PASSES && wrong > SETTLED * total; pass++) {
        wrong = run_pass(durations, schedule, searches, &arrivals);
        if (room_is_often_wrong(durations, kernels)) {
            wrong = INFINITY;
            break;
        }
    }
    free(searches);
    free(arrivals.items);
    if (wrong <= UNSETTLED * total)
        return true;
    FOR_EACH (kernel, *kernels)
        durations->loads[*kernel] = (Load){0};
    return false;
}
