#include "write/held.h"

#include "core/clock.h"
#include "write/window.h"

#include <stdlib.h>
#include <string.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

enum {
    MAX_HELD_BYTES = 32 << 20, /* half a million rows or more */
    KEY_KIND_SHIFT = 60        /* above any id or address */
};

typedef enum {
    OF_GRAPH = 1,
    OF_STREAM,
    OF_EVENT,
    OF_FIRST /* call of its kind: one that allocates managed memory, or that makes a graph */
} BundleKind;

/* The rows of one graph, or the one row of anything else. */
typedef struct Bundle {
    UT_hash_handle hh;
    uint64_t key;
    uint64_t changed_at;
    uint32_t trace;             /* the latest that has its rows, or is about to */
    bool is_broken;             /* it lost rows for want of room, and takes no more */
    struct Bundle *prev, *next; /* by their latest use */
    struct Bundle *next_to_encode;
    uint64_t *words; /* each row's table, and then its values */
    size_t count, capacity;
} Bundle;

static Bundle *bundles, *by_use, *to_encode;
static size_t held_bytes;
static HeldFor held_for;
static uint64_t trusted_since;
static uint32_t trace = 1;
static uint64_t trace_start, calls_moved;
static bool has_kernels; /* since the trace began, or a first call came */

static uint64_t key_of(BundleKind kind, uint64_t id)
{
    return (uint64_t)kind << KEY_KIND_SHIFT | id;
}

/* The upper half of a node's id is that of its graph. */
static uint64_t key_of_node(uint64_t node)
{
    return key_of(OF_GRAPH, node >> 32);
}

static BundleKind kind_of(uint64_t key)
{
    return (BundleKind)(key >> KEY_KIND_SHIFT);
}

void held_begin_recording(HeldFor purpose, uint64_t since)
{
    held_for = purpose;
    trusted_since = since;
}

void held_begin_trace(uint64_t start)
{
    trace++;
    trace_start = start;
    calls_moved = 0;
    has_kernels = false;
}

static void drop_rows(Bundle *bundle)
{
    held_bytes -= bundle->capacity * sizeof *bundle->words;
    free(bundle->words);
    bundle->words = NULL;
    bundle->count = bundle->capacity = 0;
}

static void forget(Bundle *bundle)
{
    drop_rows(bundle);
    HASH_DELETE(hh, bundles, bundle);
    DL_DELETE(by_use, bundle);
    held_bytes -= sizeof *bundle;
    free(bundle);
}

static Bundle *find(uint64_t key)
{
    Bundle *bundle;
    HASH_FIND(hh, bundles, &key, sizeof key, bundle);
    if (bundle && bundle->next) {
        DL_DELETE(by_use, bundle);
        DL_APPEND(by_use, bundle);
    }
    return bundle;
}

/* NULL if there is no room. */
static Bundle *add(uint64_t key)
{
    Bundle *bundle = held_bytes < MAX_HELD_BYTES ? calloc(1, sizeof *bundle) : NULL;
    if (!bundle)
        return NULL;
    bundle->key = key;
    HASH_ADD(hh, bundles, key, sizeof key, bundle);
    if (!bundle->hh.tbl) {
        free(bundle);
        return NULL;
    }
    DL_APPEND(by_use, bundle);
    held_bytes += sizeof *bundle;
    return bundle;
}

static bool append(Bundle *bundle, CctTable table, const uint64_t *row)
{
    size_t width = cct_schema(table)->width;
    if (bundle->count + 1 + width > bundle->capacity) {
        size_t more = bundle->capacity + 1 + width;
        uint64_t *words =
            held_bytes < MAX_HELD_BYTES ? realloc(bundle->words, (bundle->capacity + more) * sizeof *words) : NULL;
        if (!words)
            return false;
        bundle->words = words;
        bundle->capacity += more;
        held_bytes += more * sizeof *words;
    }
    bundle->words[bundle->count] = table;
    memcpy(bundle->words + bundle->count + 1, row, width * sizeof *row);
    bundle->count += 1 + width;
    return true;
}

static void make_room(const Bundle *spared)
{
    while (held_for == HELD_FOR_MANY_TRACES && held_bytes >= MAX_HELD_BYTES && by_use && by_use != spared)
        forget(by_use);
}

static bool hold(uint64_t key, CctTable table, const uint64_t *row, bool is_written)
{
    Bundle *bundle = find(key);
    make_room(bundle);
    if (!bundle && (bundle = add(key)) && is_written)
        bundle->trace = trace;
    if (!bundle || bundle->is_broken || (kind_of(key) == OF_FIRST && bundle->count))
        return false;
    if (kind_of(key) != OF_GRAPH)
        bundle->count = 0;
    if (table == CCT_CALL) /* whether the trace has it depends on its time */
        bundle->trace = 0;
    has_kernels &= kind_of(key) != OF_FIRST;
    if (held_for == HELD_FOR_ONE_TRACE && bundle->trace == trace)
        return false;
    bundle->changed_at = clock_now();
    if (append(bundle, table, row))
        return bundle->trace != trace;
    bundle->is_broken = held_for == HELD_FOR_MANY_TRACES;
    if (bundle->is_broken)
        drop_rows(bundle);
    return false;
}

/* 0 for a row that is not held. */
static uint64_t key_of_row(unsigned table, const uint64_t *row)
{
    if (table == CCT_NODE || table == CCT_EDGE)
        return key_of_node(row[table == CCT_NODE ? CCT_NODE_ID : CCT_EDGE_NODE]);
    if (table == CCT_COLLECTIVE && row[CCT_COLLECTIVE_NODE])
        return key_of_node(row[CCT_COLLECTIVE_NODE]);
    if (table == CCT_STREAM)
        return key_of(OF_STREAM, row[CCT_STREAM_ID]);
    if (table != CCT_CALL || row[CCT_CALL_RESULT] || row[CCT_CALL_FLAGS] & CCT_FLAG_UNFINISHED)
        return 0;
    if (row[CCT_CALL_KIND] == CCT_CALL_EVENT_CREATE)
        return key_of(OF_EVENT, row[CCT_CALL_OBJECT]);
    if (row[CCT_CALL_KIND] == CCT_CALL_OTHER && strstr((const char *)(uintptr_t)row[CCT_CALL_NAME], "GraphInstantiate"))
        return key_of(OF_FIRST, CCT_CALL_OTHER);
    return row[CCT_CALL_KIND] == CCT_CALL_ALLOC_MANAGED ? key_of(OF_FIRST, CCT_CALL_ALLOC_MANAGED) : 0;
}

bool held_note(unsigned table, const uint64_t *row, bool is_written)
{
    uint64_t key = held_for == HELD_NOTHING ? 0 : key_of_row(table, row);
    if (!key && held_for == HELD_FOR_MANY_TRACES && table == CCT_KERNEL) { /* so that what is in use stays */
        find(key_of(OF_STREAM, row[CCT_WORK_STREAM]));
        if (row[CCT_WORK_GRAPH_NODE])
            find(key_of_node(row[CCT_WORK_GRAPH_NODE]));
    }
    return key && hold(key, (CctTable)table, row, is_written) && table != CCT_CALL;
}

static void need(uint64_t key)
{
    Bundle *bundle = find(key);
    if (!bundle && kind_of(key) <= OF_STREAM) /* its rows may be still to come */
        bundle = add(key);
    if (!bundle || bundle->trace == trace)
        return;
    bundle->trace = trace;
    bundle->next_to_encode = to_encode;
    to_encode = bundle;
}

static void need_what_it_names(unsigned table, const uint64_t *row)
{
    bool is_work = table == CCT_KERNEL || table == CCT_TRANSFER;
    uint64_t stream = is_work ? row[CCT_WORK_STREAM] : table == CCT_CALL ? row[CCT_CALL_STREAM] : 0;
    uint64_t node = is_work             ? row[CCT_WORK_GRAPH_NODE]
                    : table == CCT_NODE ? row[CCT_NODE_ORIGINAL]
                    : table == CCT_EDGE ? row[CCT_EDGE_DEPENDENCY]
                                        : 0;
    if (stream)
        need(key_of(OF_STREAM, stream));
    if (node)
        need(key_of_node(node));
    if (table == CCT_KERNEL && !has_kernels) {
        has_kernels = true;
        need(key_of(OF_FIRST, CCT_CALL_ALLOC_MANAGED));
        need(key_of(OF_FIRST, CCT_CALL_OTHER));
    }
    if (table == CCT_CALL && row[CCT_CALL_KIND] == CCT_CALL_EVENT_RECORD)
        need(key_of(OF_EVENT, row[CCT_CALL_OBJECT]));
}

/* One from hours ago would stretch the trace's time that far, so it is moved to just before the trace. */
static void encode_call_if_missed(Encoder *encoder, const uint64_t *call)
{
    uint64_t row[CCT_CALL_WIDTH], start = call[CCT_CALL_START];
    if ((start < trusted_since && call[CCT_CALL_KIND] == CCT_CALL_EVENT_CREATE) || window_covers(start) ||
        !window_opened_between(start, UINT64_MAX))
        return;
    memcpy(row, call, sizeof row);
    if (start < trace_start) {
        row[CCT_CALL_START] = trace_start - 1 - ++calls_moved;
        row[CCT_CALL_DURATION] = 1;
    }
    encoder_add(encoder, CCT_CALL, row);
}

void held_supply(Encoder *encoder, unsigned table, const uint64_t *row)
{
    if (held_for != HELD_NOTHING)
        need_what_it_names(table, row);
    while (to_encode) {
        Bundle *bundle = to_encode;
        to_encode = bundle->next_to_encode;
        for (size_t at = 0; at < bundle->count; at += 1 + cct_schema((CctTable)bundle->words[at])->width) {
            CctTable held_table = (CctTable)bundle->words[at];
            const uint64_t *held = bundle->words + at + 1;
            if (held_table == CCT_CALL)
                encode_call_if_missed(encoder, held);
            else
                encoder_add(encoder, held_table, held);
            need_what_it_names(held_table, held);
        }
        if (held_for == HELD_FOR_ONE_TRACE && kind_of(bundle->key) == OF_GRAPH)
            drop_rows(bundle);
    }
}

void held_forget_graphs_since(uint64_t time)
{
    for (Bundle *bundle = by_use; bundle; bundle = bundle->next)
        if (kind_of(bundle->key) == OF_GRAPH && bundle->changed_at >= time)
            drop_rows(bundle);
}
