#include "measure/warm_up.h"

enum {
    MIN_REPEATS = 4, /* launches of one name: fewer can be start-up alone */
    MIN_KERNELS = 8  /* a shorter run is read whole */
};
#define FAR_IDLER 4.0   /* times: start-up leaves the GPU nearly idle, and a slower phase does not */
#define EARLY (1.0 / 3) /* of the kernels: up to here, any new kernel ends warm-up */
#define LATE 0.9        /* of the kernels: from here, none does */

typedef struct {
    uint64_t launches;
    bool seen;
} NameUse;

static Text name_of(const Trace *trace, Index op)
{
    return op_signature(trace, trace_op(trace, op))->name;
}

/* Late in a run, a new kernel more likely begins a new phase. It is warm-up only if the GPU was far idler before. */
static bool looks_like_start_up(double busy_before, Time before, double busy_after, Time after)
{
    return FAR_IDLER * busy_before / (double)max_of(before, 1) < busy_after / (double)max_of(after, 1);
}

WarmUp warm_up_find(const Trace *trace, Index gpu_index)
{
    WarmUp result = {LONG_AGO, LONG_AGO, false};
    const Gpu *gpu = &trace->gpus.items[gpu_index];
    const Op *ops = trace->ops.items;
    NameUse *names = memory_new(trace->strings.texts.count + 1, sizeof *names);
    uint64_t kernels = 0, done = 0;
    double busy = 0, busy_so_far = 0;
    for (Index i = gpu->first_op; i < gpu->end_op; i++) {
        names[name_of(trace, i)].launches += ops[i].is_kernel;
        kernels += ops[i].is_kernel;
        busy += (double)(ops[i].end - ops[i].start);
    }

    Time first = ops[gpu->first_op].start, last = ops[gpu->end_op - 1].end;
    for (Index i = gpu->first_op; kernels >= MIN_KERNELS && i < gpu->end_op && (double)done < LATE * (double)kernels;
         i++) {
        NameUse *name = &names[name_of(trace, i)];
        busy_so_far += (double)(ops[i].end - ops[i].start);
        done += ops[i].is_kernel;
        if (!ops[i].is_kernel || name->launches < MIN_REPEATS)
            continue;
        Time start = ops[i].start;
        double before = busy_so_far - (double)(ops[i].end - start);
        bool start_up = start > first && looks_like_start_up(before, start - first, busy - before, last - start);
        if (!name->seen && (start_up || (double)done <= EARLY * (double)kernels)) {
            result.end = start;
            result.issued = ops[i].call == NONE ? start : op_call(trace, &ops[i])->start;
            result.has_start_up = start_up;
        }
        name->seen = true;
    }
    const Tracer *tracer = op_process(trace, &ops[gpu->first_op])->other_tracer;
    if (!result.has_start_up && tracer && tracer->starts_in_mid_run)
        result.end = result.issued = LONG_AGO;
    free(names);
    return result;
}
