#include "job/sketching.h"

#include "base/sort.h"
#include "job/own_time.h"
#include "replay/estimate.h"

enum {
    MOST_CURES = 6, /* twice what a job's report shows, since the ranks order them differently */
    LEAST_CURES = 2,
    OPS_REPLAYED = 1000000 /* for cures beyond the least, in all: about a second */
};

typedef struct {
    Sketch sketch;
    Strings strings;
    NodePlaces places;
    Model *model;
    ARRAY(SketchLags) cured;
} Sketcher;

static Intervals host_times_of(const Cuts *cuts)
{
    Intervals times = {0};
    FOR_EACH (cut, *cuts) {
        if (cut->role == STEP_ANCHOR || !times.count)
            ARRAY_ADD(times, {cut->context, cut->issued});
        ARRAY_LAST(times)->end = cut->issued;
    }
    sort_and_merge(&times);
    return times;
}

static void add_step(Sketcher *sketcher, const RankCalls *calls, const Cut *cut)
{
    const Index *op_places = sketcher->model->sample->places;
    Sketch *sketch = &sketcher->sketch;
    const Trace *trace = sketcher->model->trace;
    Index step = (Index)sketch->steps.count, last_op = calls->all.items[cut->last_call].op;
    Index first = cut->role == STEP_ANCHOR ? cut->last_call : cut[-1].last_call + 1;
    while (cut->role == STEP_ANCHOR && first && calls->all.items[first - 1].op == last_op)
        first--;
    Index launch = trace_op(trace, op_places[last_op])->call;
    for (const RankCall *call = calls->all.items + first; call <= calls->all.items + cut->last_call; call++) {
        Index place = op_places[call->op], *node = &sketcher->places.of_op[place];
        const Op *op = trace_op(trace, place);
        if (launch != NONE && op->call == launch && sketcher->places.of_call[launch] == NONE) {
            sketcher->places.of_call[launch] = (Index)sketch->nodes.count;
            ARRAY_ADD(sketch->nodes, {call->issued, call->issued, step, 0, true});
        }
        if (*node == NONE) {
            *node = (Index)sketch->nodes.count;
            ARRAY_ADD(sketch->nodes, {op->start, op->end, step, 0, false});
        }
        ARRAY_ADD(sketch->calls, call->call);
        ARRAY_LAST(sketch->calls)->node = *node;
    }
    ARRAY_ADD(sketch->steps, {.number = cut->number,
                              .ordinal = cut->ordinal,
                              .last_node = (Index)sketch->nodes.count - 1,
                              .role = cut->role});
    for (size_t i = 0; i < STALLS_IN_STEP; i++)
        ARRAY_LAST(sketch->steps)->stalls[i].stall = NONE;
}

/* Without `first` if the changes make work wait for itself. */
static SketchLags replay_lags(const Sketcher *sketcher, const Change *changes, size_t count, Terms terms)
{
    Edits edits = edits_new(sketcher->model, changes, count);
    Replay replay = replay_run(sketcher->model, &edits, terms);
    SketchLags lags = replay.is_whole ? lags_of_replay(&replay, &sketcher->places) : (SketchLags){0};
    replay_free(&replay);
    edits_free(&edits);
    return lags;
}

static void add_cure(Sketcher *sketcher, Text name, SketchLags lags)
{
    if (lags.first) {
        ARRAY_ADD(sketcher->sketch.cures, {name, 0});
        ARRAY_ADD(sketcher->cured, lags);
    }
}

static void add_cures(Sketcher *sketcher, const Trace *trace, const Findings *findings, const Asked *asked)
{
    Strings *strings = &sketcher->strings;
    add_cure(sketcher, strings_add(strings, CURE_NAME_TRACED), replay_lags(sketcher, NULL, 0, (Terms){0}));
    if (asked) {
        add_cure(sketcher, strings_add(strings, CURE_NAME_ASKED),
                 replay_lags(sketcher, asked->changes, asked->count, UNTRACED));
        return;
    }
    int64_t left = min_of(MOST_CURES, LEAST_CURES + OPS_REPLAYED / (int64_t)sketcher->model->trace->ops.count);
    FOR_EACH (finding, *findings) {
        /* A wait that returns at once is only the second half of another finding's cure. */
        if (!left || finding->is_warm_up || finding->is_latent || !finding->is_priced ||
            finding->gpu != sketcher->model->sample->gpu)
            continue;
        Text name = strings_take(strings, own_cure_name(trace, finding));
        if (sketch_find_cure(&sketcher->sketch, name))
            continue;
        add_cure(sketcher, name, replay_lags(sketcher, finding->cure.changes, finding->cure.count, UNTRACED));
        left--;
    }
}

static void identify(Sketcher *sketcher, const Trace *trace, Index process, Index gpu)
{
    const Process *own = &trace->processes.items[process];
    sketcher->sketch.identity = strings_take(&sketcher->strings, ranks_identity(trace, process));
    sketcher->sketch.opens_midway = own->pauses.count > 0;
    /* A name that was made up from the trace's path says nothing on another machine. */
    FOR_EACH (device, trace->devices)
        if (device->process == process && device->gpu == gpu &&
            !strstr(trace_text(trace, device->uuid), trace_text(trace, own->path)))
            sketcher->sketch.gpu = strings_add(&sketcher->strings, trace_text(trace, device->uuid));
}

static void draw_steps(Sketcher *sketcher, const Facts *facts, const RankCalls *calls, Index gpu)
{
    const Cuts *cuts = sketcher->places.cuts;
    Intervals times = host_times_of(cuts);
    sketcher->model = model_new(sample_of_times(facts->selected, facts->roles, gpu, &times), false);
    sketcher->places.of_op = memory_new_indices(sketcher->model->trace->ops.count);
    sketcher->places.of_call = memory_new_indices(sketcher->model->trace->calls.count);
    FOR_EACH (cut, *cuts)
        add_step(sketcher, calls, cut);
    FOR_EACH (channel, calls->channels)
        ARRAY_ADD(sketcher->sketch.channels, *channel);
    free(times.items);
}

static void sketcher_free(Sketcher *sketcher)
{
    if (sketcher->model) {
        Sample *sample = (Sample *)sketcher->model->sample;
        model_free(sketcher->model);
        sample_free(sample);
    }
    FOR_EACH (lags, sketcher->cured)
        sketch_lags_free(lags);
    free(sketcher->cured.items);
    free(sketcher->places.of_op);
    free(sketcher->places.of_call);
    strings_free(&sketcher->strings);
    sketch_free(&sketcher->sketch);
}

PackedSketches sketches_draw(const Facts *facts, const Findings *findings, const RankFigures *ranks, const Asked *asked)
{
    PackedSketches sketches = {0};
    for (Index process = 0; process < facts->trace->processes.count; process++) {
        Index gpu = ranks[process].gpu;
        if (!ranks[process].communication_kernels && !(ranks[process].has_work && facts->trace->collectives.count))
            continue;
        RankCalls calls = rank_calls_find(facts->trace, process, gpu);
        Cuts cuts = {0};
        Sketcher sketcher = {.places = {.sketch = &sketcher.sketch, .cuts = &cuts}};
        identify(&sketcher, facts->trace, process, gpu);
        if (calls.all.count)
            cuts = cuts_choose(facts->selected, gpu, &calls, &sketcher.sketch);
        if (cuts.count) {
            draw_steps(&sketcher, facts, &calls, gpu);
            sketcher.sketch.lags = replay_lags(&sketcher, NULL, 0, UNTRACED);
        }
        if (sketcher.sketch.lags.first) {
            own_time_measure(&sketcher.sketch, &sketcher.strings, sketcher.model, &sketcher.places, facts->trace,
                             findings, process);
            add_cures(&sketcher, facts->trace, findings, asked);
            sketch_pack(&sketcher.sketch, sketcher.cured.items);
            ARRAY_ADD(sketches, {sketcher.sketch.packed, sketcher.strings});
            sketcher.sketch.packed = NULL;
            sketcher.strings = (Strings){0};
        }
        sketcher_free(&sketcher);
        free(cuts.items);
        rank_calls_free(&calls);
    }
    return sketches;
}

void sketches_free(PackedSketches *sketches)
{
    FOR_EACH (sketch, *sketches) {
        free(sketch->packed);
        strings_free(&sketch->texts);
    }
    free(sketches->items);
}
