#include "cli/common/job_prediction.h"

#include "answer/merge.h"
#include "cli/common/job_input.h"

static Together read_job(Job *job, const Paths *paths, const Selection *selection, const RankVisitor *visitor)
{
    Paths own = {0};
    FOR_EACH (path, *paths)
        ARRAY_ADD(own, memory_printf("%s", *path));
    PathGroups groups = job_input_add_traces(job, &own, selection, visitor);
    FOR_EACH (group, groups)
        free(group->items);
    free(groups.items);
    paths_free(&own);
    return job_conclude(job);
}

/* A finding's number is known only once every rank has been read. */
static int name_findings(JobWhatIf *result, const Paths *paths, const Selection *selection)
{
    Job job = {0};
    Together together = read_job(&job, paths, selection, NULL);
    char *error = job.across.is_matched ? job_what_if_name_findings(result, &job) : NULL;
    int status = !job.across.is_matched ? NOT_A_JOB : error ? cli_fail("%s", error) : 0;
    free(error);
    together_free(&together);
    job_free(&job);
    return status;
}

static int predict(JobWhatIf *result, const Paths *paths, const Selection *selection, bool json)
{
    Job job = {0};
    Together together = read_job(&job, paths, selection, &(RankVisitor){job_what_if_see_rank, result});
    int status = job.across.is_matched ? 0 : NOT_A_JOB;
    for (size_t i = 0; !status && i < job.warnings.count; i++)
        cli_warn(job_text(&job, job.warnings.items[i]));
    const char *error = status ? NULL : job_what_if_run(result, &job, &together);
    status = error ? cli_fail("%s", error) : status;
    if (!status && json)
        CLI_PRINT_JSON(render_job_what_if_json, result);
    else if (!status)
        CLI_PRINT(render_job_what_if, result);
    together_free(&together);
    job_free(&job);
    return status;
}

int job_prediction_print(const Paths *paths, const Selection *selection, const JobWishes *wishes, bool json)
{
    JobWhatIf result = {.asked = *wishes};
    bool names_finding = false;
    for (size_t i = 0; i < wishes->count; i++)
        names_finding |= wishes->wishes[i].finding > 0;
    int status = names_finding ? name_findings(&result, paths, selection) : 0;
    status = status ? status : predict(&result, paths, selection, json);
    job_what_if_free(&result);
    return status;
}
