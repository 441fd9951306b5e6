/* The samples of nsys profile --gpu-metrics-devices. */
#ifndef READ_NSIGHT_METRICS_H
#define READ_NSIGHT_METRICS_H

#include "read/nsight/rows.h"

/* The import must be finished. */
void nsight_read_metrics(Reader *reader);

#endif
