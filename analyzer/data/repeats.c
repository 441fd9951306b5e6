#include "data/repeats.h"

#include "base/sort.h"
#include "data/shadow.h"

enum {
    LEAST_REPEAT = 1024 /* bytes: less is a scalar or a table of pointers, equal by chance */
};

typedef struct {
    const Effects *effects;
    Shadow shadow;
    Repeats repeats;
    Map copies, groups;   /* the first from a hash and a size to the last such copy */
    Index *sources;       /* for each operation */
    int64_t last_unknown; /* a place */
} Finder;

/* NULL unless it is one range of memory that only the GPU's work can change. */
static const Touch *device_side(const Effects *effects, Index op)
{
    bool is_upload = op_signature(effects->trace, trace_op(effects->trace, op))->transfer == CCT_TRANSFER_UPLOAD;
    const Touch *side = NULL;
    FOR_EACH_TOUCH (touch, effects, op) {
        if ((touch->mode == CCT_ACCESS_WRITE) != is_upload)
            continue;
        if (side || touch->basis != CCT_BASIS_CALL || effects_object_is(effects, touch, CCT_OBJECT_MANAGED))
            return NULL;
        side = touch;
    }
    return side;
}

static bool is_unchanged_since(Finder *finder, Index copy)
{
    const Effects *effects = finder->effects;
    const Touch *touch = device_side(effects, copy);
    if (!touch || finder->last_unknown >= effects->places[copy])
        return false;
    shadow_split(&finder->shadow, touch);
    FOR_EACH_ZONE (zone, &finder->shadow, touch)
        if (!shadow_step(&finder->shadow) || (zone->writer != NONE && zone->writer > effects->places[copy]))
            return false;
    return true;
}

static void add_copy(Finder *finder, Index op, const Signature *signature)
{
    const Trace *trace = finder->effects->trace;
    Index *last = map_slot(&finder->copies, KEY(trace_op(trace, op)->gpu, op_process(trace, trace_op(trace, op))->pid,
                                                finder->effects->of_op[op].hash, signature->bytes));
    if (signature->transfer == CCT_TRANSFER_UPLOAD && *last == NONE) {
        finder->repeats.kinds[op] = REPEAT_NEW_BYTES;
    } else if (signature->transfer == CCT_TRANSFER_UPLOAD && is_unchanged_since(finder, *last)) {
        bool came_down = op_signature(trace, trace_op(trace, *last))->transfer == CCT_TRANSFER_DOWNLOAD;
        finder->repeats.kinds[op] = came_down ? REPEAT_ROUND_TRIP : REPEAT_UPLOAD;
        finder->sources[op] = *last;
    }
    *last = op;
}

static Index *group_of(Finder *finder, Index op, RepeatKind kind)
{
    const Trace *trace = finder->effects->trace;
    Index site = op_site(trace, trace_op(trace, op));
    Site place = site == NONE ? (Site){0} : trace->sites.items[site];
    return map_slot(&finder->groups, KEY(kind, place.file, place.line, trace_op(trace, op)->signature));
}

/* A place's first upload is needed, so only later ones count against it. */
static void add_to_group(Finder *finder, Index op)
{
    const Trace *trace = finder->effects->trace;
    for (RepeatKind kind = REPEAT_ROUND_TRIP; kind <= REPEAT_UPLOAD; kind++) {
        Index *group = group_of(finder, op, kind);
        bool is_such = finder->repeats.kinds[op] == kind;
        if (*group == NONE && is_such) {
            *group = (Index)finder->repeats.groups.count;
            ARRAY_ADD(finder->repeats.groups, {kind, op, finder->sources[op], 0, 0, 0});
        }
        if (*group == NONE)
            continue;
        Repeat *repeat = &finder->repeats.groups.items[*group];
        *(is_such ? &repeat->count : &repeat->others) += 1;
        repeat->bytes += is_such ? op_signature(trace, trace_op(trace, op))->bytes : 0;
    }
}

static int compare_repeats(const void *left, const void *right)
{
    const Repeat *a = left, *b = right;
    return a->bytes != b->bytes ? compare((int64_t)b->bytes, (int64_t)a->bytes) : compare(a->upload, b->upload);
}

/* Here a zone's writer is a place. */
Repeats repeats_find(const Effects *effects, const Needs *needs)
{
    const Trace *trace = effects->trace;
    Finder finder = {.effects = effects,
                     .shadow = shadow_new(effects),
                     .repeats.kinds = memory_new(trace->ops.count, 1),
                     .sources = memory_new_indices(trace->ops.count),
                     .last_unknown = -1};
    Time issued = LONG_AGO;
    for (Index place = 0; place < effects->order.count; place++) {
        Index index = effects->order.items[place];
        const Op *op = trace_op(trace, index);
        const Signature *signature = op_signature(trace, op);
        if (place && intervals_touch(&op_process(trace, op)->holes, issued, op->start))
            finder.last_unknown = place - 1;
        issued = op->start;
        finder.last_unknown = needs->hidden[index] ? place : finder.last_unknown;
        bool is_upload = signature->transfer == CCT_TRANSFER_UPLOAD;
        if (effects->of_op[index].hash && signature->bytes >= LEAST_REPEAT &&
            (is_upload || signature->transfer == CCT_TRANSFER_DOWNLOAD))
            add_copy(&finder, index, signature);
        if (is_upload)
            add_to_group(&finder, index);
        FOR_EACH_TOUCH (touch, effects, index) {
            if (touch->mode != CCT_ACCESS_READ) {
                shadow_split(&finder.shadow, touch);
                shadow_write(&finder.shadow, touch, place);
            }
        }
    }
    finder.repeats.is_steady_repeat = memory_new(trace->ops.count, sizeof(bool));
    for (Index i = 0; i < trace->ops.count; i++) {
        Index source = finder.sources[i], group = source == NONE ? NONE : *group_of(&finder, i, REPEAT_UPLOAD);
        if (finder.repeats.kinds[i] != REPEAT_UPLOAD || finder.repeats.groups.items[group].others)
            continue;
        finder.repeats.is_steady_repeat[i] = true;
        finder.repeats.is_steady_repeat[source] |= *group_of(&finder, source, REPEAT_UPLOAD) == group;
    }
    if (finder.repeats.groups.count)
        qsort(finder.repeats.groups.items, finder.repeats.groups.count, sizeof(Repeat), compare_repeats);
    shadow_free(&finder.shadow);
    map_free(&finder.copies);
    map_free(&finder.groups);
    free(finder.sources);
    return finder.repeats;
}
