#include "replay/engine.h"

#include "base/heap.h"
#include "replay/links_gpu.h"
#include "replay/links_host.h"
#include "replay/workload.h"

#include <math.h>

/* An event's index holds its kind in the top bits, over an operation or a machine. */
typedef enum {
    EVENT_READY,
    EVENT_QUEUED,
    EVENT_COPIED,
    EVENT_WENT_AHEAD,
    EVENT_TIMER
} EventKind;
enum {
    KIND_SHIFT = 29,
    BUS_DIRECTIONS = 2
};
#define NOTHING_LEFT 0.5 /* ns of work: times are whole nanoseconds */
#define ROUND_UP 0.999

typedef struct {
    KeyedArray waiting; /* a heap, by when each became ready */
    uint32_t busy, capacity;
    Index running; /* the last copy to have started in its turn */
    Time debt;     /* of copies that went ahead of it */
} Engine;

typedef struct {
    Crowd crowd;
    KeyedArray line; /* a heap of the kernels that wait for room, by priority and then arrival */
    Time updated, timer;
    Time gives_way_at; /* when an outranked kernel's wave ends for the head of the line, or NEVER */
    Index released;    /* the last kernel to have freed room */
    Floor floor;       /* in place of the crowd and its line, where it has bays */
    double floor_step; /* to its next change */
    Engine engines[BUS_DIRECTIONS];
} Machine;

typedef struct {
    Replay *replay;
    const Trace *trace;
    Workload workload;
    Machine *machines;
    KeyedArray events;
    Indices reached;
    Time now;
    int64_t arrivals;
    size_t ended;
} Simulation;

static Time later_by(Time time, double nanoseconds)
{
    return min_of(time + (Time)lesser(nanoseconds, (double)NEVER / 2), NEVER - 1);
}

static void schedule(Simulation *simulation, Time time, EventKind kind, Index subject)
{
    heap_push(&simulation->events, (Keyed){max_of(time, simulation->now), (Index)kind << KIND_SHIFT | subject});
}

/* `port` is NULL for a node that is no operation. */
static void fire_links(Simulation *simulation, Index from, const Port *port, Time time)
{
    Network *network = &simulation->replay->network;
    for (Index i = network->nodes.items[from].last_link; i != NONE; i = network->links.items[i].next) {
        const Link *link = &network->links.items[i];
        if (port && link->port != *port)
            continue;
        Moment *moment = &simulation->replay->moments[link->to];
        Time arrives = min_of(time + link->delay, NEVER - 1);
        if (arrives > moment->time)
            *moment = (Moment){arrives, from, link->cause};
        if (--network->nodes.items[link->to].waits_for == 0)
            ARRAY_ADD(simulation->reached, link->to);
    }
}

/* Other nodes compete for nothing, so their times are known, and passed on, as soon as all their links have fired. */
static void pass_on(Simulation *simulation)
{
    while (simulation->reached.count) {
        Index node = simulation->reached.items[--simulation->reached.count];
        if (node < simulation->trace->ops.count)
            schedule(simulation, simulation->replay->moments[node].time, EVENT_READY, node);
        else
            fire_links(simulation, node, NULL, simulation->replay->moments[node].time);
    }
}

static void announce(Simulation *simulation, Index op, Port port)
{
    fire_links(simulation, op, &port, simulation->now);
    pass_on(simulation);
}

static void start(Simulation *simulation, Index op, Index after, Cause cause)
{
    Moment *moment = &simulation->replay->moments[op];
    if (simulation->now > moment->time && after != NONE)
        *moment = (Moment){0, after, (uint8_t)cause};
    moment->time = simulation->now;
    announce(simulation, op, PORT_START);
}

static void finish(Simulation *simulation, Index op)
{
    simulation->replay->times[op] = (Interval){simulation->replay->moments[op].time, simulation->now};
    simulation->ended++;
    announce(simulation, op, PORT_END);
}

/* NULL for what needs no copy engine. */
static Engine *engine_of(const Simulation *simulation, Index index)
{
    const Network *network = &simulation->replay->network;
    const Op *op = &simulation->trace->ops.items[index];
    CctTransferKind kind = op_signature(simulation->trace, op)->transfer;
    if ((kind != CCT_TRANSFER_UPLOAD && kind != CCT_TRANSFER_DOWNLOAD) || op_is_migration(simulation->trace, op) ||
        edits_remove_call(network->model, network->edits, op->call))
        return NULL;
    bool has_one = simulation->trace->gpus.items[op->gpu].copy_engines == 1;
    return &simulation->machines[op->gpu].engines[has_one ? 0 : kind - CCT_TRANSFER_UPLOAD];
}

static void start_copy(Simulation *simulation, Index op, Index after)
{
    start(simulation, op, after, CAUSE_COPY_ENGINE);
    schedule(simulation, later_by(simulation->now, simulation->workload.loads[op].last_wave), EVENT_COPIED, op);
}

static void serve_engine(Simulation *simulation, Engine *engine, Index released)
{
    for (; engine->waiting.count && engine->busy < engine->capacity; engine->busy++)
        start_copy(simulation, engine->running = heap_pop(&engine->waiting), released);
}

static bool is_selected(const Simulation *simulation, Index op)
{
    return simulation->workload.model->sample->is_selected[op];
}

static void add_guessed_overlap(Simulation *simulation, const Machine *machine, bool shares_sms)
{
    simulation->replay->overlap.guessed += simulation->now - machine->updated;
    simulation->replay->overlap.on_shared_sms += shares_sms ? simulation->now - machine->updated : 0;
}

static void set_timer(Simulation *simulation, Index number, Time timer)
{
    if (timer < NEVER && timer != simulation->machines[number].timer)
        schedule(simulation, timer, EVENT_TIMER, number);
    simulation->machines[number].timer = timer;
}

static void count_overlap_on_floor(Simulation *simulation, const Machine *machine)
{
    const Floor *floor = &machine->floor;
    bool is_guessed = false, counts = false;
    uint64_t blocks = 0;
    if (floor->running.count < 2)
        return;
    FOR_EACH (place, floor->running) {
        const Occupant *occupant = &floor->occupants.items[*place];
        Index op = occupant->job.op;
        is_guessed |= !load_use(simulation->trace, trace_op(simulation->trace, op)->signature) &&
                      !simulation->workload.recorded->has_evidence[trace_op(simulation->trace, op)->signature];
        counts |= is_selected(simulation, op);
        blocks += occupant->resident;
    }
    if (counts && is_guessed)
        add_guessed_overlap(simulation, machine, blocks > floor->gpu.sms);
    else if (counts)
        simulation->replay->overlap.from_counters += simulation->now - machine->updated;
}

static void update_floor(Simulation *simulation, Index number, Index arriving)
{
    Machine *machine = &simulation->machines[number];
    Floor *floor = &machine->floor;
    double passed = simulation->now == NEVER - 1 ? INFINITY : (double)(simulation->now - machine->updated);
    count_overlap_on_floor(simulation, machine);
    if (floor->running.count)
        floor_advance(floor, lesser(passed, machine->floor_step));
    machine->updated = simulation->now;
    if (arriving != NONE) {
        Job job = workload_job(&simulation->workload, arriving);
        floor_add(floor, &job);
    }
    machine->floor_step = floor_settle(floor);
    FOR_EACH (op, floor->ended)
        finish(simulation, *op);
    FOR_EACH (op, floor->started)
        start(simulation, *op, floor->released, CAUSE_RESOURCES);
    floor->ended.count = floor->started.count = 0;
    set_timer(simulation, number, floor->running.count ? later_by(simulation->now, ceil(machine->floor_step)) : NEVER);
}

static void make_progress(Simulation *simulation, Machine *machine)
{
    bool lacks_evidence = false, has_changed = false;
    uint64_t sms = 0, all_sms = 0;
    for (size_t i = 0; i < machine->crowd.count;) {
        Runner *runner = &machine->crowd.items[i];
        lacks_evidence |=
            machine->crowd.count > 1 && is_selected(simulation, runner->op) &&
            !simulation->workload.recorded->has_evidence[simulation->trace->ops.items[runner->op].signature];
        sms += runner->footprint->sms_covered;
        all_sms = runner->footprint->gpu.sms;
        runner->left -= runner->rate * (double)(simulation->now - machine->updated);
        Index op = runner->op;
        bool has_ended_phase = runner->left < NOTHING_LEFT || simulation->now == NEVER - 1,
             has_ended = has_ended_phase && runner->is_in_last_wave;
        machine->released = has_ended_phase ? op : machine->released;
        has_changed |= has_ended_phase;
        if (has_ended) {
            crowd_remove(&machine->crowd, runner);
            finish(simulation, op);
        } else if (has_ended_phase) {
            runner->is_in_last_wave = true;
            runner->left = simulation->workload.loads[op].last_wave;
        }
        i += !has_ended;
    }
    if (lacks_evidence)
        add_guessed_overlap(simulation, machine, sms > all_sms);
    machine->updated = simulation->now;
    if (has_changed)
        crowd_set_rates(&machine->crowd);
}

static Time end_of_wave(const Simulation *simulation, const Runner *runner)
{
    double wave = simulation->workload.loads[runner->op].early_waves / (ceil(runner->footprint->occupancy.waves) - 1);
    return runner->rate > 0 && wave > 0 ? later_by(simulation->now, fmod(runner->left, wave) / runner->rate)
                                        : simulation->now;
}

static bool finds_room(Simulation *simulation, Machine *machine, const Runner *head)
{
    const Runner *outranked = crowd_find_outranked(&machine->crowd, head);
    if (outranked && machine->gives_way_at == NEVER)
        machine->gives_way_at = end_of_wave(simulation, outranked);
    bool gives_way = outranked && machine->gives_way_at <= simulation->now;
    if (gives_way)
        machine->released = outranked->op;
    return crowd_admits(&machine->crowd, head, gives_way);
}

static void start_kernel(Simulation *simulation, Machine *machine, const Runner *runner)
{
    ARRAY_ADD(machine->crowd, *runner);
    crowd_set_rates(&machine->crowd);
    start(simulation, runner->op, machine->released, CAUSE_RESOURCES);
}

/* `arriving` is a kernel that has just passed its other gates, or NONE. */
static void update_machine(Simulation *simulation, Index number, Index arriving)
{
    Machine *machine = &simulation->machines[number];
    if (machine->floor.bays.count) {
        update_floor(simulation, number, arriving);
        return;
    }
    make_progress(simulation, machine);
    if (arriving != NONE) {
        Runner runner = workload_runner(&simulation->workload, arriving);
        if (runner.ignores_room || (!machine->line.count && !machine->crowd.count))
            start_kernel(simulation, machine, &runner);
        else
            heap_push(&machine->line, (Keyed){runner.priority * ((int64_t)1 << 31) + simulation->arrivals++, arriving});
    }
    while (machine->line.count) {
        Runner head = workload_runner(&simulation->workload, machine->line.items[0].index);
        if (!finds_room(simulation, machine, &head))
            break;
        heap_pop(&machine->line);
        machine->gives_way_at = NEVER;
        start_kernel(simulation, machine, &head);
    }
    Time timer = machine->gives_way_at > simulation->now ? machine->gives_way_at : NEVER;
    FOR_EACH (runner, machine->crowd)
        if (runner->rate > 0 || runner->left < NOTHING_LEFT)
            timer = min_of(timer, later_by(simulation->now,
                                           runner->left < NOTHING_LEFT ? 0 : runner->left / runner->rate + ROUND_UP));
    set_timer(simulation, number, timer);
}

/* Had it been issued first, the longer copy that is running would have ended that much later. */
static bool goes_ahead(const Simulation *simulation, const Engine *engine, Index op)
{
    const Load *loads = simulation->workload.loads;
    return engine->busy && OP_CHANGE(simulation->replay->network.edits, op, CHANGE_LAUNCH_FIRST) &&
           2 * loads[op].last_wave < loads[engine->running].last_wave;
}

static void queue(Simulation *simulation, Index op)
{
    Engine *engine = engine_of(simulation, op);
    if (simulation->trace->ops.items[op].is_kernel) {
        update_machine(simulation, (Index)machine_of(simulation->trace, trace_op(simulation->trace, op)), op);
    } else if (engine && goes_ahead(simulation, engine, op)) {
        engine->debt += (Time)simulation->workload.loads[op].last_wave;
        start(simulation, op, NONE, CAUSE_NONE);
        schedule(simulation, later_by(simulation->now, simulation->workload.loads[op].last_wave), EVENT_WENT_AHEAD, op);
    } else if (engine) {
        heap_push(&engine->waiting, (Keyed){simulation->arrivals++, op});
        serve_engine(simulation, engine, NONE);
    } else {
        start_copy(simulation, op, NONE);
    }
}

static void take_event(Simulation *simulation)
{
    simulation->now = simulation->events.items[0].key;
    Index event = heap_pop(&simulation->events), subject = event & ((1U << KIND_SHIFT) - 1);
    EventKind kind = (EventKind)(event >> KIND_SHIFT);
    if (kind == EVENT_TIMER && simulation->machines[subject].timer == simulation->now) {
        simulation->machines[subject].timer = NEVER;
        update_machine(simulation, subject, NONE);
    } else if (kind == EVENT_WENT_AHEAD) {
        finish(simulation, subject);
    } else if (kind == EVENT_COPIED) {
        Engine *engine = engine_of(simulation, subject);
        if (engine && engine->debt) {
            schedule(simulation, later_by(simulation->now, (double)engine->debt), EVENT_COPIED, subject);
            engine->debt = 0;
            return;
        }
        finish(simulation, subject);
        if (engine) {
            engine->busy--;
            serve_engine(simulation, engine, subject);
        }
    } else if (kind != EVENT_TIMER) {
        Time hold = kind == EVENT_READY ? simulation->replay->network.holds[subject] : 0;
        simulation->replay->moments[subject].time = simulation->now;
        if (hold > 0)
            schedule(simulation, later_by(simulation->now, (double)hold), EVENT_QUEUED, subject);
        else
            queue(simulation, subject);
        if (kind == EVENT_READY)
            announce(simulation, subject, PORT_READY);
    }
}

/* One copy at a time in each direction, unless the trace shows more. */
static void count_engines(Simulation *simulation)
{
    for (Index i = 0; i < simulation->trace->ops.count; i++) {
        const Op *op = &simulation->trace->ops.items[i];
        Engine *engine = engine_of(simulation, i);
        if (!engine)
            continue;
        while (engine->waiting.count && engine->waiting.items[0].key <= op->start + HAND_OVER)
            heap_pop(&engine->waiting);
        heap_push(&engine->waiting, (Keyed){op->end, i});
        engine->capacity = (uint32_t)max_of(engine->capacity, (int64_t)engine->waiting.count);
    }
    for (size_t i = 0; i < machine_count(simulation->trace); i++) {
        Machine *machine = &simulation->machines[i];
        machine->updated = simulation->now;
        machine->engines[0].waiting.count = machine->engines[1].waiting.count = 0;
        machine->timer = machine->gives_way_at = NEVER;
        machine->released = NONE;
        if (simulation->workload.recorded->has_floor[i])
            machine->floor = floor_new(&simulation->trace->gpus.items[i].limits);
    }
}

Replay replay_run(const Model *model, const Edits *edits, Terms terms)
{
    const Trace *trace = model->trace;
    Replay replay = {.network = network_new(model, edits, terms),
                     .times = memory_new(trace->ops.count, sizeof(Interval))};
    Simulation simulation = {.replay = &replay,
                             .trace = trace,
                             .workload = workload_new(model, edits, terms.which),
                             .machines = memory_new(machine_count(trace), sizeof(Machine)),
                             .now = trace->origin};
    links_add_gpus(&replay.network, simulation.workload.loads);
    links_add_host(&replay.network);
    for (Index i = 0; i < trace->ops.count; i++)
        if (simulation.workload.loads[i].ignores_room)
            network_correct(&replay.network, i, CORRECTION_ROOM);
    count_engines(&simulation);

    replay.moments = memory_new(replay.network.nodes.count, sizeof(Moment));
    for (Index node = 0; node < replay.network.nodes.count; node++) {
        replay.moments[node] = (Moment){trace->origin, NONE, CAUSE_NONE};
        if (!replay.network.nodes.items[node].waits_for)
            ARRAY_ADD(simulation.reached, node);
    }
    pass_on(&simulation);
    while (simulation.events.count)
        take_event(&simulation);
    replay.is_whole = simulation.ended == trace->ops.count;

    for (Machine *machine = simulation.machines; machine < simulation.machines + machine_count(trace); machine++) {
        floor_free(&machine->floor);
        free(machine->crowd.items);
        free(machine->line.items);
        free(machine->engines[0].waiting.items);
        free(machine->engines[1].waiting.items);
    }
    free(simulation.machines);
    free(simulation.events.items);
    free(simulation.reached.items);
    workload_free(&simulation.workload);
    return replay;
}

void replay_free(Replay *replay)
{
    network_free(&replay->network);
    free(replay->moments);
    free(replay->times);
}
