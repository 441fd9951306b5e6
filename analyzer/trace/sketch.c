/* Numbers are zigzag varints of five bits a character. One routine lays out each part, for both directions. */
#include "trace/sketch.h"

#define LONGEST ((Time)1 << 46) /* 20 hours: sums over any job's worth of these stay in range */
#define LATEST (NEVER - LONGEST)
enum {
    LAST_DIGIT = '0', /* and the 31 after it; the digits that others follow are the 32 from MORE_DIGIT */
    MORE_DIGIT = '^',
    DIGIT_BITS = 5,
    DIGITS = 1 << DIGIT_BITS,
    HIDDEN_STEPS = 100
};

typedef struct {
    Sketch *sketch;
    bool is_reading, is_bad;
    const char *next, *end;
    ARRAY(char) out;
} Coder;

static uint64_t code_bits(Coder *coder, uint64_t value)
{
    if (!coder->is_reading) {
        uint64_t rest = value;
        for (; rest >= DIGITS; rest >>= DIGIT_BITS)
            ARRAY_ADD(coder->out, (char)(MORE_DIGIT + rest % DIGITS));
        ARRAY_ADD(coder->out, (char)(LAST_DIGIT + rest));
        return value;
    }
    value = 0;
    for (unsigned shift = 0; shift < 64 && coder->next < coder->end && !coder->is_bad; shift += DIGIT_BITS) {
        int digit = (unsigned char)*coder->next++;
        if (digit >= LAST_DIGIT && digit < LAST_DIGIT + DIGITS)
            return value | (uint64_t)(digit - LAST_DIGIT) << shift;
        if (digit < MORE_DIGIT || digit >= MORE_DIGIT + DIGITS)
            break;
        value |= (uint64_t)(digit - MORE_DIGIT) << shift;
    }
    coder->is_bad = true;
    return 0;
}

/* Stores how far it is from `base`. What lies outside its range is cut when written, and bad when read. */
static int64_t code_near(Coder *coder, int64_t value, int64_t base, int64_t least, int64_t most)
{
    uint64_t difference = (uint64_t)max_of(least, min_of(value, most)) - (uint64_t)base;
    uint64_t bits = code_bits(coder, difference << 1 ^ -(difference >> 63));
    value = (int64_t)((uint64_t)base + (bits >> 1 ^ -(bits & 1)));
    coder->is_bad |= value < least || value > most;
    return coder->is_bad ? least : value;
}

#define CODE(field, least, most) ((field) = (__typeof__(field))code_near(coder, (int64_t)(field), 0, least, most))
#define CODE_TIME(field) CODE(field, 0, LONGEST)

/* One of `count`, or NONE. */
static void code_index(Coder *coder, Index *index, size_t count)
{
    *index = (Index)code_near(coder, *index == NONE ? -1 : (int64_t)*index, 0, -1, (int64_t)count - 1);
}

static void code_text(Coder *coder, Text *text)
{
    const Indices *texts = &coder->sketch->texts;
    CODE(*text, 0, coder->is_reading ? (int64_t)texts->count : INT32_MAX);
    if (coder->is_reading && *text)
        *text = texts->items[*text - 1];
}

/* Each item takes a character or more, which bounds what a bad count can claim. */
#define CODE_COUNT(array)                                                                 \
    do {                                                                                  \
        CODE((array).count, 0, coder->is_reading ? coder->end - coder->next : INT32_MAX); \
        if (coder->is_reading)                                                            \
            (array).items = memory_new((array).count, sizeof *(array).items);             \
    } while (0)

static void code_head(Coder *coder, Sketch *sketch)
{
    code_text(coder, &sketch->identity);
    code_text(coder, &sketch->gpu);
    CODE(sketch->has_steps, 0, 1);
    CODE(sketch->opens_midway, 0, 1);
    CODE(sketch->all_steps, 0, INT32_MAX);
    CODE(sketch->steady_steps, 0, INT32_MAX);
    CODE_TIME(sketch->median_step);
    CODE_TIME(sketch->mean_step);
    CODE_TIME(sketch->rare_excess);
    CODE_TIME(sketch->slowed);
    CODE_COUNT(sketch->channels);
    FOR_EACH (channel, sketch->channels) {
        channel->communicator = code_bits(coder, channel->communicator);
        channel->total = code_bits(coder, channel->total);
        code_index(coder, &channel->from, INT32_MAX);
        code_index(coder, &channel->to, INT32_MAX);
        code_index(coder, &channel->size, INT32_MAX);
        code_index(coder, &channel->key, INT32_MAX);
        CODE(channel->is_inferred, 0, 1);
    }
    CODE_COUNT(sketch->stalls);
    FOR_EACH (stall, sketch->stalls) {
        Text *texts[] = {&stall->state, &stall->chore, &stall->name, &stall->file, &stall->cure};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            code_text(coder, texts[i]);
        CODE(stall->line, 0, UINT32_MAX);
        CODE(stall->is_call, 0, 1);
    }
    CODE_COUNT(sketch->kernels);
    FOR_EACH (kernel, sketch->kernels) {
        code_text(coder, &kernel->name);
        CODE_TIME(kernel->ns);
        CODE(kernel->threads, 0, LONGEST);
    }
}

static void code_nodes(Coder *coder, Sketch *sketch)
{
    CODE_COUNT(sketch->nodes);
    coder->is_bad |= !sketch->nodes.count;
    Time first = code_near(coder, sketch->nodes.count ? sketch->nodes.items[0].start : 0, 0, -LATEST, LATEST);
    Time last = first;
    FOR_EACH (node, sketch->nodes) {
        last = node->start = code_near(coder, node->start, last, first - LONGEST, first + LONGEST);
        node->end = node->start + code_near(coder, node->end - node->start, 0, 0, LONGEST);
        int64_t hidden =
            code_near(coder, node->is_mark ? -1 : (int64_t)(node->hidden * HIDDEN_STEPS), 0, -1, HIDDEN_STEPS);
        node->is_mark = hidden < 0;
        node->hidden = (float)max_of(0, hidden) / HIDDEN_STEPS;
    }
}

static void code_steps(Coder *coder, Sketch *sketch)
{
    CODE_COUNT(sketch->steps);
    int64_t next_node = 0;
    FOR_EACH (step, sketch->steps) {
        CODE(step->number, 0, INT32_MAX);
        CODE(step->ordinal, 0, INT32_MAX);
        CODE(step->role, 0, step == sketch->steps.items ? STEP_ANCHOR : STEP_ROLES - 1);
        step->last_node =
            (Index)code_near(coder, step->last_node, next_node, next_node, (int64_t)sketch->nodes.count - 1);
        for (; !coder->is_bad && next_node <= step->last_node; next_node++)
            sketch->nodes.items[next_node].step = (Index)(step - sketch->steps.items);
        for (OwnKind kind = 0; kind < OWN_KINDS; kind++)
            CODE_TIME(step->own[kind]);
        CODE(step->ops, 0, LONGEST);
        CODE(step->threads, 0, LONGEST);
        for (size_t i = 0; i < STALLS_IN_STEP; i++) {
            code_index(coder, &step->stalls[i].stall, sketch->stalls.count);
            CODE_TIME(step->stalls[i].ns);
        }
    }
    coder->is_bad |= next_node != (int64_t)sketch->nodes.count;
}

static void code_calls(Coder *coder, Sketch *sketch)
{
    CODE_COUNT(sketch->calls);
    SketchCall *latest = memory_new(sketch->channels.count + 1, sizeof *latest);
    Index node = 0;
    FOR_EACH (call, sketch->calls) {
        node = call->node = (Index)code_near(coder, call->node, node, node, (int64_t)sketch->nodes.count - 1);
        CODE(call->channel, 0, (int64_t)sketch->channels.count - 1);
        CODE(call->kind, 0, CCT_COLLECTIVE_KINDS - 1);
        SketchCall *last = &latest[call->channel];
        call->number = (uint64_t)code_near(coder, (int64_t)call->number, (int64_t)last->number, 0, LONGEST);
        call->bytes = (uint64_t)code_near(coder, (int64_t)call->bytes, (int64_t)last->bytes, 0, LONGEST);
        *last = *call;
    }
    free(latest);
}

static void code_lag(Coder *coder, SketchLag *lag, Index node)
{
    lag->from = (Index)code_near(coder, lag->from, node, 0, (int64_t)node - 1);
    CODE(lag->lag, -LONGEST, LONGEST);
    float *parts = &lag->own[0][0];
    unsigned present = 0;
    for (size_t i = 0; i < (size_t)2 * OWN_KINDS; i++)
        present |= (unsigned)(parts[i] >= MICROSECOND) << i;
    present = (unsigned)code_bits(coder, present);
    for (size_t i = 0; i < (size_t)2 * OWN_KINDS; i++) {
        int64_t microseconds = (int64_t)(lesser(parts[i], (double)LONGEST) / MICROSECOND);
        parts[i] = present >> i & 1 ? (float)(MICROSECOND * CODE(microseconds, 0, LONGEST / MICROSECOND)) : 0;
    }
}

static bool has_same_lags(const SketchLags *a, const SketchLags *b, Index node)
{
    Index count = a->first[node + 1] - a->first[node];
    bool is_same = count == b->first[node + 1] - b->first[node];
    for (Index i = 0; is_same && i < count; i++) {
        const SketchLag *left = &a->all.items[a->first[node] + i], *right = &b->all.items[b->first[node] + i];
        is_same = left->from == right->from && llabs(left->lag - right->lag) < MICROSECOND;
    }
    return is_same;
}

/* A node whose lags are those of `usual` has -1 for their count. `given` is NULL when reading. */
static SketchLags code_lags(Coder *coder, const SketchLags *given, const SketchLags *usual)
{
    size_t nodes = coder->sketch->nodes.count;
    SketchLags read = {.first = given ? NULL : memory_new(nodes + 1, sizeof(Index))};
    for (Index node = 0; node < nodes && !coder->is_bad; node++) {
        int64_t count = !given ? 0
                        : usual && has_same_lags(given, usual, node)
                            ? -1
                            : (int64_t)given->first[node + 1] - given->first[node];
        CODE(count, usual ? -1 : 0, node);
        for (Index i = 0; i < count && !coder->is_bad; i++) {
            SketchLag lag = given ? given->all.items[given->first[node] + i] : (SketchLag){0};
            code_lag(coder, &lag, node);
            if (!given)
                ARRAY_ADD(read.all, lag);
        }
        if (given)
            continue;
        if (count < 0 && usual)
            for (Index i = usual->first[node]; i < usual->first[node + 1]; i++)
                ARRAY_ADD(read.all, usual->all.items[i]);
        read.first[node + 1] = (Index)read.all.count;
    }
    return read;
}

static void code_sketch(Coder *coder, const SketchLags *cured)
{
    Sketch *sketch = coder->sketch;
    code_head(coder, sketch);
    code_nodes(coder, sketch);
    code_steps(coder, sketch);
    code_calls(coder, sketch);
    if (coder->is_reading)
        sketch->lags = code_lags(coder, NULL, NULL);
    else
        code_lags(coder, &sketch->lags, NULL);
    CODE_COUNT(sketch->cures);
    for (size_t i = 0; i < sketch->cures.count && !coder->is_bad; i++) {
        code_text(coder, &sketch->cures.items[i].name);
        sketch->cures.items[i].place = coder->is_reading ? (size_t)(coder->next - sketch->packed) : 0;
        SketchLags checked = code_lags(coder, coder->is_reading ? NULL : &cured[i], &sketch->lags);
        sketch_lags_free(&checked);
    }
}

char *sketch_cure_name(const char *key, const char *file, int64_t line)
{
    return memory_printf("%s@%s:%lld", key, file, (long long)line);
}

void sketch_pack(Sketch *sketch, const SketchLags *cured)
{
    Coder coder = {.sketch = sketch};
    code_sketch(&coder, cured);
    ARRAY_ADD(coder.out, '\0');
    sketch->packed = coder.out.items;
}

static Coder reader_of(const Sketch *sketch, size_t place)
{
    return (Coder){.sketch = (Sketch *)sketch,
                   .is_reading = true,
                   .next = sketch->packed + place,
                   .end = sketch->packed + strlen(sketch->packed)};
}

bool sketch_unpack(Sketch *sketch)
{
    Coder coder = reader_of(sketch, 0);
    code_sketch(&coder, NULL);
    return !coder.is_bad && coder.next == coder.end;
}

SketchLags sketch_cured_lags(const Sketch *sketch, const SketchCure *cure)
{
    Coder coder = reader_of(sketch, cure->place);
    return code_lags(&coder, NULL, &sketch->lags);
}

const SketchCure *sketch_find_cure(const Sketch *sketch, Text name)
{
    FOR_EACH (cure, sketch->cures)
        if (cure->name == name)
            return cure;
    return NULL;
}

void sketch_lags_free(SketchLags *lags)
{
    free(lags->first);
    free(lags->all.items);
}

void sketch_free(Sketch *sketch)
{
    void *arrays[] = {sketch->channels.items, sketch->stalls.items, sketch->kernels.items,
                      sketch->steps.items,    sketch->nodes.items,  sketch->calls.items,
                      sketch->cures.items,    sketch->packed,       sketch->texts.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    sketch_lags_free(&sketch->lags);
}
