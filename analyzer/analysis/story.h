/* One operation's story, gate by gate. */
#ifndef ANALYSIS_STORY_H
#define ANALYSIS_STORY_H

#include "analysis/analysis.h"

typedef struct {
    char *host, *order, *queue, *room; /* what happened at each gate */
    char *relation;                    /* to the other operation, or NULL */
    Finding finding;                   /* of this one occurrence */
} Story;

/* `other` may be NONE. */
Story story_tell(const Analysis *analysis, Index op, Index other);
void story_free(Story *story);

/* Of the two, the one that started later: its wait is what kept them apart. */
Index story_subject(const Analysis *analysis, Index op, Index other);

#endif
