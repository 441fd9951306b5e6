/* The part of a trace that is summed and shown. Verdicts always draw on all of it. */
#ifndef MEASURE_SELECTION_H
#define MEASURE_SELECTION_H

#include "measure/steps.h"

typedef struct {
    Time from, to;         /* from the trace's origin */
    const char *range;     /* an NVTX range's name, or NULL */
    int64_t device;        /* or -1 */
    Index step;            /* from 1, or 0 for all */
    bool skips_room;       /* leaves each verdict's `room` and `next_cause` unknown, which a summary does not need */
    bool keeps_graph;      /* for `graph_depends`; otherwise it is freed early, to save memory */
    bool takes_data_alone; /* a data run needs no timed run beside it */
} Selection;

#define SELECT_ALL ((Selection){.to = NEVER, .device = -1})

typedef struct {
    Intervals windows;     /* the time that is measured; none if the GPU is not selected */
    Interval steady;       /* on the GPU; the rest is warm-up and shut-down */
    Interval steady_issue; /* the same on the host */
    bool has_start_up;     /* all before the steady part is warm-up, and not only the host's share of that time */
    Steps steps;           /* of the whole trace */
    StepFigures by_step;   /* of the selected steps */
} GpuSelected;

typedef struct {
    const Trace *trace;
    bool *ops;
    GpuSelected *gpus;
} Selected;

Selected *selection_apply(const Trace *trace, const Selection *selection);

/* These operations, or with NULL all, in one window on each GPU and with no warm-up. Takes `ops`. */
Selected *selected_of_ops(const Trace *trace, bool *ops);

/* `selected` may be NULL. */
void selected_free(Selected *selected);

static inline bool selected_has_gpu(const Selected *selected, size_t gpu)
{
    return selected->gpus[gpu].windows.count > 0;
}

/* Whether the operation is selected, and work of the steady part. */
static inline bool selected_is_steady(const Selected *selected, Index index)
{
    const Op *op = trace_op(selected->trace, index);
    const Interval *steady = &selected->gpus[op->gpu].steady_issue;
    Time issued = step_issue_time(selected->trace, op);
    return selected->ops[index] && issued >= steady->start && issued < steady->end;
}

#endif
