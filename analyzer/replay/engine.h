/* A discrete-event replay: works out every start from durations, the host's own time, order and room. */
#ifndef REPLAY_ENGINE_H
#define REPLAY_ENGINE_H

#include "replay/links.h"

/* When a node was reached or an operation started, and what it waited for last. */
typedef struct {
    Time time;
    Index after; /* a node, or NONE */
    uint8_t cause;
} Moment;

/* Time in which kernels ran at once, by what is known of how they slow each other. */
typedef struct {
    Time guessed;       /* nothing */
    Time on_shared_sms; /* the part of that in which they had more blocks than the GPU has SMs */
    Time from_counters; /* what each uses */
} Overlap;

typedef struct {
    Network network;
    Moment *moments; /* for each node */
    Interval *times; /* for each operation */
    Overlap overlap;
    bool is_whole; /* false if some operations never became ready, because they wait for each other */
} Replay;

/* `edits` must outlive the result. */
Replay replay_run(const Model *model, const Edits *edits, Terms terms);
void replay_free(Replay *replay);

#endif
