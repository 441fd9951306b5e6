/* What a data run answers, in sentences. The caller frees each. */
#ifndef ANSWER_DATA_H
#define ANSWER_DATA_H

#include "findings/data_words.h"

/* What conflicts, with both lines; and the missing wait, or why it is only possible. */
char *data_race_title(const DataRun *run, const Race *race);
char *data_race_advice(const DataRun *run, const Race *race);

/* For the JSON; NULL for DOUBT_NONE. */
const char *doubt_name(Doubt doubt);

/* How many operations there are, how many of them are unknown, and so how far "no races" goes. */
char *data_coverage(const DataRun *run);

/* Whether a report names it: a wait of a stream that orders some work, and that no data needs. */
bool data_wait_is_needless(const DataWait *wait);
char *data_wait_text(const DataRun *run, const DataWait *wait);
char *data_repeat_text(const DataRun *run, const Repeat *repeat);

/* The longest chain on a GPU. */
char *data_chain_text(const Flow *flow, Index gpu);

/* Where the two runs first differ; NULL if they do not. */
char *data_mismatch_text(const Flow *flow);

/* `flow` may be NULL, for two operations of the data run itself. */
char *data_pair_text(const DataRun *run, const Flow *flow, Index a, Index b);

/* The nearest operations that one conflicts with. */
char *data_needs_text(const Trace *trace, const Needs *needs, Index op);

#endif
