#include "data/run.h"

#include "base/task.h"
#include "order/build.h"

typedef struct {
    DataRun *run;
    const Graph *graph;
} Work;

static void *judge_waits(void *context)
{
    const Work *work = context;
    work->run->waits = data_waits_judge(work->run->trace, work->graph, &work->run->needs);
    return NULL;
}

DataRun *data_run_new(const Trace *trace)
{
    DataRun *run = memory_new(1, sizeof *run);
    Graph *graph = graph_build(trace);
    run->trace = trace;
    run->effects = effects_new(trace, graph);
    run->needs = needs_find(&run->effects, &run->effects.order, trace->ops.count, NULL);
    Work work = {run, graph};
    Task task = task_start(judge_waits, &work);
    run->races = races_find(&run->effects, graph, &run->needs);
    run->repeats = repeats_find(&run->effects, &run->needs);
    task_finish(task);
    graph_free(graph);
    FOR_EACH (op, run->effects.order) {
        run->unknown[run->needs.hidden[*op]]++;
        run->all_unknown += run->needs.hidden[*op] != HIDDEN_NOT;
    }
    return run;
}

void data_run_free(DataRun *run)
{
    if (!run)
        return;
    effects_free(&run->effects);
    needs_free(&run->needs);
    void *arrays[] = {run->races.items,          run->waits.items,
                      run->repeats.kinds,        run->repeats.is_steady_repeat,
                      run->repeats.groups.items, run};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}
