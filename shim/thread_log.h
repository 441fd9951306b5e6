/* Per-thread logs of host rows. An application thread appends with no lock, allocation or page fault, into blocks
 * from a fixed pool; the writer thread drains them. */
#ifndef SHIM_THREAD_LOG_H
#define SHIM_THREAD_LOG_H

#include "state.h"

#include <stddef.h>

enum {
    LOG_MAX_NESTING = 4,
    LOG_RANGE_DOMAINS = 16,
    LOG_RAW_STACK = CCT_TABLE_COUNT, /* not a table: call start, thread, then return addresses */
};

/* A logged call has more than goes into the file: its stream's handle, and the name of the kernel that it launched. */
enum {
    LOG_CALL_HANDLE = CCT_CALL_WIDTH,
    LOG_CALL_KERNEL,
    LOG_CALL_WIDTH
};

typedef struct LogBlock LogBlock;

typedef struct {
    /* The owning thread's alone. */
    uint32_t thread;
    unsigned nesting;
    uint64_t calls[LOG_MAX_NESTING][LOG_CALL_WIDTH]; /* entered and not yet left */
    uint64_t poll[LOG_CALL_WIDTH];                   /* the run of queries so far; START is 0 for none */
    int range_depth[LOG_RANGE_DOMAINS];
    LogBlock *block;
    size_t reserved;

    /* Shared with the writer. */
    _Atomic uint32_t owner;                    /* a thread id, or 0 while the log is free */
    _Atomic uint32_t version;                  /* odd while `snapshot` changes */
    _Atomic uint64_t snapshot[LOG_CALL_WIDTH]; /* the call in progress */
} __attribute__((aligned(64))) ThreadLog;

/* The calling thread's log. NULL, and one record counted as lost, if too many threads have one. */
ThreadLog *thread_log_mine(void);

/* Room for a row of `width` values and then `text_size` bytes, which the row's text columns may point to.
 * NULL, and one record counted as lost, if the pool is dry. Follow with thread_log_commit. */
uint64_t *thread_log_reserve(ThreadLog *log, unsigned table, unsigned width, size_t text_size);
void thread_log_commit(ThreadLog *log);
void thread_log_append(ThreadLog *log, CctTable table, const uint64_t *row);

/* Shows the writer a call that is in progress, so that one that never returns is recorded. NULL withdraws it. */
void thread_log_show_call(ThreadLog *log, const uint64_t *row);

/* Logs the run of queries, if there is one. */
void thread_log_end_poll(ThreadLog *log);

/* Touches the pool, so that no later append takes a page fault. */
void thread_log_prepare(void);

/* The rest is for the writer thread. */
typedef void RowSink(unsigned table, const uint64_t *row, unsigned width);
void thread_log_drain(RowSink *sink);

/* Passes on new threads' names, and calls that have been in progress for `min_age` nanoseconds. */
void thread_log_survey(RowSink *sink, uint64_t min_age);

#endif
