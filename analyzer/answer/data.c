#include "answer/data.h"

enum {
    NEEDS_NAMED = 3 /* in one sentence: the page and the JSON have all */
};

char *data_race_title(const DataRun *run, const Race *race)
{
    Words words = {0};
    data_words_add_clash(&words, run->trace, race->earlier, race->later, race->clash, true);
    words_add(&words, ", and nothing orders the two");
    if (race->count > 1)
        words_add(&words, " (%s)", units_counted(race->count, "time").text);
    words_add(&words, ".");
    return words_take(&words);
}

const char *doubt_name(Doubt doubt)
{
    static const char *const names[DOUBT_COUNT] = {NULL, "granule", "signal", "order"};
    return names[doubt];
}

static void add_missing_wait(Words *words, const Trace *trace, const Race *race)
{
    const Op *earlier = trace_op(trace, race->earlier), *later = trace_op(trace, race->later);
    const char *first = op_name(trace, earlier), *second = op_name(trace, later);
    const char *framework = trace_text(trace, op_process(trace, later)->framework);
    if (earlier->node && earlier->call == later->call)
        words_sentence(words, "an edge from %s to %s in their graph; in a capture, an event between them.", first,
                       second);
    else if (race->clash.is_reuse && race->is_of_tensor)
        words_sentence(words,
                       "tensor.record_stream(stream) on the tensor that %s uses on another stream than its "
                       "own; or a wait for that stream before the tensor is freed.",
                       first);
    else if (race->clash.is_reuse)
        words_sentence(words, "a wait for %s on the stream that frees its memory, before the free.", first);
    else if (!strcmp(framework, "pytorch"))
        words_sentence(words, "stream.wait_stream(other) before %s, where other is the stream of %s.", second, first);
    else
        words_sentence(words, "cudaEventRecord after %s, and cudaStreamWaitEvent for that event before %s.", first,
                       second);
}

char *data_race_advice(const DataRun *run, const Race *race)
{
    Words words = {0};
    if (race->doubt == DOUBT_GRANULE)
        words_add(&words, "They may touch different bytes of the same %s.",
                  units_bytes(run->trace->accesses.granule).text);
    else if (race->doubt == DOUBT_SIGNAL)
        words_add(&words, "They may order themselves, through a flag or a lock.");
    else if (race->doubt == DOUBT_ORDER)
        words_add(&words, "Something that the run does not show may order them, such as a wait on memory.");
    words_sentence(&words, race->doubt ? "If not, missing:" : "Missing:");
    add_missing_wait(&words, run->trace, race);
    return words_take(&words);
}

char *data_coverage(const DataRun *run)
{
    Words words = {0};
    words_add(&words, "The data run has %s", units_counted(run->effects.order.count, "operation").text);
    Hidden most = HIDDEN_UNPATCHED;
    for (Hidden hidden = HIDDEN_UNPATCHED; hidden < HIDDEN_COUNT; hidden++)
        most = run->unknown[hidden] > run->unknown[most] ? hidden : most;
    const Index *example = run->effects.order.items;
    while (run->all_unknown && run->needs.hidden[*example] != most)
        example++;
    if (run->all_unknown) {
        words_add(&words, ". %s %s unknown, and may hide a race: ", units_count(run->all_unknown).text,
                  run->all_unknown == 1 ? "is" : "are");
        data_words_add_op(&words, run->trace, *example, true);
        words_add(&words, "%s %s.", run->all_unknown > 1 ? ", for one," : "", hidden_phrase(most));
    } else {
        words_add(&words, ", and none is unknown.");
    }
    if (run->races.is_partial)
        words_sentence(&words, "Its work is too tangled to search in full for races; record fewer steps.");
    return words_take(&words);
}

bool data_wait_is_needless(const DataWait *wait)
{
    return wait->kind != DATA_WAIT_HOST && wait->worth == WORTH_NEEDLESS && wait->orders_work;
}

char *data_wait_text(const DataRun *run, const DataWait *wait)
{
    const Trace *trace = run->trace;
    Words words = {0};
    if (wait->call == NONE) {
        words_add(&words, "The default stream's barrier");
    } else {
        words_add(&words, "%s", trace_text(trace, trace->calls.items[wait->call].name));
        data_words_add_place(&words, trace, trace->calls.items[wait->call].site);
    }
    if (wait->orders_work) {
        words_add(&words, " holds ");
        data_words_add_op(&words, trace, wait->later, false);
    }
    words_add(&words, ".");
    data_words_add_worth(&words, run, wait);
    return words_take(&words);
}

char *data_repeat_text(const DataRun *run, const Repeat *repeat)
{
    const Trace *trace = run->trace;
    Words words = {0};
    words_add(&words, "The upload");
    data_words_add_place(&words, trace, op_site(trace, trace_op(trace, repeat->upload)));
    if (repeat->kind == REPEAT_ROUND_TRIP) {
        words_add(&words, " sends back, unchanged, what the download");
        data_words_add_place(&words, trace, op_site(trace, trace_op(trace, repeat->source)));
        words_add(&words, " fetched");
    } else {
        words_add(&words, " sends bytes that are already on the GPU");
    }
    words_add(&words, ": %s, %s in all", units_counted(repeat->count, "time").text, units_bytes(repeat->bytes).text);
    if (repeat->others)
        words_add(&words, ", against %s when it may be needed", units_count(repeat->others).text);
    words_add(&words, ".");
    return words_take(&words);
}

char *data_chain_text(const Flow *flow, Index gpu)
{
    const Chain *chain = &flow->chains[gpu];
    Words words = {0};
    if (chain->unknown == chain->ops.count)
        return memory_printf("Nothing is known of the data of this GPU's steady work.");
    words_add(&words, "The longest chain of conflicts is %s, %s of %s work: no number of streams beats that.",
              units_time(chain->time).text, units_percent(share_of(chain->time, chain->work)).text,
              chain->step ? "a step's" : "the");
    const Index *example = chain->ops.items;
    while (chain->unknown && !flow->needs.hidden[*example])
        example++;
    if (chain->unknown) {
        words_sentence(&words, "It counts %s%s ", units_counted(chain->unknown, "unknown operation").text,
                       chain->unknown > 1 ? ", such as" : ":");
        data_words_add_op(&words, flow->trace, *example, false);
        words_add(&words, ", which %s.", hidden_phrase((Hidden)flow->needs.hidden[*example]));
    }
    return words_take(&words);
}

static void add_work(Words *words, const Trace *trace, Index index)
{
    const Op *op = trace_op(trace, index);
    const Signature *signature = op_signature(trace, op);
    const uint32_t *grid = signature->shape.grid, *block = signature->shape.block;
    data_words_add_op(words, trace, index, true);
    if (op->is_kernel)
        words_add(words, " with grid %ux%ux%u and block %ux%ux%u", grid[0], grid[1], grid[2], block[0], block[1],
                  block[2]);
    else if (!signature->is_whole_graph)
        words_add(words, " of %s bytes", units_count(signature->bytes).text);
    words_add(words, "%s", op->node ? " in a graph" : "");
}

char *data_mismatch_text(const Flow *flow)
{
    const Mismatch *mismatch = &flow->join.mismatch;
    const Trace *data = flow->run->trace;
    const char *path = trace_text(data, data->processes.items[0].path);
    if (mismatch->op == NONE)
        return flow->join.found || !flow->order.count
                   ? NULL
                   : memory_printf("%s has no GPU work of the timed run's process or rank.", path);
    Words words = {0};
    words_add(&words, "%s differs from the timed run at operation %s", path, units_count(mismatch->place).text);
    if (mismatch->step)
        words_add(&words, " of step %u", mismatch->step);
    words_add(&words, ": that is ");
    add_work(&words, flow->trace, mismatch->op);
    if (mismatch->is_of_streams) {
        words_add(&words, " in both, but on another stream or thread.");
    } else if (mismatch->other == NONE) {
        words_add(&words, ", where the data run has ended.");
    } else {
        words_add(&words, ", where the data run has ");
        add_work(&words, data, mismatch->other);
        words_add(&words, ".");
    }
    if (flow->join.found)
        words_sentence(&words, "The steps that differ, %s of the steady work, count as unknown.",
                       units_percent(1 - share_of((Time)flow->join.found, (Time)flow->join.steady)).text);
    else
        words_sentence(&words, "Record both with the same input, and at least two whole steps of data.");
    return words_take(&words);
}

char *data_pair_text(const DataRun *run, const Flow *flow, Index a, Index b)
{
    const Trace *trace = flow ? flow->trace : run->trace;
    Pair pair = flow_judge_pair(run, flow, a, b);
    Words words = {0};
    if (pair.kind == PAIR_INDEPENDENT) {
        words_add(&words, "They are independent in this run: neither writes what the other touches.");
        if (pair.between != NONE) {
            words_sentence(&words, "Yet a chain of conflicts through ");
            data_words_add_op(&words, trace, pair.between, true);
            words_add(&words, " orders them.");
        }
        return words_take(&words);
    }
    words_add(&words, pair.kind == PAIR_CONFLICT ? "They conflict: " : "Whether they conflict is unknown: ");
    if (pair.clash.kind) {
        words_add(&words, "%s", pair.varies ? "in some steps of the data run, " : "");
        data_words_add_clash(&words, trace, pair.earlier, pair.later, pair.clash, true);
    } else if (pair.unknown != NONE) {
        data_words_add_op(&words, trace, pair.unknown, true);
        words_add(&words, " %s", hidden_phrase(pair.hidden));
    } else {
        words_add(&words, "the data run does not hold both steps in a row");
    }
    words_add(&words, ".");
    if (pair.kind == PAIR_CONFLICT && pair.clash.is_reuse)
        words_sentence(&words, "With memory of its own, it would not.");
    return words_take(&words);
}

char *data_needs_text(const Trace *trace, const Needs *needs, Index op)
{
    Words words = {0};
    size_t count = 0;
    if (needs->hidden[op]) {
        words_add(&words, "What it needs is unknown: it %s.", hidden_phrase((Hidden)needs->hidden[op]));
        return words_take(&words);
    }
    FOR_EACH_NEED (need, needs, op) {
        if (need->clash.is_reuse || count++ >= NEEDS_NAMED)
            continue;
        words_add(&words, "%s", count > 1 ? "; " : "");
        data_words_add_clash(&words, trace, need->from, op, need->clash, false);
    }
    if (count > NEEDS_NAMED)
        words_add(&words, "; and %s more", units_count(count - NEEDS_NAMED).text);
    words_add(&words, count ? "." : "It needs no earlier work that the data run shows.");
    return words_take(&words);
}
