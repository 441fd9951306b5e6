/* What a replay runs on: a short trace whole, or typical steps of a long one, with the stretches that are timed. */
#ifndef REPLAY_SAMPLE_H
#define REPLAY_SAMPLE_H

#include "measure/roles.h"
#include "verdict/schedule.h"

/* Operations that are timed together, from the end of all before them, or else from their first start. */
typedef struct {
    Index first, end; /* in `by_issue` */
    bool follows;
    double weight; /* how many times its own length it stands for */
} Stretch;

typedef struct {
    Trace
        trace; /* borrows from the recorded one all but its operations, calls and GPUs, and those too if it is whole */
    bool is_whole;
    Index gpu; /* whose steady time the stretches stand for */
    Roles roles;
    bool *is_selected;       /* for each operation */
    Index *origins, *places; /* of an excerpt: from its operations to the recorded ones, and back or NONE */
    Indices by_issue;        /* of that GPU */
    ARRAY(Stretch) stretches;
} Sample;

/* With `wants_all`, it is whole however long the trace. */
Sample *sample_new(const Schedule *schedule, const Selected *selected, const Roles *roles, Index gpu, bool wants_all);

/* The calls that began in these merged times of the host, and their work, with no stretches. */
Sample *sample_of_times(const Selected *selected, const Roles *roles, Index gpu, const Intervals *times);
void sample_free(Sample *sample);

static inline Index sample_origin(const Sample *sample, Index op)
{
    return sample->is_whole ? op : sample->origins[op];
}

static inline Index sample_place(const Sample *sample, Index recorded)
{
    return sample->is_whole ? recorded : sample->places[recorded];
}

/* When each stretch lasted, given each operation's time. The caller frees them. */
Interval *sample_time_stretches(const Sample *sample, const Interval *times);

/* The steady time that those stand for. */
Time sample_steady_time(const Sample *sample, const Interval *times);

/* From the first start to the last end of the selected operations, on every GPU. */
Time sample_span(const Sample *sample, const Interval *times);

#endif
