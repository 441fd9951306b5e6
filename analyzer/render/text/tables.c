/* The tables of --verbose: kernels, streams, their overlap, and time at each depth. */
#include "measure/kernel_table.h"
#include "render/text/answers.h"

enum {
    KERNEL_ROWS = 60, /* about a screen; the JSON has the rest */
    STREAM_ROWS = 32, /* as many as a GPU has hardware queues */
    MATRIX_ROWS = 12  /* and columns: what fits the screen's width */
};
#define VISIBLE_DEPTH 0.001 /* of the span: less would print as 0% */

static void print_title(const Screen *screen, const char *title)
{
    fputc('\n', screen->file);
    text_print(screen, STYLE_BOLD, "%s", title);
    fputc('\n', screen->file);
}

static void print_kernel_row(const Screen *screen, const Report *report, const KernelRow *row)
{
    const Op *op = trace_op(report->trace, row->example);
    const Shape *shape = &op_signature(report->trace, op)->shape;
    const Footprint *footprint = trace_footprint(report->trace, row->example);
    fprintf(screen->file, "  %-40s %9s %8s", op_name(report->trace, op), units_count(row->launches).text,
            units_time(-row->negated_time).text);
    if (shape_blocks(shape))
        fprintf(screen->file, " %11s %7s %4u %7s", text_dimensions(shape->grid).text,
                text_dimensions(shape->block).text, shape->registers, units_bytes(shape_shared(shape)).text);
    else
        fprintf(screen->file, " %11s %7s %4s %7s", "-", "-", "-", "-");
    if (footprint_is_known(footprint)) {
        fprintf(screen->file, " %5s %6.2f %4u", units_percent(footprint->occupancy.fraction).text,
                footprint->occupancy.waves, footprint->sms_covered);
        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
            fprintf(screen->file, " %5s", units_percent(footprint->held[resource]).text);
    } else {
        fprintf(screen->file, " %5s %6s %4s %5s %5s %5s %5s", "-", "-", "-", "-", "-", "-", "-");
    }
    fprintf(screen->file, "  %s\n", causes[kernel_row_usual_cause(row)].name);
}

static void print_kernels(const Screen *screen, const Report *report, const Gpu *gpu)
{
    KernelTable rows = kernel_table_new(report->schedule, report->selected, gpu);
    char *title =
        memory_printf("Kernels of GPU %u (occupancy, SMs and the shares held are calculated from the shape)", gpu->id);
    print_title(screen, title);
    free(title);
    fprintf(screen->file, "  %-40s %9s %8s %11s %7s %4s %7s %5s %6s %4s %5s %5s %5s %5s  %s\n", "name", "launches",
            "time", "grid", "block", "regs", "shared", "occ.", "waves", "SMs", "slots", "regs", "smem", "warps",
            "usual verdict");
    for (size_t i = 0; i < rows.count && i < KERNEL_ROWS; i++)
        print_kernel_row(screen, report, &rows.items[i]);
    if (rows.count > KERNEL_ROWS)
        fprintf(screen->file, "  and %zu shorter ones: see --json --kernels\n", rows.count - KERNEL_ROWS);
    free(rows.items);
}

static void print_streams(const Screen *screen, const Trace *trace, const Concurrency *figures)
{
    static const char *const kinds[] = {"not known", "blocking", "non-blocking", "default"};
    print_title(screen, "Streams (a graph's branches run on streams that the driver picks)");
    fprintf(screen->file, "  %8s %8s  %-12s %8s %10s %10s %9s\n", "stream", "pid", "kind", "priority", "kernels",
            "copies", "time");
    for (size_t i = 0; i < figures->streams.count && i < STREAM_ROWS; i++) {
        const StreamUse *use = &figures->streams.items[i];
        const Stream *stream = &trace->streams.items[use->stream];
        fprintf(screen->file, "  %8u %8u  %-12s %8d %10s %10s %9s\n", stream->id,
                trace->processes.items[stream->process].pid, kinds[stream->kind], stream->priority,
                units_count(use->kernels).text, units_count(use->copies).text, units_time(use->op_time).text);
    }
    if (figures->streams.count > STREAM_ROWS)
        fprintf(screen->file, "  and %zu less busy ones: see --json\n", figures->streams.count - STREAM_ROWS);
}

static void print_matrix(const Screen *screen, const Trace *trace, const Concurrency *figures)
{
    size_t size = (size_t)min_of((int64_t)figures->streams.count, MATRIX_ROWS);
    if (size < 2)
        return;
    print_title(screen, "Share of each row's busy time in which the column's stream was busy too");
    fprintf(screen->file, "  %8s", "stream");
    for (size_t column = 0; column < size; column++)
        fprintf(screen->file, " %6u", trace->streams.items[figures->streams.items[column].stream].id);
    for (size_t row = 0; row < size; row++) {
        fprintf(screen->file, "\n  %8u", trace->streams.items[figures->streams.items[row].stream].id);
        for (size_t column = 0; column < size; column++)
            fprintf(screen->file, " %6s",
                    row == column
                        ? "-"
                        : units_percent(share_of(figures->matrix[row][column], figures->matrix[row][row])).text);
    }
    fputc('\n', screen->file);
}

static void print_depths(const Screen *screen, const Concurrency *figures)
{
    print_title(screen, "Time by the number of kernels running");
    for (size_t depth = 0; depth <= MAX_DEPTH; depth++) {
        double share = share_of(figures->at_depth[depth], figures->span);
        if (share >= VISIBLE_DEPTH)
            fprintf(screen->file, "  %8zu %9s %6s\n", depth, units_time(figures->at_depth[depth]).text,
                    units_percent(share).text);
    }
}

void render_tables(const Screen *screen, const Report *report, Index gpu)
{
    const Concurrency *figures = &report->usage->gpus[gpu];
    print_kernels(screen, report, &report->trace->gpus.items[gpu]);
    render_use_table(screen, report, gpu);
    print_streams(screen, report->trace, figures);
    print_matrix(screen, report->trace, figures);
    print_depths(screen, figures);
}
