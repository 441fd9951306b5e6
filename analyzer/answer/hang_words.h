/* What to say of a hang. */
#ifndef ANSWER_HANG_WORDS_H
#define ANSWER_HANG_WORDS_H

#include "trace/hang.h"

/* Gives it its text, and each absent member its own. */
void hang_words_add(const Standings *standings, const Hangs *all, Hang *hang);

#endif
