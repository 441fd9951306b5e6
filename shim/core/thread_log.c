#include "core/thread_log.h"

#include "core/clock.h"
#include "core/losses.h"
#include "core/phase.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <utlist.h>

/* The pool is made of shelves, each with the logs of some threads and blocks enough for them. */
enum {
    SHELF_LOGS = 64,
    SHELF_BLOCKS = 256,       /* 4 MiB: each log may hold two, and as many again are for the writer's delay */
    SHELF_RANGE_BLOCKS = 128, /* those of them that ranges may take */
    FIRST_SHELVES = 3,        /* always there: 200,000 launches while the writer is stalled */
    MAX_SHELVES = 1024,       /* 65,536 threads at one time */
    EARLY_RANGE_BLOCKS = 32,  /* all that ranges may fill before CUDA starts, which it may never do */
    SNAPSHOT_ATTEMPTS = 100,  /* a thread that changes its call this often is not stuck */
};

enum {
    BLOCK_FREE,
    BLOCK_OWNED,
    BLOCK_FULL
};

/* What the writer has already passed on of a log. */
typedef struct {
    uint32_t thread;
    uint64_t call_end;
} Reported;

typedef struct {
    ThreadLog logs[SHELF_LOGS];
    Reported reported[SHELF_LOGS];
    LogBlock blocks[SHELF_BLOCKS];
    uint64_t words[SHELF_BLOCKS][LOG_BLOCK_WORDS];
} Shelf;

_Thread_local ThreadLog *thread_log_own;
static Shelf first_shelves[FIRST_SHELVES];
static _Atomic(Shelf *) added_shelves[MAX_SHELVES - FIRST_SHELVES];
static _Atomic size_t logs_used;
static _Atomic uint64_t blocks_taken;
static pthread_key_t log_key;
static _Atomic bool have_key;

/* NULL past the last one. */
static Shelf *shelf_at(size_t number)
{
    if (number < FIRST_SHELVES)
        return &first_shelves[number];
    return number < MAX_SHELVES ? added_shelves[number - FIRST_SHELVES] : NULL;
}

/* Only a thread's first call gets here. Not malloc, which may be what the thread is in. */
static Shelf *shelf_at_or_new(size_t number)
{
    Shelf *shelf = shelf_at(number);
    if (shelf || number >= MAX_SHELVES)
        return shelf;
    int saved_errno = errno;
    Shelf *added = mmap(NULL, sizeof *added, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (added != MAP_FAILED && !atomic_compare_exchange_strong(&added_shelves[number - FIRST_SHELVES], &shelf, added))
        munmap(added, sizeof *added);
    errno = saved_errno;
    return shelf_at(number);
}

static bool take_block(LogBlock *block)
{
    int expected = BLOCK_FREE;
    return atomic_load_explicit(&block->state, memory_order_relaxed) == BLOCK_FREE &&
           atomic_compare_exchange_strong(&block->state, &expected, BLOCK_OWNED);
}

/* Ranges take blocks from one end of a shelf, and all else from the other. */
static LogCursor claim_block(bool for_ranges)
{
    bool is_early = for_ranges && phase_now() == PHASE_WAITING;
    size_t limit = is_early ? EARLY_RANGE_BLOCKS : for_ranges ? SHELF_RANGE_BLOCKS : SHELF_BLOCKS;
    Shelf *shelf;
    for (size_t number = 0; (!is_early || number == 0) && (shelf = shelf_at(number)); number++) {
        for (size_t tried = 0; tried < limit; tried++) {
            size_t i = for_ranges ? tried : SHELF_BLOCKS - 1 - tried;
            if (!take_block(&shelf->blocks[i]))
                continue;
            shelf->blocks[i].turn = ++blocks_taken;
            return (LogCursor){&shelf->blocks[i], shelf->words[i], 0};
        }
    }
    return (LogCursor){0};
}

static void on_thread_exit(void *value)
{
    ThreadLog *log = value;
    thread_log_end_poll(log);
    thread_log_show_call(log, NULL);
    thread_log_end_gap(log, clock_now());
    log->launch_start = 0;
    log->python_thread = 0;
    thread_log_own = NULL;
    atomic_store(&log->owner, 0);
}

/* The writer does not survive a fork, and CUDA is unusable in a child of a process that started it. A child forked
 * earlier starts afresh, without its parent's ranges. */
static void on_fork_in_child(void)
{
    if (phase_now() != PHASE_WAITING) {
        phase_set(PHASE_STOPPED);
        return;
    }
    Shelf *shelf;
    for (size_t number = 0; (shelf = shelf_at(number)); number++)
        memset(shelf, 0, offsetof(Shelf, words));
    pthread_setspecific(log_key, NULL);
    thread_log_own = NULL;
}

static void create_key(void)
{
    if (pthread_key_create(&log_key, on_thread_exit) == 0 && pthread_atfork(NULL, NULL, on_fork_in_child) == 0)
        have_key = true;
}

/* The key is for its destructor, which frees the log of a thread that ends. */
static bool key_is_ready(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!have_key)
        pthread_once(&once, create_key);
    return have_key;
}

static void count_as_used(size_t number)
{
    size_t used = logs_used;
    while (used <= number && !atomic_compare_exchange_weak(&logs_used, &used, number + 1))
        continue;
}

size_t thread_log_count(void)
{
    return logs_used;
}

static ThreadLog *take_free_log(uint32_t thread)
{
    Shelf *shelf;
    for (size_t number = 0; (shelf = shelf_at_or_new(number)); number++) {
        for (ThreadLog *log = shelf->logs; log < shelf->logs + SHELF_LOGS; log++) {
            uint32_t expected = 0;
            if (!atomic_load_explicit(&log->owner, memory_order_relaxed) &&
                atomic_compare_exchange_strong(&log->owner, &expected, thread)) {
                count_as_used(number * SHELF_LOGS + (size_t)(log - shelf->logs));
                return log;
            }
        }
    }
    return NULL;
}

static ThreadLog *claim_log(void)
{
    uint32_t thread = own_thread_id();
    ThreadLog *log = take_free_log(thread);
    if (!log)
        return NULL;
    memset(&log->thread, 0, offsetof(ThreadLog, range_cursor) - offsetof(ThreadLog, thread));
    log->thread = thread;
    log->stacks = (StackHistory){0};
    if (pthread_setspecific(log_key, log) == 0)
        return log;
    atomic_store(&log->owner, 0);
    return NULL;
}

static void count_lost_row(void)
{
    if (phase_now() == PHASE_RECORDING)
        losses_count(CCT_LOSS_HOST_BUFFERS, 1);
}

ThreadLog *thread_log_claim(void)
{
    thread_log_own = key_is_ready() ? claim_log() : NULL;
    if (!thread_log_own)
        count_lost_row();
    return thread_log_own;
}

bool thread_log_change_block(ThreadLog *log, LogCursor *cursor, size_t words)
{
    bool for_ranges = cursor == &log->range_cursor;
    if (cursor->block)
        atomic_store_explicit(&cursor->block->state, BLOCK_FULL, memory_order_release);
    *cursor = words <= LOG_BLOCK_WORDS ? claim_block(for_ranges) : (LogCursor){0};
    if (!cursor->block && !for_ranges)
        count_lost_row();
    return cursor->block != NULL;
}

void thread_log_append(ThreadLog *log, CctTable table, const uint64_t *row)
{
    unsigned width = table == CCT_CALL ? LOG_CALL_WIDTH : cct_schema(table)->width;
    uint64_t *slot = thread_log_reserve(log, table, width, 0);
    if (slot) {
        memcpy(slot, row, width * sizeof *row);
        thread_log_commit(log);
    }
}

void thread_log_show_call(ThreadLog *log, const uint64_t *row)
{
    uint32_t version = atomic_load_explicit(&log->version, memory_order_relaxed);
    atomic_store_explicit(&log->version, version + 1, memory_order_relaxed);
    if (row)
        for (int i = 0; i < LOG_CALL_WIDTH; i++)
            atomic_store_explicit(&log->snapshot[i], row[i], memory_order_release);
    else
        atomic_store_explicit(&log->snapshot[CCT_CALL_START], 0, memory_order_release);
    atomic_store_explicit(&log->version, version + 2, memory_order_release);
}

void thread_log_end_poll(ThreadLog *log)
{
    if (!log->poll[CCT_CALL_START])
        return;
    thread_log_append(log, CCT_CALL, log->poll);
    log->poll[CCT_CALL_START] = 0;
}

void thread_log_forget_calls(ThreadLog *log)
{
    thread_log_end_poll(log);
    thread_log_show_call(log, NULL);
    log->nesting = 0;
    log->launch_start = 0;
}

ThreadLog *thread_log_at(size_t number)
{
    Shelf *shelf = shelf_at(number / SHELF_LOGS);
    return shelf ? &shelf->logs[number % SHELF_LOGS] : NULL;
}

void thread_log_prepare(void)
{
    key_is_ready();
    /* Other threads may be logging ranges: only a block that we have taken may be touched. */
    for (Shelf *shelf = first_shelves; shelf < first_shelves + FIRST_SHELVES; shelf++) {
        for (size_t i = 0; i < SHELF_BLOCKS; i++) {
            if (!take_block(&shelf->blocks[i]))
                continue;
            memset(shelf->words[i], 0, sizeof shelf->words[i]);
            atomic_store(&shelf->blocks[i].state, BLOCK_FREE);
        }
    }
}

static void drain_block(LogBlock *block, RowSink *sink)
{
    int state = atomic_load_explicit(&block->state, memory_order_acquire);
    size_t committed = atomic_load_explicit(&block->committed, memory_order_acquire);
    while (block->drained < committed) {
        const uint64_t *entry = block->words + block->drained;
        LogEntryHeader header;
        memcpy(&header, entry, sizeof header);
        sink(header.table, entry + 1, header.width);
        block->drained += header.words;
    }
    if (state == BLOCK_FULL) {
        block->drained = 0;
        block->turn = 0;
        atomic_store_explicit(&block->committed, 0, memory_order_relaxed);
        atomic_store_explicit(&block->state, BLOCK_FREE, memory_order_release);
    }
}

static int compare_turns(const LogBlock *a, const LogBlock *b)
{
    return a->turn < b->turn ? -1 : 1;
}

/* A block that is taken meanwhile waits for the next time, since the one before it may have been read unfinished. */
void thread_log_drain(RowSink *sink)
{
    uint64_t last_turn = blocks_taken;
    LogBlock *taken = NULL, *block;
    Shelf *shelf;
    for (size_t number = 0; (shelf = shelf_at(number)); number++) {
        for (size_t i = 0; i < SHELF_BLOCKS; i++) {
            block = &shelf->blocks[i];
            uint64_t turn = block->turn;
            if (!turn || turn > last_turn)
                continue;
            block->words = shelf->words[i];
            LL_PREPEND(taken, block);
        }
    }
    LL_SORT(taken, compare_turns);
    for (block = taken; block; block = block->next)
        drain_block(block, sink);
}

static bool read_snapshot(ThreadLog *log, uint64_t row[LOG_CALL_WIDTH])
{
    for (int attempt = 0; attempt < SNAPSHOT_ATTEMPTS; attempt++) {
        uint32_t version = atomic_load_explicit(&log->version, memory_order_acquire);
        for (int i = 0; i < LOG_CALL_WIDTH; i++)
            row[i] = atomic_load_explicit(&log->snapshot[i], memory_order_acquire);
        if (version % 2 == 0 && version == atomic_load_explicit(&log->version, memory_order_relaxed))
            return row[CCT_CALL_START] != 0;
    }
    return false;
}

static void survey_launch(ThreadLog *log, uint32_t thread, RowSink *sink, uint64_t min_age)
{
    uint64_t start = log->launch_start, call = log->launch_call, now = clock_now();
    if (start && start == log->launch_start && now > start + min_age)
        sink(LOG_LAUNCH,
             (uint64_t[LOG_LAUNCH_WIDTH]){start, now - start,
                                          (uint64_t)CCT_FLAG_UNFINISHED << LOG_LAUNCH_FLAGS_SHIFT | call, thread},
             LOG_LAUNCH_WIDTH);
}

static void survey_call(ThreadLog *log, Reported *reported, RowSink *sink, uint64_t min_age)
{
    uint64_t row[LOG_CALL_WIDTH];
    if (!read_snapshot(log, row))
        return;
    uint64_t now = clock_now();
    if (now < row[CCT_CALL_START] + min_age)
        return;
    if (!row[CCT_CALL_DURATION]) /* only a run of queries brings its own */
        row[CCT_CALL_DURATION] = now - row[CCT_CALL_START];
    row[CCT_CALL_FLAGS] |= CCT_FLAG_UNFINISHED;
    uint64_t call_end = row[CCT_CALL_START] + row[CCT_CALL_DURATION];
    if (call_end != reported->call_end)
        sink(CCT_CALL, row, LOG_CALL_WIDTH);
    reported->call_end = call_end;
}

void thread_log_survey(RowSink *sink, void (*on_new_thread)(uint32_t thread), uint64_t min_age)
{
    Shelf *shelf;
    for (size_t number = 0; (shelf = shelf_at(number)); number++) {
        for (size_t i = 0; i < SHELF_LOGS; i++) {
            uint32_t thread = atomic_load(&shelf->logs[i].owner);
            if (!thread)
                continue;
            if (shelf->reported[i].thread != thread)
                on_new_thread(thread);
            shelf->reported[i].thread = thread;
            survey_launch(&shelf->logs[i], thread, sink, min_age);
            survey_call(&shelf->logs[i], &shelf->reported[i], sink, min_age);
        }
    }
}
