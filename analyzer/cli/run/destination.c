#include "cli/run/destination.h"

#include "base/words.h"
#include "cli/common/files.h"
#include "cli/report.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_IN_ONE_REPORT = 2 /* traces; more make a table */
};

/* Before the program runs, perhaps for hours. Changes nothing. */
static int check_report_file(const char *path)
{
    char *copy = memory_printf("%s", path);
    struct stat existing;
    bool exists = stat(path, &existing) == 0;
    int error = !*path                                ? ENOENT
                : exists && S_ISDIR(existing.st_mode) ? EISDIR
                : access(exists ? path : dirname(copy), W_OK) ? errno
                                                              : 0;
    free(copy);
    if (error)
        return cli_fail("cannot write the report to '%s': %s", path, strerror(error));
    return exists && S_ISREG(existing.st_mode) ? files_check_output(path) : 0;
}

int destination_read(const char *word, Destination *destination)
{
    DestinationKind kind = strcmp(word, "stdout") == 0 || strcmp(word, "-") == 0 ? TO_STDOUT
                           : strcmp(word, "stderr") == 0                         ? TO_STDERR
                           : strcmp(word, "none") == 0                           ? TO_NOWHERE
                                                                                 : TO_FILE;
    *destination = (Destination){kind, word};
    return kind == TO_FILE ? check_report_file(word) : 0;
}

static bool redirect_report(const Destination *destination)
{
    if (destination->kind == TO_STDERR)
        return dup2(STDERR_FILENO, STDOUT_FILENO) >= 0;
    if (destination->kind != TO_FILE)
        return true;
    if (check_report_file(destination->path)) /* a trace may have that name by now */
        return false;
    bool is_open = freopen(destination->path, "w", stdout) != NULL;
    if (!is_open)
        cli_fail("cannot write the report to '%s': %s", destination->path, strerror(errno));
    return is_open;
}

int destination_report(const Destination *destination, Paths *traces, bool follows_output)
{
    if (destination->kind == TO_NOWHERE)
        return 0;
    if (!redirect_report(destination))
        return EXIT_BAD_INPUT;
    if (follows_output && destination->kind != TO_FILE)
        fputc('\n', stdout);
    int status =
        report_print(traces, &(ReportOptions){.selection = SELECT_ALL, .is_a_job = traces->count > MOST_IN_ONE_REPORT});
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    clearerr(stdout);
    return cli_fail("cannot write the report: %s. Read the trace with ccshim report.", strerror(errno));
}

char *destination_anchor(const char *path, bool is_pattern)
{
    char folder[PATH_MAX];
    if (*path == '/' || !getcwd(folder, sizeof folder))
        return memory_printf("%s", path);
    Words anchored = {0};
    for (const char *next = folder; *next; next++)
        words_add(&anchored, is_pattern && *next == '%' ? "%%%c" : "%c", *next);
    words_add(&anchored, "/%s", path);
    return words_take(&anchored);
}
