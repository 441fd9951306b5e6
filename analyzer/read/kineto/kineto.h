/* Reads the JSON that torch.profiler (Kineto) writes, and that of JAX and TensorFlow. */
#ifndef READ_KINETO_KINETO_H
#define READ_KINETO_KINETO_H

#include "read/stream.h"
#include "trace/trace.h"

extern const Tracer kineto_tracer;

/* Returns NULL, or why the file is no use, which the caller frees. */
char *kineto_read(Trace *trace, const char *path, Source *source);

#endif
