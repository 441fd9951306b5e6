/* Reads what `report --json` and `merge --json` wrote. */
#ifndef READ_SUMMARIES_H
#define READ_SUMMARIES_H

#include "read/packing.h"
#include "trace/summary.h"

/* Ranks that share a GPU have a report together, and one each. */
typedef enum {
    REPORT_WHOLE,
    REPORT_SHARED, /* all but the findings that each rank has by itself */
    REPORT_OWN     /* only findings and sketches */
} ReportPart;

/* Each adds one report to the job. Returns NULL, or why nothing was added, which the caller frees. */
char *reports_add_text(Job *job, const char *json, size_t size, ReportPart part);
char *reports_add_file(Job *job, const Location *location);

#endif
