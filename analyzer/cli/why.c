#include "cli/common/input.h"
#include "read/formats.h"

enum {
    CANDIDATES_LISTED = 20 /* names in one error: about a screen */
};

enum {
    OPTION_STACK = OPTION_FIRST_FREE
};

/* The selected launches of the one kernel that NAME or NAME@N means. */
typedef struct {
    Indices launches;
    uint64_t number; /* from 1; 0 if none was given */
} Choice;

typedef enum {
    MATCH_NONE,
    MATCH_PART,
    MATCH_SHORT_NAME,
    MATCH_NAME
} Match;

static Match match_of(const Trace *trace, const Signature *signature, const char *wanted)
{
    const char *name = trace_text(trace, signature->name), *short_name = trace_text(trace, signature->short_name);
    if (strcmp(name, wanted) == 0)
        return MATCH_NAME;
    if (strcmp(short_name, wanted) == 0)
        return MATCH_SHORT_NAME;
    return strstr(name, wanted) || strstr(short_name, wanted) ? MATCH_PART : MATCH_NONE;
}

static Indices find_launches(const Report *report, const char *wanted)
{
    const Trace *trace = report->trace;
    uint8_t *matches = memory_new(trace->signatures.count, 1), best = MATCH_PART;
    for (size_t i = 0; i < trace->signatures.count; i++)
        matches[i] = (uint8_t)match_of(trace, &trace->signatures.items[i], wanted);
    Indices launches = {0};
    for (Index i = 0; i < trace->ops.count; i++) {
        uint8_t match = matches[trace->ops.items[i].signature];
        if ((report->selected && !report->selected->ops[i]) || match < best)
            continue;
        launches.count = match > best ? 0 : launches.count;
        best = match;
        ARRAY_ADD(launches, i);
    }
    free(matches);
    return launches;
}

/* Kernels that share a short name count as one: their full names are too long to type. */
static int refuse_if_ambiguous(const Report *report, const char *wanted, const Indices *launches)
{
    const Trace *trace = report->trace;
    uint64_t *counts = memory_new(trace->strings.texts.count + 1, sizeof *counts);
    Indices names = {0};
    FOR_EACH (launch, *launches) {
        Text name = op_signature(trace, trace_op(report->trace, *launch))->short_name;
        if (!counts[name]++)
            ARRAY_ADD(names, name);
    }
    if (names.count > 1)
        cli_fail("'%s' fits %zu kernels. Name one of them:", wanted, names.count);
    for (size_t i = 0; names.count > 1 && i < names.count && i < CANDIDATES_LISTED; i++)
        fprintf(stderr, "  %-42s launched %s\n", trace_text(trace, names.items[i]),
                units_counted(counts[names.items[i]], "time").text);
    if (names.count > CANDIDATES_LISTED)
        fputs("  and more\n", stderr);
    free(counts);
    free(names.items);
    return names.count > 1 ? EXIT_BAD_INPUT : 0;
}

static int choose(const Report *report, const char *argument, Choice *choice)
{
    const char *at = strrchr(argument, '@');
    if (at && (!cli_parse_count(at + 1, UINT32_MAX, &choice->number) || !choice->number))
        return cli_fail("in '%s', @ must be followed by a launch's number, from 1", argument);
    char *wanted = memory_printf("%.*s", (int)(at ? (size_t)(at - argument) : strlen(argument)), argument);
    choice->launches = find_launches(report, wanted);
    int status = choice->launches.count
                     ? refuse_if_ambiguous(report, wanted, &choice->launches)
                     : cli_fail("no kernel's name holds '%s'. `ccshim report --verbose` lists them.", wanted);
    if (!status && choice->number > choice->launches.count)
        status = cli_fail("'%s' was launched only %s", wanted, units_counted(choice->launches.count, "time").text);
    free(wanted);
    return status;
}

/* The launch that was asked for; or else the one nearest to `near`; or else the middle one, which is past warm-up. */
static size_t pick(const Report *report, const Choice *choice, Index near)
{
    if (choice->number)
        return choice->number - 1;
    size_t best = choice->launches.count / 2;
    Time shortest = NEVER;
    for (size_t i = 0; near != NONE && i < choice->launches.count; i++) {
        const Op *op = trace_op(report->trace, choice->launches.items[i]), *other = trace_op(report->trace, near);
        Time gap = max_of(op->start, other->start) - min_of(op->end, other->end);
        gap = gap < 0 ? NEVER / 2 + gap : gap; /* the question is about launches that did not overlap */
        if (op != other && gap < shortest) {
            shortest = gap;
            best = i;
        }
    }
    return best;
}

static void say_which(const Report *report, const Choice *choice, size_t picked)
{
    if (!choice->number && choice->launches.count > 1)
        printf("This is launch %zu of %zu of %s. Add @N to the name for another.\n\n", picked + 1,
               choice->launches.count, trace_op_name(report->trace, choice->launches.items[picked]));
}

static int tell(const Report *report, const Choice *kernel, const Choice *other, bool whole_stack)
{
    size_t picked = pick(report, kernel, other && other->number ? other->launches.items[other->number - 1] : NONE);
    Index op = kernel->launches.items[picked];
    size_t other_picked = other ? pick(report, other, op) : 0;
    Index other_op = other ? other->launches.items[other_picked] : NONE;
    if (op == other_op)
        return cli_fail("both names mean the same launch");
    say_which(report, kernel, picked);
    if (other)
        say_which(report, other, other_picked);

    Screen screen = cli_screen();
    if (report_is_untimed(report)) {
        render_data_story(&screen, report->data, NULL, op, other_op);
        return 0;
    }
    Index subject = story_subject(report, op, other_op);
    Story story = story_tell(report, subject, subject == op ? other_op : op);
    render_story(&screen, report, &story, whole_stack);
    if (report->flow) {
        fputc('\n', screen.file);
        render_data_story(&screen, report->data, report->flow, op, other_op);
    }
    story_free(&story);
    return 0;
}

/* One that is named like a data run counts too, so that its absence is said. */
static bool is_second_file(char **arguments)
{
    const char *extension = strrchr(arguments[1], '.');
    return formats_is_data_run(arguments[1]) || (extension && strcmp(extension, ".data") == 0) ||
           (formats_is_data_run(arguments[0]) && formats_is_recording(arguments[1]));
}

static int why(int argc, char **argv)
{
    static const struct option options[] = {{"stack", no_argument, NULL, OPTION_STACK}, INPUT_OPTIONS};
    bool whole_stack = false;
    Selection selection = SELECT_ALL;
    selection.keeps_graph = selection.takes_data_alone = true;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h')
            return cli_help(&why_verb);
        if (option == OPTION_STACK)
            whole_stack = true;
        else if (input_option(option, argv, &selection))
            return EXIT_BAD_INPUT;
    }
    int files = 1 + (argc - optind > 2 && is_second_file(argv + optind));
    int names = argc - optind - files;
    if (names < 1 || names > 2)
        return cli_fail("why needs a trace and one or two kernel names. Example: %s", why_verb.example);

    Input input;
    Choice choices[2] = {0};
    int status = input_load(&input, argv + optind, (size_t)files, &selection);
    for (int i = 0; !status && i < names; i++)
        status = choose(&input.report, argv[optind + files + i], &choices[i]);
    if (!status)
        status = tell(&input.report, &choices[0], names == 2 ? &choices[1] : NULL, whole_stack);
    free(choices[0].launches.items);
    free(choices[1].launches.items);
    input_free(&input);
    return status;
}

const Verb why_verb = {
    "why", "tell why one kernel started when it did, or did not overlap another",
    "ccshim why ccshim.app.1234.cctrace score encode",
    "Usage: ccshim why TRACE [DATA] KERNEL [OTHER] [OPTIONS]\n"
    "Tells, gate by gate, why KERNEL started when it did, or why it did not overlap OTHER.\n"
    "Each is part of a name. NAME@3 picks the third launch; without that, the middle launch of KERNEL\n"
    "and the launch of OTHER nearest to it. With a data run, it also says whether they conflict.\n\n"
    "  --stack         every frame of the launch's stack, the libraries' too\n" INPUT_HELP
    "\nExample: ccshim why ccshim.app.1234.cctrace score@3 encode\n",
    why};
