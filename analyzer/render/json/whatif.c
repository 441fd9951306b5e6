/* Predictions, as JSON. */
#include "render/json/json.h"

static void add_prediction(cJSON *object, const WhatIf *result, const Prediction *prediction)
{
    const Prediction unchanged = {
        .predicted = result->replayed, .low = result->replayed, .high = result->replayed, .untraced = result->untraced};
    prediction = prediction ? prediction : &unchanged;
    tree_add_text(object, "changes", prediction->command);
    tree_add_integer(object, "predicted_ns", prediction->predicted);
    tree_add_integer(object, "predicted_low_ns", prediction->low);
    tree_add_integer(object, "predicted_high_ns", prediction->high);
    tree_add_integer(object, "predicted_gain_ns", prediction->gain);
    tree_add_integer(object, "untraced_ns", prediction->untraced);
    tree_add_integer(object, "predicted_untraced_ns", prediction->untraced - prediction->gain);
    tree_add_integer(object, "predicted_untraced_low_ns", what_if_time_left(prediction, prediction->high_share));
    tree_add_integer(object, "predicted_untraced_high_ns", what_if_time_left(prediction, prediction->low_share));
    cJSON_AddNumberToObject(object, "predicted_gain_share", prediction->gain_share);
    cJSON_AddBoolToObject(object, "adds_overlap", prediction->adds_overlap);
    cJSON_AddBoolToObject(object, "uses_counters", prediction->uses_counters);
    tree_add_text(object, "next_limit", prediction->next_limit);
    cJSON *assumptions = cJSON_AddArrayToObject(object, "assumptions");
    FOR_EACH (assumption, prediction->assumptions)
        cJSON_AddItemToArray(assumptions, cJSON_CreateString(*assumption));
}

void render_corrections(cJSON *tree, const WhatIf *result)
{
    static const char *const names[CORRECTION_COUNT] = {"unexplained", "unrecorded", "room", "order", "delay"};
    cJSON *object = cJSON_AddObjectToObject(tree, "corrections");
    tree_add_integer(object, "operations", (int64_t)result->ops);
    tree_add_integer(object, "corrected", (int64_t)result->corrected);
    for (Correction kind = 0; kind < CORRECTION_COUNT; kind++)
        tree_add_integer(object, names[kind], (int64_t)result->corrections[kind]);
}

void render_what_if_json(JsonWriter *writer, const WhatIf *result)
{
    cJSON *tree = render_tree_of(result->report->trace);
    char *headline = what_if_headline(result);
    tree_add_text(tree, "headline", headline);
    free(headline);
    tree_add_integer(tree, "measured_ns", result->measured);
    tree_add_integer(tree, "replayed_ns", result->replayed);
    tree_add_integer(tree, "carried_ns", result->carried);
    render_corrections(tree, result);
    add_prediction(tree, result, result->predictions.items);
    cJSON *findings = cJSON_AddArrayToObject(tree, "findings");
    for (size_t i = 0; result->is_ranking && i < result->predictions.count; i++) {
        const Prediction *prediction = &result->predictions.items[i];
        add_prediction(render_finding(findings, result->report, prediction->findings[0]), result, prediction);
    }
    Timetable table = timetable_of(result);
    if (table.flow)
        render_timetable_json(tree, &table);
    free(table.actions.items);
    tree_write_open(writer, tree);
    json_raw(writer, "\n}\n");
}
