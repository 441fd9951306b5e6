/* What a file's name says of it. Names decide which files of a folder are looked at, never how one is read. */
#ifndef READ_FILE_NAMES_H
#define READ_FILE_NAMES_H

#include "base/base.h"

typedef enum {
#define FORMAT(name, format, extension) FILE_##name,
#include "read/format_list.h"
#undef FORMAT
    FILE_OTHER
} FileKind;

typedef struct {
    FileKind kind;              /* under any packing: "a.json.gz" is FILE_JSON */
    size_t stem_length;         /* of the path without those extensions */
    bool is_archive;            /* tar, zip or 7z */
    const char *unread_packing; /* such as "rar", or NULL */
} FileName;

FileName file_names_parse(const char *path);

/* Whether any part of a relative path is one that listings leave out, such as ".git" or "._trace.json". */
bool file_names_is_hidden(const char *path);

#endif
