#include "read/file_names.h"

#include <strings.h>

/* If the first `*length` bytes end in a dot and one of the extensions, shortens them by it and returns its index. */
static Index strip(const char *path, size_t *length, const char *const *extensions)
{
    const char *dot = memrchr(path, '.', *length);
    size_t size = dot ? (size_t)(path + *length - dot - 1) : 0;
    for (Index i = 0; dot && extensions[i]; i++) {
        if (strlen(extensions[i]) == size && strncasecmp(dot + 1, extensions[i], size) == 0) {
            *length = (size_t)(dot - path);
            return i;
        }
    }
    return NONE;
}

FileName file_names_parse(const char *path)
{
    static const char *const filters[] = {"gz", "zst", "zstd", "xz", "bz2", "lz4", NULL};
    static const char *const archives[] = {"tar", "tgz", "tzst", "txz", "tbz2", "zip", "7z", NULL};
    static const char *const unread[] = {"rar", "lzo", "lrz", "lz", "lzma", "Z", "br", "sz", "cab", "cpio", NULL};
    static const char *const kinds[] = {
#define FORMAT(name, format, extension) extension,
#include "read/format_list.h"
#undef FORMAT
        NULL};
    FileName name = {.stem_length = strlen(path)};
    for (size_t before = SIZE_MAX; name.stem_length < before;) {
        before = name.stem_length;
        strip(path, &name.stem_length, filters);
        name.is_archive |= strip(path, &name.stem_length, archives) != NONE;
        Index packing = strip(path, &name.stem_length, unread);
        if (packing != NONE && !name.unread_packing)
            name.unread_packing = unread[packing];
    }
    Index kind = strip(path, &name.stem_length, kinds);
    name.kind = kind == NONE ? FILE_OTHER : (FileKind)kind;
    return name;
}

bool file_names_is_hidden(const char *path)
{
    return *path == '.' || strstr(path, "/.");
}
