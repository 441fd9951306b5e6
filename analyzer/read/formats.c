#include "read/formats.h"

#include "read/cctrace/chunks.h"
#include "read/file_names.h"

#include <sys/stat.h>
#include <zlib.h>

static const Format *const formats[] = {
#define FORMAT(name, format, extension) &(format),
#include "read/format_list.h"
#undef FORMAT
};

static const Format *recognise(const char *path, Source *source)
{
    for (size_t i = 0; source_size(source) && i < COUNT_OF(formats); i++)
        if (formats[i]->recognises(path, source))
            return formats[i];
    return NULL;
}

static char *read_by_content(Trace *trace, const char *path, Source *source)
{
    if (source->is_archive)
        return memory_printf("it is an archive, but not one that can be unpacked here: it is too large, has no traces, "
                             "lies deep in another, or is one of several pipes. Unpack it first.");
    if (!source_size(source) && source->damage)
        return memory_printf("it cannot be unpacked: it is cut short, damaged or locked (%s)", source->damage);
    if (!source_size(source))
        return memory_printf("the file is empty. Was the program killed, or the disk full?");
    const Format *format = recognise(path, source);
    if (format)
        return format->read(trace, path, source);
    if (source_begins_with(source, "\377\376") || source_begins_with(source, "\376\377"))
        return memory_printf("it is text in UTF-16. Convert it with: iconv -f UTF-16 -t UTF-8");
    if (file_names_parse(path).unread_packing)
        return memory_printf(
            "ccshim does not read the packing .%s. Unpack it first, or use gzip, zstd, xz, tar or zip.",
            file_names_parse(path).unread_packing);
    return memory_printf(
        "not a ccshim trace, a profiler's JSON or an SQLite export of Nsight Systems, nor in a packing "
        "that ccshim reads. Record one with: ccshim run -- ./app");
}

static bool is_data_run(Source *source)
{
    return !source->error && source_begins_with(source, CCT_MAGIC) && chunks_begin_with(source, CCT_DATA);
}

bool formats_is_data_run(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    Source source;
    source_open(&source, &(Location){.path = path});
    bool is_one = is_data_run(&source);
    source_close(&source);
    return is_one;
}

char *formats_read(Trace *trace, const Location *location)
{
    return formats_read_either(trace, trace, location);
}

char *formats_read_either(Trace *timed, Trace *data, const Location *location)
{
    Source source;
    source_open(&source, location);
    bool is_data = timed != data && is_data_run(&source);
    char *error = source.error ? NULL : read_by_content(is_data ? data : timed, location->path, &source);
    if (!error && timed != data && timed->accesses.is_data_run)
        error = memory_printf("it is a data run whose beginning is damaged. Record it again.");
    if (source.error) {
        free(error);
        error = memory_printf("%s", source.error);
    }
    source_close(&source);
    return error;
}

static bool may_be_recording(const char *path, Source *source)
{
    const Format *format = recognise(path, source);
    if (format)
        return !format->may_be_recording || format->may_be_recording(source);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->may_be_recording && formats[i]->may_be_recording(source))
            return true;
    return false;
}

/* No verb writes an archive, or a packing that it cannot read. */
bool formats_is_recording(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return false;
    Source source;
    source_open(&source, &(Location){.path = path});
    bool is_recording = source.is_archive || file_names_parse(path).unread_packing ||
                        (source.damage && !source_size(&source)) || may_be_recording(path, &source) || source.error;
    source_close(&source);
    return is_recording;
}

static Content survey(const char *path, Source *source)
{
    if (!source_size(source))
        return source->is_archive ? CONTENT_UNREADABLE : CONTENT_EMPTY;
    const Format *format = recognise(path, source);
    if (format)
        return format->survey ? format->survey(source) : CONTENT_TRACE;
    return file_names_parse(path).unread_packing ? CONTENT_UNREADABLE : CONTENT_OTHER;
}

Content formats_survey(const Location *location, uint64_t *digest)
{
    Source source;
    source_open(&source, location);
    *digest = (uint64_t)source_size(&source) << 32 | crc32(0, (const Bytef *)source.next, (uInt)source_size(&source));
    Content content = survey(location->path, &source);
    if ((content == CONTENT_OTHER || content == CONTENT_EMPTY) && (source.error || source.damage))
        content = CONTENT_UNREADABLE;
    source_close(&source);
    return content;
}

bool formats_are_copies(const Location *first, const Location *second)
{
    Source a, b;
    source_open(&a, first);
    source_open(&b, second);
    bool are_equal;
    do {
        are_equal = source_size(&a) == source_size(&b) && memcmp(a.next, b.next, source_size(&a)) == 0 &&
                    a.is_exhausted == b.is_exhausted;
        a.next = a.end;
        b.next = b.end;
    } while (are_equal && source_extend(&a) && source_extend(&b));
    source_close(&a);
    source_close(&b);
    return are_equal;
}
