#include "measure/ranks.h"

static void cover(Time *total, Time *covered_until, const Op *op)
{
    time_add(total, max_of(0, op->end - max_of(op->start, *covered_until)));
    *covered_until = max_of(*covered_until, op->end);
}

static void measure_on_gpu(RankFigures *ranks, const Selected *selected, const Usage *usage, Index gpu_index)
{
    const Trace *trace = selected->trace;
    const Gpu *gpu = &trace->gpus.items[gpu_index];
    struct {
        Time first, last, computed, communicated;
        RankFigures figures;
    } *seen = memory_new(trace->processes.count, sizeof *seen);
    for (Index i = gpu->first_op; i < gpu->end_op; i++) {
        const Op *op = trace_op(selected->trace, i);
        if (!selected->ops[i])
            continue;
        __typeof__(seen) own = &seen[trace->streams.items[op->stream].process];
        if (!own->figures.has_work)
            own->first = own->last = own->computed = own->communicated = op->start;
        own->figures.has_work = true;
        own->last = max_of(own->last, op->end);
        own->figures.kernels += op->is_kernel;
        if (op->is_kernel && !op_signature(trace, op)->is_communication)
            cover(&own->figures.compute, &own->computed, op);
        else if (op->is_kernel && own->figures.communication_kernels++) /* the first waits for the others' start-up */
            cover(&own->figures.communication, &own->communicated, op);
    }
    for (size_t i = 0; i < trace->processes.count; i++) {
        seen[i].figures.gpu = gpu_index;
        seen[i].figures.span = min_of(seen[i].last - seen[i].first, usage->gpus[gpu_index].span);
        if (seen[i].figures.has_work && seen[i].figures.compute >= ranks[i].compute)
            ranks[i] = seen[i].figures;
    }
    free(seen);
}

RankFigures *ranks_measure(const Selected *selected, const Usage *usage)
{
    const Trace *trace = selected->trace;
    RankFigures *ranks = memory_new(trace->processes.count, sizeof *ranks);
    for (Index gpu = 0; gpu < trace->gpus.count; gpu++)
        measure_on_gpu(ranks, selected, usage, gpu);
    return ranks;
}

char *ranks_identity(const Trace *trace, Index process)
{
    const Process *own = &trace->processes.items[process];
    /* Other tools name no host or start, and containers repeat their pids. */
    uint64_t recording = own->start ? (uint64_t)own->start : own->fingerprint;
    return memory_printf("%s:%u:%llu", trace_text(trace, own->host), own->pid, (unsigned long long)recording);
}
