/* What joins the ranks on one timeline: a clock for all, and the kernels that are parts of one collective. */
#ifndef ANSWER_LINKS_H
#define ANSWER_LINKS_H

#include "trace/summary.h"
#include "trace/trace.h"

typedef struct {
    Index last, other; /* operations: the part that started last, and one that waited for it */
    CctCollectiveKind kind;
} RankLink;

/* Zeroed, it joins nothing. */
typedef struct {
    Time *shifts; /* for each process: add it to its times. None is negative */
    ARRAY(RankLink) all;
} RankLinks;

/* Whether more than one process runs communication kernels. */
bool rank_links_are_possible(const Trace *trace);

/* `job` is concluded from the same recordings. Numbered calls are linked throughout, and those that are matched by
 * their order in the steps that the job keeps. */
RankLinks rank_links_new(const Trace *trace, const Job *job);
void rank_links_free(RankLinks *links);

#endif
