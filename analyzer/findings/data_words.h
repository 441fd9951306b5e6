/* Words for what a data run shows of single operations. */
#ifndef FINDINGS_DATA_WORDS_H
#define FINDINGS_DATA_WORDS_H

#include "base/words.h"
#include "data/flow.h"

/* For the JSON: "texture", or NULL for HIDDEN_NOT. */
const char *hidden_name(Hidden hidden);

/* What follows an operation's name: "may use a texture or a surface". */
const char *hidden_phrase(Hidden hidden);

/* For the JSON: "read_after_write". */
const char *clash_name(Clash clash);

/* Adds " (app.cu:31)", if the site has a place. It may be NONE. */
void data_words_add_place(Words *words, const Trace *trace, Index site);

/* Adds "score", or "score (app.cu:31)". */
void data_words_add_op(Words *words, const Trace *trace, Index op, bool with_place);

/* Adds "score reads what encode writes". */
void data_words_add_clash(Words *words, const Trace *trace, Index earlier, Index later, Clash clash, bool with_places);

/* Adds a sentence on whether the data needs a wait; nothing if that is not known. */
void data_words_add_worth(Words *words, const DataRun *run, const DataWait *wait);

#endif
