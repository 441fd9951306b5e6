/* million TRACE CCSHIM: writes a trace of a million kernels, and times the analyzer on it.
 * Four streams, 200 kernel names, an event wait in every 20 launches and a synchronize in every 500. */
#include "encoder.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    KERNELS = 1000000,
    STREAMS = 4,
    FIRST_STREAM = 13,
    NAMES = 200,
    RUNS = 5,
    CHUNK_SIZE = 1 << 20
};

typedef struct {
    Encoder *encoder;
    FILE *file;
    uint64_t host_time, correlation, free_at[STREAMS], random;
} Writer;

static uint64_t below(Writer *writer, uint64_t limit)
{
    writer->random = writer->random * 6364136223846793005U + 1442695040888963407U;
    return (writer->random >> 33) % limit;
}

static uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static void write_chunk(Writer *writer)
{
    size_t size = 0;
    const uint8_t *chunk = encoder_close_chunk(writer->encoder, writer->host_time, 0, &size);
    if (!chunk || fwrite(chunk, size, 1, writer->file) != 1)
        exit(1);
}

static void add_call(Writer *writer, const char *name, CctCallKind kind, uint64_t duration, uint64_t stream)
{
    encoder_add(writer->encoder, CCT_CALL,
                (uint64_t[CCT_CALL_WIDTH]){writer->host_time, duration, ++writer->correlation, 1, row_text(name), kind,
                                           1, stream});
    writer->host_time += duration + below(writer, 4000);
}

static void add_kernel(Writer *writer, unsigned number)
{
    unsigned kind = number % NAMES, stream = kind / 5 % STREAMS, other = (stream + 1) % STREAMS;
    if (number % 20 == 19) {
        add_call(writer, "cuEventRecord", CCT_CALL_EVENT_RECORD, 900, FIRST_STREAM + other);
        add_call(writer, "cuStreamWaitEvent", CCT_CALL_EVENT_WAIT, 700, FIRST_STREAM + stream);
        writer->free_at[stream] = later(writer->free_at[stream], writer->free_at[other]);
    }
    add_call(writer, "cuLaunchKernel", CCT_CALL_LAUNCH, 3000 + below(writer, 1000), 0);
    uint64_t held = below(writer, 20) ? 1500 : 40000; /* one in twenty is late, for the room gate to judge */
    uint64_t start = later(writer->host_time, writer->free_at[stream]) + held, duration = 2000 + below(writer, 30000);
    writer->free_at[stream] = start + duration;
    char name[64];
    snprintf(name, sizeof name, "_Z9kernel%03uIfLi4EEvPT_i", kind);
    encoder_add(writer->encoder, CCT_KERNEL,
                (uint64_t[CCT_KERNEL_WIDTH]){start, duration, writer->correlation, 0, 1, FIRST_STREAM + stream, stream,
                                             1, [CCT_KERNEL_NAME] = row_text(name), 1U << kind % 13, 1, 1, 256, 1,
                                             1, [CCT_KERNEL_REGISTERS] = 32 + kind % 64});
    if (number % 500 == 499) {
        uint64_t end = writer->host_time;
        for (int i = 0; i < STREAMS; i++)
            end = later(end, writer->free_at[i]);
        add_call(writer, "cuCtxSynchronize", CCT_CALL_DEVICE_SYNC, end - writer->host_time + 2000, 0);
    }
}

static void write_trace(const char *path)
{
    Writer writer = {encoder_new(), fopen(path, "wb"), .host_time = 1700000000000000000};
    uint8_t header[CCT_HEADER_SIZE];
    encoder_file_header(header);
    if (!writer.encoder || !writer.file || fwrite(header, sizeof header, 1, writer.file) != 1)
        exit(1);
    encoder_add(writer.encoder, CCT_DEVICE,
                (uint64_t[CCT_DEVICE_WIDTH]){0, row_text("H100"), [CCT_DEVICE_MAJOR] = 9, [CCT_DEVICE_SMS] = 132});
    for (unsigned i = 0; i < KERNELS; i++) {
        add_kernel(&writer, i);
        if (encoder_pending(writer.encoder) >= CHUNK_SIZE)
            write_chunk(&writer);
    }
    encoder_add(writer.encoder, CCT_END, (uint64_t[CCT_END_WIDTH]){writer.host_time});
    write_chunk(&writer);
    encoder_free(writer.encoder);
    fclose(writer.file);
}

static int compare_seconds(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(const char *title, char **command)
{
    double seconds[RUNS];
    struct rusage usage;
    for (int run = 0; run < RUNS; run++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        int status = 1;
        if (fork() == 0) {
            dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
            execv(command[0], command);
            _exit(1);
        }
        if (wait4(-1, &status, 0, &usage) < 0 || status)
            exit(1);
        clock_gettime(CLOCK_MONOTONIC, &end);
        seconds[run] = (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9;
    }
    qsort(seconds, RUNS, sizeof *seconds, compare_seconds);
    printf("%-26s %5.2f s %5ld MB\n", title, seconds[RUNS / 2], usage.ru_maxrss * 1024 / 1000000);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    write_trace(argv[1]);
    printf("A million kernels, median of %d runs. The target for a report is 1.5 s and 300 MB.\n", RUNS);
    measure("report", (char *[]){argv[2], "report", argv[1], NULL});
    measure("report --json --kernels", (char *[]){argv[2], "report", "--json", "--kernels", argv[1], NULL});
    measure("export", (char *[]){argv[2], "export", argv[1], "-o", "-", NULL});
    return 0;
}
