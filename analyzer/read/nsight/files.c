/* The two files of Nsight Systems: its report, which nsys must export, and that export. */
#include "base/progress.h"
#include "base/words.h"
#include "read/file_names.h"
#include "read/format.h"
#include "read/nsight/nsight.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define SQLITE_MAGIC "SQLite format 3"
#define NSYS_MAGIC "NVIDIA Tegra Profiler Report"

/* The first words of this format are not documented, so its extension counts too. */
static bool is_nsys_report(const char *path, Source *source)
{
    FileName name = file_names_parse(path);
    return source_begins_with(source, NSYS_MAGIC) ||
           (name.kind == FILE_NSYS_REPORT && !name.unread_packing && !source_begins_with(source, SQLITE_MAGIC));
}

static char *copy_to_file(Source *source, const char *path)
{
    FILE *file = fopen(path, "wbx");
    bool written = file != NULL;
    do {
        written = written && fwrite(source->next, 1, source_size(source), file) == source_size(source);
        source->next = source->end;
    } while (written && source_extend(source));
    if (!file || fclose(file) != 0 || !written)
        return memory_printf("cannot write a copy at %s: %s. Set TMPDIR to a folder with room.", path, strerror(errno));
    return NULL;
}

static char *export_command(const char *path)
{
    Words command = {0};
    words_add(&command, "nsys export --type sqlite --output trace.sqlite '");
    for (const char *next = path; *next; next++)
        words_add(&command, *next == '\'' ? "'\\''" : "%c", *next);
    words_add(&command, "'");
    return words_take(&command);
}

/* Returns 0 if it worked, -1 if nsys failed, or the error that kept it from starting. An older nsys refuses to export
 * the payloads that name NCCL's calls, so that attempt is silent. */
static int run_nsys(const char *path, const char *database, bool with_payloads)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    if (with_payloads)
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    char *input = memory_printf("%s%s", *path == '-' ? "./" : "", path);
    const char *arguments[] = {"nsys",
                               "export",
                               "--type",
                               "sqlite",
                               "--output",
                               database,
                               "--quiet",
                               "true",
                               with_payloads ? "--include-blobs=true" : input,
                               with_payloads ? input : NULL,
                               NULL};
    pid_t child;
    int status = 0, error = posix_spawnp(&child, "nsys", &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    free(input);
    if (error)
        return error;
    return waitpid(child, &status, 0) == child && status == 0 && access(database, R_OK) == 0 ? 0 : -1;
}

/* `is_copy`: `path` is a scratch file, which the user cannot be told to export. */
static char *export_with_nsys(const char *path, bool is_copy, const char *database)
{
    progress_begin("exporting with nsys", 0);
    int error = run_nsys(path, database, true);
    if (error < 0) {
        unlink(database);
        error = run_nsys(path, database, false);
    }
    if (!error)
        return NULL;
    char *command = export_command(is_copy ? "report.nsys-rep" : path);
    char *message = memory_printf(
        "it is a report of Nsight Systems, and %s.%s Export it with an nsys at least as new as "
        "the one that recorded it: %s",
        error > 0 ? "nsys is not on the PATH" : "nsys could not export it: it is damaged, or that nsys is too old",
        is_copy ? " Save it, unpacked, as report.nsys-rep." : "", command);
    free(command);
    return message;
}

/* SQLite and nsys read only plain files, so a pipe's or unpacked bytes, and nsys's export, go to one. */
static char *read_through_scratch(Trace *trace, const char *path, Source *source)
{
    char *folder = memory_scratch_name();
    if (!mkdtemp(folder)) {
        free(folder);
        return memory_printf("cannot make a scratch folder: %s. Set TMPDIR to one you can write to.", strerror(errno));
    }
    char *database = memory_printf("%s/trace.sqlite", folder);
    char *report = memory_printf("%s/report.nsys-rep", folder);
    bool is_report = is_nsys_report(path, source), is_copy = !source->is_plain_file;
    char *error = is_copy ? copy_to_file(source, is_report ? report : database) : NULL;
    if (is_report && !error && !source->error)
        error = export_with_nsys(is_copy ? report : path, is_copy, database);
    if (!error && !source->error)
        error = nsight_read(trace, path, database);
    unlink(database);
    unlink(report);
    rmdir(folder);
    free(report);
    free(database);
    free(folder);
    return error;
}

static bool is_database(const char *path, Source *source)
{
    (void)path;
    return source_begins_with(source, SQLITE_MAGIC);
}

static char *read_database(Trace *trace, const char *path, Source *source)
{
    return source->is_plain_file ? nsight_read(trace, path, path) : read_through_scratch(trace, path, source);
}

static Content survey_database(Source *source)
{
    static const char *const tables[] = {"StringIds", "CUPTI_ACTIVITY_KIND_", NULL};
    return source_find_any(source, tables) ? CONTENT_TRACE : CONTENT_OTHER;
}

const Format nsight_export_format = {.recognises = is_database, .read = read_database, .survey = survey_database};
const Format nsight_report_format = {.recognises = is_nsys_report, .read = read_through_scratch};
