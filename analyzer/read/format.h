/* What the reader of an input format provides. */
#ifndef READ_FORMAT_H
#define READ_FORMAT_H

#include "read/stream.h"
#include "trace/trace.h"

typedef enum {
    CONTENT_TRACE,
    CONTENT_REPORT, /* what `report --json` wrote */
    CONTENT_OTHER,
    CONTENT_EMPTY, /* or cut before it says what it is */
    CONTENT_UNREADABLE
} Content;

typedef struct {
    /* By the first block, which is not empty. It may step over what is no part of the content. */
    bool (*recognises)(const char *path, Source *source);
    /* Returns NULL, or why the file is no use, which the caller frees. */
    char *(*read)(Trace *trace, const char *path, Source *source);

    /* For a format that other files have too; else NULL. The second is also asked of files that nothing recognises. */
    Content (*survey)(Source *source);
    bool (*may_be_recording)(Source *source);
} Format;

#define FORMAT(name, format, extension) extern const Format format;
#include "read/format_list.h"
#undef FORMAT

#endif
