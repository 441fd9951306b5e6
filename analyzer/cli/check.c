#include "cli/common/input.h"

enum {
    EXIT_RULE_FAILED = 1,
    OPTION_JSON = OPTION_FIRST_FREE,
    OPTION_ALLOW_INCOMPLETE,
    OPTION_MARGIN,
    OPTION_FIRST_RULE
};
#define DEFAULT_MARGIN "5%" /* two runs of one program differ by less */

typedef struct {
    Selection selection;
    ARRAY(CheckRule) rules;
    char *baseline;
    const char *margin;
    bool json, allows_incomplete;
} Request;

static const struct option options[] = {{"min-overlap", required_argument, NULL, OPTION_FIRST_RULE + RULE_MIN_OVERLAP},
                                        {"max-idle", required_argument, NULL, OPTION_FIRST_RULE + RULE_MAX_IDLE},
                                        {"max-cause", required_argument, NULL, OPTION_FIRST_RULE + RULE_MAX_CAUSE},
                                        {"overlap", required_argument, NULL, OPTION_FIRST_RULE + RULE_KERNELS_OVERLAP},
                                        {"baseline", required_argument, NULL, OPTION_FIRST_RULE + RULE_BASELINE},
                                        {"max-step", required_argument, NULL, OPTION_FIRST_RULE + RULE_MAX_STEP},
                                        {"no-races", no_argument, NULL, OPTION_FIRST_RULE + RULE_NO_RACES},
                                        {"margin", required_argument, NULL, OPTION_MARGIN},
                                        {"allow-incomplete", no_argument, NULL, OPTION_ALLOW_INCOMPLETE},
                                        {"json", no_argument, NULL, OPTION_JSON},
                                        INPUT_OPTIONS};

static int parse_amount(const char *text, Amount *amount)
{
    char *end;
    amount->share = strtod(text, &end) / 100;
    amount->is_time = *end && units_parse_time(text, &amount->time); /* a bare number might be a share */
    bool is_share = end > text && (strcmp(end, "%") == 0 || (!*end && amount->share == 0)) && amount->share >= 0 &&
                    amount->share <= 1;
    amount->share = is_share ? amount->share : 0;
    return amount->is_time || is_share
               ? 0
               : cli_fail("'%s' is neither a share, such as 30%%, nor a time, such as 2ms", text);
}

static int parse_step(const char *text, Amount *amount)
{
    char *end;
    strtod(text, &end);
    amount->is_time = *end && units_parse_time(text, &amount->time); /* a bare number would be seconds, and pass */
    return amount->is_time ? 0 : cli_fail("--max-step takes a time with its unit, such as 20ms, not '%s'", text);
}

static int parse_cause(CheckRule *rule, const char *text)
{
    size_t length = strcspn(text, "=");
    for (rule->cause = CAUSE_LAUNCH_LATENCY; rule->cause < CAUSE_COUNT; rule->cause++)
        if (text[length] && strlen(causes[rule->cause].name) == length &&
            strncmp(causes[rule->cause].name, text, length) == 0)
            return parse_amount(text + length + 1, &rule->limit);
    return cli_fail("--max-cause takes a cause from the report and a limit, as in implicit_sync=5%%, not '%s'", text);
}

static int parse_kernels(CheckRule *rule, char *text)
{
    rule->names[0] = strsep(&text, ",");
    rule->names[1] = strsep(&text, ",");
    if (!rule->names[1] || !*rule->names[0] || !*rule->names[1])
        return cli_fail("--overlap takes two names and perhaps a least share, as in encode,score,50%%");
    return text ? parse_amount(text, &rule->limit) : 0;
}

static int add_rule(Request *request, RuleKind kind)
{
    if (kind == RULE_BASELINE && request->baseline)
        return cli_fail("check takes one baseline");
    if (kind == RULE_NO_RACES) {
        ARRAY_ADD(request->rules, {.kind = kind, .text = memory_printf("--no-races")});
        return 0;
    }
    ARRAY_ADD(request->rules,
              {.kind = kind, .text = memory_printf("--%s %s", options[kind - RULE_MIN_OVERLAP].name, optarg)});
    CheckRule *rule = ARRAY_LAST(request->rules);
    if (kind == RULE_BASELINE) {
        request->baseline = optarg;
        return 0;
    }
    return kind == RULE_MAX_CAUSE         ? parse_cause(rule, optarg)
           : kind == RULE_MAX_STEP        ? parse_step(optarg, &rule->limit)
           : kind == RULE_KERNELS_OVERLAP ? parse_kernels(rule, optarg)
                                          : parse_amount(optarg, &rule->limit);
}

static int parse(Request *request, int argc, char **argv, bool *wants_help)
{
    int status = 0;
    for (int option; !status && (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option >= OPTION_FIRST_RULE)
            status = add_rule(request, (RuleKind)(option - OPTION_FIRST_RULE));
        else if (option == OPTION_MARGIN)
            request->margin = optarg;
        else if (option == 'h' || option == OPTION_JSON || option == OPTION_ALLOW_INCOMPLETE)
            *(option == 'h' ? wants_help : option == OPTION_JSON ? &request->json : &request->allows_incomplete) = true;
        else
            status = input_option(option, argv, &request->selection);
    }
    if (status || *wants_help)
        return status;
    if (optind == argc || !request->rules.count)
        return cli_fail("check needs a trace and a rule. Example: %s", check_verb.example);
    if (request->margin && !request->baseline)
        return cli_fail("--margin goes with --baseline");
    FOR_EACH (rule, request->rules)
        if (rule->kind == RULE_BASELINE)
            status = parse_amount(request->margin ? request->margin : DEFAULT_MARGIN, &rule->limit);
    if (!request->allows_incomplete)
        ARRAY_ADD(request->rules, {.kind = RULE_COMPLETE, .text = memory_printf("the trace is complete")});
    return status;
}

static int judge(Request *request, char *const *paths, size_t count)
{
    Input input, baseline = {0};
    request->selection.skips_room = true;
    bool needs_data = false, needs_times = false;
    FOR_EACH (rule, request->rules) {
        needs_data |= rule->kind == RULE_NO_RACES;
        needs_times |= rule->kind != RULE_NO_RACES && rule->kind != RULE_COMPLETE;
    }
    request->selection.takes_data_alone = !needs_times;
    int status = input_load(&input, paths, count, &request->selection);
    if (!status && needs_data && !input.data)
        status = cli_fail("--no-races needs a data run. Record one with: ccshim run --data -o app.data -- ./app");
    if (!status && request->baseline)
        status = input_load(&baseline, &request->baseline, 1, &request->selection);
    if (!status) {
        FOR_EACH (rule, request->rules) {
            rule->baseline = request->baseline ? &baseline.report : NULL;
            rule_judge(rule, &input.report);
            status = rule->passed ? status : EXIT_RULE_FAILED;
        }
        if (request->json)
            CLI_PRINT_JSON(render_rules_json, input.report.trace, request->rules.items, request->rules.count);
        else
            CLI_PRINT(render_rules, request->rules.items, request->rules.count);
    }
    input_free(&input);
    input_free(&baseline);
    return status;
}

static int check(int argc, char **argv)
{
    Request request = {.selection = SELECT_ALL};
    bool wants_help = false;
    int status = parse(&request, argc, argv, &wants_help);
    if (!status)
        status = wants_help ? cli_help(&check_verb) : judge(&request, argv + optind, (size_t)(argc - optind));
    FOR_EACH (rule, request.rules) {
        free(rule->text);
        free(rule->evidence);
    }
    free(request.rules.items);
    return status;
}

const Verb check_verb = {
    "check", "hold a trace to rules, for CI", "ccshim check ccshim.app.1234.cctrace --min-overlap 30%",
    "Usage: ccshim check TRACE... RULE... [OPTIONS]\n"
    "Exits with 1, and gives the evidence, if a rule fails or the trace is incomplete. An AMOUNT is a\n"
    "share of the run after warm-up, such as 30%, or a time, such as 2ms.\n\n"
    "Rules:\n"
    "  --min-overlap AMOUNT       kernels run at once for at least this long\n"
    "  --max-idle AMOUNT          the GPU idles for at most this long\n"
    "  --max-cause CAUSE=AMOUNT   a cause costs at most this much\n"
    "  --overlap A,B[,AMOUNT]     kernels of these names run together, for this much of the shorter\n"
    "  --max-step TIME            the median step, without tracing, takes at most this long\n"
    "  --baseline TRACE           a step, or else the run, is no slower than in this one\n"
    "  --margin AMOUNT            by this margin; " DEFAULT_MARGIN " by default\n"
    "  --no-races                 a data run, which is enough by itself, shows no race\n"
    "Options:\n"
    "  --allow-incomplete  judge a trace that lacks records\n"
    "  --json          the outcome as JSON\n" INPUT_HELP
    "\nExample: ccshim check app.cctrace --overlap encode,score --max-cause implicit_sync=1%\n",
    check};
