#include "base/progress.h"
#include "cli/common/files.h"
#include "cli/common/job_prediction.h"
#include "cli/common/meter.h"
#include "read/formats.h"
#include "render/page/page.h"

#include <math.h>

enum {
    OPTION_JSON = OPTION_FIRST_FREE,
    OPTION_HTML,
    OPTION_BALANCE,
    OPTION_NETWORK,
    OPTION_EARLY,
    OPTION_KERNEL,
    OPTION_CALL,
    OPTION_STREAM,
    OPTION_FINDING,
    OPTION_FIRST_CHANGE
};

typedef struct {
    Selection selection;
    Wish wishes[MAX_CHANGES];
    size_t count;
    JobWishes job;
    const char *timeline, *page;
    bool json;
} Request;

static int add_change(Request *request, ChangeKind kind)
{
    if (request->count == MAX_CHANGES)
        return cli_fail("whatif takes at most %d changes", MAX_CHANGES);
    Change *change = &request->wishes[request->count++].change;
    *change = (Change){.kind = kind, .stream = -1};
    if (kind == CHANGE_COUNT || !change_kinds[kind].value)
        return 0;
    const ChangeInfo *info = &change_kinds[kind];
    char *end;
    change->value = strtod(optarg, &end);
    if (end == optarg || *end || !(change->value >= info->least && change->value <= info->most) ||
        (kind != CHANGE_FASTER && change->value != floor(change->value)))
        return cli_fail("--%s takes a %snumber from %.10g to %.10g, not '%s'", info->option,
                        kind == CHANGE_FASTER ? "" : "whole ", info->least, info->most, optarg);
    return 0;
}

static int add_limit(Request *request, int option)
{
    bool names_a_cure = option == OPTION_FINDING && (!request->count || request->wishes[request->count - 1].finding);
    if (names_a_cure && add_change(request, CHANGE_COUNT))
        return EXIT_BAD_INPUT;
    if (!request->count)
        return cli_fail(
            "--kernel, --call and --stream limit the change before them. Example: --faster 2 --kernel gemm");
    Change *change = &request->wishes[request->count - 1].change;
    uint64_t number = 0;
    if (option >= OPTION_STREAM &&
        (!cli_parse_count(optarg, UINT32_MAX, &number) || (option == OPTION_FINDING && !number)))
        return cli_fail("--%s takes a number from the report, not '%s'", option == OPTION_STREAM ? "stream" : "finding",
                        optarg);
    const char **names = option == OPTION_KERNEL ? &change->kernel : &change->call;
    if (option == OPTION_STREAM ? change->stream >= 0 : option != OPTION_FINDING && *names)
        return cli_fail("a change takes each limit once. Put commas between names, or repeat the change.");
    if (option == OPTION_STREAM)
        change->stream = (int64_t)number;
    else if (option == OPTION_FINDING)
        request->wishes[request->count - 1].finding = number;
    else
        *names = optarg;
    return 0;
}

static int add_job_change(JobWishes *job, int option)
{
    static const double least = 0.001, most = 1e6;
    job->balances |= option == OPTION_BALANCE;
    job->starts_early |= option == OPTION_EARLY;
    if (option != OPTION_NETWORK)
        return 0;
    char *end;
    job->network = strtod(optarg, &end);
    if (end == optarg || *end || !(job->network >= least && job->network <= most))
        return cli_fail("--network takes a number from %.10g to %.10g, not '%s'", least, most, optarg);
    return 0;
}

static int take_option(Request *request, int option, char **argv)
{
    if (option >= OPTION_FIRST_CHANGE)
        return add_change(request, (ChangeKind)(option - OPTION_FIRST_CHANGE));
    if (option >= OPTION_KERNEL)
        return add_limit(request, option);
    if (option >= OPTION_BALANCE)
        return add_job_change(&request->job, option);
    if (option == OPTION_JSON)
        request->json = true;
    else if (option == 'o' || option == OPTION_HTML)
        *(option == 'o' ? &request->timeline : &request->page) = optarg;
    else
        return input_option(option, argv, &request->selection);
    return 0;
}

typedef struct {
    const WhatIf *result;
    const Report *predicted;
} PageSubject;

static void render_page(JsonWriter *writer, const void *context)
{
    const PageSubject *subject = context;
    page_of_what_if(writer, subject->result, subject->predicted);
}

static int write_files(const Request *request, const WhatIf *result)
{
    Predicted *predicted = what_if_timeline(result);
    if (!predicted)
        return cli_fail("with these changes, some work would wait for itself. Limit them to less of the run.");
    Report report = report_of_prediction(predicted);
    int status = request->timeline ? files_write_timeline(request->timeline, &report, NULL) : 0;
    if (!status && request->page)
        status = files_write_page(request->page, render_page, &(PageSubject){result, &report});
    report_free(&report);
    predicted_free(predicted);
    return status;
}

static int answer(const Request *request, const Report *report)
{
    WhatIf result;
    progress_begin("replaying", 0);
    meter_start();
    char *error = what_if_run(&result, report, request->wishes, request->count);
    meter_stop();
    FOR_EACH (refusal, result.refusals)
        cli_warn(*refusal);
    int status = error ? cli_fail("%s", error) : request->timeline || request->page ? write_files(request, &result) : 0;
    if (!status && !files_take_output(request->timeline) && !files_take_output(request->page)) {
        if (request->json)
            CLI_PRINT_JSON(render_what_if_json, &result);
        else
            CLI_PRINT(render_what_if, &result);
    }
    free(error);
    what_if_free(&result);
    return status;
}

/* Returns NOT_A_JOB if each GPU is to be replayed by itself. */
static int answer_for_job(Request *request, Paths *paths)
{
    bool is_job = paths->count > 1 || job_wishes_need_job(&request->job),
         writes_files = request->timeline || request->page;
    FOR_EACH (path, *paths)
        is_job &= !formats_is_data_run(*path);
    request->job.wishes = request->wishes;
    request->job.count = request->count;
    bool needs_job = job_wishes_need_job(&request->job);
    if (needs_job && writes_files)
        return cli_fail("--balance, --network and --early-collectives have no timeline. Leave out -o and --html.");
    int status = is_job && !writes_files
                     ? job_prediction_print(paths, &request->selection, &request->job, request->json)
                     : NOT_A_JOB;
    if (status == NOT_A_JOB && needs_job)
        return cli_fail("--balance, --network and --early-collectives need the traces of two or more ranks whose "
                        "collectives match. See what was matched: ccshim report FOLDER");
    return status;
}

static int answer_for_each_gpu(Request *request, const Paths *paths)
{
    Input input;
    int status = input_load_paths(&input, paths, &request->selection);
    for (size_t i = 0; i < request->count; i++)
        if (change_can_honour_data(request->wishes[i].change.kind))
            request->wishes[i].change.flow = input.report.flow;
    status = status ? status : answer(request, &input.report);
    input_free(&input);
    return status;
}

static int whatif(int argc, char **argv)
{
    static const struct option others[] = {{"json", no_argument, NULL, OPTION_JSON},
                                           {"html", required_argument, NULL, OPTION_HTML},
                                           {"output", required_argument, NULL, 'o'},
                                           {"balance", no_argument, NULL, OPTION_BALANCE},
                                           {"network", required_argument, NULL, OPTION_NETWORK},
                                           {"early-collectives", no_argument, NULL, OPTION_EARLY},
                                           {"kernel", required_argument, NULL, OPTION_KERNEL},
                                           {"call", required_argument, NULL, OPTION_CALL},
                                           {"stream", required_argument, NULL, OPTION_STREAM},
                                           {"finding", required_argument, NULL, OPTION_FINDING},
                                           INPUT_OPTIONS};
    struct option options[CHANGE_COUNT + COUNT_OF(others)];
    for (int kind = 0; kind < CHANGE_COUNT; kind++)
        options[kind] = (struct option){change_kinds[kind].option, change_kinds[kind].value != NULL, NULL,
                                        OPTION_FIRST_CHANGE + kind};
    memcpy(options + CHANGE_COUNT, others, sizeof others);

    Request request = {.selection = SELECT_ALL};
    for (int option; (option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;) {
        if (option == 'h')
            return cli_help(&whatif_verb);
        if (take_option(&request, option, argv))
            return EXIT_BAD_INPUT;
    }
    if (optind == argc)
        return cli_fail("whatif needs a trace. Example: %s", whatif_verb.example);
    if (files_check_output(request.timeline) || files_check_output(request.page))
        return EXIT_BAD_INPUT;
    request.selection.skips_room = !request.page;

    Paths paths = {0};
    int status = paths_add_traces(&paths, argv + optind, (size_t)(argc - optind), NULL);
    status = status ? status : answer_for_job(&request, &paths);
    status = status == NOT_A_JOB ? answer_for_each_gpu(&request, &paths) : status;
    paths_free(&paths);
    return status;
}

const Verb whatif_verb = {
    "whatif", "predict what a change would win", "ccshim whatif ccshim.app.1234.cctrace --streams 4",
    "Usage: ccshim whatif TRACE... [CHANGE [LIMIT...]]... [OPTIONS]\n"
    "Replays the trace with the changes made. With none, tries the cure of each finding and ranks them.\n\n"
    "Changes:\n"
    "  --streams N       spread each stream's kernels over N streams; with a data run, print the schedule\n"
    "  --aside           move kernels to a second stream, beside the rest; limit it with --kernel\n"
    "  --copy-streams    give uploads and downloads a stream each\n"
    "  --drop-sync       drop the calls that wait for the GPU\n"
    "  --drop-wait       drop event waits\n"
    "  --non-blocking    drop the default stream's barrier\n"
    "  --free-async      use cudaMallocAsync and cudaFreeAsync\n"
    "  --pin             pin the host memory of copies\n"
    "  --graph           launch as CUDA graphs\n"
    "  --connections N   set CUDA_DEVICE_MAX_CONNECTIONS\n"
    "  --priority P      set a priority; lower runs first\n"
    "  --registers N     set a kernel's registers per thread\n"
    "  --shared BYTES    its shared memory per block\n"
    "  --block THREADS   its block size\n"
    "  --grid BLOCKS     its grid size\n"
    "  --faster FACTOR   make it that many times as fast\n"
    "  --drop-call       move slow calls and host functions out of the run\n"
    "  --drop-gap        move the host's long stretches of work out of the way\n"
    "  --preload         load code before the run\n"
    "  --stream-wait     let the next stream wait, in place of the host\n"
    "  --async-copy      use cudaMemcpyAsync, in the stream of the copy's kernel\n"
    "  --reuse-memory    allocate and free nothing during the run\n"
    "  --keep-pool       let memory pools keep what is freed\n"
    "  --prefetch        prefetch managed memory\n"
    "  --batch-copies    make each run of small copies one\n"
    "  --keep-on-gpu     drop round trips through the host\n"
    "  --upload-once     drop uploads that a data run shows to be repeated\n"
    "  --thread-streams  give each thread its own stream\n"
    "  --chunks N        pass data through copies and kernels in N parts\n"
    "  --launch-first    issue work before what it waited behind\n"
    "  --untimed-events  create events without timing\n"
    "  --sms N           give a green context N SMs\n"
    "For the traces of several ranks, which are replayed together:\n"
    "  --balance         make the late ranks as quick as the median one\n"
    "  --network FACTOR  move data that many times as fast\n"
    "  --early-collectives  start each collective as soon as its input is ready\n"
    "Limits, each for the change before it:\n"
    "  --kernel NAMES    parts of kernels' names, with commas between\n"
    "  --call NAMES      parts of calls' names\n"
    "  --stream ID       one stream\n"
    "  --finding N       one finding of the report; by itself, its cure\n"
    "Options:\n"
    "  -o, --output FILE  write the predicted timeline as Chrome-trace JSON\n"
    "  --html FILE     write a page with both timelines\n"
    "  --json          the prediction as JSON\n" INPUT_HELP
    "\nExample: ccshim whatif app.cctrace --free-async --faster 2 --kernel gemm\n",
    whatif};
