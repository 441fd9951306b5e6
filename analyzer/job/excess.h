/* Compares each rank's own time with that of the median rank, step by step. Waiting is no part of it, so a rank that is
 * late only because it waited has no excess. */
#ifndef JOB_EXCESS_H
#define JOB_EXCESS_H

#include "job/joint.h"

typedef enum {
    SIDE_GPU,
    SIDE_HOST,
    SIDES
} Side;

/* What the median rank did in one step. */
typedef struct {
    Time own[SIDES], stalls;
    int64_t ops, threads;
    Time most_waiting; /* of any rank */
} Norm;

/* One side of one rank that takes notably longer, in all steps or in some. */
typedef struct {
    Index rank; /* of the web */
    Side side;
    Time least;     /* excess, in a step in which it is late */
    Time cost;      /* mean excess, over all steps */
    Time worst;     /* in one */
    double share;   /* of the steps */
    bool does_more; /* it launches more work in those */
} Suspect;

typedef struct {
    const Web *web;
    Norm *norms;             /* for each of the job's steps, and then one for the median step */
    ARRAY(Suspect) suspects; /* by cost, highest first */
} Excess;

Excess excess_find(const Web *web);
void excess_free(Excess *excess);

/* In a step of the suspect's sketch; 0 unless it is late there. */
Time excess_in_step(const Excess *excess, const Suspect *suspect, Index step);

/* The part of that which is stalls. */
Time excess_of_stalls(const Excess *excess, const Suspect *suspect, Index step);

/* Takes a suspect's excess away in a trial's `relief`, or gives it back. */
void excess_relieve(const Excess *excess, const Suspect *suspect, Relief *relief, bool is_relieved);

#endif
