#include "cli/common/files.h"

#include "render/chrome/chrome.h"

#include "base/progress.h"
#include "cli/common/meter.h"
#include "read/formats.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>

int files_check_output(const char *path)
{
    return path && formats_is_recording(path)
               ? cli_fail("%s is a recording or may hold one, and would be lost. Give the output another name.", path)
               : 0;
}

static bool write_compressed(void *file, const char *bytes, size_t size)
{
    return gzwrite(file, bytes, (unsigned)size) == (int)size;
}

static int write_file(const char *path, FileRenderer *render, const void *subject, const char *hint)
{
    const char *extension = strrchr(path, '.');
    const char *mode =
        extension && extension > path && strcmp(extension, ".gz") == 0 ? "wb1" : "wbT"; /* T: not compressed */
    bool to_output = strcmp(path, "-") == 0;
    gzFile file = to_output ? gzdopen(dup(STDOUT_FILENO), mode) : gzopen(path, mode);
    if (!file)
        return cli_fail("cannot create %s: %s", path, strerror(errno));
    JsonWriter writer = {.sink = write_compressed, .context = file};
    progress_begin("writing", 0);
    meter_start();
    render(&writer, subject);
    bool written = json_flush(&writer);
    written &= gzclose(file) == Z_OK;
    int error = errno;
    meter_stop();
    if (!written)
        return cli_fail("cannot write %s: %s", path, strerror(error));
    if (!to_output)
        fprintf(stderr, "ccshim: wrote %s. %s\n", path, hint);
    return 0;
}

typedef struct {
    const Report *report;
    const RankLinks *links;
} Timeline;

static void render_timeline(JsonWriter *writer, const void *subject)
{
    const Timeline *timeline = subject;
    render_chrome_trace(writer, timeline->report, timeline->links);
}

int files_write_timeline(const char *path, const Report *report, const RankLinks *links)
{
    return write_file(path, render_timeline, &(Timeline){report, links}, "Open it at https://ui.perfetto.dev");
}

int files_write_page(const char *path, FileRenderer *render, const void *subject)
{
    return write_file(path, render, subject, "Open it in a browser.");
}
