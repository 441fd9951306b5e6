/* A schedule, as JSON. */
#include "answer/timetable.h"
#include "render/json/json.h"

void render_timetable_json(cJSON *tree, const Timetable *table)
{
    static const char *const kinds[] = {"launch", "record", "wait"};
    const Trace *trace = table->flow->trace;
    cJSON *schedule = cJSON_AddObjectToObject(tree, "schedule");
    tree_add_known(schedule, "step", table->chain->step, table->chain->step);
    tree_add_integer(schedule, "new_streams", table->sides);
    tree_add_integer(schedule, "events", table->events);
    cJSON_AddBoolToObject(schedule, "ignores_reuse", table->has_reuse);
    cJSON *actions = cJSON_AddArrayToObject(schedule, "actions");
    FOR_EACH (action, table->actions) {
        const Op *op = trace_op(trace, action->op);
        cJSON *entry = tree_append(actions);
        tree_add_text(entry, "do", kinds[action->kind]);
        tree_add_integer(entry, "stream", trace->streams.items[op_user_stream(trace, op)].id);
        tree_add_known(entry, "new_stream", action->side, action->side);
        tree_add_integer(entry, "id", action->op);
        if (action->kind != ACTION_LAUNCH) {
            tree_add_integer(entry, "event", action->event);
            continue;
        }
        const Trace *home;
        Index site = flow_site(table->flow, action->op, &home);
        tree_add_text(entry, "name", trace_text(trace, op_signature(trace, op)->name));
        render_site(entry, home, site);
    }
}
