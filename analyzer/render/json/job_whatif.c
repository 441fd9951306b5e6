/* A job's predictions, as JSON, under the keys of one GPU's. */
#include "render/json/json.h"

static void add_prediction(cJSON *object, const JobWhatIf *result, const JobPrediction *prediction)
{
    const Across *across = &result->job->across;
    double left = 1 - prediction->gain_share,
           steady = lesser((double)across->untraced_step * (double)across->steady_steps, (double)NEVER);
    Time after = (Time)lesser(left * steady, (double)NEVER);
    tree_add_text(object, "changes", prediction->command);
    tree_add_integer(object, "predicted_ns", job_what_if_whole_run(result, prediction->gain_share));
    tree_add_integer(object, "predicted_low_ns", job_what_if_whole_run(result, 1 - left * (1 - prediction->doubt)));
    tree_add_integer(object, "predicted_high_ns", job_what_if_whole_run(result, 1 - left * (1 + prediction->doubt)));
    tree_add_integer(object, "predicted_gain_ns", (Time)steady - after);
    tree_add_integer(object, "untraced_ns", (Time)steady);
    tree_add_integer(object, "predicted_untraced_ns", after);
    tree_add_integer(object, "predicted_untraced_low_ns", (Time)((double)after * greater(0, 1 - prediction->doubt)));
    tree_add_integer(object, "predicted_untraced_high_ns",
                     (Time)lesser((double)after * (1 + prediction->doubt), (double)NEVER));
    cJSON_AddNumberToObject(object, "predicted_gain_share", prediction->gain_share);
    cJSON_AddBoolToObject(object, "adds_overlap", result->adds_overlap);
    cJSON_AddBoolToObject(object, "uses_counters", result->uses_counters);
    cJSON_AddNullToObject(object, "next_limit");
    cJSON *assumptions = cJSON_AddArrayToObject(object, "assumptions");
    FOR_EACH (assumption, prediction->assumptions)
        cJSON_AddItemToArray(assumptions, cJSON_CreateString(*assumption));
}

void render_job_what_if_json(JsonWriter *writer, const JobWhatIf *result)
{
    const Job *job = result->job;
    char *headline = job_what_if_headline(result);
    cJSON *tree = render_tree_of_job(job, headline);
    free(headline);
    tree_add_integer(tree, "measured_ns", result->measured);
    tree_add_integer(tree, "replayed_ns", job_what_if_whole_run(result, 0));
    tree_add_integer(tree, "carried_ns", result->ranks.carried);
    render_corrections(tree, &result->ranks);
    add_prediction(tree, result, result->predictions.count ? result->predictions.items : &(JobPrediction){0});
    cJSON *findings = cJSON_AddArrayToObject(tree, "findings");
    FOR_EACH (prediction, result->predictions) {
        if (!prediction->finding)
            continue;
        cJSON *finding = render_job_finding(job, prediction->finding);
        add_prediction(finding, result, prediction);
        cJSON_AddItemToArray(findings, finding);
    }
    tree_write_open(writer, tree);
    json_raw(writer, "\n}\n");
}
