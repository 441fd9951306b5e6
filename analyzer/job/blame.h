/* Names the ranks that hold a job up: those whose excess the job would gain by losing. */
#ifndef JOB_BLAME_H
#define JOB_BLAME_H

#include "job/joint.h"

/* Fills in the late ranks of `web->across`, which has its cells and untraced step, all but their `text`. Returns the
 * relief that balances the job, which the caller frees. */
Relief *blame_find(const Web *web);

#endif
