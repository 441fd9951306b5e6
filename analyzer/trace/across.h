/* What is known of a job once its ranks' collectives are matched. Zeroed, nothing is. A `rank` is a place in Job.ranks,
 * texts are the job's, and times are on the clock of the first matched rank. */
#ifndef TRACE_ACROSS_H
#define TRACE_ACROSS_H

#include "base/map.h"
#include "trace/collectives.h"

/* What a rank spends its own time on. */
typedef enum {
    OWN_KERNELS,   /* and copies */
    OWN_STALLS,    /* the host's long gaps and slow calls */
    OWN_LAUNCHING, /* the rest of the host's time */
    OWN_KINDS
} OwnKind;

typedef enum {
    LATE_HOST_GAP,
    LATE_SLOW_HOST,
    LATE_MORE_WORK,
    LATE_SLOWER_KERNELS,
    LATE_REASONS
} LateReason;

typedef struct {
    Index rank;
    LateReason reason;
    Time late_by;      /* its own time beyond the typical rank's, in the mean step in which it is late */
    Time cost;         /* the same, as a mean over all steps */
    double step_share; /* of the steps in which it is late */
    Text state, chore; /* of a host gap, as a finding has them; either may be 0 */
    Text name;         /* the kernel that takes most longer, or the call or kernel that the gap is in or before */
    bool is_in_call;   /* and not before it */
    Text file;
    int64_t line;
    Text cure; /* that of the rank's own finding, as its sketch names it; or 0 */
    Text text; /* "rank 1 waits 30 ms for its batch at train.py:88" */
} LateRank;

/* One rank, over the matched steps. Times are for each step. */
typedef struct {
    bool is_matched, is_late;
    Time clock_offset; /* add it to the rank's times */
    Time waiting,
        moving; /* within its communication kernels: for the last rank, with nothing to compute; and afterwards */
} RankAcross;

/* One step of one rank. */
typedef struct {
    Interval time; /* both 0 if the rank's summary lacks it */
    Time waiting;  /* as a rank's */
    Time late_by;  /* 0 unless it is a late rank, and late in this step */
} StepCell;

/* One rank's part in a collective, a send or a receive. */
typedef struct {
    Interval time; /* of its kernel */
    Index rank;
} MeetingPart;

typedef struct {
    uint64_t communicator, number, bytes;
    CctCollectiveKind kind;     /* CCT_COLLECTIVE_SEND for a send with its receive */
    Index first_part, end_part; /* in Across.parts */
    Index last;                 /* the part that started last: the others wait until then, and then data moves */
    Index step;                 /* or NONE */
    bool is_inferred;
} Meeting;

/* A stretch of the job's critical path, which goes to another rank where a collective waited for that one. */
typedef struct {
    Interval time;
    Index rank;
    Index meeting;       /* whose data moves meanwhile; NONE for the rank's own time */
    Time own[OWN_KINDS]; /* what that mostly was */
} PathLeg;

/* The collectives of one kind, size and number of ranks. */
typedef struct {
    CctCollectiveKind kind;
    uint64_t bytes;
    Index ranks;
    uint64_t count;
    Time waiting, moving; /* means, over their parts */
    double bus_bandwidth; /* bytes a second, as nccl-tests counts; 0 if not known */
    double hidden_share;  /* of the time in which data moved, behind the rank's other kernels */
} TrafficRow;

typedef enum {
    JOB_BALANCED,
    JOB_FASTER_NETWORK, /* twice as fast */
    JOB_EARLY_COLLECTIVES,
    JOB_CHANGES
} JobChange;

typedef struct {
    bool is_matched, is_inferred;
    bool has_steps;                  /* else its steps are only parts of the run */
    bool takes_turns;                /* some of its ranks share a GPU */
    int64_t all_steps, steady_steps; /* of the run */
    Time step, replayed_step;        /* means: as recorded, and in the unchanged replay */
    Time untraced_step;              /* what gains are shares of */
    double gains[JOB_CHANGES];
    double waiting_share, moving_share, hidden_share; /* the first two of a step, and the last of the second */
    Time slowed;                                      /* compute, in each step, by communication beside it */
    ARRAY(LateRank) late;                             /* worst first */
    bool rotates;                                     /* no rank is late in most of the steps in which one is */
    Indices missing;                                  /* ranks, by their numbers, that should be there */
    RankAcross *ranks;                                /* for each of the job's; NULL unless it is matched */
    Indices steps;                                    /* the number of each matched one; a long run has gaps */
    StepCell *cells;                                  /* [rank * steps.count + step] */
    ARRAY(Meeting) meetings;
    ARRAY(MeetingPart) parts;
    ARRAY(PathLeg) path;       /* in the order of time, through the matched steps */
    ARRAY(TrafficRow) traffic; /* longest first */
} Across;

static inline void across_free(Across *across)
{
    void *arrays[] = {across->late.items,  across->missing.items, across->ranks,
                      across->steps.items, across->cells,         across->meetings.items,
                      across->parts.items, across->path.items,    across->traffic.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

#endif
