#include "data/sequence.h"

#include "base/sort.h"
#include "measure/step_bounds.h"

#define HASH_BASE 0xD6E8FEB86659FD93U /* any large odd number: each match is checked in full */

/* In a graph the driver may run a copy or a set as a kernel of its own, so there all of those look alike. */
static uint64_t token_of(const Trace *trace, const Signature *signature, bool is_kernel, bool is_in_graph)
{
    const char *name = trace_text(trace, signature->name);
    bool is_drivers = (!strncmp(name, "memset", strlen("memset")) || !strncmp(name, "memcpy", strlen("memcpy"))) &&
                      !strchr(name, '(');
    if (is_in_graph && (!is_kernel || is_drivers))
        return 1;
    uint64_t token = sequence_mix(2 + is_in_graph, is_kernel);
    if (!is_kernel)
        return sequence_mix(token, signature->transfer);
    for (; *name; name++)
        token = sequence_mix(token, (uint8_t)*name);
    for (int axis = 0; axis < 3; axis++)
        token = sequence_mix(token, (uint64_t)signature->shape.grid[axis] << 32 | signature->shape.block[axis]);
    return token;
}

/* By call, and a graph's nodes in the order of their making. The caller frees the items. */
static KeyedArray line_up(const Trace *trace, Index process)
{
    KeyedArray ops = {0};
    for (Index i = 0; i < trace->ops.count; i++) {
        const Op *op = trace_op(trace, i);
        if (op->call != NONE && trace->streams.items[op->stream].process == process)
            ARRAY_ADD(ops, {(int64_t)(op->node & INT64_MAX), i});
    }
    SORT(ops, NULL);
    FOR_EACH (op, ops)
        op->key = trace_op(trace, op->index)->call;
    SORT(ops, NULL);
    return ops;
}

static void add_items(Sequence *sequence, const KeyedArray *ops)
{
    const Trace *trace = sequence->trace;
    uint64_t(*tokens)[2] = memory_new(trace->signatures.count, sizeof *tokens);
    bool *has_waited = memory_new(trace->threads.count, sizeof *has_waited);
    Index next_call = 0;
    FOR_EACH (entry, *ops) {
        const Op *op = trace_op(trace, entry->index);
        const Call *call = op_call(trace, op);
        uint64_t bytes = op->is_kernel || op->node ? 0 : op_signature(trace, op)->bytes;
        if (!op->node && next_call > op->call && !op->is_kernel) {
            ARRAY_LAST(*sequence)->token += bytes;
            continue;
        }
        for (; next_call <= op->call; next_call++) {
            const Call *passed = &trace->calls.items[next_call];
            has_waited[passed->thread] |= passed->kind >= CCT_CALL_DEVICE_SYNC && passed->kind <= CCT_CALL_EVENT_SYNC;
        }
        uint64_t *token = &tokens[op->signature][op->node != 0];
        *token = *token ? *token : token_of(trace, op_signature(trace, op), op->is_kernel, op->node);
        ARRAY_ADD(*sequence, {*token + bytes, entry->index, NONE, op->call, call->thread, op_user_stream(trace, op),
                              has_waited[call->thread], false, false});
        has_waited[call->thread] = false;
    }
    free(tokens);
    free(has_waited);
}

static Time issue_time(const Sequence *sequence, size_t item)
{
    return sequence->trace->calls.items[sequence->items[item].call].start;
}

static void note_marks(Sequence *sequence)
{
    const Trace *trace = sequence->trace;
    if (!sequence->count || !trace->ranges.count)
        return;
    StepBounds bounds = step_bounds_find(trace, trace_op(trace, sequence->items[0].op)->gpu);
    size_t next = 0;
    for (size_t i = 0; bounds.mark && i < sequence->count; i++)
        for (; next + 1 < bounds.times.count && bounds.times.items[next] <= issue_time(sequence, i); next++)
            sequence->items[i].follows_mark = true;
    free(bounds.times.items);
}

static void index_items(Sequence *sequence, const Intervals *holes, bool by_thread)
{
    size_t count = sequence->count;
    sequence->hashes = memory_new(count + 1, sizeof(uint64_t));
    sequence->powers = memory_new(count + 1, sizeof(uint64_t));
    sequence->pieces = memory_new(count, sizeof(Index));
    sequence->powers[0] = 1;
    for (size_t i = 0; i < count; i++) {
        Item *item = &sequence->items[i];
        item->follows_break =
            i &&
            ((by_thread && item->thread != item[-1].thread) ||
             (holes->count && intervals_touch(holes, issue_time(sequence, i - 1) + 1, issue_time(sequence, i) - 1)));
        sequence->pieces[i] = i ? sequence->pieces[i - 1] + item->follows_break : 0;
        sequence->hashes[i + 1] = sequence->hashes[i] * HASH_BASE + item->token;
        sequence->powers[i + 1] = sequence->powers[i] * HASH_BASE;
    }
    for (size_t i = count; i-- > 0;) {
        Index *first = map_slot(&sequence->firsts, KEY(sequence->items[i].token));
        sequence->items[i].next_alike = *first;
        *first = (Index)i;
    }
}

Sequence sequence_new(const Trace *trace, Index process, bool by_thread)
{
    Sequence sequence = {.trace = trace};
    KeyedArray ops = line_up(trace, process);
    add_items(&sequence, &ops);
    free(ops.items);
    note_marks(&sequence);
    const Intervals *holes = &trace->processes.items[process].holes;
    sequence.is_from_start = !holes->count || !sequence.count || holes->items[0].start > issue_time(&sequence, 0);
    sequence.is_to_end =
        !holes->count || !sequence.count || ARRAY_LAST(*holes)->end < issue_time(&sequence, sequence.count - 1);
    if (by_thread) {
        int64_t *firsts = memory_new(trace->threads.count, sizeof *firsts);
        int64_t *keys = memory_new(sequence.count, sizeof *keys);
        for (size_t i = 0; i < sequence.count; i++) {
            int64_t *first = &firsts[sequence.items[i].thread];
            keys[i] = *first = *first ? *first : (int64_t)i + 1;
        }
        sort_apply(sequence.items, sequence.count, sizeof(Item), sort_order(keys, sequence.count, sizeof *keys));
        free(firsts);
        free(keys);
    }
    index_items(&sequence, holes, by_thread);
    return sequence;
}

void sequence_free(Sequence *sequence)
{
    free(sequence->items);
    free(sequence->hashes);
    free(sequence->powers);
    free(sequence->pieces);
    map_free(&sequence->firsts);
}
