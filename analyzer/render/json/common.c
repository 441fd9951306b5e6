/* What several answers have. */
#include "render/json/json.h"

cJSON *render_tree_of(const Trace *trace)
{
    cJSON *tree = tree_new();
    tree_add_integer(tree, "schema", 1);
    cJSON_AddBoolToObject(tree, "complete", !trace->incomplete);
    cJSON_AddBoolToObject(tree, "work_missing", trace->lacks_work);
    tree_add_integer(tree, "lost_records", (int64_t)trace->lost_records);
    cJSON *warnings = cJSON_AddArrayToObject(tree, "warnings");
    FOR_EACH (warning, trace->warnings)
        cJSON_AddItemToArray(warnings, cJSON_CreateString(trace_text(trace, *warning)));
    return tree;
}

void render_site(cJSON *entry, const Trace *trace, Index index)
{
    if (index == NONE) {
        cJSON_AddNullToObject(entry, "site");
        return;
    }
    const Site *site = &trace->sites.items[index];
    cJSON *object = cJSON_AddObjectToObject(entry, "site");
    tree_add_text(object, "function", trace_text(trace, site->function));
    tree_add_text(object, "file", trace_text(trace, site->file));
    tree_add_known(object, "line", site->line, site->line);
    tree_add_text(object, "via", trace_text(trace, site->via));
}
