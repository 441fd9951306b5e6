/* synthetic TRACE KERNELS STREAMS [data]: writes a trace for the benchmarks, or its data run.
 * It has 200 kernel names, an event wait in every 20 launches and a synchronize in every 500. */
#include "core/base.h"
#include "write/encoder.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_STREAMS = 4096,
    FIRST_STREAM = 13,
    CONNECTIONS = 8,
    NAMES = 200,
    CHUNK_SIZE = 1 << 20
};

typedef struct {
    Encoder *encoder;
    FILE *file;
    uint64_t host_time, correlation, free_at[MAX_STREAMS], random;
    unsigned streams;
    bool is_data;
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

/* Seven ranges, as a PyTorch kernel has on average: of weights that all streams read, and of its own stream's memory.
 */
static void add_accesses(Writer *writer, unsigned number, unsigned stream)
{
    enum {
        RANGES = 7,
        WRITTEN = 2,
        PLACES = 1000,
        PAGE = 4096
    };
    for (uint64_t i = 0; i < RANGES; i++) {
        uint64_t owner = i == RANGES - 1 ? 0 : 1 + stream, place = (number + 37 * i * i) % PLACES;
        encoder_add(writer->encoder, CCT_ACCESS,
                    (uint64_t[CCT_ACCESS_WIDTH]){writer->correlation, 0, (owner + 1) << 32 | place * PAGE,
                                                 (1 + (number + i) % 3) * PAGE, 1, 0,
                                                 i < WRITTEN ? CCT_ACCESS_WRITE : CCT_ACCESS_READ});
    }
    encoder_add(writer->encoder, CCT_FOOTPRINT, (uint64_t[CCT_FOOTPRINT_WIDTH]){writer->correlation, 0, RANGES});
}

static void add_kernel(Writer *writer, unsigned number)
{
    unsigned kind = number % NAMES, stream = number / 5 % writer->streams, other = (stream + 1) % writer->streams;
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
                (uint64_t[CCT_KERNEL_WIDTH]){start, duration, writer->correlation, 0, 1, FIRST_STREAM + stream,
                                             stream % CONNECTIONS, 1, [CCT_KERNEL_NAME] = row_text(name),
                                             1U << kind % 13, 1, 1, 256, 1,
                                             1, [CCT_KERNEL_REGISTERS] = 32 + kind % 64});
    if (writer->is_data)
        add_accesses(writer, number, stream);
    if (number % 500 == 499) {
        uint64_t end = writer->host_time;
        for (unsigned i = 0; i < writer->streams; i++)
            end = later(end, writer->free_at[i]);
        add_call(writer, "cuCtxSynchronize", CCT_CALL_DEVICE_SYNC, end - writer->host_time + 2000, 0);
    }
}

static void write_trace(const char *path, unsigned kernels, unsigned streams, bool is_data)
{
    Writer writer = {encoder_new(), fopen(path, "wb"), .host_time = 1700000000000000000, .streams = streams,
                     .is_data = is_data};
    uint8_t header[CCT_HEADER_SIZE];
    encoder_file_header(header);
    if (!writer.encoder || !writer.file || fwrite(header, sizeof header, 1, writer.file) != 1)
        exit(1);
    encoder_add(writer.encoder, CCT_DEVICE,
                (uint64_t[CCT_DEVICE_WIDTH]){0, row_text("H100"), [CCT_DEVICE_MAJOR] = 9, [CCT_DEVICE_SMS] = 132});
    if (is_data)
        encoder_add(writer.encoder, CCT_DATA, (uint64_t[CCT_DATA_WIDTH]){32});
    for (unsigned i = 0; i < kernels; i++) {
        add_kernel(&writer, i);
        if (encoder_pending(writer.encoder) >= CHUNK_SIZE)
            write_chunk(&writer);
    }
    encoder_add(writer.encoder, CCT_END, (uint64_t[CCT_END_WIDTH]){writer.host_time});
    write_chunk(&writer);
    encoder_free(writer.encoder);
    fclose(writer.file);
}

int main(int argc, char **argv)
{
    unsigned long streams = argc >= 4 ? strtoul(argv[3], NULL, 10) : 0;
    if (!streams || streams > MAX_STREAMS)
        return 2;
    write_trace(argv[1], (unsigned)strtoul(argv[2], NULL, 10), (unsigned)streams, argc > 4);
    return 0;
}
