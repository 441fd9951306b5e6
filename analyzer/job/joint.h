/* Replays all ranks together. A communication kernel starts when its rank's lags let it, waits for the last rank to
 * join, and then moves its data for as long as it did. */
#ifndef JOB_JOINT_H
#define JOB_JOINT_H

#include "job/web.h"

/* The shares of a step's own time that are taken away. */
typedef struct {
    float of[OWN_KINDS];
} Relief;

/* Zeroed, it changes nothing. */
typedef struct {
    Text cure;            /* that is made on every rank that has it */
    const Relief *relief; /* for each of the web's steps */
    double network;       /* times as fast */
    bool starts_early;
} Trial;

#define EARLY_SHARE \
    (2.0 / 3) /* of the compute before a run of collectives makes their inputs, as a backward pass does */

/* Means over the ranks and steps. */
typedef struct {
    Time step, communicating;
} JointTimes;

JointTimes joint_replay(const Web *web, Trial trial);

/* The mean step, as it was recorded. */
Time joint_recorded(const Web *web);

#endif
