#include "cli/input.h"

#include "read/formats.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>

static bool write_compressed(void *file, const char *bytes, size_t size)
{
    return gzwrite(file, bytes, (unsigned)size) == (int)size;
}

static int write_file(const char *path, const Analysis *analysis)
{
    size_t length = strlen(path);
    const char *mode = length > 3 && strcmp(path + length - 3, ".gz") == 0 ? "wb1" : "wbT"; /* T: not compressed */
    bool to_output = strcmp(path, "-") == 0;
    gzFile file = to_output ? gzdopen(dup(STDOUT_FILENO), mode) : gzopen(path, mode);
    if (!file)
        return cli_fail("cannot create %s: %s", path, strerror(errno));
    JsonWriter writer = {.sink = write_compressed, .context = file};
    render_chrome_trace(&writer, analysis);
    bool written = json_flush(&writer);
    if (gzclose(file) != Z_OK || !written)
        return cli_fail("cannot write %s: %s", path, strerror(errno));
    if (!to_output)
        fprintf(stderr, "ccshim: wrote %s. Open it at https://ui.perfetto.dev\n", path);
    return 0;
}

static int export_traces(int argc, char **argv)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'}, INPUT_OPTIONS};
    Selection selection = SELECT_ALL;
    const char *output = NULL;
    for (int option; (option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;) {
        if (option == 'h')
            return cli_help(&export_verb);
        if (option == 'o')
            output = optarg;
        else if (input_option(option, argv, &selection))
            return EXIT_BAD_INPUT;
    }
    if (optind == argc || !output)
        return cli_fail("export needs a trace and -o FILE. Example: %s", export_verb.example);
    if (formats_is_recording(output))
        return cli_fail("%s is a recording, and would be lost. Give -o another name.", output);

    Input input;
    int status = input_load(&input, argv + optind, (size_t)(argc - optind), &selection);
    if (!status)
        status = write_file(output, &input.analysis);
    input_free(&input);
    return status;
}

const Verb export_verb = {
    "export", "write a timeline for Perfetto or chrome://tracing", "ccshim export ccshim.app.1234.cctrace -o app.json",
    "Usage: ccshim export TRACE... -o FILE [OPTIONS]\n"
    "Writes Chrome-trace JSON, from the first launch to the last end: streams, host calls, NVTX ranges,\n"
    "arrows from launches and blockers, and counters. Each kernel's arguments hold its verdict.\n\n"
    "  -o, --output FILE   gzip if it ends in .gz; - for standard output\n" INPUT_HELP
    "\nExample: ccshim export ccshim.app.1234.cctrace --from 2s --to 2.1s -o app.json.gz\n",
    export_traces};
