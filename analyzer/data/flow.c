#include "data/flow.h"

/* Those of the GPU that works longest. */
static const Steps *leading_steps(const Selected *selected)
{
    static const Steps none;
    const Steps *best = &none;
    Index most = 0;
    for (size_t i = 0; i < selected->trace->gpus.count; i++) {
        const Gpu *gpu = &selected->trace->gpus.items[i];
        if (selected->gpus[i].steps.all.count && gpu->end_op - gpu->first_op > most) {
            best = &selected->gpus[i].steps;
            most = gpu->end_op - gpu->first_op;
        }
    }
    return best;
}

/* The typical step, or else the nearest steady one that was joined. */
static Index choose_step(const Flow *flow, const Selected *selected, Index gpu)
{
    const GpuSelected *own = &selected->gpus[gpu];
    Index typical = own->by_step.typical + 1, best = NONE;
    if (!own->by_step.count)
        return 0;
    for (Index i = flow->trace->gpus.items[gpu].first_op; i < flow->trace->gpus.items[gpu].end_op; i++) {
        if (flow->join.twins[i].op == NONE || !selected_is_steady(selected, i))
            continue;
        Index step = join_step_at(&own->steps, step_issue_time(flow->trace, trace_op(flow->trace, i)));
        best = best == NONE || llabs((int64_t)step - typical) < llabs((int64_t)best - typical) ? step : best;
    }
    return best == NONE ? typical : best;
}

typedef struct {
    Time time;
    Index length;
} Reached;

static Reached longer(Reached a, Reached b)
{
    return b.time > a.time ? b : a;
}

static Chain measure_chain(const Flow *flow, const Selected *selected, Index gpu, Reached *reached)
{
    Chain chain = {.step = choose_step(flow, selected, gpu)};
    Reached longest = {0}, floor = {0};
    FOR_EACH (index, flow->order) {
        const Op *op = trace_op(flow->trace, *index);
        if (op->gpu != gpu ||
            (chain.step ? join_step_at(&selected->gpus[gpu].steps, step_issue_time(flow->trace, op)) != chain.step
                        : !selected_is_steady(selected, *index)))
            continue;
        bool is_unknown = flow->needs.hidden[*index];
        floor = is_unknown || flow->join.twins[*index].is_seam ? longest : floor;
        Reached *own = &reached[*index];
        *own = floor;
        FOR_EACH_NEED (need, &flow->needs, *index)
            if (!need->clash.is_reuse && trace_op(flow->trace, need->from)->gpu == gpu)
                *own = longer(*own, reached[need->from]);
        time_add(&own->time, op->end - op->start);
        time_add(&chain.work, op->end - op->start);
        own->length++;
        longest = longer(longest, *own);
        floor = is_unknown ? longest : floor;
        chain.unknown += is_unknown;
        ARRAY_ADD(chain.ops, *index);
    }
    chain.time = longest.time;
    chain.length = longest.length;
    return chain;
}

Flow *flow_new(const Selected *selected, const Graph *graph, const DataRun *run)
{
    const Trace *trace = selected->trace;
    const Steps *steps = leading_steps(selected);
    Flow *flow = memory_new(1, sizeof *flow);
    *flow = (Flow){.trace = trace,
                   .run = run,
                   .join = join_runs(trace, steps, run->trace),
                   .order = effects_order(trace, graph),
                   .places = memory_new_indices(trace->ops.count),
                   .chains = memory_new(trace->gpus.count, sizeof(Chain))};
    flow->offsets = memory_new(flow->order.count, sizeof(Index));
    for (Index i = 0, last_step = NONE; i < flow->order.count; i++) {
        Index step = join_step_at(steps, step_issue_time(trace, trace_op(trace, flow->order.items[i])));
        flow->places[flow->order.items[i]] = i;
        flow->offsets[i] = step == last_step ? flow->offsets[i - 1] + 1 : 0;
        last_step = step;
    }
    flow->needs = needs_find(&run->effects, &flow->order, trace->ops.count, flow->join.twins);
    Ties ties = ties_find(trace, graph, run->trace, flow->join.twins, &flow->needs);
    flow->regions = regions_find(trace, graph, steps, flow->join.twins, &flow->needs, &ties);
    free(ties.is_fixed);
    free(ties.is_tied);
    Reached *reached = memory_new(trace->ops.count, sizeof *reached);
    for (Index gpu = 0; gpu < trace->gpus.count; gpu++)
        if (selected_has_gpu(selected, gpu))
            flow->chains[gpu] = measure_chain(flow, selected, gpu, reached);
    free(reached);
    return flow;
}

void flow_free(Flow *flow)
{
    if (!flow)
        return;
    for (size_t i = 0; i < flow->trace->gpus.count; i++)
        free(flow->chains[i].ops.items);
    needs_free(&flow->needs);
    regions_free(&flow->regions);
    void *arrays[] = {flow->join.twins, flow->order.items, flow->places, flow->offsets, flow->chains, flow};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

Index flow_site(const Flow *flow, Index op, const Trace **trace)
{
    const Trace *data = flow->run->trace;
    Index twin = flow->join.twins[op].op, site = twin == NONE ? NONE : op_site(data, trace_op(data, twin));
    *trace = site_has_place(data, site) ? data : flow->trace;
    return *trace == data ? site : op_site(flow->trace, trace_op(flow->trace, op));
}

bool flow_repeats_upload(const Flow *flow, Index op)
{
    Index twin = flow->join.twins[op].op;
    return twin != NONE && flow->run->repeats.is_steady_repeat[twin];
}

/* The last operation of a chain of conflicts from the first place to the second, or NONE. */
static Index find_between(const Needs *needs, const Indices *order, const Index *places, Index first, Index last)
{
    bool *follows = memory_new(last - first + 1, sizeof *follows);
    Index between = NONE;
    follows[0] = true;
    for (Index place = first + 1; place <= last; place++) {
        FOR_EACH_NEED (need, needs, order->items[place]) {
            Index from = places[need->from];
            if (from >= first && follows[from - first] && !need->clash.is_reuse) {
                follows[place - first] = true;
                between = place == last ? need->from : NONE;
            }
        }
    }
    free(follows);
    return between;
}

/* Which of the data run's like steps stands for one is a matter of chance, so two of its operations are independent
 * only if they are in all. */
static Clash compare_in_like_steps(const Flow *flow, Index first, Index last)
{
    const Index *order = flow->order.items;
    const Op *ops = flow->trace->ops.items;
    bool *is_done = memory_new(flow->run->trace->ops.count, sizeof *is_done);
    Clash worst = {0};
    for (Index place = 0, seam = NONE; place < flow->order.count; place++) {
        seam = flow->join.twins[order[place]].is_seam ? place : seam;
        Index other = place - (last - first);
        if (place < last - first || (seam != NONE && seam > other) || flow->offsets[place] != flow->offsets[last] ||
            ops[order[place]].signature != ops[order[last]].signature ||
            ops[order[other]].signature != ops[order[first]].signature)
            continue;
        Index earlier = flow->join.twins[order[other]].op, later = flow->join.twins[order[place]].op;
        if (earlier == NONE || later == NONE || is_done[later])
            continue;
        is_done[later] = true;
        Clash clash = effects_compare(&flow->run->effects, earlier, later);
        worst = clash_outranks(clash, worst) ? clash : worst;
    }
    free(is_done);
    return worst;
}

Pair flow_judge_pair(const DataRun *run, const Flow *flow, Index a, Index b)
{
    const Needs *needs = flow ? &flow->needs : &run->needs;
    const Indices *order = flow ? &flow->order : &run->effects.order;
    const Index *places = flow ? flow->places : run->effects.places;
    Pair pair = {.earlier = places[a] < places[b] ? a : b, .later = places[a] < places[b] ? b : a, .between = NONE};
    pair.unknown = needs->hidden[a] ? a : needs->hidden[b] ? b : NONE;
    pair.hidden = pair.unknown == NONE ? HIDDEN_NOT : (Hidden)needs->hidden[pair.unknown];
    Index first = flow ? flow->join.twins[pair.earlier].op : pair.earlier,
          second = flow ? flow->join.twins[pair.later].op : pair.later;
    if (first == NONE || second == NONE || places[pair.later] == NONE)
        return pair;
    for (Index place = places[pair.earlier] + 1; flow && place <= places[pair.later]; place++)
        if (flow->join.twins[order->items[place]].is_seam)
            return pair;
    pair.clash = effects_compare(&run->effects, first, second);
    if (!pair.clash.kind && flow && !flow->join.twins[pair.later].is_exact) {
        pair.clash = compare_in_like_steps(flow, places[pair.earlier], places[pair.later]);
        pair.varies = pair.clash.kind;
    }
    if (pair.clash.kind && !pair.clash.is_supposed && !pair.varies)
        pair.kind = PAIR_CONFLICT;
    else if (!pair.clash.kind && pair.unknown == NONE)
        pair.kind = PAIR_INDEPENDENT;
    if (pair.kind == PAIR_INDEPENDENT)
        pair.between = find_between(needs, order, places, places[pair.earlier], places[pair.later]);
    return pair;
}
