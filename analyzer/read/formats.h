/* Reads a trace of any format, known by its content. */
#ifndef READ_FORMATS_H
#define READ_FORMATS_H

#include "read/format.h"
#include "read/packing.h"

/* Returns NULL, or why the file is no use, which the caller frees. */
char *formats_read(Trace *trace, const Location *location);

/* The same, but a data run goes into `data`. */
char *formats_read_either(Trace *timed, Trace *data, const Location *location);

/* Whether a regular file is one that a tool recorded, or may hold one, and so must not be written over. */
bool formats_is_recording(const char *path);

/* Whether a regular file is a data run. */
bool formats_is_data_run(const char *path);

/* What a file holds, without reading it as a trace. Files with equal bytes get the same `digest`. */
Content formats_survey(const Location *location, uint64_t *digest);

/* Whether they unpack to the same bytes. */
bool formats_are_copies(const Location *first, const Location *second);

#endif
