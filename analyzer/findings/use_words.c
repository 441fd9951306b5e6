#include "findings/use_words.h"

#include "base/sort.h"
#include "trace/counters.h"

#define NOTABLE_PART 0.1  /* of the kernels' time */
#define NOTABLE_LOSS 0.01 /* of the samples: on a busy GPU the sampler drops a few in a thousand */
enum {
    PARTS_NAMED = 3 /* what fits a line and a half */
};

char *use_words_phrase(const Trace *trace, Index op)
{
    const KernelUse *use = trace_use(trace, op);
    if (!trace_op(trace, op)->is_kernel || !counters_of_gpu(trace, trace_op(trace, op)->gpu).count)
        return memory_printf("%s", "");
    if (!use)
        return memory_printf("not known: %s", trace->uses[trace_op(trace, op)->signature].was_sampled
                                                  ? "too short to tell apart in the samples"
                                                  : "no sampled launch ran alone");
    Bound bound = counted_bound(trace, op);
    Unit unit = use_busiest(use);
    const char *source = use_source(use);
    if (bound == BOUND_SIZE)
        return memory_printf("%s (SMs %s, %s)", bound_phrase(bound), units_percent(use->shares[USE_SMS]).text, source);
    if (use_share(use, unit) < 0)
        return memory_printf("not known: counters are missing");
    return memory_printf("%s (%s%s %s, %s)", bound ? bound_phrase(bound) : "bound not known",
                         bound == BOUND_MEMORY || bound == BOUND_ARITHMETIC ? "" : "busiest: ", unit_label(unit),
                         units_percent(use_share(use, unit)).text, source);
}

static void list_share(Words *words, size_t *listed, const char *label, double share)
{
    if (share >= 0)
        words_add(words, "%s %s %.0f%%", (*listed)++ ? "," : "", label, 100 * share);
}

char *use_words_of_kernel(const Trace *trace, Index op)
{
    const KernelUse *use = trace_use(trace, op);
    Words words = {0};
    if (!use || !trace_op(trace, op)->is_kernel) {
        char *phrase = use_words_phrase(trace, op);
        words_add(&words, *phrase ? "What it uses is %s." : "%s", phrase);
        free(phrase);
        return words_take(&words);
    }
    Bound bound = counted_bound(trace, op);
    if (bound)
        words_add(&words, "It is %s.", bound_phrase(bound));
    words_sentence(&words, use->is_solved ? "Solved for, from samples that it shares:" : "Measured alone:");
    size_t listed = 0;
    for (UseKind kind = USE_SMS; kind <= USE_WARPS; kind++)
        list_share(&words, &listed, use_label(kind), use->shares[kind]);
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        list_share(&words, &listed, unit_label(unit), use_share(use, unit));
    words_add(&words, ".");
    return words_take(&words);
}

char *use_words_of_gpu(const Counted *counted)
{
    enum {
        LATENCY = UNIT_COUNT,
        SIZE,
        PARTS
    };
    Time keys[PARTS] = {[LATENCY] = -counted->by_bound[BOUND_LATENCY], [SIZE] = -counted->by_bound[BOUND_SIZE]};
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        keys[unit] = -counted->by_unit[unit];
    Index *order = sort_order(keys, PARTS, sizeof *keys);
    Words words = {0};
    for (size_t i = 0; i < PARTS_NAMED && share_of(-keys[order[i]], counted->kernel_time) >= NOTABLE_PART; i++) {
        words_add(&words, i ? ", %s " : "By the counters, %s of the kernels' time is ",
                  units_percent(share_of(-keys[order[i]], counted->kernel_time)).text);
        if (order[i] == SIZE)
            words_add(&words, "in grids too small to fill the GPU");
        else
            words_add(&words, "%sby %s", i && order[i - 1] != SIZE ? "" : "bound ",
                      order[i] == LATENCY ? "latency" : unit_phrase((Unit)order[i]));
    }
    free(order);
    double unknown = share_of(counted->by_bound[BOUND_UNKNOWN], counted->kernel_time);
    if (words.text && unknown >= NOTABLE_PART)
        words_add(&words, "; %s is not known", units_percent(unknown).text);
    if (words.text)
        words_add(&words, ".");
    else if (counted->mean.is_known && use_is_binding(&counted->mean))
        words_add(&words, "By the counters, %s of %s is in use on average.",
                  units_percent(use_share(&counted->mean, use_busiest(&counted->mean))).text,
                  unit_phrase(use_busiest(&counted->mean)));
    return words_take(&words);
}

char *use_words_of_bus(const Counted *counted)
{
    static const char *const ways[BUS_WAYS] = {"to the GPU", "to the host"};
    Words words = {0};
    for (BusWay way = 0; counted->samples && way < BUS_WAYS; way++)
        if (counted->bus_rates[way] >= 0)
            words_add(&words, "%s %.1f GB/s %s", words.text ? " and" : "During copies the bus carried",
                      counted->bus_rates[way] / 1e9, ways[way]);
    if (words.text)
        words_add(&words, ", measured.");
    return words_take(&words);
}

char *use_words_of_sampling(const Trace *trace, Index index)
{
    const Gpu *gpu = &trace->gpus.items[index];
    const Counting *counting = &gpu->counting;
    const char *refusal = trace_text(trace, counting->refusal);
    bool has_samples = counters_of_gpu(trace, index).count > 0;
    Words words = {0};
    if (*refusal)
        words_sentence(&words, "%s: %s%s", has_samples ? "Counters stopped" : "No counters", refusal,
                       refusal[strlen(refusal) - 1] == '.' ? "" : ".");
    if ((double)counting->lost > NOTABLE_LOSS * (double)counters_of_gpu(trace, index).count)
        words_sentence(&words, "The counters lost %s.", units_counted(counting->lost, "sample").text);
    if (has_samples && counting->others)
        words_sentence(&words, "The GPU was shared with %u other process%s, whose work is in the measured figures too.",
                       counting->others, counting->others == 1 ? "" : "es");
    else if (counters_are_shared(trace, index))
        words_sentence(&words,
                       "For %s the counters show work that the trace lacks, perhaps another process's. It is in the "
                       "measured figures too.",
                       units_time(counting->stray).text);
    return words_take(&words);
}
