#include "core/activity_buffers.h"

#include "core/base.h"
#include "core/chosen_records.h"
#include "core/clock.h"
#include "core/losses.h"
#include "core/phase.h"
#include "core/thread_log.h"

#include <stdlib.h>
#include <string.h>

enum {
    BUFFER_SIZE = 64 * 1024, /* about 300 kernels. A kill can lose one buffer for each thread */
    POOL_SIZE = 256,         /* buffers: 16 MiB */
    LARGE_SIZE =
        8 * BUFFER_SIZE,  /* while kernels come fast, since each change of buffer takes some 60 us of a launch */
    LARGE_POOL_SIZE = 16, /* 8 MiB: 70 ms of the fastest replay */
    FAST_FILL_MS = 100,   /* for each BUFFER_SIZE: so a large buffer holds under a second's work */
    UNFINISHED_RECORD_SIZE = 1024, /* bytes past the filled part that a record, begun and never finished, may take */
    MAX_QUEUED =
        384, /* beyond this and one flush's worth the writer is stalled, and records are dropped rather than hoarded */
};

/* Its records follow it. */
typedef struct ActivityBuffer {
    _Alignas(CACHE_LINE) struct ActivityBuffer *next;
    size_t size, filled;
    uint64_t lent_at;
    _Atomic bool *is_taken; /* NULL outside the pools */
    bool era;
} Buffer;

static struct {
    Buffer head;
    uint8_t records[BUFFER_SIZE];
} pool[POOL_SIZE];
static struct {
    Buffer head;
    uint8_t records[LARGE_SIZE];
} large_pool[LARGE_POOL_SIZE];
static _Atomic bool taken[POOL_SIZE], large_taken[LARGE_POOL_SIZE]; /* apart, so that a search touches no buffer */
static _Atomic(Buffer *) completed;
static _Atomic unsigned queued, lent;
static _Atomic bool era; /* changes at each mark */
static _Atomic unsigned lent_in_era[2];
static _Atomic bool fill_fast;
static _Atomic size_t lent_bytes, lending_limit = SIZE_MAX;
static _Atomic unsigned most_lent; /* CUPTI holds a buffer for each thread, and one flush returns them all */

static uint8_t *records_of(Buffer *buffer)
{
    return (uint8_t *)(buffer + 1);
}

static bool take(_Atomic bool *is_taken)
{
    return !atomic_load_explicit(is_taken, memory_order_relaxed) && !atomic_exchange(is_taken, true);
}

/* CUPTI before 12.9 crashes on a null buffer. Later ones drop records, and count them. */
static bool must_refuse(void)
{
    size_t held = lent_bytes, for_threads = thread_log_count() * BUFFER_SIZE;
    return cupti.version >= CUPTI_12_9 && held > for_threads && held - for_threads >= lending_limit;
}

/* Ready and zeroed, because a fresh allocation takes milliseconds of a launching thread's time. */
static Buffer *free_buffer(void)
{
    for (size_t i = 0; i < LARGE_POOL_SIZE && fill_fast; i++)
        if (take(&large_taken[i]))
            return &large_pool[i].head;
    for (size_t i = 0; i < POOL_SIZE; i++)
        if (take(&taken[i]))
            return &pool[i].head;
    Buffer *buffer = aligned_alloc(_Alignof(Buffer), sizeof *pool);
    if (buffer) {
        memset(buffer, 0, sizeof *pool);
        buffer->size = BUFFER_SIZE;
    }
    return buffer;
}

static void CUPTIAPI on_request(uint8_t **records, size_t *size, size_t *max_records)
{
    Buffer *buffer = must_refuse() ? NULL : free_buffer();
    unsigned now_lent = buffer ? ++lent : 0, most = most_lent;
    while (most < now_lent && !atomic_compare_exchange_weak(&most_lent, &most, now_lent))
        continue;
    if (buffer) {
        lent_in_era[buffer->era = era]++;
        lent_bytes += buffer->size;
        buffer->lent_at = clock_read(CLOCK_MONOTONIC);
    }
    *records = buffer ? records_of(buffer) : NULL;
    *size = buffer ? buffer->size : 0;
    *max_records = 0;
}

static void recycle(Buffer *buffer)
{
    if (!buffer->is_taken) {
        free(buffer);
        return;
    }
    size_t touched = buffer->filled + UNFINISHED_RECORD_SIZE;
    memset(records_of(buffer), 0, touched < buffer->size ? touched : buffer->size);
    atomic_store(buffer->is_taken, false);
}

static uint64_t read_records(Buffer *buffer, void (*sink)(const CUpti_Activity *record))
{
    uint64_t count = 0;
    CUpti_Activity *record = NULL;
    CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
    while (buffer->filled &&
           (result = cupti.cuptiActivityGetNextRecord(records_of(buffer), buffer->filled, &record)) == CUPTI_SUCCESS) {
        count++;
        WholeRecord room;
        const CUpti_Activity *whole = sink ? chosen_records_expand(record, &room) : NULL;
        if (whole)
            sink(whole);
        else if (sink)
            losses_count(CCT_LOSS_CUPTI, 1);
    }
    if (result != CUPTI_ERROR_MAX_LIMIT_REACHED)
        losses_count(CCT_LOSS_CUPTI, 1);
    return count;
}

static void CUPTIAPI on_complete(CUcontext context, uint32_t stream, uint8_t *records, size_t size, size_t filled)
{
    (void)context, (void)stream;
    if (!records || (size != BUFFER_SIZE && size != LARGE_SIZE)) /* another tool may have left one of its own */
        return;
    Buffer *buffer = (Buffer *)records - 1;
    buffer->filled = filled;
    lent--;
    lent_bytes -= size;
    if (filled + UNFINISHED_RECORD_SIZE >= size) /* one that a flush has cut short says nothing of the rate */
        fill_fast = clock_read(CLOCK_MONOTONIC) - buffer->lent_at < size / BUFFER_SIZE * FAST_FILL_MS * MILLISECOND;
    bool lent_in = buffer->era;
    if (phase_now() == PHASE_STOPPED || queued >= MAX_QUEUED + most_lent) {
        losses_count(CCT_LOSS_GPU_BUFFERS, read_records(buffer, NULL));
        recycle(buffer);
        lent_in_era[lent_in]--;
        return;
    }
    queued++;
    buffer->next = completed;
    while (!atomic_compare_exchange_weak(&completed, &buffer->next, buffer))
        continue;
    lent_in_era[lent_in]--;
}

void activity_buffers_prepare(void)
{
    memset(pool, 0, sizeof pool);
    memset(large_pool, 0, sizeof large_pool);
    for (size_t i = 0; i < POOL_SIZE; i++)
        pool[i].head = (Buffer){.size = BUFFER_SIZE, .is_taken = &taken[i]};
    for (size_t i = 0; i < LARGE_POOL_SIZE; i++)
        large_pool[i].head = (Buffer){.size = LARGE_SIZE, .is_taken = &large_taken[i]};
}

CUptiResult activity_buffers_register(void)
{
    uint8_t on = 1;
    size_t size = sizeof on;
    cupti.cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &on);
    if (cupti.version >= CUPTI_12_8) /* earlier, flushing them was not thread-safe */
        cupti.cuptiActivitySetAttribute((CUpti_ActivityAttribute)ATTRIBUTE_PER_THREAD_BUFFERS, &size, &on);
    return cupti.cuptiActivityRegisterCallbacks(on_request, on_complete);
}

void activity_buffers_limit(size_t bytes)
{
    lending_limit = bytes;
}

void activity_buffers_release(void)
{
    uint8_t off = 0;
    size_t size = sizeof off;
    cupti.cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &off);
}

void activity_buffers_mark(void)
{
    era = !era;
}

bool activity_buffers_marked_are_back(void)
{
    return !lent_in_era[!era];
}

Buffer *activity_buffers_take(void)
{
    /* Oldest first, since times in order compress best. */
    Buffer *oldest = NULL;
    for (Buffer *buffer = atomic_exchange(&completed, NULL), *next; buffer; buffer = next) {
        next = buffer->next;
        buffer->next = oldest;
        oldest = buffer;
    }
    return oldest;
}

void activity_buffers_read(Buffer *oldest, void (*sink)(const CUpti_Activity *record))
{
    for (Buffer *buffer = oldest, *next; buffer; buffer = next) {
        next = buffer->next;
        read_records(buffer, sink);
        recycle(buffer);
        queued--;
    }
}
