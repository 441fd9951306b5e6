/* One operation's story, gate by gate. */
#ifndef ANSWER_WHY_H
#define ANSWER_WHY_H

#include "answer/report.h"

typedef struct {
    char *host, *order, *queue, *room; /* what happened at each gate */
    char *relation;                    /* to the other operation, or NULL */
    Index other;                       /* or NONE */
    Finding finding;                   /* of this one occurrence */
} Story;

/* The names and times in the sentences about gates. */
typedef struct {
    const char *call, *thread, *issued, *ordered, *blocker, *blamed, *order_blocker;
} StoryTerms;

/* Operations with the same bytes here have the same sentences, but for their terms. */
typedef struct {
    Text call;
    uint16_t channel;
    uint8_t facts[10];
} StoryPattern;

StoryPattern story_pattern(const Report *report, Index op);

/* Fills in the four gates alone. */
void story_tell_gates(Story *story, const Report *report, Index op, const StoryTerms *terms);

/* `other` may be NONE. */
Story story_tell(const Report *report, Index op, Index other);
void story_free(Story *story);

/* Of the two, the one that started later: its wait is what kept them apart. */
Index story_subject(const Report *report, Index op, Index other);

#endif
