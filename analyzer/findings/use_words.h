/* What the hardware counters show, in words. Each says that its figures are measured or solved for. The caller frees
 * each, and it is empty where there is nothing to say. */
#ifndef FINDINGS_USE_WORDS_H
#define FINDINGS_USE_WORDS_H

#include "base/words.h"
#include "measure/counted.h"

/* "bound by memory bandwidth (DRAM 91%, measured)", or "not known: " and why. */
char *use_words_phrase(const Trace *trace, Index op);

/* The phrase and every figure, as sentences. */
char *use_words_of_kernel(const Trace *trace, Index op);

/* "By the counters, 80% of the kernels' time is bound by the tensor cores." */
char *use_words_of_gpu(const Counted *counted);

/* "It carried 52 GB/s to the GPU, measured." */
char *use_words_of_bus(const Counted *counted);

/* Why there are no samples, or what makes them less sure. */
char *use_words_of_sampling(const Trace *trace, Index gpu);

#endif
