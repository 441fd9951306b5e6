/* The program's calls to a communication library. Kernels that communicate and have no such record are matched by their
 * order; see job/calls.h. */
#ifndef TRACE_COLLECTIVES_H
#define TRACE_COLLECTIVES_H

#include "base/base.h"

#include <ccshim/format.h>

#define NO_NUMBER UINT64_MAX

/* One call as it ran: a captured one has an entry for each replay. */
typedef struct {
    Time issued; /* on the host */
    Index process;
    Index op;              /* its kernel, which may serve a group of several; NONE if there is no record of one */
    uint64_t communicator; /* the same on each of its ranks; 0 if not known */
    /* The same for all parts of one collective, and 1 more for the communicator's next. Sends and receives count apart,
     * for each sender and receiver. A captured call has NO_NUMBER, like any other that is left to its order. */
    uint64_t number;
    uint64_t bytes;   /* of one message, as NCCL counts: for a gather or a scatter, one rank's part. 0 if not known */
    Index rank, size; /* in the communicator; NONE if not known. After a split, at best its key and no size */
    Index peer;       /* of a send or a receive, or the root: a rank in the communicator. Else NONE */
    CctCollectiveKind kind;
    bool is_inferred;   /* its kernel is a guess */
    bool is_unfinished; /* it was issued, and not seen to end */

    /* What readers give, to find `op` by. */
    uint64_t node; /* of a captured call, else 0 */
    uint32_t correlation;
    Index order; /* among the trace's calls, as they were made */
} Collective;

/* As the JSON spells it. */
static inline const char *collective_kind_name(CctCollectiveKind kind)
{
    static const char *const names[CCT_COLLECTIVE_KINDS] = {"unknown",   "all_reduce", "all_gather", "reduce_scatter",
                                                            "broadcast", "reduce",     "all_to_all", "gather",
                                                            "scatter",   "send",       "receive"};
    return names[kind];
}

static inline bool collective_has_peer(CctCollectiveKind kind)
{
    return kind == CCT_COLLECTIVE_SEND || kind == CCT_COLLECTIVE_RECEIVE;
}

#endif
