/* The answer of `report`: the stages in their order, and what each gave. */
#ifndef ANSWER_REPORT_H
#define ANSWER_REPORT_H

#include "answer/notes.h"
#include "data/flow.h"
#include "findings/findings.h"
#include "job/sketching.h"
#include "measure/critical_path.h"
#include "measure/lines.h"
#include "measure/ranks.h"
#include "replay/to_trace.h"
#include "trace/hang.h"

typedef struct {
    const Trace *trace;
    Graph *graph; /* NULL unless the selection keeps it */
    Schedule *schedule;
    Selected *selected;
    const DataRun *data; /* or NULL */
    Flow *flow;          /* the same */
    Roles roles;
    Usage *usage;
    Ledger *ledgers; /* for each GPU */
    CriticalPaths *paths;
    RankFigures *ranks;      /* for each process */
    LineTable *lines;        /* for each GPU; NULL unless they were added */
    PackedSketches sketches; /* none unless they were added */
    StuckCalls stuck;
    Standings standings;
    Hangs hangs;
    Findings findings;
    const char *remedy; /* what would settle what the source leaves open, or NULL */
    bool is_predicted;  /* it borrows its schedule and selection, and has no findings */
    bool is_beside_job; /* it is shown with its job's answer, so its headline does not ask for that */
} Report;

/* The trace must be linked, and outlive the result. */
Report report_new(const Trace *trace, const Selection *selection);

/* The same, joined to a data run, which must outlive it too. */
Report report_with_data(const Trace *trace, const Selection *selection, const DataRun *data);

/* Of a data run by itself. It has only its trace and `data`, and owns nothing. */
static inline Report report_of_data(const DataRun *data)
{
    return (Report){.trace = data->trace, .data = data};
}

static inline bool report_is_untimed(const Report *report)
{
    return report->data && !report->flow;
}

void report_add_lines(Report *report, Grouping grouping);

/* `asked` may be NULL. */
void report_add_sketches(Report *report, const Asked *asked);

/* The figures of a replay, which must outlive them. */
Report report_of_prediction(const Predicted *predicted);
void report_free(Report *report);

static inline Facts report_facts(const Report *report)
{
    return (Facts){report->trace,   report->schedule, report->selected, report->usage,
                   report->ledgers, &report->roles,   report->flow};
}

/* Of the best finding that holds this process's work, or CAUSE_NONE. */
Cause report_top_cause(const Report *report, Index process);

/* What a steady stretch of a GPU's time would take without the tracer. */
static inline Time report_untraced(const Report *report, Index gpu, Time traced)
{
    return (Time)((double)traced * (1 - report->findings.gpus[gpu].tracer_share));
}

/* The time that gains are stated by, untraced: a step, or else the steady part. */
typedef struct {
    Time time;
    bool is_step;
    bool is_mean; /* slow steps take so much that the median would mislead */
} Yardstick;

Yardstick report_yardstick(const Report *report, Index gpu);

#endif
