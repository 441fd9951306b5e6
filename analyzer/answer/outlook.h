/* What two kernels that ran apart would win side by side. */
#ifndef ANSWER_OUTLOOK_H
#define ANSWER_OUTLOOK_H

#include "trace/trace.h"

/* As sentences, which the caller frees; empty if there is nothing to say. */
char *outlook_of_pair(const Trace *trace, Index earlier, Index later);

#endif
