/* The verbs, and what they share. Each verb gets its own name as argv[0] and returns the exit status. */
#ifndef CLI_COMMON_CLI_H
#define CLI_COMMON_CLI_H

#include "render/json/json.h"
#include "render/text/answers.h"

#include <limits.h>

enum {
    EXIT_BAD_INPUT = 2
};

typedef struct {
    const char *name;
    const char *summary; /* one line, for the list of verbs */
    const char *example; /* one command, for the same list */
    const char *help;    /* the verb's own --help */
    int (*run)(int argc, char **argv);
} Verb;

extern const Verb run_verb, record_verb, report_verb, why_verb, export_verb, plan_verb, whatif_verb, diff_verb,
    check_verb, merge_verb, doctor_verb, shim_path_verb;

/* Prints "ccshim: " and one line on standard error. Returns EXIT_BAD_INPUT. */
int cli_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

void cli_warn(const char *warning);

/* For getopt_long's '?' and ':', with opterr 0 and an option string that begins with ':'. Returns EXIT_BAD_INPUT. */
int cli_bad_option(int option, char **argv);

/* Prints the verb's help on standard output. Returns 0. */
int cli_help(const Verb *verb);

/* For a verb that takes none and was given one: its help, or an error. */
int cli_no_arguments(const Verb *verb, const char *argument);

/* Standard output, in colour if it is a terminal and NO_COLOR is not set. */
Screen cli_screen(void);

/* Each calls a renderer on standard output. */
#define CLI_PRINT(render, ...)        \
    do {                              \
        Screen screen = cli_screen(); \
        render(&screen, __VA_ARGS__); \
    } while (0)
#define CLI_PRINT_JSON(render, ...)                                    \
    do {                                                               \
        JsonWriter writer = {.sink = json_to_file, .context = stdout}; \
        render(&writer, __VA_ARGS__);                                  \
        json_flush(&writer);                                           \
    } while (0)

/* Reads a whole number from 0 to `most`, and nothing else. */
bool cli_parse_count(const char *text, uint64_t most, uint64_t *count);

#define NO_SHIM "libccshim.so is not in ../lib from this program. It is built where there is a CUDA toolkit."
bool cli_find_shim(char path[PATH_MAX]);

#endif
