/* Reads the JSON that torch.profiler (Kineto) writes. */
#ifndef READ_KINETO_H
#define READ_KINETO_H

#include "model/trace.h"
#include "read/source.h"

/* Returns NULL, or why the file is no use, which the caller frees. */
char *kineto_read(Trace *trace, const char *path, Source *source);

#endif
