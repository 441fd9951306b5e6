#include "data/join.h"

#include "base/sort.h"
#include "data/sequence.h"

enum {
    FIRST_ALLOWANCE = 1 << 24, /* of items compared: keeps the search linear where all steps differ */
    ALLOWANCE_PER_ITEM = 64
};

/* Pairs off the threads and streams of two stretches. */
typedef struct {
    Index *partners[2], *trials[2];
} Pairing;

typedef struct {
    Sequence timed, data;
    const Steps *steps;
    bool by_thread;
    Pairing threads, streams;
    Pairing kept_threads, kept_streams; /* since the last seam */
    Index trial, seams;
    int64_t allowance;
    Index *busy_until; /* for each thread of the data run: the last call of the timed thread that it stands for */
    Index *users;      /* the same: that thread, or NONE */
    bool *is_used;     /* for each item of the data run */
    Twin *twins;       /* for each timed item */
    Join result;
} Joiner;

typedef struct {
    Index first, count;
} Span;

Index join_step_at(const Steps *steps, Time issued)
{
    return (Index)COUNT_BELOW(steps->all, issued + 1) +
           (steps->all.count && issued >= ARRAY_LAST(steps->all)->issue.end);
}

static Pairing pairing_new(size_t timed, size_t data)
{
    return (Pairing){{memory_new_indices(timed), memory_new_indices(data)},
                     {memory_new_indices(timed), memory_new_indices(data)}};
}

static void pairing_free(Pairing *pairing)
{
    for (int side = 0; side < 2; side++) {
        free(pairing->partners[side]);
        free(pairing->trials[side]);
    }
}

static bool pairs_off(Pairing *pairing, Index trial, Index timed, Index data)
{
    const Index ends[] = {timed, data};
    bool fits = true;
    for (int side = 0; side < 2; side++) {
        if (pairing->trials[side][ends[side]] != trial)
            pairing->partners[side][ends[side]] = ends[!side];
        pairing->trials[side][ends[side]] = trial;
        fits &= pairing->partners[side][ends[side]] == ends[!side];
    }
    return fits;
}

/* How many items agree from `at` on. A strict match also has its waits and the marks of steps in the same places. */
static Index count_alike(Joiner *joiner, Span span, Index at, bool is_strict)
{
    const Item *own = &joiner->timed.items[span.first], *other = &joiner->data.items[at];
    Index count = 0, trial = joiner->trial++;
    for (; count < span.count && at + count < joiner->data.count; count++, own++, other++) {
        bool starts_piece = !count && (!at || other->follows_break);
        if (own->token != other->token || (count && other->follows_break) ||
            !pairs_off(&joiner->threads, trial, own->thread, other->thread) ||
            !pairs_off(&joiner->streams, trial, own->stream, other->stream) ||
            (is_strict && own->follows_mark != other->follows_mark) ||
            (is_strict && !starts_piece && own->follows_wait != other->follows_wait))
            break;
    }
    joiner->allowance -= count;
    return count;
}

static bool matches(Joiner *joiner, Span span, Index at, bool is_strict)
{
    if (at >= joiner->data.count || span.count > joiner->data.count - at ||
        sequence_hash(&joiner->timed, span.first, span.count) != sequence_hash(&joiner->data, at, span.count))
        return false;
    const Item *own = &joiner->timed.items[span.first];
    Index thread = joiner->data.items[at].thread;
    if (joiner->by_thread && joiner->users[thread] != NONE && joiner->users[thread] != own->thread &&
        joiner->busy_until[thread] >= own->call)
        return false;
    return count_alike(joiner, span, at, is_strict) == span.count;
}

static Index search(Joiner *joiner, Span span, Index next)
{
    for (int is_strict = 1; is_strict >= 0; is_strict--) {
        if (matches(joiner, span, next, is_strict))
            return next;
        for (Index at = sequence_first(&joiner->data, joiner->timed.items[span.first].token);
             at != NONE && joiner->allowance-- > 0; at = joiner->data.items[at].next_alike)
            if (matches(joiner, span, at, is_strict))
                return at;
    }
    return NONE;
}

/* What comes before or after the steps is too unlike them to be looked for among them. */
static Index find(Joiner *joiner, Span span, Index step, Index next)
{
    bool are_from_start = joiner->timed.is_from_start && joiner->data.is_from_start;
    size_t steps = joiner->steps->all.count;
    if (steps && step > steps) {
        Index last = (Index)joiner->data.count - span.count;
        return matches(joiner, span, next, false)                             ? next
               : joiner->data.is_to_end && matches(joiner, span, last, false) ? last
                                                                              : NONE;
    }
    if (step || (!steps && !are_from_start) || (joiner->by_thread && are_from_start))
        return search(joiner, span, next);
    return are_from_start && matches(joiner, span, 0, false) ? 0 : NONE;
}

static bool keeps_pairs(Joiner *joiner, Span span, Index at)
{
    bool keeps = true;
    for (Index i = 0; i < span.count; i++) {
        const Item *own = &joiner->timed.items[span.first + i], *other = &joiner->data.items[at + i];
        keeps &= pairs_off(&joiner->kept_threads, joiner->seams, own->thread, other->thread);
        keeps &= pairs_off(&joiner->kept_streams, joiner->seams, own->stream, other->stream);
    }
    return keeps;
}

/* Where threads or streams pair off anew, the step before says nothing of this one. */
static void take(Joiner *joiner, Span span, Index at, bool is_seam)
{
    is_seam |= joiner->is_used[at] || !keeps_pairs(joiner, span, at);
    joiner->seams += is_seam;
    keeps_pairs(joiner, span, at);
    bool is_exact = joiner->timed.is_from_start && joiner->data.is_from_start && at == span.first && !joiner->seams;
    for (Index i = 0; i < span.count; i++) {
        joiner->twins[span.first + i] = (Twin){joiner->data.items[at + i].op, !i && is_seam, is_exact};
        joiner->is_used[at + i] = true;
    }
}

static void note_mismatch(Joiner *joiner, Span span, Index step, Index next)
{
    Index best = next == NONE ? 0 : next,
          alike = best < joiner->data.count ? count_alike(joiner, span, best, false) : 0;
    for (Index at = sequence_first(&joiner->data, joiner->timed.items[span.first].token);
         step && at != NONE && joiner->allowance-- > 0; at = joiner->data.items[at].next_alike) {
        Index count = count_alike(joiner, span, at, false);
        best = count > alike ? at : best;
        alike = count > alike ? count : alike;
    }
    alike = (Index)min_of(alike, span.count - 1);
    const Item *own = &joiner->timed.items[span.first + alike],
               *other = best + alike < joiner->data.count ? &joiner->data.items[best + alike] : NULL;
    other = other && alike && other->follows_break ? NULL : other;
    joiner->result.mismatch =
        (Mismatch){own->op, other ? other->op : NONE, step, alike + 1, other && other->token == own->token};
}

static Index step_of(const Joiner *joiner, Index item)
{
    return join_step_at(joiner->steps, joiner->timed.trace->calls.items[joiner->timed.items[item].call].start);
}

static bool is_steady(const Steps *steps, Index step)
{
    return !steps->all.count || (step > steps->first && step <= steps->end);
}

static void join_steps(Joiner *joiner)
{
    const Sequence *timed = &joiner->timed;
    Index next = NONE, thread_end = 0;
    bool has_begun = false;
    for (Span span = {0, 0}; (span.first += span.count) < timed->count;) {
        const Item *first = &timed->items[span.first];
        Index step = step_of(joiner, span.first);
        for (span.count = 1; span.first + span.count < timed->count && !first[span.count].follows_break &&
                             step_of(joiner, span.first + span.count) == step;)
            span.count++;
        has_begun &= span.first < thread_end || !joiner->by_thread;
        while (thread_end <= span.first ||
               (thread_end < timed->count && timed->items[thread_end].thread == first->thread))
            thread_end++;
        next = first->follows_break ? NONE : next;
        joiner->allowance += (int64_t)ALLOWANCE_PER_ITEM * span.count;
        Index at = find(joiner, span, step, next);
        joiner->result.steady += is_steady(joiner->steps, step) ? span.count : 0;
        if (at == NONE) {
            if (is_steady(joiner->steps, step) && joiner->result.mismatch.op == NONE)
                note_mismatch(joiner, span, step, next);
            next = NONE;
            continue;
        }
        joiner->result.found += is_steady(joiner->steps, step) ? span.count : 0;
        take(joiner, span, at, has_begun && (at != next || joiner->data.items[at].follows_break));
        joiner->users[joiner->data.items[at].thread] = first->thread;
        joiner->busy_until[joiner->data.items[at].thread] = timed->items[thread_end - 1].call;
        next = at + span.count;
        has_begun = true;
    }
}

/* A window that holds no whole step, as those are cut here, stands wherever the timed run has all of it. */
static void join_window(Joiner *joiner)
{
    Index count = (Index)joiner->data.count;
    for (Span span = {0, count}; count && span.first + count <= joiner->timed.count && joiner->allowance > 0;) {
        const Index *pieces = &joiner->timed.pieces[span.first];
        bool is_there = pieces[0] == pieces[count - 1] && matches(joiner, span, 0, false);
        if (is_there) {
            take(joiner, span, 0, true);
            joiner->result.found += count;
        }
        if (joiner->data.is_from_start)
            break;
        span.first += is_there ? count : 1;
    }
}

static Joiner join_process(const Trace *timed, Index process, const Steps *steps, const Trace *data, Index other,
                           bool by_thread)
{
    Joiner joiner = {.timed = sequence_new(timed, process, by_thread),
                     .data = sequence_new(data, other, by_thread),
                     .steps = steps,
                     .by_thread = by_thread,
                     .threads = pairing_new(timed->threads.count, data->threads.count),
                     .streams = pairing_new(timed->streams.count, data->streams.count),
                     .kept_threads = pairing_new(timed->threads.count, data->threads.count),
                     .kept_streams = pairing_new(timed->streams.count, data->streams.count),
                     .allowance = FIRST_ALLOWANCE,
                     .busy_until = memory_new(data->threads.count, sizeof(Index)),
                     .users = memory_new_indices(data->threads.count),
                     .result.mismatch.op = NONE};
    joiner.is_used = memory_new(joiner.data.count, sizeof(bool));
    joiner.twins = memory_new(joiner.timed.count, sizeof(Twin));
    for (size_t i = 0; i < joiner.timed.count; i++)
        joiner.twins[i].op = NONE;
    join_steps(&joiner);
    if (!joiner.result.found && !by_thread && !joiner.data.is_to_end)
        join_window(&joiner);
    return joiner;
}

static void joiner_free(Joiner *joiner)
{
    sequence_free(&joiner->timed);
    sequence_free(&joiner->data);
    pairing_free(&joiner->threads);
    pairing_free(&joiner->streams);
    pairing_free(&joiner->kept_threads);
    pairing_free(&joiner->kept_streams);
    void *arrays[] = {joiner->busy_until, joiner->users, joiner->is_used, joiner->twins};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

static bool has_several_threads(const Sequence *sequence)
{
    FOR_EACH (item, *sequence)
        if (item->thread != sequence->items[0].thread)
            return true;
    return false;
}

/* Threads that take turns, as autograd's does with the main one, are joined as one; those that run at once, singly. */
static void add_process(Join *join, const Trace *timed, Index process, const Steps *steps, const Trace *data,
                        Index other)
{
    Joiner best = join_process(timed, process, steps, data, other, false);
    if (best.result.found < best.result.steady && has_several_threads(&best.timed)) {
        Joiner singly = join_process(timed, process, steps, data, other, true);
        bool is_better = singly.result.found == singly.result.steady ||
                         (2 * best.result.found < best.result.steady && 2 * singly.result.found > singly.result.steady);
        joiner_free(is_better ? &best : &singly);
        best = is_better ? singly : best;
    }
    for (size_t i = 0; i < best.timed.count; i++)
        join->twins[best.timed.items[i].op] = best.twins[i];
    join->steady += best.result.steady;
    join->found += best.result.found;
    join->mismatch = join->mismatch.op == NONE ? best.result.mismatch : join->mismatch;
    joiner_free(&best);
}

/* The processes that have GPU work. The caller frees the items. */
static Indices find_workers(const Trace *trace)
{
    bool *works = memory_new(trace->processes.count, sizeof *works);
    FOR_EACH (op, trace->ops)
        works[trace->streams.items[op->stream].process] = true;
    Indices workers = {0};
    for (Index i = 0; i < trace->processes.count; i++)
        if (works[i])
            ARRAY_ADD(workers, i);
    free(works);
    return workers;
}

/* A copy's further records get its first one's twin. A graph's seam goes to whichever of its nodes started first. */
static void spread_over_calls(Join *join, const Trace *timed)
{
    Index *firsts = memory_new_indices(timed->calls.count);
    bool *seams = memory_new(timed->calls.count, sizeof *seams);
    for (Index i = 0; i < timed->ops.count; i++) {
        const Op *op = trace_op(timed, i);
        if (join->twins[i].op != NONE) {
            firsts[op->call] = op->node || op->is_kernel ? NONE : i;
            seams[op->call] |= join->twins[i].is_seam;
        }
    }
    for (Index i = 0; i < timed->ops.count; i++) {
        Index call = trace_op(timed, i)->call;
        if (call == NONE)
            continue;
        join->twins[i] = join->twins[firsts[call] == NONE ? i : firsts[call]];
        join->twins[i].is_seam = seams[call];
        seams[call] = false;
    }
    free(firsts);
    free(seams);
}

/* Processes pair off by rank, or else in the order of their files. */
Join join_runs(const Trace *timed, const Steps *steps, const Trace *data)
{
    Join join = {.twins = memory_new(timed->ops.count, sizeof(Twin)), .mismatch.op = NONE};
    for (size_t i = 0; i < timed->ops.count; i++)
        join.twins[i].op = NONE;
    Indices own = find_workers(timed), others = find_workers(data);
    for (size_t i = 0; i < own.count; i++) {
        Index rank = timed->processes.items[own.items[i]].rank;
        Index other = i < others.count ? others.items[i] : NONE;
        other = other != NONE && rank != NONE && data->processes.items[other].rank != NONE ? NONE : other;
        FOR_EACH (candidate, others)
            other = rank != NONE && data->processes.items[*candidate].rank == rank ? *candidate : other;
        if (other != NONE)
            add_process(&join, timed, own.items[i], steps, data, other);
    }
    spread_over_calls(&join, timed);
    free(own.items);
    free(others.items);
    return join;
}
