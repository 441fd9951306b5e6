/* The files that verbs write. "-" is standard output, and a name that ends in .gz is compressed. */
#ifndef CLI_COMMON_FILES_H
#define CLI_COMMON_FILES_H

#include "answer/links.h"
#include "cli/common/cli.h"

/* Each returns 0, or the exit status after saying what is wrong. */

/* A slip such as `-o *.cctrace` must not cost a recording. `path` may be NULL. */
int files_check_output(const char *path);

/* `links` may be NULL. */
int files_write_timeline(const char *path, const Report *report, const RankLinks *links);

typedef void FileRenderer(JsonWriter *writer, const void *subject);
int files_write_page(const char *path, FileRenderer *render, const void *subject);

/* Whether the file is standard output, which then takes nothing else. */
static inline bool files_take_output(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

#endif
