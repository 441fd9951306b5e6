/* Finds where a run starts to repeat: after the last kernel that will recur has run once. */
#include "analysis/stages.h"

enum { MIN_REPEATS = 4, MIN_KERNELS = 8 };

typedef struct {
    uint64_t launches;
    bool seen;
} NameUse;

static Text name_of(const Analysis *analysis, Index op)
{
    return op_signature(analysis->trace, analysis_op(analysis, op))->name;
}

/* Late in a run, a new kernel more likely begins a new phase. It is warm-up only if the GPU was far idler before. */
static bool looks_like_start_up(double busy_before, Time before, double busy_after, Time after)
{
    return 4 * busy_before / (double)max_of(before, 1) < busy_after / (double)max_of(after, 1);
}

Time warm_up_find_end(const Analysis *analysis, Index gpu_index)
{
    const Gpu *gpu = &analysis->trace->gpus.items[gpu_index];
    const Op *ops = analysis->trace->ops.items;
    NameUse *names = memory_new(analysis->trace->strings.texts.count + 1, sizeof *names);
    uint64_t kernels = 0, done = 0;
    double busy = 0, busy_so_far = 0;
    for (Index i = gpu->first_op; i < gpu->end_op; i++) {
        names[name_of(analysis, i)].launches += ops[i].is_kernel;
        kernels += ops[i].is_kernel;
        busy += (double)(ops[i].end - ops[i].start);
    }

    Time end = LONG_AGO, first = ops[gpu->first_op].start, last = ops[gpu->end_op - 1].end;
    for (Index i = gpu->first_op; kernels >= MIN_KERNELS && i < gpu->end_op && 10 * done < 9 * kernels; i++) {
        NameUse *name = &names[name_of(analysis, i)];
        busy_so_far += (double)(ops[i].end - ops[i].start);
        done += ops[i].is_kernel;
        if (!ops[i].is_kernel || name->launches < MIN_REPEATS)
            continue;
        if (!name->seen && (3 * done <= kernels || looks_like_start_up(busy_so_far, ops[i].start - first,
                                                                       busy - busy_so_far, last - ops[i].start)))
            end = ops[i].start;
        name->seen = true;
    }
    free(names);
    return end;
}
