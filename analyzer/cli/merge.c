#include "cli/common/job_input.h"
#include "read/summaries.h"

static int merge(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'}, {"verbose", no_argument, NULL, 'v'}, {"help", no_argument, NULL, 'h'}, {0}};
    bool json = false, verbose = false;
    for (int option; (option = getopt_long(argc, argv, ":hv", options, NULL)) != -1;) {
        if (option == 'h')
            return cli_help(&merge_verb);
        if (option != 'j' && option != 'v')
            return cli_bad_option(option, argv);
        *(option == 'j' ? &json : &verbose) = true;
    }
    if (optind == argc)
        return cli_fail("merge needs reports. Example: %s", merge_verb.example);

    Paths paths = {0};
    Job job = {0};
    int status = paths_add_reports(&paths, argv + optind, (size_t)(argc - optind));
    for (size_t i = 0; !status && i < paths.count; i++) {
        Location location = paths_locate(paths.items[i]);
        char *error = reports_add_file(&job, &location);
        if (paths_damage_after(paths.items[i])) {
            ARRAY_ADD(job.warnings, strings_add(&job.strings, paths_damage_after(paths.items[i])));
            job.incomplete = true;
        }
        if (error)
            job_input_leave_out(&job, paths.items[i], error);
    }
    status = status ? status : job_input_conclude(&job);
    if (!status)
        job_input_print(&job, json, verbose);
    job_free(&job);
    paths_free(&paths);
    return status;
}

const Verb merge_verb = {
    "merge", "join the reports of a job's machines", "ccshim merge reports/*.json",
    "Usage: ccshim merge REPORT.json... [OPTIONS]\n"
    "Joins what `report --json` or `merge --json` wrote, or folders of such files, into one report of\n"
    "the job: which ranks the others wait for, why, and what the job would win by each cure.\n\n"
    "  -v, --verbose   every rank, its clock, the collectives by size, and more findings\n"
    "  --json          as JSON, which can be merged again\n"
    "\nExample: ccshim merge reports/ --json > job.json\n",
    merge};
