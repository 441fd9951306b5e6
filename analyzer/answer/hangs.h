/* Finds the collectives in which a job hangs, and those on which its ranks disagree. */
#ifndef ANSWER_HANGS_H
#define ANSWER_HANGS_H

#include "trace/hang.h"

/* The one that explains most comes first. The standings must outlive them. */
Hangs hangs_find(const Standings *standings);

#endif
