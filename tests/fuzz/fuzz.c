/* A libFuzzer target for the reader that READER names, which runs on through the report and every renderer. */
#include "cli/common/candidates.h"
#include "read/members.h"
#include "render/chrome/chrome.h"
#include "render/page/page.h"
#include "render/text/answers.h"
#include "trace/link.h"

#include <unistd.h>
#include <zstd.h>

#ifndef READER
#define READER "pytorch"
#endif

static void put(int file, const void *bytes, size_t size)
{
    if (write(file, bytes, size) != (ssize_t)size)
        abort();
}

/* No mutation would pass a chunk's checksum, so input without the magic is a chunk's content. */
static void put_as_chunk(int file, const uint8_t *content, size_t size)
{
    size_t bound = ZSTD_compressBound(size);
    void *frame = memory_new(bound, 1);
    uint32_t frame_size = (uint32_t)ZSTD_compress(frame, bound, content, size, -5);
    put(file, CCT_MAGIC, CCT_MAGIC_SIZE);
    put(file, (uint32_t[]){CCT_VERSION, CCT_HEADER_SIZE, 0, 0}, CCT_HEADER_SIZE - CCT_MAGIC_SIZE);
    put(file, CCT_CHUNK_MARKER, CCT_MARKER_SIZE);
    put(file, &frame_size, sizeof frame_size);
    put(file, frame, frame_size);
    free(frame);
}

static void analyse_data(const Screen *screen, JsonWriter *writer, const Report *report)
{
    render_data_run(screen, report->data, true);
    render_data_run_json(writer, report->data, true);
    if (report->trace->ops.count > 1)
        render_data_story(screen, report->data, report->flow, 0, (Index)report->trace->ops.count - 1);
    const Wish wishes[] = {{.change = {CHANGE_STREAMS, 3, .stream = -1, .flow = report->flow}},
                           {.change = {CHANGE_DROP_WAIT, .stream = -1, .flow = report->flow}}};
    WhatIf result;
    char *error = what_if_run(&result, report, wishes, 1 + report->trace->calls.count % 2);
    if (!error) {
        render_what_if(screen, &result);
        render_what_if_json(writer, &result);
    }
    free(error);
    what_if_free(&result);
}

static void analyse(Trace *trace)
{
    static Screen screen;
    static JsonWriter writer = {.sink = json_to_file};
    if (!screen.file)
        writer.context = screen.file = fopen("/dev/null", "w");
    trace_link(trace);
    Selection selection = SELECT_ALL;
    selection.keeps_graph = true;
    DataRun *data = trace->accesses.is_data_run ? data_run_new(trace) : NULL; /* it then serves as both runs */
    Report report = report_with_data(trace, &selection, data);
    if (data)
        analyse_data(&screen, &writer, &report);
    render_report(&screen, &report, true);
    report_add_lines(&report, (Grouping)(trace->calls.count % GROUPING_COUNT));
    render_lines(&screen, &report, false);
    if (trace->ops.count)
        render_stack(&screen, trace, ARRAY_LAST(trace->ops), true);
    report_add_sketches(&report, NULL);
    render_report_json(&writer, &report, true);
    render_chrome_trace(&writer, &report, NULL);
    page_of_report(&writer, &report);
    WhatIf result;
    char *error = what_if_run(&result, &report, NULL, 0);
    Predicted *predicted = error ? NULL : what_if_timeline(&result);
    if (predicted) {
        Report changed = report_of_prediction(predicted);
        page_of_what_if(&writer, &result, &changed);
        report_free(&changed);
        predicted_free(predicted);
    }
    free(error);
    what_if_free(&result);
    report_free(&report);
    data_run_free(data);
}

static void read_trace(const Location *location)
{
    Trace trace = {0};
    char *error = formats_read(&trace, location);
    if (!error && strcmp(READER, "packed") != 0) /* the other targets reach the analysis much faster */
        analyse(&trace);
    free(error);
    trace_free(&trace);
}

static void read_archive(Packing *packing)
{
    Members archive = {0};
    char *error = members_unpack(&archive, packing, NULL);
    packing_close(packing);
    Candidates files = {0};
    FOR_EACH (member, archive.members)
        ARRAY_ADD(files, {.path = memory_printf("%s", member->name),
                          .extent = &member->extent,
                          .name = file_names_parse(member->name)});
    if (!error)
        candidates_choose(&files, CONTENT_TRACE);
    FOR_EACH (file, files)
        if (file->is_chosen)
            read_trace(&(Location){file->path, file->extent, NULL});
    candidates_free(&files);
    members_free(&archive);
    free(error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char *path;
    static int file;
    if (!path) { /* SQLite follows links, and so cannot open a file that has no name */
        path = memory_scratch_name();
        file = mkstemp(path);
    }
    if (ftruncate(file, 0) != 0 || lseek(file, 0, SEEK_SET) != 0)
        abort();
    if (strcmp(READER, "cctrace") == 0 && (size < CCT_MAGIC_SIZE || memcmp(data, CCT_MAGIC, CCT_MAGIC_SIZE) != 0))
        put_as_chunk(file, data, size);
    else
        put(file, data, size);
    Packing *packing = packing_open(&(Location){.path = path});
    if (packing_state(packing)->is_archive)
        read_archive(packing);
    else
        read_trace(&(Location){.path = path, .opened = packing});
    return 0;
}
