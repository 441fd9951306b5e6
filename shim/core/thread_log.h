/* Per-thread logs of host rows. An application thread appends with no lock, allocation or page fault, into blocks
 * from a pool; the writer thread drains them. The pool grows only with the number of threads. */
#ifndef SHIM_CORE_THREAD_LOG_H
#define SHIM_CORE_THREAD_LOG_H

#include "core/base.h"
#include "core/python.h"

#include <ccshim/format.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

enum {
    LOG_MAX_NESTING = 4,                 /* the driver calls itself at most one or two deep */
    LOG_RANGE_DOMAINS = 16,              /* NVTX domains with a depth of their own; more share these */
    LOG_CALLER = CCT_TABLE_COUNT,        /* not a table: a CALLER row, with a stack from LOG_CALLER_STACK on */
    LOG_LAUNCH,                          /* nor this: see below */
    LOG_BLOCK_WORDS = 2048,              /* 16 KiB: about 290 launches */
    LOG_CALLER_STACK = CCT_CALLER_STACK, /* see stack_entry.h */
};

/* A logged call has more than goes into the file: its stream's handle, and the name of the kernel that it launched. */
enum {
    LOG_CALL_HANDLE = CCT_CALL_WIDTH,
    LOG_CALL_KERNEL,
    LOG_CALL_WIDTH
};

/* A launch, in few words: see capture/launches.h. */
enum {
    LOG_LAUNCH_START,
    LOG_LAUNCH_DURATION,
    LOG_LAUNCH_CALL,  /* flags, form and correlation id */
    LOG_LAUNCH_PLACE, /* context and thread */
    LOG_LAUNCH_HANDLE,
    LOG_LAUNCH_KERNEL,
    LOG_LAUNCH_WIDTH,
    LOG_LAUNCH_FLAGS_SHIFT = 48
};

typedef struct LogBlock {
    _Atomic int state;
    _Atomic uint64_t turn;    /* counts from 1 as blocks are taken; 0 while it is free */
    _Atomic size_t committed; /* words */
    size_t drained;           /* words; this and the rest are the writer's alone */
    const uint64_t *words;
    struct LogBlock *next;
} __attribute__((aligned(CACHE_LINE))) LogBlock;

typedef struct {
    uint16_t table, width;
    uint32_t words; /* of the whole entry */
} LogEntryHeader;

/* Where a thread appends. */
typedef struct {
    LogBlock *block;
    uint64_t *words; /* the block's */
    size_t used;     /* of those, reserved ones too */
} LogCursor;

/* The pushed ranges of one NVTX domain. */
typedef struct {
    int depth;
    uint64_t logged, lost; /* a bit for each depth: what became of its push */
} RangeStack;

/* For capture/stack_plan.c. */
typedef struct {
    uint64_t names[2]; /* of the latest work, and of that before it */
    uint64_t calls;
    uint32_t notables, briefs;
} StackHistory;

/* For capture/backward.c: the stack of a thread that waits for this one. */
typedef struct {
    bool knows_name, is_autograd;
    const _Atomic uint64_t *lender; /* its `last_call_end`, or NULL */
    uint64_t lenders_call_end, time;
    PythonStack stack;
} Borrowed;

/* For capture/nccl.c. */
typedef struct {
    unsigned depth, launching_depth; /* of its ranges */
    unsigned open_groups;
} NcclNesting;

typedef struct {
    /* Most of what a launch touches lies in the first cache line. The writer reads only these two of it. */
    _Atomic uint64_t launch_start, launch_call; /* of a launch in progress; the first is 0 for none */

    /* A log keeps its blocks for its next thread, so that brief threads do not use one up each. */
    LogCursor cursor;
    uint32_t thread;
    unsigned nesting;
    bool has_launched, is_in_nccl;
    uint32_t epoch;                                  /* see phase.h */
    uint64_t poll[LOG_CALL_WIDTH];                   /* the run of queries so far; START is 0 for none */
    uint64_t calls[LOG_MAX_NESTING][LOG_CALL_WIDTH]; /* entered and not yet left */
    Borrowed borrowed;
    RangeStack ranges[LOG_RANGE_DOMAINS];
    NcclNesting nccl;
    LogCursor range_cursor; /* in blocks apart, so that a flood of ranges crowds out no call */
    struct NcclGroup *nccl_group;

    _Alignas(CACHE_LINE) StackHistory stacks; /* begins the other cache line that a launch touches */
    _Atomic uint64_t last_call_end;           /* shared with threads that borrow this one's stack */

    /* Shared with the sampler. */
    _Atomic uint64_t quiet_since;    /* the end of the last call; 0 in a call, and until the thread has launched */
    _Atomic uint64_t resumed_at;     /* the start of the first call since the sampler set this to 0 */
    _Atomic uintptr_t python_thread; /* a PythonThread, or 0 */

    /* Shared with the writer. */
    _Atomic uint32_t owner;                    /* a thread id, or 0 while the log is free */
    _Atomic uint32_t version;                  /* odd while `snapshot` changes */
    _Atomic uint64_t snapshot[LOG_CALL_WIDTH]; /* the call in progress */
} __attribute__((aligned(CACHE_LINE))) ThreadLog;

/* Initial-exec: any other kind allocates on first use in a library loaded with dlopen. */
extern _Thread_local ThreadLog *thread_log_own __attribute__((tls_model("initial-exec")));

ThreadLog *thread_log_claim(void);
bool thread_log_change_block(ThreadLog *log, LogCursor *cursor, size_t words);

/* The calling thread's log. NULL, and one record counted as lost, if there is no memory for one. */
static inline ThreadLog *thread_log_mine(void)
{
    return thread_log_own ? thread_log_own : thread_log_claim();
}

/* The two ends of the time between calls. */
static inline void thread_log_end_gap(ThreadLog *log, uint64_t time)
{
    if (!atomic_load_explicit(&log->resumed_at, memory_order_relaxed))
        atomic_store_explicit(&log->resumed_at, time, memory_order_relaxed);
    atomic_store_explicit(&log->quiet_since, 0, memory_order_release);
}

static inline void thread_log_begin_gap(ThreadLog *log, uint64_t time, bool after_a_launch)
{
    log->has_launched |= after_a_launch;
    atomic_store_explicit(&log->quiet_since, log->has_launched ? time : 0, memory_order_release);
}

/* Room for a row of `width` values and then `text_size` bytes, which the row's text columns may point to.
 * NULL if the pool is dry. Follow with thread_log_commit_at. */
static inline uint64_t *thread_log_reserve_at(ThreadLog *log, LogCursor *cursor, unsigned table, unsigned width,
                                              size_t text_size)
{
    size_t words = 1 + width + (text_size + 7) / 8;
    if ((!cursor->block || cursor->used + words > LOG_BLOCK_WORDS) && !thread_log_change_block(log, cursor, words))
        return NULL;
    uint64_t *entry = cursor->words + cursor->used;
    memcpy(entry, &(LogEntryHeader){(uint16_t)table, (uint16_t)width, (uint32_t)words}, sizeof(LogEntryHeader));
    cursor->used += words;
    return entry + 1;
}

static inline void thread_log_commit_at(LogCursor *cursor)
{
    atomic_store_explicit(&cursor->block->committed, cursor->used, memory_order_release);
}

/* The same for all but ranges. A dry pool counts one record as lost. */
static inline uint64_t *thread_log_reserve(ThreadLog *log, unsigned table, unsigned width, size_t text_size)
{
    return thread_log_reserve_at(log, &log->cursor, table, width, text_size);
}

static inline void thread_log_commit(ThreadLog *log)
{
    thread_log_commit_at(&log->cursor);
}

void thread_log_append(ThreadLog *log, CctTable table, const uint64_t *row);

/* Shows the writer a call that is in progress, so that one that never returns is recorded. NULL withdraws it. */
void thread_log_show_call(ThreadLog *log, const uint64_t *row);

/* Forgets the calls in progress, whose returns may have gone unseen. */
void thread_log_forget_calls(ThreadLog *log);

/* Logs the run of queries, if there is one. */
void thread_log_end_poll(ThreadLog *log);

/* Each log in turn, from 0, free ones too; NULL past the last. Only its shared part may be read. */
ThreadLog *thread_log_at(size_t number);

/* No log from this number on has ever had a thread. */
size_t thread_log_count(void);

/* Touches the pool, so that no later append takes a page fault. */
void thread_log_prepare(void);

/* The rest is for the writer thread. */
typedef void RowSink(unsigned table, const uint64_t *row, unsigned width);

/* Gives each thread's calls in the order that it logged them. */
void thread_log_drain(RowSink *sink);

/* Passes on new threads, and calls that have been in progress for `min_age` nanoseconds. */
void thread_log_survey(RowSink *sink, void (*on_new_thread)(uint32_t thread), uint64_t min_age);

#endif
