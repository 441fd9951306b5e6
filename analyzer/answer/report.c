#include "answer/report.h"

#include "answer/hangs.h"
#include "answer/standings.h"
#include "base/task.h"
#include "order/build.h"
#include "verdict/verdicts.h"

#define MEAN_DIFFERS 1.1 /* times the median step: less is noise */

typedef struct {
    Report *report;
    const Selection *selection;
} Work;

static void *select_work(void *context)
{
    const Work *work = context;
    work->report->selected = selection_apply(work->report->trace, work->selection);
    work->report->roles = roles_find(work->report->selected);
    return NULL;
}

static void *measure_work(void *context)
{
    Report *report = context;
    report->usage = usage_measure(report->selected);
    report->ranks = ranks_measure(report->selected, report->usage);
    report->stuck = stuck_find(report->trace);
    report->standings = standings_of_trace(report->trace, &report->stuck);
    report->hangs = hangs_find(&report->standings);
    return NULL;
}

static void *find_paths(void *context)
{
    Report *report = context;

    report->paths = critical_paths_find(report->schedule, report->selected);
    return NULL;
}

Report report_new(const Trace *trace, const Selection *selection)
{
    return report_with_data(trace, selection, NULL);
}

Report report_with_data(const Trace *trace, const Selection *selection, const DataRun *data)
{
    Report report = {.trace = trace, .data = data};
    Work work = {&report, selection};
    /* What needs no verdicts runs beside the stages that give them, in an order that keeps the peak of memory low. */
    Task task = task_start(select_work, &work);
    report.graph = graph_build(trace);
    task_finish(task);
    report.flow = data ? flow_new(report.selected, report.graph, data) : NULL;
    Gates gates = verdicts_open_gates(trace, report.graph);
    if (!selection->keeps_graph) {
        graph_free(report.graph);
        report.graph = NULL;
    }
    task = task_start(measure_work, &report);
    report.schedule = verdicts_judge(gates, selection->skips_room);
    task_finish(task);

    Facts facts = report_facts(&report);
    task = task_start(find_paths, &report);
    report.ledgers = memory_new(trace->gpus.count, sizeof *report.ledgers);
    FindingList *detected = memory_new(trace->gpus.count, sizeof *detected);
    for (Index gpu = 0; gpu < trace->gpus.count; gpu++)
        if (selected_has_gpu(report.selected, gpu))
            detected[gpu] = findings_detect(&facts, gpu, &report.ledgers[gpu]);
    task_finish(task);

    facts.ledgers = report.ledgers;
    report.findings = findings_conclude(&facts, detected);
    report.remedy = notes_of_source(report.schedule);
    return report;
}

void report_add_lines(Report *report, Grouping grouping)
{
    report->lines = memory_new(report->trace->gpus.count, sizeof *report->lines);
    for (Index gpu = 0; gpu < report->trace->gpus.count; gpu++)
        if (selected_has_gpu(report->selected, gpu))
            report->lines[gpu] = lines_measure(report->schedule, report->selected, gpu, grouping);
}

void report_add_sketches(Report *report, const Asked *asked)
{
    Facts facts = report_facts(report);
    report->sketches = sketches_draw(&facts, &report->findings, report->ranks, asked);
}

Report report_of_prediction(const Predicted *predicted)
{
    Report report = {.trace = &predicted->trace,
                     .schedule = predicted->schedule,
                     .selected = predicted->selected,
                     .usage = usage_measure(predicted->selected),
                     .findings.gpus = memory_new(predicted->trace.gpus.count, sizeof(Prospect)),
                     .is_predicted = true};
    report.ranks = ranks_measure(report.selected, report.usage);
    report.ledgers = ledgers_draw_up(report.schedule, report.selected);
    find_paths(&report);
    return report;
}

void report_free(Report *report)
{
    if (report_is_untimed(report))
        return;
    flow_free(report->flow);
    for (size_t gpu = 0; report->lines && gpu < report->trace->gpus.count; gpu++)
        free(report->lines[gpu].rows.items);
    free(report->lines);
    sketches_free(&report->sketches);
    findings_free(&report->findings);
    stuck_free(&report->stuck);
    hangs_free(&report->hangs);
    standings_free(&report->standings);
    graph_free(report->graph);
    if (!report->is_predicted) {
        schedule_free(report->schedule);
        selected_free(report->selected);
    }
    usage_free(report->usage);
    critical_paths_free(report->paths);
    roles_free(&report->roles);
    free(report->ledgers);
    free(report->ranks);
}

Cause report_top_cause(const Report *report, Index process)
{
    FOR_EACH (finding, report->findings)
        if (!finding->is_warm_up &&
            report->trace->streams.items[trace_op(report->trace, finding->waiter)->stream].process == process)
            return (Cause)finding->reason.cause;
    return CAUSE_NONE;
}

Yardstick report_yardstick(const Report *report, Index gpu)
{
    const StepFigures *steps = &report->selected->gpus[gpu].by_step;
    bool is_mean = (double)steps->mean > MEAN_DIFFERS * (double)steps->median;
    Time traced = !steps->count ? report->ledgers[gpu].steady_ns : is_mean ? steps->mean : steps->median;
    return (Yardstick){report_untraced(report, gpu, traced), steps->count > 0, is_mean};
}
